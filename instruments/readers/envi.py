"""ENVI spectral libraries: bare numbers (.sli), and a text header (.hdr) that says what they are."""

import re

import numpy as np

from instruments.readers.archives import member_bytes, opened
from instruments.readers.axis import unit_named
from instruments.readers.binary import array_at
from instruments.readers.envi_pairs import MEMBERS, is_header, is_pair
from instruments.readers.errors import FormatError, cut_short, half_a_library
from instruments.readers.signals import Signal, in_scale, signal_named
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("ENVI spectral library")

NUMBER_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
# The libraries of the USGS mark a deleted point with -1.23e34.
DELETED_BELOW = -1e30


def recognises(data: bytes) -> bool:
    return is_pair(data) or is_header(data)


def parse(data: bytes, name: str) -> Spectra:
    if is_header(data):
        _fields(data, name)
        raise half_a_library()
    with opened(data) as archive:
        if archive.namelist() != MEMBERS:
            raise cut_short()
        header, numbers = (member_bytes(archive, member) for member in archive.infolist())
    fields = _fields(header, name)
    values = _values(fields, numbers)
    axis, names = _numbers(fields, "wavelength"), [each.strip() for each in fields.get("spectra names", "").split(",")]
    if not len(axis):
        raise FormatError(_("The library's header lists no wavelengths. Add them in ENVI, and save it again."))
    if len(good := _numbers(fields, "bbl")) == values.shape[1]:
        values[:, good == 0] = np.nan
    notes, signal = [], signal_named(fields.get("z plot titles", "").rpartition(",")[2], values)
    if (scale := _number(fields, "reflectance scale factor", 1)) not in (0, 1):
        values /= scale
        signal = in_scale(Signal.REFLECTANCE, values)
        notes.append(_("The values were divided by the header's scale factor, %(scale)g.") % {"scale": scale})
    return Spectra.build(
        axis,
        values,
        unit=unit_named(fields.get("wavelength units", "")),
        signal=signal,
        names=names if len(names) == len(values) else (),
        metadata=Metadata(instrument_model=fields.get("sensor type", "").replace("Unknown", "")),
        notes=notes,
    )


def _fields(header: bytes, name: str) -> dict[str, str]:
    """By key in small letters. A value in braces may run over many lines."""
    from lims.sheets import decode_text

    pairs = re.findall(r"^([^=;\n]+)=[ \t]*(\{[^{}]*\}|.*)", decode_text(header, name), re.MULTILINE)
    fields = {key.replace("_", " ").strip().lower(): value.strip("{} \t\r\n") for key, value in pairs}
    if "library" not in fields.get("file type", "library").lower() and fields.get("bands") != "1":
        raise FormatError(_("This is an ENVI image. In ENVI, save the spectra of its regions as a spectral library."))
    return fields


def _numbers(fields: dict[str, str], key: str) -> np.ndarray:
    try:
        return np.array(fields.get(key, "").replace(",", " ").split(), dtype=float)
    except ValueError as error:
        raise cut_short() from error


def _number(fields: dict[str, str], key: str, usual: float = 0) -> float:
    return float(next(filter(np.isfinite, _numbers(fields, key)), usual))


def _values(fields: dict[str, str], numbers: bytes) -> np.ndarray:
    """A library is an image of one band, with a spectrum on each line."""
    points, count, offset, code = (
        int(_number(fields, key)) for key in ("samples", "lines", "header offset", "data type")
    )
    if code not in NUMBER_TYPES or min(points, count) < 1:
        raise cut_short()
    dtype = np.dtype((">" if _number(fields, "byte order") else "<") + NUMBER_TYPES[code])
    stored = array_at(numbers, offset, dtype, points * count).reshape(count, points)
    if len(numbers) != offset + stored.nbytes:
        raise FormatError(
            _("The library's header describes a file of another size. Give the two that belong together.")
        )
    values = stored.astype(float)
    is_ignored = np.isclose(values, _number(fields, "data ignore value", np.nan), rtol=1e-6, atol=0)
    return np.where(is_ignored | (values < DELETED_BELOW), np.nan, values)
