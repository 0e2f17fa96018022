"""Time a technician's week on simulated beams, in a throwaway lab.

python -m benchmarks.bench [SPECIMENS...]    Processor time of whole requests (default: 150 2000 20000)
python -m benchmarks.bench browser           The entry grid in Chromium, against a running server
"""

import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from random import Random
from typing import Any

BENDING, MOISTURE = "GB/T 1936.1-2009", "GB/T 1931-2009"
GRID_ROWS, BULK_RECORDS = 150, 5000
Step = tuple[str, Callable[[], object]]


def plan(project: int, number: int, specimens: int) -> dict[str, Any]:
    """Fifty beams from each tree, with eight scan points each."""
    return {
        "project": project,
        "code": f"B{number}",
        "trees": [f"B{number}T{tree}" for tree in range(specimens // 50)],
        "logs": ["1", "2"],
        "strips": ["N1", "N2", "S1", "S2", "E1"],
        "cuts": {"bending": 5},
        "layout": "4 radial + 4 tangential",
    }


def beam(random: Random) -> dict[str, str]:
    sizes = {name: f"{random.gauss(20, 0.1):.1f}" for name in ("width_mm", "height_mm")}
    return sizes | {"max_load_n": f"{random.gauss(2100, 250):.0f}"}


def week(specimens: int) -> Iterator[Step]:
    """Each step is timed before the next one is made."""
    from django.core.files.uploadedfile import SimpleUploadedFile
    from rest_framework.test import APIClient

    from lims.core.models import User
    from lims.records.models import Batch, Result, Specimen

    client, random = APIClient(SERVER_NAME="localhost"), Random(specimens)
    client.force_login(User.objects.get_or_create(username="technician", is_superuser=True)[0])

    def checked(response: Any) -> Any:
        assert response.status_code < 300, response.getvalue()[:500]
        return response

    def post(path: str, body: object) -> Any:
        return checked(client.post(f"/api/{path}/", body, format="json"))

    def get(path: str) -> Callable[[], Any]:
        return lambda: checked(client.get(f"{path}{'&' if '?' in path else '?'}project={project}"))

    def bring(path: str, lines: list[str], **options: object) -> Callable[[], Any]:
        file = SimpleUploadedFile("sheet.csv", "\n".join(lines).encode())
        return lambda: checked(client.post(f"/api/{path}/import/", {"project": project, "file": file, **options}))

    project = post("projects", {"name": f"{specimens} beams"}).json()["id"]
    plans = [plan(project, start, min(10_000, specimens - start)) for start in range(0, specimens, 10_000)]
    yield "Cutting plan, 8 scan points a specimen", lambda: [post("batches/cut", each) for each in plans]
    ids, codes = zip(*Specimen.objects.filter(project=project).order_by("id").values_list("id", "code"), strict=True)
    tree = Specimen.objects.get(pk=ids[0]).tree_id
    yield "Open the grid", get("/entry/?kind=bending_strength")
    rows = [{"specimen": pk, "method": BENDING, "measurements": beam(random)} for pk in ids]
    yield "Compute one typed row", lambda: post("tests/preview", rows[:1])
    yield f"Save {GRID_ROWS} rows", lambda: post("tests", rows[:GRID_ROWS])
    masses = [f"{code},{random.gauss(4.5, 0.04):.3f},4.020,{MOISTURE}" for code in codes]
    header = "specimen,mass (g),oven-dry mass (g),method"
    yield (
        f"Preview a sheet of {GRID_ROWS} rows",
        bring("tests", [header, *masses[:GRID_ROWS]], kind="moisture", preview=True),
    )
    yield "Import all moisture contents", bring("tests", [header, *masses], kind="moisture")
    loads = [",".join([code, *row["measurements"].values(), BENDING]) for code, row in zip(codes, rows, strict=True)]
    header = "specimen,width (mm),height (mm),max load (N),method"
    yield "Import all bending tests", bring("tests", [header, *loads], kind="bending_strength")
    yield "Import the same sheet again", bring("tests", [header, *loads], kind="bending_strength")
    yield "List of specimens", get("/specimens/")
    yield "List of results", get("/results/")
    yield "List of tests", get("/tests/")
    yield "List of batches", get("/batches/")
    yield "A specimen's page", get(f"/specimens/{ids[0]}/")
    yield "A batch's page", get(f"/batches/{Batch.objects.filter(project=project)[0].pk}/")
    yield "Open the verification page", get("/results/verify/")
    results = list(Result.objects.current().filter(project=project).values_list("pk", flat=True))
    yield "Verify all results", lambda: post("results/verify", {"results": results})
    yield "Report on one tree, as a page", get(f"/test-report/?tree={tree}")
    yield "Report on all, as a page", get("/test-report/?by=position")
    yield "Report on all, as PDF", get("/api/results/report/?by=position&file_format=pdf")
    yield "Report on all, as Excel", get("/api/results/report/?by=position&file_format=xlsx")
    yield "Export specimens to Excel", get("/api/specimens/export/")
    yield "Labels of one tree", get(f"/api/specimens/labels/?tree={tree}")
    yield (
        "Import a sheet of new specimens",
        bring("specimens", ["code,tree", *(f"X{code},X{code[:4]}" for code in codes)]),
    )
    records = [{"project": project, "code": f"Y{code}", "tree": tree} for code in codes[:BULK_RECORDS]]
    yield f"Post new specimens (up to {BULK_RECORDS:,})", lambda: post("specimens", records)


def seconds(step: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    step()
    return clock() - start


def time_requests(folder: Path, sizes: list[int]) -> None:
    os.environ.update(XYLOLAB_HOME=str(folder), DJANGO_SETTINGS_MODULE="lims.settings")
    import django
    from django.core.management import call_command

    django.setup()
    call_command("migrate", verbosity=0)
    for _label, step in week(50):  # A server has its modules and fonts loaded.
        step()
    print("| Processor seconds |", *(f"{size:,} specimens |" for size in sizes))
    print("|---|" + "--:|" * len(sizes))
    for steps in zip(*map(week, sizes), strict=True):
        print(
            f"| {steps[0][0]} |", *(f"{seconds(step, time.process_time):.2f} |" for _label, step in steps), flush=True
        )


def time_browser(folder: Path) -> None:
    from playwright.sync_api import sync_playwright

    from tests.live import LiveLab, sign_in
    from tests.records.browsing import paste

    with closing(LiveLab(folder)) as lab, sync_playwright() as playwright:
        project = lab.start().add_administrator().api("projects/", {"name": "Beams"})["id"]
        page: Any = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        sign_in(page, lab)

        def until(selector: str, text: str) -> object:
            holds = "([selector, text]) => document.querySelector(selector)?.textContent.includes(text)"
            return page.wait_for_function(holds, arg=[selector, text])

        def session(rows: int) -> Iterator[Step]:
            batch, random = lab.api("batches/cut/", plan(project, rows, rows))["id"], Random(rows)
            block = "\n".join("\t".join(beam(random).values()) for _row in range(rows))
            yield "Open", lambda: (page.goto(f"{lab.url}/entry/?batch={batch}"), until("tbody", "B1"))
            yield (
                "Paste every row, until all results show",
                lambda: (paste(page, block), until("#tally", f"save: {rows}.")),
            )
            page.keyboard.press("Control+a")
            yield (
                "A keystroke, until its result shows",
                lambda: (page.keyboard.press("9"), until("tbody tr", "Unusual")),
            )
            page.keyboard.press("Escape")
            until("#tally", f"save: {rows}.")
            yield "Save", lambda: (page.keyboard.press("Control+s"), until("#notice", f"saved: {rows}."))

        _warm, *timed = ({label: seconds(step) for label, step in session(rows)} for rows in (50, 150, 500))
        print("| Seconds | 150 rows | 500 rows |\n|---|--:|--:|")
        for label in timed[0]:
            print(f"| {label} |", *(f"{each[label]:.2f} |" for each in timed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if sys.argv[1:] == ["browser"]:
            time_browser(Path(scratch))
        else:
            time_requests(Path(scratch), list(map(int, sys.argv[1:])) or [150, 2000, 20_000])
