"""Requests that arrive together at a real server. Whichever wins, none may fail or leave a twin."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from tests.labs import strength_table
from tests.live import sign_in


def together(lab, *calls):
    """Each call is a method, a path and perhaps a body. Gives the statuses, lowest first."""

    def send(call):
        method, path, *body = call
        headers = {"Authorization": f"Token {lab.token}"}
        return requests.request(method, f"{lab.url}/api/{path}", json=next(iter(body), None), headers=headers)

    with ThreadPoolExecutor(len(calls)) as pool:
        answers = list(pool.map(send, calls))
    assert all(answer.status_code < 500 for answer in answers), lab.output()
    return sorted(answer.status_code for answer in answers)


def imported(lab, name, seed):
    """A project with one stored import, and the wish for its dataset."""
    project = lab.api("projects/", {"name": name})["id"]
    upload = lab.upload(project, "wood.csv", strength_table(12, seed), new_instrument=name, signal="absorbance")["id"]
    together(lab, *[("POST", f"scan-imports/{upload}/commit/")] * 2)
    (job,) = lab.api(f"jobs/?project={project}")["results"]
    lab.finished(job["id"])
    return upload, {"project": project, "measured": lab.property_of(project)}


def test_doubled_requests_leave_one_of_each(lab):
    _upload, wish = imported(lab, "Doubled", 31)
    assert together(lab, *[("POST", "datasets/", wish)] * 3) == [201] * 3
    (dataset,) = lab.api(f"datasets/?project={wish['project']}")["results"]
    assert together(lab, *[("POST", "runs/", {"calibration": dataset["id"], "recipe": "pls"})] * 3) == [201] * 3
    assert lab.api(f"runs/?project={wish['project']}")["count"] == 1


def test_requests_that_race_a_deletion_are_answered(lab):
    upload, wish = imported(lab, "Raced", 32)
    for number in range(5):
        tree = lab.api("trees/", {"project": wish["project"], "code": f"T{number}"})["id"]
        together(
            lab, ("DELETE", f"trees/{tree}/"), ("PATCH", f"trees/{tree}/", {"notes": "x"}), ("DELETE", f"trees/{tree}/")
        )
        assert lab.api(f"history/?record_type=records.tree&record_id={tree}&action=deleted")["count"] == 1

        waiting = lab.upload(
            wish["project"],
            "more.csv",
            strength_table(3, 40 + number, f"M{number}-"),
            new_instrument="Raced too",
            signal="absorbance",
        )["id"]
        together(lab, ("POST", f"scan-imports/{waiting}/commit/"), ("DELETE", f"scan-imports/{waiting}/"))
    undo = ("POST", f"scan-imports/{upload}/undo/", {})
    together(lab, ("POST", "datasets/", wish), undo, undo)

    _upload, wish = imported(lab, "Raced again", 33)
    for number in range(3):
        dataset = lab.api("datasets/", wish | {"name": f"Try {number}"})["id"]
        statuses = together(
            lab, ("POST", "runs/", {"calibration": dataset, "recipe": "pls"}), ("DELETE", f"datasets/{dataset}/")
        )
        assert statuses[0] < 300 < statuses[1]
    lab.command("verify")


@pytest.mark.browser
def test_a_double_click_sends_a_form_once(lab, page):
    sign_in(page, lab)
    page.goto(f"{lab.url}/projects/add/")
    page.get_by_label("Name").fill("Clicked twice")
    prevented = page.evaluate(
        """() => {
            const form = document.querySelector("main form[method=post]"), prevented = [];
            window.addEventListener("submit", (event) => prevented.push(event.defaultPrevented));
            for (const _click of [1, 2]) form.querySelector(".btn-primary").click();
            return prevented;
        }"""
    )
    assert prevented == [False, True]
