"""PerkinElmer Spectrum files (.sp): a chain of blocks, each with its id and size."""

import numpy as np

from instruments.readers.axis import unit_named
from instruments.readers.binary import array_at, fields_at, text_of
from instruments.readers.errors import cut_short, not_wavelengths, raman
from instruments.readers.signals import Signal, signal_named
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext_noop

TITLE = gettext_noop("PerkinElmer Spectrum")

FIRST_BLOCK = 44
DATA_SET = 120
AXIS_RANGE, POINTS, X_LABEL, Y_LABEL, VALUES, ALIAS = -29838, -29835, -29833, -29832, -29828, -29823
SIGNALS = {"%T": Signal.TRANSMITTANCE_PCT, "%R": Signal.REFLECTANCE_PCT, "EGY": Signal.COUNTS}


def recognises(data: bytes) -> bool:
    """Spotlight's images share the signature, but begin with another block."""
    return data.startswith(b"PEPE") and data[FIRST_BLOCK : FIRST_BLOCK + 2] == DATA_SET.to_bytes(2, "little")


def parse(data: bytes, name: str) -> Spectra:
    members = _members(data)
    if not {AXIS_RANGE, VALUES} <= members.keys():
        raise cut_short()

    def text(member: int) -> str:
        content = members.get(member, b"\0\0")
        return text_of(content[2 : 2 + fields_at(content, 0, "<H")[0]])

    first, last = fields_at(members[AXIS_RANGE], 0, "<dd")
    (size,) = fields_at(members[VALUES], 0, "<i")
    values = array_at(members[VALUES], 4, "<f8", size // 8)
    if POINTS in members and fields_at(members[POINTS], 0, "<i") != (len(values),):
        raise cut_short()
    x_label, y_label = text(X_LABEL), text(Y_LABEL)
    if "raman" in x_label.lower():
        raise raman()
    if x_label and not unit_named(x_label):
        raise not_wavelengths()
    return Spectra.build(
        np.linspace(first, last, len(values)),
        values,
        unit=unit_named(x_label),
        signal=SIGNALS.get(y_label.upper()) or signal_named(y_label, values),
        metadata=Metadata(comment=text(ALIAS)),
    )


def _members(data: bytes) -> dict[int, bytes]:
    """The content of each member of the data set, without the code of its type."""
    (size,) = fields_at(data, FIRST_BLOCK + 2, "<i")
    at = FIRST_BLOCK + 6
    end, members = at + size, dict[int, bytes]()
    if end > len(data):
        raise cut_short()
    while at < end:
        member, size = fields_at(data, at, "<hi")
        at += 6
        if not 0 <= size <= len(data) - at:
            raise cut_short()
        members.setdefault(member, data[at + 2 : at + size])
        at += size
    return members
