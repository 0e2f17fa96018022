"""A shift at the station, with a real server, a real watcher and nothing but a scanner's keystrokes."""

import csv
import json
from itertools import count

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.live import sign_in
from tests.station.conftest import flat, scan, stranger
from tests.walks.browsing import SERIOUS
from tests.watcher.running import Watcher

PANEL = """
from lims.core.history import acting
from lims.core.models import Project, User
from tests.labs import add_specimens, freeze_strength
from tests.panels.conftest import make_panel
from tests.registry.conftest import build
from tests.station.conftest import add_boards
with acting(user := User.console()):
    project = Project.objects.create(name="Birch")
add_specimens(project)
add_boards(project)
make_panel(user, project, [build(user, freeze_strength(user, project))])
"""
STORED = """
import json
from instruments.models import Spectrum
scans = Spectrum.objects.exclude(source=None).order_by("pk")
print(json.dumps([[each.state.specimen.code, bool(each.exclusion_reason)] for each in scans]))
"""


def test_a_shift_with_a_bad_scan_a_stranger_a_kill_and_an_absent_server(new_lab, page, tmp_path):
    lab, folder, numbers = new_lab().start().add_administrator(), tmp_path / "scans", count(1)
    lab.python(PANEL)
    folder.mkdir()
    # A tab of its own, since the browser logs each request that an absent server refuses.
    page, faults = page.context.browser.new_page(viewport=page.viewport_size, locale="en-GB"), []
    page.set_default_timeout(120_000)
    page.on("pageerror", faults.append)
    prompt, verdict, interval = (page.locator(f".screen .{name}") for name in ("prompt", "word", "interval"))

    def watch():
        options = ("--panel", "bench", "--server", lab.url, "--json")
        return Watcher(lab, folder, *options, XYLOLAB_TOKEN=lab.token, XYLOLAB_HOME=str(tmp_path / "instrument"))

    def label(code, then):
        page.keyboard.type(f"{code}\n")
        expect(prompt).to_contain_text(then)

    def save(content):
        (folder / f"spectrum{next(numbers):05}.csv").write_bytes(content)

    with watch() as first:
        first.wait_until(lambda: lab.api("stations/")["results"])
        sign_in(page, lab)
        page.goto(f"{lab.url}/stations/")
        page.get_by_role("link", name="bench").click()
        expect(page.get_by_text("Watcher connected")).to_be_visible()
        expect(page.get_by_text("The check sample is due.")).to_be_visible()
        label("CMD-CHECK", "Scan the check sample")
        save(scan())
        expect(page.get_by_text("The check sample is due.")).to_be_hidden()

        label("B003", "Scan B003 at radial")
        save(scan())
        expect(verdict).to_have_text("Keep scanning")
        expect(interval).to_contain_text("–")
        save(flat())
        expect(verdict).to_have_text("Scan again")
        expect(page.locator(".reasons")).to_contain_text("again")
        expect(prompt).to_contain_text("tangential")
        save(scan())
        expect(verdict).to_have_text("Good")

        label("ODD", "Scan ODD: 1 of 2")
        save(stranger())
        save(stranger())
        expect(verdict).to_have_text("Send to the lab")
        expect(page.locator(".reasons")).to_contain_text("unlike the calibration")
        assert not [each for each in Axe().run(page).response["violations"] if each["impact"] in SERIOUS]
        first.answers("spectrum00006.csv")

    # The watcher has been killed, and the technician carries on.
    label("N1", "Scan N1: 1 of 2")
    save(scan(88))
    save(scan(88))
    expect(page.get_by_text("Watcher not connected")).to_be_visible()
    label("N2", "Scan N2: 1 of 2")
    with watch() as second:
        expect(page.locator(".shift tbody tr", has_text="N1")).to_contain_text("Good")
        expect(prompt).to_contain_text("Scan N2: 1 of 2")

        lab.stop()
        expect(page.get_by_text("The server does not answer")).to_be_visible()
        save(scan(118))
        save(scan(118))
        lab.start("--port", lab.url.rpartition(":")[2])
        second.answers("spectrum00010.csv")
        expect(page.get_by_text("The server does not answer")).to_be_hidden()
        expect(page.locator(".verdict")).to_contain_text("N2")
        expect(prompt).to_have_text("Scan the next label")

    label("CMD-UNDO", "Scan N2: 2 of 2")
    page.locator("[type=file]").set_input_files({"name": "any.csv", "mimeType": "text/csv", "buffer": scan(118)})
    expect(verdict).to_have_text("Good")
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    exported = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert [(row["specimen"], row["scans"]) for row in exported] == [
        (code, "2") for code in ("B003", "ODD", "N1", "N2")
    ]
    page.emulate_media(media="print")
    expect(page.locator(".slip")).to_contain_text("N2")
    expect(page.locator(".screen")).to_be_hidden()

    printed = [(row["id"], row["scans"]) for row in first.rows + second.rows]
    assert printed == [(code, scans) for code in ("B003", "ODD", "N1", "N2") for scans in (1, 2)]
    excluded = [["B003", False], ["B003", True], ["B003", False], *[["ODD", False]] * 2, *[["N1", False]] * 2]
    assert json.loads(lab.python(STORED)) == [*excluded, ["N2", False], ["N2", True], ["N2", False]]
    assert [each["code"] for each in lab.api("referrals/")["results"]] == ["ODD"]
    assert not faults
