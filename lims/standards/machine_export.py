"""Load and deflection from a testing machine's export, whichever maker wrote it."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets import Table, header_key, read_table, split_unit
from lims.sheets.table import column_letter

NEWTONS = {"n": 1.0, "kn": 1000.0, "kgf": 9.80665, "lbf": 4.4482216152605, "牛": 1.0, "千牛": 1000.0}
MILLIMETRES = {"mm": 1.0, "μm": 0.001, "um": 0.001, "cm": 10.0, "m": 1000.0, "in": 25.4, "毫米": 1.0}
LEAST_POINTS = 10

# In order of preference. A gauge on the specimen comes before the crosshead, which also sees the frame yield.
_LOAD_WORDS = ("load", "force", "kraft", "载荷", "负荷", "试验力", "荷重", "力")
_DEFLECTION_WORDS = (
    *("deflection", "挠度", "flexuredisplacement", "flexureextension", "standardweg", "变形"),
    *("displacement", "extension", "stroke", "crosshead", "travel", "weg", "position", "位移", "行程"),
)
_SPECIMEN_WORDS = (
    "specimen",
    "specimenlabel",
    "specimenid",
    "specimenname",
    "试样编号",
    "试样号",
    "试件编号",
    "试样标识",
)


@dataclass(frozen=True)
class Curve:
    load_n: NDArray[np.float64]
    deflection_mm: NDArray[np.float64]
    load_column: str = ""
    deflection_column: str = ""
    specimen_label: str = ""  # What the operator typed into the machine, if the file says.


def read_curve(content: bytes, name: str, load_column: str = "", deflection_column: str = "") -> Curve:
    """Columns are found by their units and names, or are named by header or letter.

    A unit is never assumed. For a file that states none, add it to the column: "B (kN)".
    """
    table = read_table(content, name, also_encodings=["cp932"])  # Japanese machines write Shift-JIS.
    load, load_label = _column(table, load_column, NEWTONS, _LOAD_WORDS, _("load"))
    deflection, deflection_label = _column(table, deflection_column, MILLIMETRES, _DEFLECTION_WORDS, _("deflection"))
    complete = np.isfinite(load) & np.isfinite(deflection)
    if complete.sum() < LEAST_POINTS:
        raise InputError(
            _("%(file)s has fewer than %(least)s readings. Export the raw data, not the table of results.")
            % {"file": name, "least": LEAST_POINTS}
        )
    return Curve(load[complete], deflection[complete], load_label, deflection_label, _specimen_label(table))


def _specimen_label(table: Table) -> str:
    for cells in table.preamble:
        parts = [part.strip() for cell in cells for part in re.split("[:：]", cell) if part.strip()]
        for name, label in pairwise(parts):
            if header_key(name) in _SPECIMEN_WORDS:
                return label
    return ""


def _column(
    table: Table, wanted: str, factors: dict[str, float], words: tuple[str, ...], what: str
) -> tuple[NDArray[np.float64], str]:
    names = [header_key(split_unit(header)[0]) for header in table.headers]
    units = [header_key(unit) if "/" not in unit else "" for unit in table.units]
    if wanted:
        name, stated_unit = map(header_key, split_unit(wanted))
        candidates = [index for index in range(len(names)) if name in (names[index], column_letter(index).lower())]
        units = [unit or stated_unit for unit in units]
    else:
        ranks = [next((rank for rank, word in enumerate(words) if word in name), len(words)) for name in names]
        candidates = sorted(range(len(names)), key=ranks.__getitem__)
    for index in candidates:
        if units[index] in factors:
            values = table.matrix([index])[:, 0]
            # Machines export a column for a gauge that was not fitted, too.
            if len(np.unique(values[np.isfinite(values)])) > 1:
                return values * factors[units[index]], f"{column_letter(index)}: {table.label(index)}"
    raise InputError(
        _(
            "%(file)s has no column of %(what)s readings with a known unit (%(units)s). "
            "Name the column by its letter and unit, as in “%(example)s”."
        )
        % {
            "file": table.name,
            "what": what,
            "units": "N, kN, kgf, lbf" if factors is NEWTONS else "mm, µm, cm, m, in",
            "example": "B (kN)" if factors is NEWTONS else "C (mm)",
        }
    )
