"""What the sheets of tests and of results share: each row is about a specimen."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from lims.records.models import Specimen
from lims.sheets.vocabulary import ALIASES, CODE

from .columns import Column, Kind, in_each_language
from .links import ORIGINS
from .samples import column_for


def named_column(key: str, label: Callable[[], str], kind: Kind = "text", **options: Any) -> Column:
    return Column(key, label(), [*in_each_language(label), *ALIASES.get(key, ())], kind, **options)


def specimen_columns() -> list[Column]:
    specimen = named_column("specimen", lambda: _("Specimen"), required=True, weak_aliases=CODE)
    return [
        replace(specimen, aliases=[*specimen.aliases, "code"]),
        named_column("state", lambda: _("State"), "name", hint=_("Only for a specimen that has several states.")),
    ]


def origin_columns() -> list[Column]:
    """For the specimens that the sheet adds."""
    return [column_for(Specimen, name, in_template=False, is_exported=False) for name in ORIGINS]


def with_places(records: QuerySet) -> QuerySet:
    """Those not superseded, with the codes that a sheet names them by."""
    bare = records.filter(is_superseded=False).select_related(None).prefetch_related(None)
    return bare.annotate(specimen_code=F("state__specimen__code"), state_code=F("state__code"))


def standing(record: Any) -> dict[str, str]:
    place = {"specimen": record.specimen_code, "state": record.state_code}
    return place | {"status": record.status.label, "invalid_reason": record.invalid_reason}
