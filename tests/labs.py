"""Small made-up projects, written straight into the test database."""

import hashlib

import numpy as np

from analysis.datasets.freezing import freeze
from analysis.datasets.models import Dataset
from instruments.models import Axis, Instrument, Spectrum
from lims.core.history import acting
from lims.core.models import User
from lims.records.models import Property, Result, ScanPoint, Species, Specimen, State, Tree
from lims.sheets import write_csv

GRID_NM = np.linspace(1000, 1700, 48)
FACES = ("radial", "tangential")


def spectra_of(values, rng, grid_nm=GRID_NM):
    """One band follows the value, and another varies by itself."""
    bands = np.exp(-(((grid_nm - np.array([[1200], [1450]])) / 50) ** 2))
    heights = np.column_stack([np.asarray(values) / 200, rng.normal(0.4, 0.05, len(values))])
    return 0.3 + heights @ bands + rng.normal(0, 0.004, (len(values), len(grid_nm)))


def strength_table(count, seed=0, prefix="S"):
    """A CSV file of one scan a specimen."""
    rng = np.random.default_rng(seed)
    strength = rng.normal(100, 15, count).round(1)
    rows = enumerate(np.column_stack([strength, spectra_of(strength, rng).round(6)]).tolist())
    return write_csv(["specimen", "strength", *map(str, GRID_NM)], ([f"{prefix}{k}", *row] for k, row in rows))


def add_specimens(project, count=36, trees=12, prefix="S", seed=0, instrument="Master"):
    """Each has one state, a scan of each face, and a "strength". They alternate between two species."""
    rng = np.random.default_rng(seed)
    with acting(User.console()):
        strength = Property.objects.get_or_create(key="strength", defaults={"name": "Strength", "unit": "MPa"})[0]
        species = [Species.objects.get_or_create(name=name)[0] for name in ("Betula platyphylla", "Larix gmelinii")]
        felled = Tree.objects.bulk_create(Tree(project=project, code=f"{prefix}T{k}") for k in range(trees))
        specimens = Specimen.objects.bulk_create(
            Specimen(
                project=project,
                code=f"{prefix}{k:03}",
                tree=felled[k % trees] if trees else None,
                species=species[k % 2],
            )
            for k in range(count)
        )
        states = State.objects.bulk_create(State(project=project, specimen=specimen) for specimen in specimens)
        ScanPoint.objects.bulk_create(
            ScanPoint(project=project, specimen=specimen, code=face, face=face)
            for specimen in specimens
            for face in FACES
        )
        Result.objects.bulk_create(
            Result(project=project, state=state, property=strength, value=round(rng.normal(90 + 25 * (k % 2), 8), 1))
            for k, state in enumerate(states)
        )
    add_scans(specimens, instrument, seed=seed)
    return specimens


def add_scans(specimens, instrument, grid_nm=GRID_NM, offset=0.0, seed=0):
    points = ScanPoint.objects.filter(specimen__in=specimens).order_by("pk")
    results = {result.state.specimen_id: result for result in Result.objects.filter(state__specimen__in=specimens)}
    X = offset + spectra_of([results[p.specimen_id].value for p in points], np.random.default_rng(seed + 1), grid_nm)
    with acting(User.console()):
        shared = {"instrument": Instrument.objects.get_or_create(name=instrument)[0], "axis": Axis.of(grid_nm)}
        return Spectrum.objects.bulk_create(
            Spectrum(
                project_id=point.project_id,
                state=results[point.specimen_id].state,
                scan_point=point,
                signal="absorbance",
                content=x.tobytes(),
                digest=hashlib.sha256(x.tobytes()).hexdigest(),
                **shared,
            )
            for point, x in zip(points, X, strict=True)
        )


def freeze_strength(user, project, sources=(), **criteria):
    wish = Dataset(project=project, measured=Property.objects.get(key="strength"), **criteria)
    return freeze(user, wish, sources)
