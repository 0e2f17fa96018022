"""ASD FieldSpec and LabSpec binary files, versions 1 to 8.

A 484-byte header precedes the spectrum. From version 2 on, a description of any length and the white reference
follow, and both spectra are detector counts whatever the header's data type says.
"""

import re

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.binary import array_at, fields_at, moment, text_of
from instruments.readers.errors import FormatError, cut_short
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("ASD binary")

HEADER_BYTES = 484
NUMBER_TYPES = {0: "<f4", 1: "<i4", 2: "<f8"}
RAW, REFLECTANCE, TRANSMITTANCE, ABSORBANCE = 0, 1, 6, 8
STORED_SIGNALS = {
    RAW: Signal.COUNTS,
    REFLECTANCE: Signal.REFLECTANCE,
    TRANSMITTANCE: Signal.TRANSMITTANCE,
    ABSORBANCE: Signal.ABSORBANCE,
}
MODELS = {1: "Personal Spectrometer II", 2: "LabSpec VNIR", 3: "FieldSpec VNIR", 5: "FieldSpec NIR", 6: "ChemSpec"}
SATURATED_DETECTORS = 0b111
CLASSIFIER_TEXTS, MOST_CALIBRATIONS = 20, 4
# No ratio or absorbance is typically this large, and no lit detector this dark.
FEWEST_COUNTS = 10


def recognises(data: bytes) -> bool:
    # A table may start with "ASD" too, but has no zero bytes.
    return re.match(rb"ASD|as[2-9]", data) is not None and b"\0" in data[:HEADER_BYTES]


def parse(data: bytes, name: str) -> Spectra:
    (kind,) = fields_at(data, 186, "B")
    first_nm, step_nm, number_type, points = fields_at(data, 191, "<ffB4xH")
    if number_type not in NUMBER_TYPES or not points or not 0 < step_nm < 1000:
        raise cut_short()
    stored = array_at(data, HEADER_BYTES, NUMBER_TYPES[number_type], points)
    axis = first_nm + step_nm * np.arange(points)
    white, description = None, ""
    if not data.startswith(b"ASD"):
        white, description = _white_reference(data, HEADER_BYTES + stored.nbytes, stored)

    values, notes = stored.astype(np.float64), []
    signal = STORED_SIGNALS.get(kind, Signal.UNKNOWN)
    is_counts = np.count_nonzero(np.abs(values) > FEWEST_COUNTS) > points / 4
    if white is not None:
        values /= white
        signal = Signal.TRANSMITTANCE if kind == TRANSMITTANCE else Signal.REFLECTANCE
    elif is_counts:
        signal = Signal.COUNTS
        notes.append(_("The file has no white reference, so its values are detector counts."))
    metadata = _metadata(data, axis, description)
    return Spectra.build(axis, values, unit=Unit.NANOMETRE, signal=signal, metadata=metadata, notes=notes)


def _white_reference(data: bytes, offset: int, spectrum: np.ndarray) -> tuple[np.ndarray | None, str]:
    was_taken, description_bytes = fields_at(data, offset, "<H16xH")
    start = offset + 20 + description_bytes
    white = array_at(data, start, spectrum.dtype, len(spectrum))
    if data[2:3] >= b"7":
        _check_calibrations(data, start + white.nbytes, len(white))
    return (white if was_taken and white.any() else None), text_of(data[offset + 20 : start])


def _check_calibrations(data: bytes, offset: int, points: int) -> None:
    """Radiometric calibrations can be most of a file. They are not used, but a file that lacks them was cut."""
    offset += 2
    try:
        for _text in range(CLASSIFIER_TEXTS):
            offset += 2 + fields_at(data, offset, "<H")[0]
        constituents, variables, calibrations = fields_at(data, offset, "<H4xH4xB")
    except FormatError:
        # Other makers' programs stop after the white reference.
        return
    is_plain = not constituents and not variables and calibrations <= MOST_CALIBRATIONS
    if is_plain and offset + 13 + calibrations * (29 + 8 * points) > len(data):
        raise cut_short()


def _metadata(data: bytes, axis: np.ndarray, description: str) -> Metadata:
    second, minute, hour, day, month, year = fields_at(data, 160, "<6h")
    integration_ms, serial_number = fields_at(data, 390, "<I6xH")
    alarms, scans, model = fields_at(data, 422, "<B6xHB")
    swir1_gain, swir2_gain, *splices_nm = fields_at(data, 436, "<2H4x2f")
    splices_nm = [splice for splice in splices_nm if axis[0] < splice < axis[-1]]
    return Metadata(
        measured_at=moment(year + 1900 if year < 1900 else year, month + 1, day, hour, minute, second),
        instrument_model=f"ASD {MODELS.get(model, '')}".strip(),
        serial_number=str(serial_number or ""),
        integration_time_ms=float(integration_ms) or None,
        scans_averaged=scans or None,
        splices_nm=tuple(splices_nm),
        saturated=bool(alarms & SATURATED_DETECTORS),
        comment=" ".join(dict.fromkeys([text_of(data[3:160]), description])).strip(),
        extra={gettext_noop("SWIR1 gain"): swir1_gain, gettext_noop("SWIR2 gain"): swir2_gain} if splices_nm else {},
    )
