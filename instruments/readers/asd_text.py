"""Text exports of ASD's ViewSpec that include the header. Those without it are plain tables."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.errors import cut_short
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra
from instruments.readers.text_export import (
    count_after,
    head_matches,
    moment_in,
    notes_on_shortfall,
    number_after,
    text_after,
)
from lims.i18n import gettext_noop

TITLE = gettext_noop("ASD text")

OPENING = "Text conversion of header file"
FEWEST_BARE_VALUES = 16


def recognises(data: bytes) -> bool:
    return head_matches(data, OPENING.encode())


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import decode_text

    # The comment is padded with zero bytes, which would hide the encoding of a Chinese path.
    text = decode_text(re.sub(rb"\0{4,}", b"", data) if OPENING.encode() in data else data, name)
    header, body = _split(re.sub(r"\r\n?", "\n", text))
    # A spreadsheet that saves the file again may quote each line and pad it with separators.
    headers = re.split(OPENING, re.sub(r'[";\t]', " ", header), flags=re.IGNORECASE)[1:]
    if not headers:
        raise cut_short()
    spectra = _table(body, header.count("\n"), name)
    is_short = spectra.wavelengths_nm[-1] < (number_after("xmax ?=", headers[0]) or 0) - 1
    is_radiance = "not compared to a white reference" in headers[0] and spectra.signal is not Signal.COUNTS
    metadata = tuple(map(_metadata, headers))
    return replace(
        spectra,
        signal=Signal.UNKNOWN if is_radiance else spectra.signal,
        names=tuple(re.sub(r"\.asd(\.\w+)?$", "", label) for label in spectra.names) if len(spectra) > 1 else ("",),
        metadata=metadata if len(metadata) == len(spectra) else metadata[:1] * len(spectra),
        notes=(*spectra.notes, *(notes_on_shortfall(data) if is_short else ())),
    )


def _table(body: str, rows_above: int, name: str) -> Spectra:
    """One spectrum as ViewSpec wrote it is read directly, ten times as fast as a table of unknown layout."""
    heading, *rows = body.split("\n")
    if len(cells := re.split("[\t;]", heading)) == 2:
        with suppress(ValueError):
            axis, values = np.loadtxt(rows, delimiter=heading[len(cells[0])], comments=None, ndmin=2).T
            if (np.diff(axis) > 0).all():
                return Spectra.build(axis, values, unit=Unit.NANOMETRE)
    from instruments.readers import table

    # Empty lines stand in for the header, so that messages give the file's own row numbers.
    return table.parse(("\n" * rows_above + body).encode(), name).confirmed(unit=Unit.NANOMETRE)


def _split(text: str) -> tuple[str, str]:
    """The header, and the table under it."""
    if heading := re.search(r'^"?wavelength.*\n+.*\d', text, re.IGNORECASE | re.MULTILINE):
        return text[: heading.start()], text[heading.start() :]
    # Exported without the x axis, the file ends in a row of names and bare values. The header has the axis.
    lines = text.rstrip().split("\n")
    heading_row = max(row for row, line in enumerate(lines) if not re.fullmatch(r"[-+\d\s.,;eE]*", line))
    first_nm, step_nm = (number_after(label, text) for label in ("1 wavelength =", "step ="))
    if not first_nm or not step_nm or len(lines) - heading_row < FEWEST_BARE_VALUES:
        raise cut_short()
    separator = ";" if ";" in lines[-1] else "\t"
    axis = ["Wavelength", *(f"{first_nm + step_nm * point:g}" for point in range(len(lines) - heading_row - 1))]
    rows = (f"{nm}{separator}{line}" for nm, line in zip(axis, lines[heading_row:], strict=True))
    return "\n".join([*lines[:heading_row], ""]), "\n".join(rows)


def _metadata(header: str) -> Metadata:
    splices_nm = (number_after(f"Join between {pair} was", header) for pair in ("VNIR and SWIR1", "SWIR1 and SWIR2"))
    scans = re.search(r"There were (\d{1,6}) samples per", header)
    return Metadata(
        measured_at=moment_in(text_after("Spectrum saved:", header).replace(" at ", " ").rstrip(", "), day_first=False),
        instrument_model="ASD",
        # What follows the stroke is the number of the calibration.
        serial_number=str(count_after("instrument number was", header) or ""),
        integration_time_ms=number_after("integration time ?:", header),
        scans_averaged=int(scans[1]) if scans else None,
        splices_nm=tuple(filter(None, splices_nm)),
    )
