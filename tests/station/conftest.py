from itertools import count

import numpy as np
import pytest

from analysis.station.commands import enter
from analysis.station.receiving import connect, receive
from lims.core.history import acting
from lims.core.models import User
from lims.records.models import ScanPoint, Specimen, State
from lims.sheets import write_csv
from tests.labs import FACES, GRID_NM, add_specimens, freeze_strength
from tests.panels.conftest import make_panel
from tests.registry.conftest import build

_seeds = count()


@pytest.fixture(autouse=True)
def same_scans_in_any_order(monkeypatch):
    monkeypatch.setattr(f"{__name__}._seeds", count(100))


def add_boards(project):
    """B003 and B004, with a scan point on each face and no scans."""
    with acting(User.console()):
        for code in ("B003", "B004"):
            board = State.objects.create(specimen=Specimen.objects.create(project=project, code=code)).specimen
            for face in FACES:
                ScanPoint.objects.create(specimen=board, code=face, face=face)


def file_of(values, grid_nm=GRID_NM):
    return write_csv(["wavelength (nm)", "absorbance"], zip(grid_nm.tolist(), values.round(6).tolist(), strict=True))


def spectrum(strength=100):
    rng = np.random.default_rng(next(_seeds))
    bands = np.exp(-(((GRID_NM - np.array([[1200], [1450]])) / 50) ** 2))
    return 0.3 + np.array([strength / 200, 0.4]) @ bands + rng.normal(0, 0.003, len(GRID_NM))


def scan(strength=100):
    return file_of(spectrum(strength))


def flat():
    return file_of(np.random.default_rng(next(_seeds)).normal(1.5, 1e-5, len(GRID_NM)))


def stranger():
    return file_of(spectrum() + 0.4 * np.exp(-(((GRID_NM - 1600) / 40) ** 2)))


class Bench:
    def __init__(self, user, station):
        self.user, self.station, self.numbers = user, station, count(1)

    def enter(self, code, **options):
        return enter(self.user, self.station, code, **options)

    def send(self, content, name="", **options):
        return receive(self.user, self.station, name or f"spectrum{next(self.numbers):05}.csv", content, **options)


@pytest.fixture
def station(editor, project):
    add_specimens(project)
    add_boards(project)
    make_panel(editor, project, [build(editor, freeze_strength(editor, project))])
    return connect(editor, "bench")


@pytest.fixture
def bench(editor, station):
    return Bench(editor, station)
