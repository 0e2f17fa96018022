"""A live lab that runs the jobs of tasks.py, and the checks that follow every fault."""

import tempfile
from pathlib import Path

import psutil

from tests.live import LiveLab, is_gone, wait_for


class Gate:
    def __init__(self, folder):
        self.folder = Path(tempfile.mkdtemp(dir=folder))

    def arrivals(self):
        path = self.folder / "arrivals"
        return [int(line) for line in path.read_text(encoding="utf-8").split()] if path.exists() else []

    def arrival(self, number=1):
        """The computing process of that attempt, once it waits here."""
        wait_for(lambda: len(self.arrivals()) >= number, "the job to reach the gate")
        return psutil.Process(self.arrivals()[number - 1])

    def open(self):
        (self.folder / "open").touch()


class JobLab(LiveLab):
    def __init__(self, folder, **environment):
        super().__init__(folder, DJANGO_SETTINGS_MODULE="tests.jobs.settings", **environment)

    def open(self, *options):
        self.start(*options).add_administrator()
        self.project = self.api("projects/", {"name": "Faults"})["id"]
        return self

    def queue(self, task, **arguments):
        return self.api(f"tasks/{task}/", {"project": self.project, **arguments})

    def queue_gated(self, **arguments):
        gate = Gate(self.home.parent)
        return self.queue("two_specimens", gate=str(gate.folder), **arguments), gate

    def specimens_of(self, job_id):
        return [code for code in self.api("codes/") if code.startswith(f"{job_id}-")]

    def assert_done_once(self, job_id):
        job = self.finished(job_id)
        assert job["status"] == "done", (job, self.output())
        assert self.specimens_of(job_id) == [f"{job_id}-a", f"{job_id}-b"]
        events = self.api(f"history/?q={job_id}-b&record_type=records.specimen")["results"]
        assert sum(event["label"] == f"{job_id}-b" for event in events) == 1
        return job


def assert_all_gone(processes):
    wait_for(lambda: all(map(is_gone, processes)), "every process to end", seconds=60)
