"""Studies of the demo's simulated data, through the API of a real server with two workers.

python -m benchmarks.studies [quick] [honest] [paper] [full] [TEMPLATE ...]

quick    the quick size of each template
honest   the selectors at full size: 6 repeats of 5 outer folds
paper    the selectors by the paper's protocol, 30 repeats, beside one honest repeat
full     one repeat of the other three templates at full size
"""

import json
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import requests

from tests.live import LiveLab

TEMPLATES = ("selectors", "transfer", "screening", "species")
CASES: dict[str, list[dict[str, Any]]] = {
    "quick": [{"template": template} for template in TEMPLATES],
    "honest": [{"template": "selectors", "size": "full"}],
    "paper": [{"template": "selectors", "size": "full", "paper_protocol": True, "repeats": 1}],
    "full": [{"template": template, "size": "full", "repeats": 1} for template in TEMPLATES[1:]],
}
FILL = """
import json
from django.test import Client
from lims.core.history import acting
from lims.core.models import Project, User
from lims.demo.projects import PROJECTS
user, found = User.objects.get(username="admin"), {}
for key in %r:
    with acting(user):
        roles = PROJECTS[key].fill(user, Project.objects.create(name=key, simulated=True))
    found[key] = {role: dataset.pk for role, dataset in roles.items()}
client = Client()
client.force_login(user)
print(json.dumps([found, {name: cookie.value for name, cookie in client.cookies.items()}]))
"""


def cpu_seconds(lab: LiveLab) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in lab.processes())


def seconds_for(url: str, cookies: dict[str, str]) -> float:
    start = time.perf_counter()
    requests.get(url, cookies=cookies, allow_redirects=False).raise_for_status()
    return time.perf_counter() - start


def measure(lab: LiveLab, body: dict[str, Any], cookies: dict[str, str]) -> str:
    start, cpu = time.perf_counter(), cpu_seconds(lab)
    study = lab.api("studies/", body)
    while study["progress"]["waiting"]:
        time.sleep(0.5)
        study = lab.api(f"studies/{study['id']}/")
    wall, cpu = time.perf_counter() - start, cpu_seconds(lab) - cpu
    assert study["progress"]["done"] == study["progress"]["planned"], study
    url = f"{lab.url}/studies/{study['id']}/"
    page, pdf = min(seconds_for(url, cookies) for _each in range(2)), seconds_for(f"{url}files/report.pdf", cookies)
    return f"{study['progress']['done']} | {wall:.0f} | {cpu:.0f} | {page:.2f} | {pdf:.1f}"


def main(words: list[str]) -> None:
    templates = [word for word in words if word in TEMPLATES] or TEMPLATES
    names = [word for word in words if word in CASES] or CASES
    cases = [(name, settings) for name in names for settings in CASES[name] if settings["template"] in templates]
    with tempfile.TemporaryDirectory() as folder, closing(LiveLab(Path(folder))) as lab:
        lab.start("--workers", "2").add_administrator()
        roles, cookies = json.loads(lab.python(FILL % sorted({settings["template"] for _name, settings in cases})))
        print("| Study | Runs | Time, s | Processor time, s | Page, s | PDF, s |\n|---|--:|--:|--:|--:|--:|")
        for name, settings in cases:
            figures = measure(lab, {**roles[settings["template"]], "settings": settings}, cookies)
            print(f"| {settings['template']}, {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
