"""CSV files of the Texas Instruments NIRscan Nano and of InnoSpectra's instruments built on it."""

import re

from instruments.readers.axis import Unit
from instruments.readers.errors import cut_short
from instruments.readers.signals import Signal, signal_named
from instruments.readers.spectra import Metadata, Spectra
from instruments.readers.text_export import (
    count_after,
    head_matches,
    moment_in,
    number_after,
    numbers_below,
    text_after,
)
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("NIRscan or InnoSpectra")

# The last pattern of mirrors falls within a few nanometres of the end that was asked for.
END_TOLERANCE_NM = 10


def recognises(data: bytes) -> bool:
    return head_matches(data, rb"Scan Config (Name|Type):|Host Date-Time:")


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import read_grid

    grid = read_grid(data, name)
    starts = (row for row in range(len(grid)) if grid.row(row, 1)[0].lower().startswith("wavelength"))
    if (heading := next(starts, None)) is None:
        raise cut_short()
    # The reference scan's settings stand to the right of the sample's, under the same labels.
    header = "\n".join(" ".join(grid.row(row, 2)) for row in range(heading))
    numbers = numbers_below(grid, heading)
    headings = grid.row(heading, numbers.shape[1])
    is_short = len(numbers) < (count_after("Measurement points:|Digital Resolution:", header) or 0)
    ends_early = numbers[:, 0].max() < (number_after(r"End wavelength[^:\n]*:", header) or 0) - END_TOLERANCE_NM
    if len(headings) < 2 or (is_short and ends_early):
        raise cut_short()

    signals = {column: signal_named(headings[column], numbers[:, column]) for column in range(1, len(headings))}
    ratios = [column for column, signal in signals.items() if signal not in (None, Signal.COUNTS)]
    samples = [column for column in signals if "sample" in headings[column].lower()]
    column = (ratios or samples or [1])[0]
    notes = []
    if len(headings) > 2:
        notes.append(_("The column “%(heading)s” is read. The others are left out.") % {"heading": headings[column]})
    return Spectra.build(
        numbers[:, 0],
        numbers[:, column],
        unit=Unit.NANOMETRE,
        signal=signals[column] or Signal.COUNTS,
        metadata=_metadata(header),
        notes=notes,
    )


def _metadata(header: str) -> Metadata:
    date = text_after("Date-Time:", header)
    extra = {
        gettext_noop("Scan configuration"): text_after("Scan Config Name:", header),
        gettext_noop("PGA gain"): number_after("PGA Gain:", header),
        gettext_noop("Temperature (°C)"): number_after(r"System Temp \(C\):", header)
        or (number_after("System Temp hundredths:", header) or 0) / 100,
    }
    measured_at = moment_in(re.sub(r"^(\d\d?/\d\d?/)(\d\d) ", r"\g<1>20\2 ", date.replace("@", "")))
    return Metadata(
        measured_at=measured_at,
        instrument_model=text_after("Model Name:", header) or "NIRscan",
        serial_number=text_after("Serial Number:", header),
        integration_time_ms=number_after(r"Exposure \(ms\):", header),
        scans_averaged=count_after("Num Repeats:", header),
        # Programs differ in the order of day and month, so a date that could be either is kept as written.
        extra={
            key: value
            for key, value in (extra | {gettext_noop("Date as written"): "" if measured_at else date}).items()
            if value
        },
    )
