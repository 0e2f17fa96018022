"""The process in which a worker computes. It is kept warm between jobs, and killed to stop one."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from typing import Any

import psutil


class ComputingProcess:
    def __init__(self) -> None:
        # Spawned, not forked: Windows cannot fork, and a fork would share the database connection.
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end,), daemon=True)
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


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _serve(pipe: Any) -> None:
    """Receives (job id, attempt, threads); sends (share done, stage) while it works, then None."""
    # Ctrl-C reaches the whole process group, and the worker decides what becomes of the job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()

    import django

    django.setup()

    import numba
    from django.conf import settings
    from django.db import close_old_connections
    from django.utils.module_loading import import_string
    from threadpoolctl import threadpool_limits

    from .models import Job
    from .runner import perform

    import_string(settings.JOB_WARM_UP)()
    with suppress(EOFError):
        while True:
            job_id, attempt, threads = pipe.recv()
            close_old_connections()
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            if job := Job.objects.filter(pk=job_id, attempt=attempt).first():
                with threadpool_limits(threads):
                    perform(job, lambda share, stage: pipe.send((share, stage)))
            pipe.send(None)
