"""Predictions of a registered model, stored with the spectra that they came from."""

import io
import zipfile
from collections import Counter
from collections.abc import Hashable, Sequence
from itertools import compress, groupby
from typing import Any

import numpy as np
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from analysis.recipes.prediction import Prediction as Answer
from instruments.choosing import Filters, chosen
from instruments.models import Axis, Instrument, Spectrum
from instruments.models.spectra import FLOAT64
from lims.core.editing import twin_of
from lims.core.history import acting
from lims.core.inserting import insert_records, insert_rows
from lims.core.models import ImportBatch, Project, Role, StoredFile, User
from lims.errors import InputError
from lims.records.models import Specimen

from .answering import answer, without_other_faces
from .inputs import Account, File, Input, read_inputs
from .models import ModelVersion, PredictedSpectrum, Prediction, PredictionBatch, Status
from .origin import version_for, version_for_inputs
from .pooling import Label, Pooling, labels_of
from .scope import Recorded, find_recorded, recorded_doubts

MOST_STORED_SPECTRA = 200_000
# File names are matched loosely against a project's latest specimens, and exactly against all.
CODES_FOR_NAMES = 5000


def _check(user: User, version: ModelVersion, project: Project) -> None:
    user.require_role(Role.VIEWER, version.project_id)
    user.require_role(Role.EDITOR, project.pk)
    if version.status == Status.RETIRED:
        raise InputError(_("%(model)s is retired. Use the version that replaced it.") % {"model": version})


def predict_files(
    user: User,
    version: ModelVersion,
    files: Sequence[File],
    *,
    project: Project | None = None,
    instrument: Instrument | None = None,
    signal: str = "",
    **pooling: Any,
) -> PredictionBatch:
    """`pooling` holds the fields of `Pooling`."""
    _check(user, version, project := project or version.project)
    name, content = files[0] if len(files) == 1 else (f"{files[0][0]} +{len(files) - 1}.zip", _zipped(files))
    batch, account = PredictionBatch(project=project, name=name[-255:], input_name=name[-255:]), Account()
    inputs = read_inputs(files, signal, account)
    batch.version = version_for(version, instrument) if instrument else version_for_inputs(version, inputs)
    codes = Specimen.objects.readable_by(user).filter(project=project).order_by("-pk").values_list("code", flat=True)
    labels = labels_of(
        inputs,
        Pooling(**pooling),
        account,
        usual_scans=batch.version.card.scans,
        by_state=not version.is_species,
        recorded=lambda: codes[:CODES_FOR_NAMES],
        remembered=batch.version.instrument.name_pattern,
    )
    return _predict_sent(user, batch, inputs, labels, account, content)


def predict_arrays(
    user: User,
    version: ModelVersion,
    given: Input,
    *,
    by_name: bool = False,
    project: Project | None = None,
    instrument: Instrument | None = None,
) -> PredictionBatch:
    _check(user, version, project := project or version.project)
    kept = io.BytesIO()
    np.savez(
        kept, wavelengths_nm=given.wavelengths_nm, values=given.values, names=np.array(given.names), signal=given.signal
    )
    batch = PredictionBatch(project=project, name=given.source, input_name="spectra.npz")
    batch.version = version_for(version, instrument) if instrument else version_for_inputs(version, [given])
    labels = [Label(name, name, name) if by_name else Label(name) for name in given.names]
    return _predict_sent(user, batch, [given], labels, Account(), kept.getvalue())


def _zipped(files: Sequence[File]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for place, (name, content) in enumerate(files, start=1):
            archive.writestr(name if name not in archive.NameToInfo else f"{place}/{name}", content)
    return packed.getvalue()


def _predict_sent(
    user: User, batch: PredictionBatch, inputs: Sequence[Input], labels: Sequence[Label], account: Account, sent: bytes
) -> PredictionBatch:
    version = batch.version
    serial_number, faces = version.instrument.serial_number, version.card.faces
    answers = answer(version.fitted(), inputs, labels, account, serial_number=serial_number, faces=faces)
    recorded = find_recorded(user, batch.project, (label for label, _found in answers))
    rows = _rows(version, answers, [recorded.get((label.specimen, label.state)) for label, _found in answers])
    with acting(user):
        batch.input_file_id = StoredFile.put(sent)
        return _store(user, batch, rows, account)


def _rows(
    version: ModelVersion, answers: Sequence[tuple[Label, Answer]], subjects: Sequence[Recorded | None]
) -> list[Prediction]:
    """A code that nobody vouched for can raise a doubt, but does not tie the prediction to that specimen."""
    all_doubts = recorded_doubts(version, [label for label, _found in answers], subjects)
    return [
        Prediction.of(label.name, found.doubted(doubts), *((each.specimen, each.state) if each and label.group else ()))
        for (label, found), each, doubts in zip(answers, subjects, all_doubts, strict=True)
    ]


def predict_stored(
    user: User, version: ModelVersion, spectra: QuerySet, instrument: Instrument | None = None
) -> PredictionBatch:
    """One prediction for each specimen state, or of a species for each specimen, from the scans not excluded."""
    spectra = spectra.readable_by(user).filter(exclusion_reason="")  # type: ignore[attr-defined]
    kinds = Counter(spectra.values_list("project", "instrument"))
    instrument = instrument or _usual_instrument(version, {each for _project, each in kinds})
    projects = {project for project, each in kinds if each == instrument.pk}
    if len(projects) != 1:
        raise InputError(
            _("Choose scans of one project.") if projects else _("There is no scan here that the model could use.")
        )
    if kinds.total() > MOST_STORED_SPECTRA:
        raise InputError(
            _("At most %(limit)d scans are predicted at a time. Narrow the choice.") % {"limit": MOST_STORED_SPECTRA}
        )
    _check(user, version, project := Project.objects.get(pk=projects.pop()))
    version = version_for(version, instrument)

    return _predict_scans(
        user, PredictionBatch(project=project, version=version), spectra.filter(instrument=instrument)
    )


def _predict_scans(user: User, batch: PredictionBatch, spectra: QuerySet) -> PredictionBatch:
    version, account = batch.version, Account()
    related = {"specimen": F("state__specimen"), "code": F("state__specimen__code"), "face": F("scan_point__face")}
    columns = ("pk", "name", "state", "axis", "signal", "content", *related)
    scans = list(spectra.annotate(**related).order_by("axis", "signal", "pk").values_list(*columns, named=True))
    labels = [Label(s.code, s.specimen if version.is_species else s.state, face=s.face or "") for s in scans]
    wanted = without_other_faces(labels, version.card.faces)
    if others := wanted.count(False):
        account.note(gettext_noop("Scans of faces that the model is not for were left out: %(count)d."), count=others)
    scans, labels = list(compress(scans, wanted)), list(compress(labels, wanted))

    subjects: dict[Hashable, Recorded] = {}
    for scan, label in zip(scans, labels, strict=True):
        if subjects.setdefault(label.group, Recorded(scan.specimen, scan.state)).state != scan.state:
            subjects[label.group] = Recorded(scan.specimen, None)
    answers = answer(version.fitted(), _as_inputs(scans), labels, account, faces=version.card.faces)
    rows = _rows(version, answers, [subjects[label.group] for label, _found in answers])
    batch.name = _counted(scans)
    with acting(user):
        return _store(user, batch, rows, account, [scan.pk for scan in scans])


def _counted(scans: Sequence[Any]) -> str:
    return ngettext("%(count)d stored scan", "%(count)d stored scans", len(scans)) % {"count": len(scans)}


def _usual_instrument(version: ModelVersion, present: set[int]) -> Instrument:
    if version.instrument_id in present or not present:
        return version.instrument
    if len(present) > 1:
        raise InputError(_("These scans come from several instruments. Choose one."))
    return Instrument.objects.get(pk=present.pop())


def _as_inputs(scans: Sequence[Any]) -> list[Input]:
    alike = {kind: list(group) for kind, group in groupby(scans, lambda scan: (scan.axis, scan.signal))}
    return [
        Input(
            _counted(group),
            Axis.objects.get(pk=axis).wavelengths_nm,
            np.frombuffer(b"".join(scan.content for scan in group), FLOAT64).reshape(len(group), -1),
            signal,
            [scan.name or scan.code for scan in group],
        )
        for (axis, signal), group in alike.items()
    ]


def stored_scans(
    project: Project, import_batch: ImportBatch | None = None, code: str = "", filters: Filters | None = None
) -> QuerySet:
    """A project's scans, perhaps of one import, of codes that start with `code`, or as `filters` choose."""
    scans = chosen(Spectrum.objects.filter(project=project, state__specimen__code__startswith=code), filters or {})
    return scans.filter(import_batch=import_batch) if import_batch else scans


def _store(
    user: User, batch: PredictionBatch, rows: list[Prediction], account: Account, spectra: Sequence[int] = ()
) -> PredictionBatch:
    batch.left_out, batch.notes = account.left_out, account.notes
    batch.count, batch.n_outside = len(rows), sum(not row.in_domain for row in rows)
    batch.digest, batch.created_by = Prediction.digest_of(rows), user
    if twin := twin_of(batch):
        return twin
    batch.save()
    for row in rows:
        row.batch_id = batch.pk
    insert_records(Prediction, rows)
    insert_rows(PredictedSpectrum, ("batch", "spectrum"), ((batch.pk, pk) for pk in spectra))
    return batch
