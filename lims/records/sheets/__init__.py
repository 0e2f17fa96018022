"""Every record type to and from CSV and Excel."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from lims.errors import InputError
from lims.records.models import Test
from lims.sheets import header_key, split_unit
from lims.sheets.grid import read_grids
from lims.standards import PROCEDURES

from . import samples
from .choices import RecordChoices
from .columns import header_names
from .results import MeasurementSheet, ResultSheet
from .sheet import Files, Preview, Sheet, as_file

__all__ = ["MeasurementSheet", "Preview", "RecordChoices", "Sheet", "export_file", "guess_sheet", "sheet_for", "sheets"]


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


def guess_sheet(files: Files) -> str:
    """The key of the sheet whose headers the first file has, or "" if none stands out."""
    try:
        grids = list(read_grids(files[0][1], files[0][0]))
    except InputError:
        return ""
    rows = [grid.row(index, 100) for grid in grids for index in range(min(len(grid), 20))]
    headers = [{header_key(split_unit(cell)[0]) for cell in row} for row in rows]
    scores = {}
    for key, sheet in sheets().items():
        names = header_names(sheet.columns)
        scores[key] = max(len({names[each].key for each in row & names.keys()}) for row in headers)
    best, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    return best if scores[best] > max(1, scores[second]) else ""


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
