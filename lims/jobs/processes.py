"""The processes that `serve` and workers start. This module loads before Django is set up in them."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import django
import psutil


class ChildProcess:
    """Calls `target(pipe, *arguments)`. However the parent ends, its end of the pipe closes, on every platform."""

    def __init__(self, target: Callable[..., None], *arguments: Any) -> None:
        # Spawned, not forked: Windows cannot fork, and a fork would share the database connection.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=target, args=(far_end, *arguments))
        self.process.start()
        far_end.close()

    def memory_mb(self) -> float:
        with suppress(psutil.Error):
            return psutil.Process(self.process.pid).memory_info().rss / 2**20
        return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _set_up() -> None:
    # Ctrl-C reaches the whole process group, and the parent decides what becomes of the work.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    django.setup()


def work(pipe: Any, name: str) -> None:
    """A worker that stops in good order when the pipe closes."""
    _set_up()
    from .worker import JobWorker

    def stop_when_closed() -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        worker.stop()

    worker = JobWorker(name)
    threading.Thread(target=stop_when_closed, daemon=True).start()
    worker.run()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def compute(pipe: Any) -> None:
    """Where a worker's jobs run: kept warm between jobs, and killed to stop one.

    Receives (job id, attempt, threads); sends (share done, stage) while it works, then None.
    """
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _set_up()
    import numba
    from django.conf import settings
    from django.utils.module_loading import import_string
    from threadpoolctl import threadpool_limits

    from .models import Job
    from .outages import surviving_outage
    from .runner import perform

    import_string(settings.JOB_WARM_UP)()
    with suppress(EOFError, ConnectionError):
        while True:
            job_id, attempt, threads = pipe.recv()
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
            with surviving_outage(), threadpool_limits(threads):
                if job := Job.objects.filter(pk=job_id, attempt=attempt).first():
                    perform(job, lambda share, stage: pipe.send((share, stage)))
            pipe.send(None)
