import threading
from typing import Self

from django.db import connection

from .models import Job, SupersededError
from .outages import surviving_outage


class Heartbeat:
    """Keeps a job's row fresh. It has its own thread, since a beat may have to wait for another writer."""

    def __init__(self, job: Job, seconds: float) -> None:
        self.job, self.seconds = job, seconds
        self.stopped = threading.Event()
        # The job was cancelled, or handed to another worker.
        self.is_refused = False

    def __enter__(self) -> Self:
        threading.Thread(target=self._run, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopped.set()

    def _run(self) -> None:
        job = self.job
        while not self.stopped.wait(self.seconds):
            with surviving_outage():
                try:
                    job.beat(progress=job.progress, stage=job.stage)
                except SupersededError:
                    # A job that has ended by itself may still be cleaning up, and its process is fit for the next.
                    ended = Job.objects.filter(pk=job.pk, attempt=job.attempt, finished_at__isnull=False)
                    self.is_refused = not ended.exists()
        connection.close()
