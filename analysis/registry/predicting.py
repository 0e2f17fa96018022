"""Predictions of a registered model, stored with the spectra that they came from."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from instruments.models import Axis, Instrument, Spectrum
from instruments.models.spectra import FLOAT64
from lims.core.editing import twin_of
from lims.core.history import acting
from lims.core.inserting import insert_records, insert_rows
from lims.core.models import ImportBatch, Project, Role, StoredFile, User
from lims.errors import InputError
from lims.records.models import Face, State

from .inputs import File, Input, answer, fits_grid, read_inputs
from .models import ModelVersion, PredictedSpectrum, Prediction, PredictionBatch, Status

MOST_STORED_SPECTRA = 200_000
CODES_PER_QUERY = 5000


def usable_transfers(version: ModelVersion) -> QuerySet[ModelVersion]:
    """Those of its name on its data or on a rebuild of them, so that the two can be rebuilt in either order.

    An approved model is served only by approved transfers.
    """
    if version.run is None or version.run.is_transfer:
        return ModelVersion.objects.none()
    statuses = [Status.APPROVED] if version.status == Status.APPROVED else [Status.APPROVED, Status.CANDIDATE]
    data = version.run.calibration
    found = ModelVersion.objects.transfers().filter(name=version.name, run__calibration__in=data.editions())
    return (
        found.filter(status__in=statuses)
        .alias(is_own=Q(run__calibration=data))
        .order_by("-is_own", "status", "-number")
    )


def version_for(version: ModelVersion, instrument: Instrument) -> ModelVersion:
    """The version itself on its own instrument, or else its registered transfer."""
    if instrument.pk == version.instrument_id:
        return version
    if transfer := usable_transfers(version).filter(instrument=instrument).first():
        return transfer
    message = (
        _("%(model)s is for %(own)s, and has no approved transfer to %(other)s. Transfer it, and have that approved.")
        if version.status == Status.APPROVED
        else _("%(model)s is for %(own)s, and has no transfer to %(other)s. Transfer the calibration first.")
    )
    raise InputError(message % {"model": version, "own": version.instrument, "other": instrument})


def _version_for_input(version: ModelVersion, given: Input) -> ModelVersion:
    """Where nobody names the instrument, a file's serial number tells it, or failing that its grid."""
    others = given.serial_numbers - {version.instrument.serial_number}
    if others and (instrument := Instrument.objects.filter(serial_number__in=others).first()):
        return version_for(version, instrument)
    if fits_grid(version.fitted(), given):
        return version
    fitting = [transfer for transfer in usable_transfers(version) if fits_grid(transfer.fitted(), given)]
    if len({transfer.instrument_id for transfer in fitting}) > 1:
        raise InputError(_("%(file)s may come from several instruments. Say which one.") % {"file": given.source})
    return fitting[0] if fitting else version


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
    id_column: str = "",
    signal: str = "",
) -> PredictionBatch:
    _check(user, version, project := project or version.project)
    name, content = files[0] if len(files) == 1 else (f"{files[0][0]} +{len(files) - 1}.zip", _zipped(files))
    batch = PredictionBatch(project=project, name=name[-255:], input_name=name[-255:])
    return _predict_inputs(
        user, version, batch, read_inputs(files, id_column, signal), bool(id_column), instrument, content
    )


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
    return _predict_inputs(user, version, batch, [given], by_name, instrument, kept.getvalue())


def _zipped(files: Sequence[File]) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for place, (name, content) in enumerate(files, start=1):
            archive.writestr(name if name not in archive.NameToInfo else f"{place}/{name}", content)
    return packed.getvalue()


def _predict_inputs(
    user: User,
    version: ModelVersion,
    batch: PredictionBatch,
    inputs: Sequence[Input],
    by_name: bool,
    instrument: Instrument | None,
    original: bytes,
) -> PredictionBatch:
    batch.version = version_for(version, instrument) if instrument else _version_for_input(version, inputs[0])
    answers = answer(batch.version.fitted(), inputs, by_name, batch.version.instrument.serial_number)
    states = _sole_states(user, batch.project, [name for name, _found in answers]) if by_name else {}
    rows = [Prediction.of(name, found, *states.get(name, (None, None))) for name, found in answers]
    with acting(user):
        batch.input_file_id = StoredFile.put(original)
        return _store(user, batch, rows)


def _sole_states(user: User, project: Project, codes: list[str]) -> dict[str, tuple[int, int | None]]:
    """Specimen and state for each code that the project knows. Of several states, none is assumed."""
    found: dict[str, tuple[int, int | None]] = {}
    states = State.objects.readable_by(user).filter(project=project)
    for start in range(0, len(codes), CODES_PER_QUERY):
        named = states.filter(specimen__code__in=codes[start : start + CODES_PER_QUERY])
        for code, specimen, state in named.values_list("specimen__code", "specimen", "pk"):
            found[code] = (specimen, None if code in found else state)
    return found


def predict_stored(
    user: User, version: ModelVersion, spectra: QuerySet, instrument: Instrument | None = None
) -> PredictionBatch:
    """One prediction for each specimen state, from its sound scans of the faces that the model knows."""
    spectra = spectra.readable_by(user).filter(exclusion_reason="")  # type: ignore[attr-defined]
    if faces := version.card.faces:
        spectra = spectra.exclude(scan_point__face__in=set(Face.values) - set(faces))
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

    columns = ("pk", "state", "state__specimen", "state__specimen__code", "axis", "signal", "content")
    scans = list(spectra.filter(instrument=instrument).order_by("pk").values_list(*columns, named=True))
    specimens = {str(scan.state): (scan.state__specimen__code, scan.state__specimen, scan.state) for scan in scans}
    answers = answer(version.fitted(), _as_inputs(scans), by_name=True, serial_number="")
    rows = [Prediction.of(specimens[state][0], found, *specimens[state][1:]) for state, found in answers]
    name = ngettext("%(count)d stored scan", "%(count)d stored scans", len(scans)) % {"count": len(scans)}
    with acting(user):
        batch = PredictionBatch(project=project, version=version, name=name)
        return _store(user, batch, rows, [scan.pk for scan in scans])


def _usual_instrument(version: ModelVersion, present: set[int]) -> Instrument:
    if version.instrument_id in present or not present:
        return version.instrument
    if len(present) > 1:
        raise InputError(_("These scans come from several instruments. Choose one."))
    return Instrument.objects.get(pk=present.pop())


def _as_inputs(scans: Sequence[Any]) -> list[Input]:
    alike = defaultdict(list)
    for scan in scans:
        alike[scan.axis, scan.signal].append(scan)
    return [
        Input(
            _("Scans of %(specimen)s") % {"specimen": group[0].state__specimen__code},
            Axis.objects.get(pk=axis).wavelengths_nm,
            np.frombuffer(b"".join(scan.content for scan in group), FLOAT64).reshape(len(group), -1),
            signal,
            [str(scan.state) for scan in group],
        )
        for (axis, signal), group in alike.items()
    ]


def stored_scans(project: Project, import_batch: ImportBatch | None = None, code: str = "") -> QuerySet:
    """A project's scans, perhaps of one import only, or of the specimens whose code starts with `code`."""
    scans = Spectrum.objects.filter(project=project, state__specimen__code__startswith=code)
    return scans.filter(import_batch=import_batch) if import_batch else scans


def _store(user: User, batch: PredictionBatch, rows: list[Prediction], spectra: Sequence[int] = ()) -> PredictionBatch:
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
