"""The production form, on servers of its own, since these tests crash them."""

import os
from contextlib import closing
from urllib.error import HTTPError
from urllib.request import urlopen

import psutil
import pytest

from tests.deployment.stack import SERVICES, Stack
from tests.jobs.labs import Imports, assert_all_gone
from tests.live import wait_for


@pytest.fixture(scope="module")
def job_lab(tmp_path_factory):
    if not os.environ.get("DATABASE_URL"):
        pytest.skip("`make test-production` runs it")
    with closing(Stack(tmp_path_factory.mktemp("stack"))) as stack:
        yield stack.open()


def test_only_the_web_port_is_published_and_by_default_to_this_computer():
    published = {name: service["ports"] for name, service in SERVICES.items() if "ports" in service}
    assert published == {"web": ["${XYLOLAB_LISTEN:-127.0.0.1:8000}:8000"]}


def test_the_passwords_are_made_once_and_are_needed(job_lab):
    import psycopg
    import redis

    job_lab.run("secrets")
    assert job_lab.is_well("redis")
    with pytest.raises(redis.AuthenticationError):
        redis.from_url(job_lab.redis.url).ping()
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(job_lab.postgres.url)


def test_two_workers_work_at_once_and_share_many_jobs_without_repeating_one(job_lab):
    gated = [job_lab.queue_gated() for _ in range(2)]
    assert len({gate.arrival().ppid() for _, gate in gated}) == 2
    jobs = [job_lab.queue("two_specimens") for _ in range(10)]
    for _, gate in gated:
        gate.open()
    assert [job_lab.assert_done_once(job)["attempt"] for job in jobs] == [1] * 10
    job_lab.command("verify")


def test_redis_restarts_empty(job_lab):
    running, gate = job_lab.queue_gated()
    gate.arrival()
    job_lab.redis.stop()
    queued_meanwhile = job_lab.queue("two_specimens")
    job_lab.redis.start()
    job_lab.assert_done_once(queued_meanwhile)
    gate.open()
    job_lab.assert_done_once(running)


def test_postgresql_crashes_in_the_middle_of_a_write(job_lab):
    acknowledged = job_lab.api("projects/", {"name": "Before the crash"})
    job, gate = job_lab.queue_gated(inside_transaction=True)
    gate.arrival()
    job_lab.postgres.stop()
    with pytest.raises(HTTPError, match="503"):
        urlopen(f"{job_lab.url}/healthz")
    job_lab.postgres.start()
    gate.open()
    assert job_lab.assert_done_once(job)["attempt"] > 1
    assert job_lab.api(f"projects/{acknowledged['id']}/") == acknowledged
    assert [process.poll() for process in job_lab.running.values()] == [None] * 4


def test_the_web_process_is_killed_in_the_middle_of_an_import(job_lab):
    def restart_web():
        job_lab.start_container("web")
        wait_for(job_lab.is_healthy, "the web process")

    sheet, scans = Imports(job_lab), Imports(job_lab)
    assert_all_gone(sheet.kill_web_during_sheet())
    restart_web()
    sheet.assert_sheet_left_nothing_and_imports_again()

    scans.begin_scans()
    job_lab.running["web"].kill()
    job_lab.running["web"].wait()
    restart_web()
    assert scans.assert_scans_stored_once()["attempt"] == 1


@pytest.mark.parametrize("stop", [psutil.Process.terminate, psutil.Process.kill])
def test_the_job_of_a_stopped_worker_goes_to_another(job_lab, stop):
    job, gate = job_lab.queue_gated()
    worker = (computing := gate.arrival()).parent()
    container = next(name for name, process in job_lab.running.items() if process.pid == worker.pid)
    children = worker.children()
    stop(worker)
    assert_all_gone([worker, computing, *children])
    gate.open()
    job_lab.assert_done_once(job)
    job_lab.start_container(container)


def test_every_service_stops_when_asked_and_the_lab_is_whole(job_lab):
    wait_for(lambda: not job_lab.api("jobs/?status=running")["count"])
    processes = job_lab.processes()
    job_lab.stop()
    assert_all_gone(processes)
    job_lab.command("verify")
