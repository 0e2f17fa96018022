"""Foss WinISI and ISIscan files of spectra (.nir) and of spectra with reference values (.cal)."""

from datetime import UTC, datetime

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.binary import array_at, fields_at, moment, text_of
from instruments.readers.errors import FormatError, cut_short
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("Foss NIR")

FILE_TYPES = (1, 2)
HEADER_BYTES = 896
MAX_SEGMENTS, MAX_CONSTITUENTS = 7, 32
EVENLY_SPACED = 1


def recognises(data: bytes) -> bool:
    """There is no signature, but the points of the detectors' segments must add up to the total."""
    if len(data) < 202:
        return False
    file_type, points = fields_at(data, 0, "<H4xH")
    segments, *segment_points = fields_at(data, 160, "<21H")
    return file_type in FILE_TYPES and 0 < segments <= MAX_SEGMENTS and sum(segment_points[:segments]) == points > 0


def parse(data: bytes, name: str) -> Spectra:
    kept, deleted, points, constituents = fields_at(data, 2, "<4H")
    samples = array_at(data, HEADER_BYTES, _sample_type(points), kept + deleted)
    samples = samples[samples["deleted"] == 0]
    if len(samples) < kept:
        raise cut_short()
    segments = _segments(data)
    model, serial_number = map(text_of, fields_at(data, 130, "21s9s"))
    metadata = [
        Metadata(
            measured_at=_moment(int(sample["date"]), int(sample["time"])),
            instrument_model="" if model == "Unknown" else model,
            serial_number=serial_number if serial_number.strip("0") else "",
            splices_nm=tuple(float(segment[-1]) for segment in segments[:-1] if len(segment)),
            comment=" ".join(filter(None, map(text_of, sample["notes"]))),
        )
        for sample in samples
    ]
    titles = map(text_of, array_at(data, 384, "S16", min(constituents, MAX_CONSTITUENTS)))
    # WinISI writes zero where a sample has no reference value.
    columns = {
        title: [str(value) if value else "" for value in samples["constituents"][:, number]]
        for number, title in enumerate(titles)
        if title
    }
    return Spectra.build(
        np.concatenate(segments),
        samples["values"],
        unit=Unit.NANOMETRE,
        signal=Signal.ABSORBANCE,
        names=[text_of(number) for number in samples["number"]],
        metadata=metadata,
        columns=columns,
    )


def _sample_type(points: int) -> np.dtype:
    """A 256-byte header, the spectrum padded to a multiple of 128 bytes, and the reference values."""
    values_end = 256 + -(-points // 32) * 128
    return np.dtype(
        {
            "names": ["number", "deleted", "date", "notes", "time", "values", "constituents"],
            "formats": ["S13", "u1", "<u2", ("S50", (3,)), "<u4", ("<f4", (points,)), ("<f4", (MAX_CONSTITUENTS,))],
            "offsets": [0, 15, 16, 29, 214, 256, values_end],
        }
    )


def _segments(data: bytes) -> list[np.ndarray]:
    count, *points, spacing = fields_at(data, 160, "<22H")
    if spacing != EVENLY_SPACED:
        raise FormatError(_("This Foss file comes from a filter instrument. Export its spectra as a table."))
    starts_nm, steps_nm = array_at(data, 204, "<f4", 2 * MAX_SEGMENTS).astype(np.float64).reshape(2, -1)
    return [starts_nm[segment] + steps_nm[segment] * np.arange(points[segment]) for segment in range(count)]


def _moment(date: int, seconds: int) -> datetime | None:
    if seconds:
        return datetime.fromtimestamp(seconds, UTC)
    return moment(1980 + (date >> 9), date >> 5 & 15, date & 31)
