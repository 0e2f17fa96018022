import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _

from instruments.models import Spectrum
from lims.core.editing import twin_of
from lims.core.history import acting
from lims.core.inserting import insert_rows
from lims.core.models import Project, Role, StoredFile, User
from lims.errors import InputError
from lims.records.models import Species

from .manifest import Manifest, Row
from .models import Averaging, Dataset, DatasetResult, DatasetSpecimen, DatasetSpectrum, Target
from .selection import Scan, Selection, select


def freeze(user: User, dataset: Dataset, sources: Sequence[Project] = (), species: Sequence[Species] = ()) -> Dataset:
    """Store `dataset` with what its filters select from `sources`, by default from its own project."""
    user.require_role(Role.EDITOR, dataset.project_id)
    sources = list(sources) or [dataset.project]
    for source in sources:
        user.require_role(Role.VIEWER, source.pk)
    if dataset.target != Target.PROPERTY:
        dataset.measured, dataset.at_12 = None, False
    elif dataset.measured_id is None:
        raise ValidationError({"measured": _("Choose the property to predict.")})
    chosen = select(user, dataset, sources, species)
    if chosen.problem:
        raise InputError(chosen.problem)

    first = chosen.scans[0]
    dataset.instrument_id, dataset.axis_id, dataset.signal = first.instrument, first.axis, first.signal
    dataset.averaging = dataset.averaging or (
        Averaging.NONE if dataset.target == Target.SPECIES else Averaging.SPECIMEN
    )
    manifest = Manifest(
        axis=dataset.axis.digest,
        signal=first.signal,
        splices_nm=Spectrum.objects.values_list("metadata", flat=True).get(pk=first.pk).get("splices_nm", []),
        rows=_rows(dataset, chosen),
    )
    content = manifest.model_dump_json().encode()
    if old := dataset.previous:
        # Several models may rest on one dataset, and they share its rebuild.
        digest = hashlib.sha256(content).hexdigest()
        if same := Dataset.objects.filter(Q(pk=old.pk) | Q(previous=old), manifest=digest).first():
            return same
    dataset.name = dataset.name or f"{dataset.target_name} · {dataset.instrument}"[:150]
    dataset.n_rows, dataset.n_spectra, dataset.n_specimens = (
        len(manifest.rows),
        len(chosen.scans),
        chosen.counts["specimen"],
    )
    dataset.simulated = dataset.instrument.simulated or any(source.simulated for source in (*sources, dataset.project))
    dataset.created_by = user
    with acting(user):
        dataset.manifest_id = StoredFile.put(content)
        if twin := twin_of(dataset, lambda twin: _was_asked_alike(twin, dataset, sources, species)):
            return twin
        dataset.save()
        dataset.sources.set(sources)
        dataset.species.set(species)
        _link(dataset, chosen, manifest, species_matters=dataset.target == Target.SPECIES or bool(species))
    return dataset


def _was_asked_alike(twin: Dataset, wish: Dataset, sources: Sequence[Project], species: Sequence[Species]) -> bool:
    asked = (wish.description, set(sources), set(species))
    return (twin.description, set(twin.sources.all()), set(twin.species.all())) == asked


def _place_in_state(dataset: Dataset, face: str, spectrum: int) -> str | int:
    """Scans of one state that share this are averaged."""
    if dataset.averaging == Averaging.NONE:
        return spectrum
    return face if dataset.averaging == Averaging.FACE else ""


def _rows(dataset: Dataset, chosen: Selection) -> list[Row]:
    groups: dict[tuple[int, str | int], list[Scan]] = defaultdict(list)
    for scan in chosen.scans:
        groups[scan.state, _place_in_state(dataset, scan.face or "", scan.pk)].append(scan)
    names = dict(Species.objects.values_list("pk", "name"))

    def row(scans: list[Scan]) -> Row:
        first, faces = scans[0], {scan.face or "" for scan in scans}
        reference, species = chosen.references.get(first.state), names.get(first.species or 0, "")
        marks = [scan.is_test for scan in scans if scan.is_test is not None]
        return Row(
            **{name: getattr(first, name) for name in ("specimen", "code", "state", "site", "tree", "log")},
            species=species,
            face=faces.pop() if len(faces) == 1 else "",
            spectra=[(scan.pk, scan.digest) for scan in scans],
            results=reference.results if reference else [],
            value=species if dataset.target == Target.SPECIES else reference and reference.value,
            is_test=any(marks) if marks else None,
        )

    return [row(scans) for scans in groups.values()]


def _link(dataset: Dataset, chosen: Selection, manifest: Manifest, species_matters: bool) -> None:
    insert_rows(DatasetSpectrum, ("dataset", "spectrum"), ((dataset.pk, scan.pk) for scan in chosen.scans))
    results = {result for row in manifest.rows for result in row.results}
    insert_rows(DatasetResult, ("dataset", "result"), ((dataset.pk, pk) for pk in sorted(results)))
    specimens = (
        (dataset.pk, scan.specimen, scan.tree or 0, (species_matters and scan.species) or 0)
        for scan in {scan.specimen: scan for scan in chosen.scans}.values()
    )
    insert_rows(DatasetSpecimen, ("dataset", "specimen", "frozen_tree", "frozen_species"), specimens)


def rebuild(user: User, old: Dataset) -> Dataset:
    """The same filters on the present records: a new dataset, unless they select the same as before."""
    old.require_open_to(user)
    criteria = {name: getattr(old, name) for name in Dataset.CRITERIA}
    wish = Dataset(project=old.project, name=old.name, description=old.description, previous=old, **criteria)
    return freeze(user, wish, list(old.sources.all()), list(old.species.all()))


@dataclass(frozen=True)
class RowChange:
    specimen: int
    code: str
    before: Row | None
    after: Row | None


def changes(old: Dataset, new: Dataset) -> list[RowChange]:
    """The rows that a rebuild added, removed or altered."""

    def keyed(dataset: Dataset) -> dict[tuple[int, str | int], Row]:
        return {(row.state, _place_in_state(dataset, row.face, row.spectra[0][0])): row for row in dataset.content.rows}

    before, after = keyed(old), keyed(new)
    return [
        RowChange(row.specimen, row.code, before.get(key), after.get(key))
        for key, row in (before | after).items()
        if before.get(key) != after.get(key)
    ]
