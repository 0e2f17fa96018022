"""The history as CSV, with all that an event's hash covers."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from .downloads import download
from .models.events import HASHED, PUBLISHED, canonical_json

ROWS_AT_ONCE = 2000


def _rows(events: QuerySet) -> Iterator[list[Any]]:
    """In short queries, so that a slow download holds no transaction open."""
    rows, last = events.order_by("sequence").values_list(*PUBLISHED), 0
    while some := list(rows.filter(sequence__gt=last)[:ROWS_AT_ONCE]):
        for row in some:
            event = dict(zip(PUBLISHED, row, strict=True))
            event["at"] = event["at"].astimezone(UTC).isoformat()
            # A reason that starts like a formula is guarded in its own cell. In here it is exactly as it was hashed.
            yield [*event.values(), canonical_json([event[name] for name in HASHED])]
        last = some[-1][0]


def history_download(events: QuerySet) -> StreamingHttpResponse:
    from lims.sheets import stream_csv

    return download(stream_csv([*PUBLISHED, "hashed"], _rows(events)), "history.csv")
