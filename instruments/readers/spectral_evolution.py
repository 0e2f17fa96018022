"""Spectral Evolution scans (.sed): one scan, with any of white reference, target and reflectance."""

import re

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.errors import FormatError, cut_short
from instruments.readers.signals import Signal, in_scale
from instruments.readers.spectra import Metadata, Spectra
from instruments.readers.text_export import count_after, head_matches, moment_in, numbers_under, text_after
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("Spectral Evolution")


def recognises(data: bytes) -> bool:
    return head_matches(data, rb"[\r\n](Data:\s+(Chan\.?#\s+)?Wvl\b|Columns \[\d+\]:)")


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import decode_text

    text = re.sub(r"\r\n?", "\n", decode_text(data, name))
    row = re.search(r"^(?:Chan\.?#\t)?Wvl\t.*", text, re.MULTILINE)
    if row is None:
        raise cut_short()
    header, headings = text[: row.start()], [heading.strip() for heading in row[0].strip().split("\t")]
    numbers = numbers_under(header, text[row.end() :], name)
    if numbers.shape[1] != len(headings) or len(numbers) < (count_after("^Channels:", header) or 0):
        raise cut_short()
    columns = dict(zip(headings, numbers.T, strict=True))
    values, signal, note = _scan(columns)
    model, _mark, serial_number = text_after("^Instrument:", header).partition(" [")[0].partition("_SN")
    # Each setting is given for the reference first, and then for the target.
    date, time = (text_after(label, header).rpartition(",")[2] for label in ("^Date:", "^Time:"))
    metadata = Metadata(
        measured_at=moment_in(f"{date} {time}".strip(), day_first=False),
        instrument_model=model,
        serial_number=serial_number,
        scans_averaged=count_after(r"^Averages:(?:.*,)?", header),
        comment=text_after("^Comment:", header),
    )
    return Spectra.build(columns["Wvl"], values, unit=Unit.NANOMETRE, signal=signal, metadata=metadata, notes=[note])


def _scan(columns: dict[str, np.ndarray]) -> tuple[np.ndarray, Signal, str]:
    def heading(pattern: str) -> str:
        return next((each for each in columns if re.search(pattern, each, re.IGNORECASE)), "")

    chosen = _("The column “%(column)s” is read, and any others are left out.")
    target, white = heading(r"target|^tgt\.(?!/)"), heading(r"\(ref|^ref\.")
    if ratio := heading(r"^reflect|^tgt\./ref"):
        stated = Signal.REFLECTANCE_PCT if "%" in ratio else Signal.REFLECTANCE if "1.0" in ratio else None
        return columns[ratio], stated or in_scale(Signal.REFLECTANCE, columns[ratio]), chosen % {"column": ratio}
    if not target:
        raise FormatError(_("The file holds a white reference, and no scan of a specimen."))
    if white and columns[white].any():
        note = _("The reflectance is the target divided by the white reference.")
        return columns[target] / columns[white], Signal.REFLECTANCE, note
    return columns[target], Signal.COUNTS if "DN" in target else Signal.UNKNOWN, chosen % {"column": target}
