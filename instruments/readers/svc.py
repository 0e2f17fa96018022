"""Spectra Vista and GER signatures (.sig): one scan, as white reference, target and reflectance in per cent."""

import re

import numpy as np

from instruments.readers.axis import Unit
from instruments.readers.errors import cut_short
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra
from instruments.readers.text_export import head_matches, moment_in, numbers_under, text_after
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("Spectra Vista")


def recognises(data: bytes) -> bool:
    return head_matches(data, rb"/\*\*\* *(Spectra Vista|GER SIG)")


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import decode_text

    text = re.sub(r"\r\n?", "\n", decode_text(data, name))
    header, *rest = re.split(r"^data *=.*", text, maxsplit=1, flags=re.MULTILINE)
    numbers = numbers_under(header, "".join(rest), name)
    if numbers.shape[1] != 4:
        raise cut_short()
    axis, values = numbers[:, 0], numbers[:, 3]
    notes = [_("The reflectance is read. The columns of the white reference and the target are left out.")]
    # Where the detectors overlap the axis steps back, and sorting would weave their two levels together.
    is_new = np.append(True, axis[1:] > np.maximum.accumulate(axis)[:-1])
    if not is_new.all():
        message = _("Points left out where a detector repeats the range of the one before: %(count)d.")
        notes.append(message % {"count": np.count_nonzero(~is_new)})
    instrument = text_after("^instrument *=", header)
    model, serial_number = re.search(r"\((.+)\)", instrument), re.search(r": *(\w+)", instrument)
    metadata = Metadata(
        # Each setting is given for the reference first, and then for the target.
        measured_at=moment_in(text_after("^time *=", header).rpartition(",")[2].strip()),
        instrument_model=model[1] if model else instrument.partition(":")[0],
        serial_number=serial_number[1] if serial_number else "",
        splices_nm=tuple(axis[:-1][is_new[:-1] & ~is_new[1:]].tolist()),
        comment=text_after("^comm *=", header),
    )
    return Spectra.build(
        axis[is_new], values[is_new], unit=Unit.NANOMETRE, signal=Signal.REFLECTANCE_PCT, metadata=metadata, notes=notes
    )
