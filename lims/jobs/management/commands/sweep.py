import time
from typing import Any

from lims.core.management.base import LabCommand
from lims.jobs.sweeper import SWEEP_SECONDS, sweep_safely


class Command(LabCommand):
    help = "Keep requeueing jobs whose worker was lost. `serve` does this itself."

    def handle(self, *args: Any, **options: Any) -> None:
        while True:
            sweep_safely()
            time.sleep(SWEEP_SECONDS)
