"""Thermo OMNIC spectra (.spa) and groups of them (.spg).

Blocks move between OMNIC versions, so every position comes from the file's own table of keys.
"""

from datetime import UTC, datetime, timedelta

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.binary import array_at, fields_at, text_of
from instruments.readers.errors import cut_short, mixed_spectra, not_wavelengths, raman
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext_noop

TITLE = gettext_noop("Thermo OMNIC")

HEADER, VALUES, GROUP_TITLE = 2, 3, 107
UNITS = {1: Unit.WAVENUMBER, 3: Unit.NANOMETRE, 4: Unit.MICROMETRE}
SIGNALS = {
    11: Signal.REFLECTANCE_PCT,
    12: Signal.ABSORBANCE,  # log(1/R)
    15: Signal.COUNTS,  # Single beam
    16: Signal.TRANSMITTANCE_PCT,
    17: Signal.ABSORBANCE,
    20: Signal.KUBELKA_MUNK,
}
RAMAN_SHIFT, RAMAN_INTENSITY = 32, 31
EPOCH = datetime(1899, 12, 31, tzinfo=UTC)


def recognises(data: bytes) -> bool:
    return data.startswith(b"Spectral Data File\r\n\0")


def parse(data: bytes, name: str) -> Spectra:
    blocks = _blocks(data)
    headers = [fields_at(data, start, "<4xIB3xB3xff12xI") for start, _size in blocks[HEADER]]
    if not headers or len(blocks[VALUES]) < len(headers):
        raise cut_short()
    points, x_type, y_type, first, last, _scans = headers[0]
    if x_type == RAMAN_SHIFT or y_type == RAMAN_INTENSITY:
        raise raman()
    if x_type not in UNITS:
        raise not_wavelengths()
    if any(header[:5] != headers[0][:5] for header in headers[1:]):
        raise mixed_spectra()
    stored = blocks[VALUES][: len(headers)]
    if any(size < 4 * points for _start, size in stored) or 4 * points * len(stored) > len(data):
        raise cut_short()

    if len(headers) > 1 and len(blocks[GROUP_TITLE]) == len(headers):
        labels = [fields_at(data, start, "<256sI") for start, _size in blocks[GROUP_TITLE]]
    else:
        labels = [fields_at(data, 30, "<256s10xI")] * len(headers)
    metadata = [
        Metadata(
            measured_at=EPOCH + timedelta(seconds=seconds) if seconds else None,
            scans_averaged=header[-1] or None,
            comment=text_of(title),
        )
        for header, (title, seconds) in zip(headers, labels, strict=True)
    ]
    return Spectra.build(
        np.linspace(first, last, points),
        [array_at(data, start, "<f4", points) for start, _size in stored],
        unit=UNITS[x_type],
        signal=SIGNALS.get(y_type),
        names=[scan.comment for scan in metadata] if len(metadata) > 1 else (),
        metadata=metadata,
    )


def _blocks(data: bytes) -> dict[int, list[tuple[int, int]]]:
    """The start and size of each block that is needed, by key."""
    (count,) = fields_at(data, 294, "<H")
    blocks: dict[int, list[tuple[int, int]]] = {HEADER: [], VALUES: [], GROUP_TITLE: []}
    for entry in range(count):
        key, start, size = fields_at(data, 304 + 16 * entry, "<BxII")
        if key in blocks:
            if start + size > len(data):
                raise cut_short()
            blocks[key].append((start, size))
    return blocks
