"""Real workers, embedded or on PostgreSQL and Redis, whichever the suite runs on."""

import os
import signal
from contextlib import closing

import pytest

from tests.jobs.labs import Imports, JobLab, assert_all_gone
from tests.live import wait_for


@pytest.fixture(scope="module")
def job_lab(tmp_path_factory):
    with closing(JobLab(tmp_path_factory.mktemp("lab"), XYLOLAB_JOB_MEMORY_MB="600")) as lab:
        lab.has_own_group = True
        yield lab.open()


def test_a_job_shows_its_progress_and_stays_hidden_until_it_is_done(job_lab):
    job, gate = job_lab.queue_gated()
    wait_for(lambda: job_lab.api(f"jobs/{job}/")["stage"] == "At the gate")
    assert job_lab.api(f"jobs/{job}/")["progress"] == 0.5
    assert job_lab.specimens_of(job) == []
    gate.open()
    assert job_lab.assert_done_once(job)["attempt"] == 1


def test_a_message_delivered_many_times_runs_the_job_once(job_lab):
    job, gate = job_lab.queue_gated()
    for _ in range(3):
        job_lab.api("wake/", {})
    gate.open()
    first = job_lab.assert_done_once(job)
    second = job_lab.assert_done_once(job_lab.queue("two_specimens"))
    assert gate.arrivals() == [first["result"]["process"]] == [second["result"]["process"]]


def test_a_cancelled_job_is_killed_cleaned_up_and_can_be_tried_again(job_lab):
    job, gate = job_lab.queue_gated()
    computing = gate.arrival()
    job_lab.api(f"jobs/{job}/cancel/", {})
    assert job_lab.finished(job)["status"] == "cancelled"
    assert_all_gone([computing])
    job_lab.assert_done_once(job_lab.queue("two_specimens"))
    assert job_lab.api(f"history/?q={job}-a")["results"][0]["action"] == "deleted"
    gate.open()
    job_lab.api(f"jobs/{job}/retry/", {})
    assert job_lab.assert_done_once(job)["attempt"] == 2


def test_a_killed_worker_leaves_no_orphan_and_its_job_runs_again(job_lab):
    job, gate = job_lab.queue_gated(inside_transaction=True)
    computing = gate.arrival()
    computing.parent().kill()
    assert_all_gone([computing])
    gate.open()
    assert job_lab.assert_done_once(job)["attempt"] == 2


def test_a_worker_killed_while_it_publishes_an_import_or_a_model_stores_each_once(job_lab):
    imports = Imports(job_lab)
    (computing := imports.begin_scans()).parent().kill()
    assert_all_gone([computing])
    assert imports.assert_scans_stored_once()["attempt"] == 2

    dataset = job_lab.api("datasets/", {"project": imports.project, "measured": job_lab.property_of(imports.project)})
    gate = job_lab.gate_after('INSERT INTO "registry_modelversion"')
    run = job_lab.api("runs/", {"calibration": dataset["id"], "recipe": "pls"})
    (computing := gate.arrival()).kill()
    assert_all_gone([computing])
    gate.open()
    assert job_lab.finished(run["job"])["status"] == "done"
    assert job_lab.count("models", imports.project) == 1


def test_the_web_process_is_killed_in_the_middle_of_an_import(job_lab):
    imports = Imports(job_lab)
    assert_all_gone(imports.kill_web_during_sheet())
    job_lab.start()
    imports.assert_sheet_left_nothing_and_imports_again()


def test_a_job_that_always_crashes_is_given_up(job_lab):
    job = job_lab.finished(job_lab.queue("crash"))
    assert (job["status"], job["attempt"]) == ("failed", 3)
    assert "interrupted three times" in job["error"]


def test_a_job_past_its_memory_is_stopped_and_the_worker_goes_on(job_lab):
    first, gate = job_lab.queue_gated()
    worker = gate.arrival().parent()
    greedy = job_lab.queue("hoard")
    after, next_gate = job_lab.queue_gated()
    gate.open()
    assert next_gate.arrival().parent() == worker
    next_gate.open()
    assert "limit of 600 MB" in job_lab.finished(greedy)["error"]
    job_lab.assert_done_once(first)
    job_lab.assert_done_once(after)


@pytest.mark.parametrize(
    "stop",
    [
        pytest.param(
            lambda server: os.killpg(server.pid, signal.SIGINT),
            id="ctrl-c",
            marks=pytest.mark.skipif(os.name != "posix", reason="needs process groups"),
        ),
        pytest.param(lambda server: server.kill(), id="web process killed"),
    ],
)
def test_everything_stops_mid_job_and_starts_again(job_lab, stop):
    acknowledged = job_lab.api("projects/", {"name": os.urandom(4).hex()})
    job, gate = job_lab.queue_gated()
    waiting = job_lab.queue("two_specimens")
    gate.arrival()
    processes, said = job_lab.processes(), len(job_lab.output())
    stop(job_lab.server)
    assert_all_gone(processes)
    assert "Traceback" not in job_lab.output()[said:]
    gate.open()
    job_lab.start()
    assert job_lab.assert_done_once(job)["attempt"] == 2
    assert job_lab.assert_done_once(waiting)["attempt"] == 1
    assert job_lab.api(f"projects/{acknowledged['id']}/") == acknowledged


# Last, since it leaves the lab stopped.
def test_after_a_power_cut_the_sweeper_finds_the_job_and_a_time_limit_ends_it(job_lab):
    job, gate = job_lab.queue_gated()
    gate.arrival()
    processes, usual = job_lab.processes(), dict(job_lab.environment)
    for process in processes:
        process.suspend()
    for process in processes:
        process.kill()
    assert_all_gone(processes)
    job_lab.environment.update(XYLOLAB_JOB_HOURS="0.0001", XYLOLAB_JOB_STALE_SECONDS="3")
    failed = job_lab.start().finished(job)
    assert failed["status"] == "failed"
    assert "limit of 0.0001 hours" in failed["error"]
    assert job_lab.specimens_of(job) == []
    job_lab.stop()
    job_lab.environment = usual
    job_lab.command("verify")
