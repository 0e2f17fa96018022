"""Every record type to and from CSV and Excel."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from lims.errors import InputError
from lims.records.models import Test
from lims.standards import PROCEDURES

from . import samples
from .results import MeasurementSheet, ResultSheet
from .sheet import Preview, Sheet, SheetError, Upload, as_file

__all__ = ["MeasurementSheet", "Preview", "Sheet", "SheetError", "Upload", "export_file", "sheet_for", "sheets"]


def sheets() -> dict[str, Sheet]:
    """Made afresh for each use, since their columns are in the user's language."""
    found = [
        samples.SpeciesSheet(),
        samples.SiteSheet(),
        samples.TreeSheet(),
        samples.LogSheet(),
        samples.StripSheet(),
        samples.BatchSheet(),
        samples.SpecimenSheet(),
        samples.StateSheet(),
        samples.ScanPointSheet(),
        samples.PropertySheet(),
        ResultSheet(),
        *map(MeasurementSheet, PROCEDURES.values()),
    ]
    return {sheet.key: sheet for sheet in found}


def sheet_for(model: type, kind: str = "") -> Sheet:
    if model is not Test:
        return next(sheet for sheet in sheets().values() if sheet.model is model)
    if kind not in PROCEDURES:
        raise InputError(_("Name the kind of test that the sheet holds."))
    return MeasurementSheet(PROCEDURES[kind])


def export_file(records: QuerySet, file_format: str) -> tuple[bytes, str]:
    """The content and a name for it. Each kind of test has a worksheet of its own."""
    kinds = set(records.order_by().values_list("kind", flat=True).distinct()) if records.model is Test else set()
    chosen = [sheet_for(records.model, kind) for kind in sorted(kinds) or ["moisture"]]
    name = chosen[0].key if len(chosen) == 1 else "tests"
    return as_file([sheet.worksheet(records) for sheet in chosen], name, file_format)
