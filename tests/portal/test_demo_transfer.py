from analysis.studies.models import Run
from lims.demo import installing
from lims.jobs.runner import run_here


def test_the_demo_queues_a_master_before_its_transfer(administrator):
    run_here(installing._job_for(administrator, "transfer"))
    master, transfer = Run.objects.filter(study=None).order_by("pk")
    assert (master.is_transfer, transfer.is_transfer, master.calibration) == (False, True, transfer.calibration)
