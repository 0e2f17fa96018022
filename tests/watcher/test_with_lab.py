"""Real watchers on a real lab, with and without its server."""

import json
from contextlib import closing

import numpy as np
import pytest

from tests.labs import GRID_NM, spectra_of
from tests.live import LiveLab
from tests.servers import free_port
from tests.watcher.running import Watcher

SET_UP = """
from lims.core.history import acting
from lims.core.models import ApiToken, Project, User
from tests.labs import add_specimens, freeze_strength
from tests.panels.conftest import make_panel
from tests.registry.conftest import build
user = User.objects.create_superuser("admin")
with acting(user):
    project = Project.objects.create(name="Boards")
add_specimens(project)
make_panel(user, project, [build(user, freeze_strength(user, project))])
print(ApiToken.issue(user, "tests"))
"""
STORED = """
import json, numpy
from instruments.models import Spectrum
found = Spectrum.objects.filter(state__specimen__code__startswith={!r}).select_related("state__specimen")
print(json.dumps(sorted([s.state.specimen.code, numpy.frombuffer(s.content).tolist()] for s in found)))
"""


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with closing(LiveLab(tmp_path_factory.mktemp("lab"))) as lab:
        lab.command("migrate")
        lab.token = lab.python(SET_UP).splitlines()[-1]
        yield lab


def values_of(strength):
    return spectra_of([strength], np.random.default_rng(strength))[0].round(6).tolist()


def scan(strength):
    return "".join(f"{nm},{value:.6f}\n" for nm, value in zip(GRID_NM, values_of(strength), strict=True)).encode()


def test_without_a_server_each_scan_is_stored_and_answered_once(lab, tmp_path):
    (tmp_path / "L1.csv").write_bytes(scan(90))
    with Watcher(lab, tmp_path, "--panel", "bench", "--json") as first:
        first.answers("L1.csv")
        # Closed half way, at the end of a line: a sound table of fewer wavelengths.
        (tmp_path / "L2.csv").write_bytes(b"".join(scan(100).splitlines(keepends=True)[:40]))
        first.says("L2.csv")
        (tmp_path / "L2.csv").write_bytes(scan(100))
        first.answers("L2.csv")
    (tmp_path / "L1.csv").write_bytes(scan(92))
    with Watcher(lab, tmp_path, "--panel", "bench") as second:
        second.wait_until(lambda: second.lines)
        second.process.terminate()
        second.ended()
    assert [(row["id"], row["property"]) for row in first.rows] == [("L1", "strength"), ("L2", "strength")]
    assert [row["value"] for row in first.rows] == pytest.approx([90, 100], abs=4)
    line, verdict = second.lines
    assert verdict.split() == ["L1", "→", "Good"]
    assert line.split()[:2] == ["L1", "strength"]
    assert "MPa" in line
    expected = [["L1", values_of(90)], ["L1", values_of(92)], ["L2", values_of(100)]]
    assert json.loads(lab.python(STORED.format("L"))) == sorted(expected)


def test_a_server_that_comes_late_gets_each_scan_once_from_a_computer_without_a_lab(lab, tmp_path):
    (folder := tmp_path / "scans").mkdir()
    port = free_port()

    def watch(panel="bench", token=lab.token, home="home"):
        options = ("--panel", panel, "--json", "--server", f"http://127.0.0.1:{port}")
        return Watcher(lab, folder, *options, XYLOLAB_TOKEN=token, XYLOLAB_HOME=str(tmp_path / home))

    (folder / "R1.csv").write_bytes(scan(95))
    with watch() as first:
        first.says("No Xylolab answers")
    (folder / "R2.csv").write_bytes(scan(105))
    with watch() as second:
        second.says("No Xylolab answers")
        lab.start("--port", str(port))
        second.answers("R2.csv")
    # Without its journal, a watcher gets the same answers, and the lab stores nothing again.
    with watch(home="other") as third:
        third.answers("R2.csv")
    assert [row["id"] for row in second.rows] == ["R1", "R2"]
    assert third.rows == second.rows
    assert json.loads(lab.python(STORED.format("R"))) == [["R1", values_of(95)], ["R2", values_of(105)]]
    for wrong, words in (({"panel": "typo"}, "typo"), ({"token": "wrong"}, "refused")):
        with watch(**wrong) as refused:
            assert refused.ended() == 1
            refused.says(words)
