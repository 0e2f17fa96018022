"""A Celery worker that drains the Job table whenever it is woken."""

import logging
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from celery import signals
from django.conf import settings
from django.db import DatabaseError, InterfaceError, close_old_connections
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from lims.celery import WAKE, app

from . import queue
from .computing import ComputingProcess
from .models import Job, Status, SupersededError, Worker

logger = logging.getLogger(__name__)
BEAT_SECONDS = 0.3


class JobWorker:
    def __init__(self, name: str) -> None:
        self.name, self.host = name, socket.gethostname()
        self.computing = ComputingProcess()

    def run(self) -> None:
        @app.task(name=WAKE)
        def wake() -> None:
            self.drain()

        signals.worker_ready.connect(self._ready)
        try:
            app.Worker(
                hostname=f"xylolab@{self.name}",
                pool_cls="solo",
                quiet=True,
                without_gossip=True,
                without_heartbeat=True,
                without_mingle=True,
            ).start()
        finally:
            self.computing.kill()
            queue.sign_off(self.name)

    def _ready(self, **_: Any) -> None:
        # Celery would wait for the running job, which can take hours; it is handed back instead.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, _exit)
        threading.Thread(target=self._check_in, daemon=True).start()

    def _check_in(self) -> None:
        while True:
            with suppress(DatabaseError, InterfaceError):
                close_old_connections()
                present = {"host": self.host, "seen_at": timezone.now()}
                if Worker.objects.update_or_create(name=self.name, defaults=present)[1]:
                    # Jobs may have been queued while no worker was there to wake.
                    queue.wake_a_worker()
            time.sleep(Worker.CHECK_IN.total_seconds())

    def drain(self) -> None:
        close_old_connections()
        while job := queue.claim(self.name):
            if not self.computing.process.is_alive():
                self.computing = ComputingProcess()
            with translation.override(job.language):
                self._supervise(job)

    def _share_of_cores(self) -> int:
        neighbours = Worker.objects.alive().filter(host=self.host).values("name")
        busy = Job.objects.filter(status=Status.RUNNING, worker__in=neighbours).count()
        waiting = Job.objects.filter(status=Status.QUEUED).count()
        return max(1, (os.cpu_count() or 1) // max(1, min(busy + waiting, len(neighbours))))

    def _supervise(self, job: Job) -> None:
        try:
            self.computing.pipe.send((job.pk, job.attempt, self._share_of_cores()))
            excess = self._follow(job)
        except SupersededError:
            self._replace_process()
            queue.end(job, Status.CANCELLED)
        except (EOFError, OSError):
            logger.warning("The computing process died during job %s", job.pk)
            self._replace_process()
            queue.recover(job)
        else:
            if excess:
                self._replace_process()
                queue.end(job, Status.FAILED, excess)

    def _follow(self, job: Job) -> str:
        """Pass progress on to the row until the job ends, or passes a limit, which is then the answer."""
        next_beat = time.monotonic() + BEAT_SECONDS
        while True:
            if self.computing.pipe.poll(max(0, next_beat - time.monotonic())):
                if (message := self.computing.pipe.recv()) is None:
                    return ""
                job.progress, job.stage = message
            if time.monotonic() >= next_beat:
                self._beat(job)
                if excess := self._excess(job):
                    return excess
                next_beat = time.monotonic() + BEAT_SECONDS

    def _beat(self, job: Job) -> None:
        try:
            job.beat(progress=job.progress, stage=job.stage)
        except SupersededError:
            # A job that has just ended by itself leaves the process fit for the next one.
            ended = Job.objects.filter(pk=job.pk, attempt=job.attempt, status__in=[Status.DONE, Status.FAILED])
            if not ended.exists():
                raise
        except (DatabaseError, InterfaceError):
            close_old_connections()

    def _excess(self, job: Job) -> str:
        if self.computing.memory_mb() > settings.JOB_MEMORY_MB:
            message = _("The job needed more than its limit of %(limit)s MB of memory. Try it on less data.")
            return message % {"limit": settings.JOB_MEMORY_MB}
        if (job.seconds or 0) > 3600 * settings.JOB_HOURS:
            message = _("The job ran longer than its limit of %(limit)s hours. Try lighter settings.")
            return message % {"limit": f"{settings.JOB_HOURS:g}"}
        return ""

    def _replace_process(self) -> None:
        self.computing.kill()
        self.computing = ComputingProcess()


def _exit(*_: Any) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)
    raise SystemExit(0)
