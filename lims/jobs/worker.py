"""A Celery worker that drains the Job table whenever it is woken."""

import logging
import os
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from lims import celery

from . import queue
from .heartbeat import Heartbeat
from .models import Job, Status, Worker
from .outages import surviving_outage
from .processes import ChildProcess, compute

logger = logging.getLogger(__name__)
BEAT_SECONDS = 0.3
WATCH_SECONDS = 0.05


class JobWorker:
    def __init__(self, name: str, alive_file: Path | None = None) -> None:
        self.name, self.host, self.alive_file = name, socket.gethostname(), alive_file
        self.computing = ChildProcess(compute)
        self.is_ready = False
        self.stopping = threading.Event()
        self.draining = threading.Lock()

    def run(self) -> None:
        @celery.app.task(name=celery.WAKE)
        def wake() -> None:
            self.drain()

        # Its advice to root names an option that only Celery's own command has.
        warnings.filterwarnings("ignore", "You're running the worker with superuser", SecurityWarning)
        signals.worker_ready.connect(self._ready)
        keeper = threading.Thread(target=self._check_in_until_stopped, daemon=True)
        keeper.start()
        try:
            celery.prepare_embedded_broker()
            celery.app.Worker(
                hostname=f"xylolab@{self.name}",
                pool_cls="solo",
                quiet=True,
                without_gossip=True,
                without_heartbeat=True,
                without_mingle=True,
            ).start()
        except Exception:
            logger.exception("Worker %s cannot go on", self.name)
        finally:
            self.stop()
            keeper.join()

    def stop(self, *_: Any) -> None:
        self.stopping.set()

    def _ready(self, **_: Any) -> None:
        # Celery would wait for the running job, which can take hours; it is handed back instead.
        for each in (signal.SIGINT, signal.SIGTERM):
            signal.signal(each, self.stop)
        self.is_ready = True

    def _check_in_until_stopped(self) -> None:
        while not self.stopping.is_set():
            if is_ready := self.is_ready:
                with surviving_outage():
                    self._check_in()
            self.stopping.wait(Worker.CHECK_IN.total_seconds() if is_ready else WATCH_SECONDS)
        with self.draining:
            self.computing.kill()
            with surviving_outage():
                queue.sign_off(self.name)
            os._exit(0)

    def _check_in(self) -> None:
        """A worker that no message can reach does not count as alive."""
        if not celery.is_reachable():
            return
        if Worker.objects.update_or_create(name=self.name, defaults={"host": self.host, "seen_at": timezone.now()})[1]:
            # Jobs may have been queued while no worker was there to wake.
            queue.wake_a_worker()
        if self.alive_file:
            self.alive_file.touch()

    def drain(self) -> None:
        with self.draining, surviving_outage():
            while not self.stopping.is_set() and (job := queue.claim(self.name)):
                # Memory that earlier jobs left behind would count against this one.
                if not self.computing.process.is_alive() or self.computing.memory_mb() > settings.JOB_MEMORY_MB / 2:
                    self._replace_process()
                with translation.override(job.language), Heartbeat(job, BEAT_SECONDS) as heartbeat:
                    self._settle(self._supervise(job, heartbeat))

    def _share_of_cores(self) -> int:
        neighbours = Worker.objects.alive().filter(host=self.host).values("name")
        busy = Job.objects.filter(status=Status.RUNNING, worker__in=neighbours).count()
        waiting = Job.objects.filter(status=Status.QUEUED).count()
        return max(1, (os.cpu_count() or 1) // max(1, min(busy + waiting, len(neighbours))))

    def _supervise(self, job: Job, heartbeat: Heartbeat) -> Callable[[], None]:
        """Follow the job until it stops computing. The answer settles its row, unless the job has done so itself."""
        pipe, excess = self.computing.pipe, ""
        try:
            pipe.send((job.pk, job.attempt, self._share_of_cores()))
            while not (self.stopping.is_set() or heartbeat.is_refused or (excess := self._excess(job))):
                if pipe.poll(WATCH_SECONDS):
                    if (message := pipe.recv()) is None:
                        return partial(queue.recover, job)
                    job.progress, job.stage = message
        except (EOFError, OSError):
            logger.warning("The computing process died during job %s", job.pk)
        self._replace_process()
        return partial(queue.end, job, Status.FAILED, excess) if excess else partial(queue.recover, job)

    def _settle(self, write: Callable[[], None]) -> None:
        while not self.stopping.is_set():
            with surviving_outage():
                return write()
            time.sleep(1)
        return None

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
        if not self.stopping.is_set():
            self.computing = ChildProcess(compute)
