"""Storing testing machines' exports with their specimens."""

import re
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import PurePath

from django.utils.translation import gettext as _

from lims.core.editing import save_record
from lims.core.history import acting
from lims.core.models import Project, Role, StoredFile, User
from lims.errors import InputError
from lims.standards.curves import analyse
from lims.standards.machine_export import Curve, read_curve

from .lookup import Finder
from .models import LoadCurve, Specimen, State

MOST_FILES = 1000
LARGEST_FILE_BYTES = 50 * 2**20


def points_of(curve: LoadCurve, content: bytes | None = None) -> Curve:
    content = StoredFile.read(curve.file_id) if content is None else content
    return read_curve(content, curve.name, curve.load_column, curve.deflection_column)


def take_reading(curve: LoadCurve, points: Curve) -> None:
    low, high = curve.lower_load_n, curve.upper_load_n
    if (low is None) != (high is None):
        raise InputError(_("Give both loads between which to fit the line, or neither."))
    try:
        reading = analyse(points, None if low is None or high is None else (low, high))
    except InputError as error:
        raise InputError(f"{curve.name}: {error}") from error
    curve.reading = asdict(reading) | {
        "load_range_n": reading.load_range_n,
        "deflection_range_mm": reading.deflection_range_mm,
        "is_straight": reading.is_straight,
        "columns": [points.load_column, points.deflection_column],
    }


def refit(user: User, curve: LoadCurve, revision: str = "", reason: str = "") -> None:
    """Read a curve again after its columns or loads were changed. Tests keep the numbers that they were given."""
    user.require_role(Role.EDITOR, curve.project_id)
    take_reading(curve, points_of(curve))
    save_record(user, curve, revision, reason)


def _runs_of_words(name: str) -> list[str]:
    """The file's stem, then ever shorter parts of it."""
    stem = PurePath(name).stem
    words = list(re.finditer(r"[^\W_]+", stem))[:20]
    runs = {stem} | {stem[first.start() : last.end()] for i, first in enumerate(words) for last in words[i:]}
    return sorted(runs, key=len, reverse=True)


def _state_named_by(name: str, label: str, finder: Finder) -> State:
    """The specimen whose code is in the file's name, or is the label inside it."""
    runs = _runs_of_words(name)
    named = [run for run in runs if finder.find(Specimen, run)]
    # The 3 of Specimen_RawData_3 is the machine's counter, whatever specimen has that code. So may a bare label be.
    is_named = named and all(run in named[0] for run in named) and (named[0] == runs[0] or not named[0].isdigit())
    codes = [*(named[:1] if is_named else []), *([] if label.isdigit() else [label])]
    specimens = list(dict.fromkeys(filter(None, (finder.find(Specimen, code) for code in codes))))
    if len(specimens) == 1:
        return finder.state(specimens[0])
    if specimens:
        message = _("%(file)s is labelled “%(label)s” inside. Import it from the page of the specimen that is meant.")
    else:
        message = _(
            "%(file)s is not named after one specimen of the project. Rename it, or import it from the specimen's page."
        )
    raise InputError(message % {"file": name, "label": label})


def import_curves(
    user: User,
    project: Project,
    kind: str,
    files: Sequence[tuple[str, bytes]],
    state: State | None = None,
    load_column: str = "",
    deflection_column: str = "",
) -> list[LoadCurve]:
    """All files or none. Without `state`, each file names its specimen. A repeat adds nothing."""
    user.require_role(Role.EDITOR, project.pk)
    if len(files) > MOST_FILES or any(len(content) > LARGEST_FILE_BYTES for _name, content in files):
        raise InputError(
            _("Import up to %(files)s files at once, of up to %(size)s MB each.")
            % {"files": MOST_FILES, "size": LARGEST_FILE_BYTES // 2**20}
        )
    columns = {"load_column": load_column, "deflection_column": deflection_column}
    curves = [LoadCurve(project=project, kind=kind, name=name, **columns) for name, _content in files]
    labels, faults = [], []
    for curve, (_name, content) in zip(curves, files, strict=True):
        try:
            take_reading(curve, points := points_of(curve, content))
            labels.append((curve, points.specimen_label))
        except InputError as error:
            faults.append(str(error))
    finder = Finder(project, (code for curve, label in labels for code in (label, *_runs_of_words(curve.name))))
    for curve, label in labels:
        try:
            curve.state = state or _state_named_by(curve.name, label, finder)
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(sorted(faults)))
    with acting(user):
        for index, digest in enumerate(StoredFile.put_all([content for _name, content in files])):
            if stored := LoadCurve.objects.filter(state=curves[index].state, file=digest).first():
                curves[index] = stored
            else:
                curves[index].file_id = digest
                save_record(user, curves[index])
    return curves
