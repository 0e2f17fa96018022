"""Galactic (Thermo GRAMS) SPC files: the current header in either byte order, and the old one."""

import re
from dataclasses import dataclass, replace

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.binary import array_at, fields_at, moment, text_of
from instruments.readers.errors import cut_short, mixed_spectra, not_wavelengths, raman
from instruments.readers.signals import Signal, in_scale, signal_named
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext_noop

TITLE = gettext_noop("Galactic SPC")

LITTLE_ENDIAN, BIG_ENDIAN, OLD = 0x4B, 0x4C, 0x4D
SHORT_INTEGERS, MULTIPLE, AXIS_LABELS, OWN_AXES, LISTED_AXIS = 1, 4, 32, 64, 128
FLOATS = -128
SUBHEADER_BYTES = 32
UNITS = {0: None, 1: Unit.WAVENUMBER, 2: Unit.MICROMETRE, 3: Unit.NANOMETRE}
SIGNALS = {
    2: Signal.ABSORBANCE,
    3: Signal.KUBELKA_MUNK,
    4: Signal.COUNTS,
    10: Signal.ABSORBANCE,  # log(1/R)
    128: Signal.TRANSMITTANCE,
    129: Signal.REFLECTANCE,
}
RAMAN_SHIFT, INTERFEROGRAM, RAMAN_EXPERIMENT = 13, 1, 11
# Chromatography, X-ray diffraction, mass spectrometry and NMR.
FOREIGN_EXPERIMENTS = {1, 2, 3, 8, 9, 10}


@dataclass(frozen=True)
class Header:
    order: str
    flags: int
    exponent: int
    points: int
    first: float
    last: float
    count: int
    x_type: int
    y_type: int
    labels: bytes
    data_start: int
    metadata: Metadata
    experiment: int = 0
    is_old: bool = False


def recognises(data: bytes) -> bool:
    """There is no signature but a version byte, so the counts must be plausible too; text never makes them so."""
    # The K of a zip's signature is the usual version byte.
    if len(data) < 32 or data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return False
    if data[1] == OLD:
        exponent, points = fields_at(data, 2, "<hf")
        return abs(exponent) <= 128 and 1 <= points < 2**24 and points.is_integer()
    if data[1] in (LITTLE_ENDIAN, BIG_ENDIAN):
        points, count = fields_at(data, 4, ("<" if data[1] == LITTLE_ENDIAN else ">") + "I16xI")
        return points < 2**24 and count < 2**20
    return False


def parse(data: bytes, name: str) -> Spectra:
    header = _old_header(data) if data[1] == OLD else _header(data)
    if header.x_type == RAMAN_SHIFT or (header.experiment == RAMAN_EXPERIMENT and header.y_type not in SIGNALS):
        raise raman()
    if header.x_type not in UNITS or header.y_type == INTERFEROGRAM:
        raise not_wavelengths()
    if not header.x_type and header.experiment in FOREIGN_EXPERIMENTS:
        raise not_wavelengths()
    axis, values = _traces(data, header)
    signal = in_scale(SIGNALS[header.y_type], values) if header.y_type in SIGNALS else None
    if header.flags & AXIS_LABELS:
        x_label, _separator, rest = header.labels.partition(b"\0")
        if b"raman" in x_label.lower():
            raise raman()
        signal = signal_named(text_of(rest), values) or signal
    return Spectra.build(axis, values, unit=UNITS[header.x_type], signal=signal, metadata=header.metadata)


def _header(data: bytes) -> Header:
    order = "<" if data[1] == LITTLE_ENDIAN else ">"
    flags, experiment, exponent, points, first, last, count, x_type, y_type = fields_at(data, 0, order + "BxBbIddIBB")
    date, source, comment, labels, log_start = fields_at(data, 32, order + "I9x9s34x130s30sI")
    metadata = Metadata(
        measured_at=moment(date >> 20, date >> 16 & 15, date >> 11 & 31, date >> 6 & 31, date & 63),
        instrument_model=text_of(source),
        comment=text_of(comment),
    )
    if log_start > len(data):
        raise cut_short()
    if 0 < log_start <= len(data) - 64:
        (text_start,) = fields_at(data, log_start + 8, order + "I")
        metadata = _with_log(metadata, text_of(data[log_start + text_start :][:8192]))
    count = count if flags & MULTIPLE else 1
    return Header(order, flags, exponent, points, first, last, count, x_type, y_type, labels, 512, metadata, experiment)


def _old_header(data: bytes) -> Header:
    flags, exponent, points, first, last, x_type, y_type, year, *date = fields_at(data, 0, "<BxhfffBBH4B")
    scans, comment, labels = fields_at(data, 34, "<H28x130s30s")
    year &= 0xFFF
    metadata = Metadata(
        measured_at=moment(year + 1900 * (year < 200), *date), scans_averaged=scans or None, comment=text_of(comment)
    )
    # The old header has no count of spectra: they fill the file.
    trace_bytes = SUBHEADER_BYTES + int(points) * (2 if flags & SHORT_INTEGERS else 4)
    count = -((224 - len(data)) // trace_bytes) if flags & MULTIPLE else 1
    flags &= ~(OWN_AXES | LISTED_AXIS)
    return Header(
        "<", flags, exponent, int(points), first, last, count, x_type, y_type, labels, 224, metadata, is_old=True
    )


def _with_log(metadata: Metadata, log: str) -> Metadata:
    """GRAMS logs "SCANS = 32"; Ocean Optics software puts its settings in a comment."""
    scans = re.search(r"(?i)\b(?:scans\s*=|averages:)\s*(\d{1,9})", log)
    microseconds = re.search(r"Int Time: (\d{1,12})", log)
    serial_number = re.search(r"Spectrometers: ([^,\s]+)", log)
    return replace(
        metadata,
        scans_averaged=int(scans[1]) if scans else None,
        integration_time_ms=int(microseconds[1]) / 1000 if microseconds else None,
        serial_number=serial_number[1] if serial_number else "",
        saturated="Detector saturated: yes" in log,
    )


def _traces(data: bytes, header: Header) -> tuple[np.ndarray, np.ndarray]:
    offset, points, axis, rows = header.data_start, header.points, None, []
    if header.flags & LISTED_AXIS and not header.flags & OWN_AXES:
        axis = array_at(data, offset, header.order + "f4", points)
        offset += axis.nbytes
    for _trace in range(header.count):
        exponent, own_points = fields_at(data, offset, header.order + "xb14xI")
        offset += SUBHEADER_BYTES
        if header.flags & OWN_AXES:
            points = own_points
            own_axis = array_at(data, offset, header.order + "f4", points)
            if axis is not None and not np.array_equal(axis, own_axis):
                raise mixed_spectra()
            axis = own_axis
            offset += own_axis.nbytes
        # A trace's own exponent counts only in files of several traces.
        if header.exponent == FLOATS or not header.flags & MULTIPLE:
            exponent = header.exponent
        row, size = _trace_values(data, offset, points, exponent, header)
        rows.append(row)
        offset += size
    if not rows:
        raise cut_short()
    return (np.linspace(header.first, header.last, points) if axis is None else axis), np.array(rows)


def _trace_values(data: bytes, offset: int, points: int, exponent: int, header: Header) -> tuple[np.ndarray, int]:
    """The values, and the bytes they take. Integers are binary fractions, scaled by two to the exponent."""
    if exponent == FLOATS:
        stored = array_at(data, offset, header.order + "f4", points)
        return stored.astype(np.float64), stored.nbytes
    bits = 16 if header.flags & SHORT_INTEGERS else 32
    stored = array_at(data, offset, f"{header.order}i{bits // 8}", points)
    if header.is_old and bits == 32:
        # The old format stores the high word first.
        stored = stored.view("<u2").reshape(-1, 2)[:, ::-1].copy().view("<i4").ravel()
    return stored * 2.0 ** (exponent - bits), stored.nbytes
