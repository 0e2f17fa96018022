"""Text files of Ocean Optics software in any language: OceanView, SpectraSuite, OOIBase32 and Jaz."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from instruments.readers.axis import Unit, unit_named
from instruments.readers.errors import cut_short, not_wavelengths, raman
from instruments.readers.spectra import Metadata, Spectra
from instruments.readers.text_export import (
    count_after,
    head_matches,
    line_at,
    moment_in,
    notes_on_shortfall,
    number_after,
    numbers_below,
    numbers_in,
    text_after,
)
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

if TYPE_CHECKING:
    from lims.sheets import Grid

TITLE = gettext_noop("Ocean Optics text")

# The words between the arrows are translated; the arrows are not.
MARKER = ">>>>>"
MILLISECONDS = {"usec|µs|微秒": 0.001, "msec|ms|毫秒": 1.0, "sec|s|秒": 1000.0}
JAVA_DATE = re.compile(r"\w{3} (\w{3} \d\d?) (\d\d:\d\d:\d\d) \S+ (\d{4})")


def recognises(data: bytes) -> bool:
    return head_matches(data, rb">>>>>[^\r\n<>]{1,120}<<<<<|(SpectraSuite|Jaz|OOIBase32 Version \S+) Data File")


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import read_grid
    from lims.sheets.numbers import is_number

    grid = read_grid(data, name)
    begin = next((row for row, line in enumerate(grid.lines[:-1]) if MARKER in line), None)
    if begin is None:
        raise cut_short()
    end = next((row + 1 for row in range(begin + 1, len(grid)) if MARKER in grid.lines[row]), len(grid))
    notes = [_("What follows the end of the spectrum, such as a calibration, is left out.")] if end < len(grid) else []
    grid = replace(grid, lines=grid.lines[:end], row_numbers=grid.row_numbers[:end])
    header = "\n".join(line_at(grid, row) for row in range(begin))
    unit, metadata = _unit(text_after("XAxis mode:", header)), _metadata(header)
    first_row = grid.row(begin + 1)
    if grid.width(begin + 1) > 16:
        return _time_series(grid, begin + 1, unit, metadata)

    headings = [] if is_number(first_row[0]) else first_row
    numbers = numbers_below(grid, begin + bool(headings))
    values = numbers[:, 1:].T
    if "P" in headings[1 : numbers.shape[1]]:
        values = numbers[:, headings.index("P")]
        notes.append(_("The processed column is read. The dark, reference and sample counts are left out."))
    if MARKER not in grid.lines[-1] and len(numbers) < (count_after(r"pixel[^:\n]*:|像素[^:\n]*:", header) or 0):
        # The older programs, which underline their title, always close the data with a second marker.
        if "+++++" in header:
            raise cut_short()
        notes += notes_on_shortfall(data)
    return Spectra.build(numbers[:, 0], values, unit=unit, metadata=metadata, notes=notes)


def _time_series(grid: "Grid", axis_row: int, unit: Unit, metadata: Metadata) -> Spectra:
    """OceanView appends one row a scan, led by its time, under a row of wavelengths."""
    from lims.sheets.numbers import is_number

    rows = range(axis_row + 1, len(grid) - (MARKER in grid.lines[-1]))
    if not rows:
        raise cut_short()
    points = sum(map(is_number, grid.row(axis_row)))
    axis_end, values_end = grid.width(axis_row), grid.width(rows[0])
    if values_end <= points:
        raise cut_short()
    axis: np.ndarray = numbers_in(grid, range(axis_row, axis_row + 1), range(axis_end - points, axis_end))[0]
    times = (moment_in(" ".join(" ".join(grid.row(row, 2)).split()[:2])) for row in rows)
    return Spectra.build(
        axis,
        numbers_in(grid, rows, range(values_end - points, values_end)),
        unit=unit,
        metadata=[replace(metadata, measured_at=time or metadata.measured_at) for time in times],
    )


def _unit(mode: str) -> Unit:
    if "raman" in mode.lower():
        raise raman()
    if re.search("pixel|hertz|hz", mode, re.IGNORECASE):
        raise not_wavelengths()
    return unit_named(mode) or Unit.NANOMETRE


def _metadata(header: str) -> Metadata:
    date = text_after(r"^(date|fecha|datum|日期) ?:", header)
    java_date = JAVA_DATE.search(header)
    times = (
        (number_after(rf"(integra|积分)[^:\n]*\(({unit})\) ?:", header), scale) for unit, scale in MILLISECONDS.items()
    )
    boxcar = count_after(r"boxcar[^:\n]*:", header)
    return Metadata(
        # Java names the zone in letters that are not unique: CST is both China and Chicago.
        measured_at=moment_in(java_date.expand(r"\1 \3 \2") if java_date else date, day_first=False),
        instrument_model=f"Ocean Optics {text_after('^spectrometer type:', header)}".strip(),
        serial_number=text_after(r"^(e?spe[ck]tr[oó]m[eè]t\w*( serial number)?|光谱仪) ?:", header),
        integration_time_ms=next((round(time * scale, 9) for time, scale in times if time), None),
        scans_averaged=count_after(r"(spectra averaged|scans to average|promedio|moyenn|平均)[^:\n]*:", header),
        extra={gettext_noop("Boxcar width"): boxcar} if boxcar else {},
    )
