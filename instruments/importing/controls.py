"""Scans of a white reference or a check sample. They belong to the instrument, and need no project."""

from instruments.models import Axis, ControlKind, ControlScan, Instrument
from lims.core.history import acting
from lims.core.models import Role, StoredFile, User
from lims.errors import InputError

from .checks import stored_axis
from .choices import Choices
from .files import entries_of
from .plan import Entry
from .preview import confirmed_files
from .reading import read_file
from .staging import Files, forget_unused, unpacked


def control_scan(entry: Entry, instrument: Instrument, axis: Axis, standard: str) -> ControlScan:
    return ControlScan(
        instrument=instrument,
        kind=entry.purpose,
        standard=standard,
        name=entry.key[-255:],
        measured_at=entry.measured_at,
        axis=axis,
        signal=entry.read.signal.value,
        digest=entry.digest,
        file_id=entry.file.digest,
        content=entry.values.tobytes(),
    )


def add_control_scans(
    user: User, instrument: Instrument, files: Files, kind: ControlKind | str, standard: str = "", signal: str = ""
) -> list[ControlScan]:
    """All or none; those stored before are skipped. Files that state no signal follow the standard's last scan."""
    user.require_role(Role.EDITOR, None)
    contents = list(unpacked(files))
    read = [read_file(path, content) for path, content in contents]
    if unreadable := [file.error for file in read if file.error]:
        raise InputError("\n".join(unreadable[:20]))
    last = instrument.controls.filter(kind=kind, standard=standard).defer("content").first()
    confirmed = confirmed_files(read, Choices(signal=signal or (last.signal if last else "")))
    entries = {entry.digest: entry for file, spectra in confirmed for entry in entries_of(file, spectra, is_alone=True)}
    with acting(user):
        digests = StoredFile.put_all([content for _path, content in contents])
        stored = set(instrument.controls.values_list("digest", flat=True))
        scans = []
        for entry in (entry for digest, entry in entries.items() if digest not in stored):
            entry.purpose, nm = kind, entry.read.wavelengths_nm
            scans.append(control_scan(entry, instrument, stored_axis(nm) or Axis.of(nm), standard))
        ControlScan.objects.bulk_create(scans)
        forget_unused(digests)
    return scans
