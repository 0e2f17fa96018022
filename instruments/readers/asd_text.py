"""Text exports of ASD's ViewSpec that include the header. Those without it are plain tables."""

import re
from dataclasses import replace

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.errors import cut_short
from instruments.readers.signals import Signal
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
from lims.i18n import gettext_noop

TITLE = gettext_noop("ASD text")

OPENING = "Text conversion of header file"


def recognises(data: bytes) -> bool:
    return head_matches(data, OPENING.encode())


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import read_grid
    from lims.sheets.numbers import is_number

    grid = read_grid(data, name)
    starts = (row for row in range(len(grid) - 1) if grid.row(row, 1)[0].lower().startswith("wavelength"))
    heading = next(starts, None)
    has_axis = heading is not None
    if heading is None:
        # Exported without the x axis: a row of names, and bare values down to the end.
        heading = max((row for row in range(len(grid)) if not is_number(grid.row(row, 1)[0])), default=0)
    headers = re.split(OPENING, "\n".join(line_at(grid, row) for row in range(heading)), flags=re.IGNORECASE)[1:]
    if not headers:
        raise cut_short()

    width = grid.width(heading)
    names = grid.row(heading, width)[has_axis:]
    if has_axis and width > 16 and all(map(is_number, names)):
        numbers = numbers_in(grid, range(heading, len(grid)), range(1, width))
        axis, values = numbers[0], numbers[1:]
        names = [grid.row(row, 1)[0] for row in range(heading + 1, len(grid))]
    elif has_axis:
        numbers = numbers_below(grid, heading)
        axis, values = numbers[:, 0], numbers[:, 1:].T
    else:
        values = numbers_below(grid, heading).T
        first_nm, step_nm = (number_after(label, headers[0]) or np.nan for label in ("1 wavelength =", "step ="))
        axis = first_nm + step_nm * np.arange(values.shape[1])
    if len(names) != len(values):
        raise cut_short()

    metadata = [_metadata(header) for header in headers]
    spectra = Spectra.build(
        axis,
        values,
        unit=Unit.NANOMETRE,
        names=[re.sub(r"\.asd(\.\w+)?$", "", label) for label in names] if len(names) > 1 else (),
        metadata=metadata if len(metadata) == len(values) else metadata[0],
        notes=notes_on_shortfall(data) if axis.max() < (number_after("xmax ?=", headers[0]) or 0) - 1 else [],
    )
    if "not compared to a white reference" in headers[0] and spectra.signal is not Signal.COUNTS:
        return replace(spectra, signal=Signal.UNKNOWN)
    return spectra


def _metadata(header: str) -> Metadata:
    splices_nm = (number_after(f"Join between {pair} was", header) for pair in ("VNIR and SWIR1", "SWIR1 and SWIR2"))
    scans = re.search(r"There were (\d{1,6}) samples per", header)
    return Metadata(
        measured_at=moment_in(text_after("Spectrum saved:", header).replace(" at ", " "), day_first=False),
        instrument_model="ASD",
        # What follows the stroke is the number of the calibration.
        serial_number=str(count_after("instrument number was", header) or ""),
        integration_time_ms=number_after("integration time ?:", header),
        scans_averaged=int(scans[1]) if scans else None,
        splices_nm=tuple(filter(None, splices_nm)),
    )
