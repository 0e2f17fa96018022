import os
import sys
import threading
from typing import Any

from django.core.management import CommandParser

from lims.core.management.base import LabCommand
from lims.jobs.queue import new_worker_name


class Command(LabCommand):
    help = "Run one Celery worker. `serve` starts its own; use this beside a PostgreSQL and Redis deployment."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--name", default="", help="its name on the status page")
        parser.add_argument("--until-input-closes", action="store_true", help="exit when standard input is closed")

    def handle(self, *args: Any, name: str, until_input_closes: bool, **options: Any) -> None:
        from lims.jobs.worker import JobWorker

        if until_input_closes:
            threading.Thread(target=_exit_at_end_of_input, daemon=True).start()
        JobWorker(name or new_worker_name()).run()


def _exit_at_end_of_input() -> None:
    """However the starting process ends, the system closes its pipe; no signal does that on every platform."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)
