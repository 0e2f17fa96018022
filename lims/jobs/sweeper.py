"""Keeping the queue moving: the sweep, and the worker processes of a `serve`."""

import logging
import subprocess
import sys
import threading

from django.db import DatabaseError, InterfaceError, close_old_connections

from . import queue
from .models import Job, Status, Worker

logger = logging.getLogger(__name__)
SWEEP_SECONDS = 2


def sweep_safely() -> None:
    """Outlives a database that is away for a while."""
    try:
        close_old_connections()
        queue.sweep()
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The sweep failed: %s", error)


class LocalWorkers:
    """Starts workers, replaces those that die, sweeps, and hands their jobs back on leaving."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.stopping = threading.Event()
        self.watcher = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> None:
        self.processes = [self._start() for _ in range(self.count)]
        self.watcher.start()

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        self.watcher.join()
        for name, process in self.processes:
            process.communicate()
            queue.sign_off(name)

    @staticmethod
    def _start() -> tuple[str, subprocess.Popen[bytes]]:
        name = queue.new_worker_name()
        command = [sys.executable, "-m", "lims", "worker", "--name", name, "--until-input-closes"]
        return name, subprocess.Popen(command, stdin=subprocess.PIPE)

    def _watch(self) -> None:
        while not self.stopping.wait(SWEEP_SECONDS):
            for place, (name, process) in enumerate(self.processes):
                if process.poll() is not None:
                    logger.warning("Worker %s stopped; starting another", name)
                    self.processes[place] = self._start()
                    self._recover(name)
            sweep_safely()

    @staticmethod
    def _recover(name: str) -> None:
        try:
            Worker.objects.filter(name=name).delete()
            for job in Job.objects.filter(worker=name, status=Status.RUNNING):
                queue.recover(job)
        except (DatabaseError, InterfaceError) as error:
            logger.warning("Its job is left to the sweep: %s", error)
