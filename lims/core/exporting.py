"""The history as CSV, in the columns that an event's hash covers."""

from collections.abc import Iterator
from datetime import UTC
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from .downloads import download
from .models import Event

COLUMNS = [field.attname for field in Event._meta.concrete_fields]
ROWS_AT_ONCE = 2000


def _rows(events: QuerySet) -> Iterator[list[Any]]:
    """In short queries, so that a slow download holds no transaction open."""
    rows, last = events.order_by("sequence").values_list(*COLUMNS), 0
    while some := list(rows.filter(sequence__gt=last)[:ROWS_AT_ONCE]):
        yield from ([sequence, at.astimezone(UTC).isoformat(), *rest] for sequence, at, *rest in some)
        last = some[-1][0]


def history_download(events: QuerySet) -> StreamingHttpResponse:
    from lims.sheets import stream_csv

    return download(stream_csv(COLUMNS, _rows(events)), "history.csv")
