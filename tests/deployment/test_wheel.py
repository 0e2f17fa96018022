"""Xylolab as its users install it: into an empty environment, away from the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from tests.labs import strength_table
from tests.live import ROOT, LiveLab, wait_for
from tests.printing.reading import pdf_text
from tests.walks.browsing import create_administrator

pytestmark = pytest.mark.skipif(not os.environ.get("XYLOLAB_TEST_WHEEL"), reason="`make test-wheel` runs it")
STRICT = {"PYTHONPATH": str(Path(__file__).with_name("strict")), "PYTHONWARNDEFAULTENCODING": "1"}


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *map(str, arguments)], check=True)


class InstalledLab(LiveLab):
    def __init__(self, folder, environment):
        super().__init__(folder, DATABASE_URL="", BROKER_URL="", **STRICT)
        del self.environment["DJANGO_SETTINGS_MODULE"]
        scripts = sysconfig.get_path("scripts", "venv", {"base": environment})
        self.program, self.directory = [Path(scripts, "xylolab")], folder

    def command(self, *arguments, check=True):
        done = super().command(*arguments, check=check)
        assert "Refused:" not in done.stderr
        return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    pip("wheel", "--no-deps", "--wheel-dir", folder := tmp_path_factory.mktemp("wheel"), ROOT)
    return next(folder.glob("xylolab-*.whl"))


@pytest.fixture(scope="module")
def environment(tmp_path_factory, wheel):
    """With only what the wheel asks for, so that an undeclared dependency shows."""
    venv.create(folder := tmp_path_factory.mktemp("installed") / "环境 1", symlinks=os.name == "posix")
    pip("--python", folder, "install", "--no-compile", "--constraint", ROOT / "constraints.txt", wheel)
    return folder


@pytest.fixture
def installed(tmp_path, environment):
    with closing(InstalledLab(tmp_path, environment)) as lab:
        yield lab


def assert_calibrates_predicts_and_prints(lab):
    (table := lab.directory / "桦木 1.csv").write_bytes(strength_table(40))
    model = json.loads(lab.command("calibrate", table, "--target", "strength", "--recipe", "pls", "--json").stdout)
    assert model["rmsecv"] < 5
    lab.command("export", model["model"], "模型.xylolab")
    by_name, by_file = (lab.command("predict", one, table, "--json").stdout for one in (model["model"], "模型.xylolab"))
    assert [row["value"] for row in json.loads(by_file)] == [row["value"] for row in json.loads(by_name)]
    assert len(json.loads(by_file)) == 40
    lab.command("export", model["model"], card := lab.directory / "card.pdf")
    assert "桦木" in pdf_text(card.read_bytes())


def test_the_wheel_holds_the_product_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.partition("/")[0] for name in archive.namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"analysis", "instruments", "lims"}


def test_the_commands_work(installed):
    assert_calibrates_predicts_and_prints(installed)
    installed.environment["XYLOLAB_LANGUAGE"] = "zh_CN"
    assert "当前状态" in installed.command("models").stdout


@pytest.mark.browser
def test_the_demo_is_served_with_its_figures_reports_and_translation(installed, page):
    create_administrator(page, installed.start("--demo"), "head")
    expect(page.get_by_text("Simulated").first).to_be_visible()
    installed.add_administrator()
    run = wait_for(lambda: installed.api("models/")["results"], "a model of the demo", seconds=600)[-1]["run"]
    page.goto(f"{installed.url}/runs/{run}/")
    expect(page.locator(".figure svg, .figure canvas").first).to_be_visible()
    assert "RMSECV" in pdf_text(installed.request(f"runs/{run}/files/report.pdf/").content)
    assert "登录" in requests.get(f"{installed.url}/login/", headers={"Accept-Language": "zh-CN"}).text
    assert "Refused:" not in installed.output()
    assert "Traceback" not in installed.output()


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="not a git checkout")
def test_the_last_commit_installs_from_a_git_url(installed, environment):
    pip("--python", environment, "install", "--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}")
    assert_calibrates_predicts_and_prints(installed)
    assert "Sign in" in requests.get(f"{installed.start().url}/login/").text
