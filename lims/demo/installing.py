from typing import Any

from django.utils.translation import gettext as _

from analysis.recipes.builtin import built_in
from analysis.studies.models import Study
from analysis.studies.plans import Design
from analysis.studies.runs import queue_run
from analysis.studies.studies import finish_here, start_study
from lims.core.editing import save_record
from lims.core.history import acting
from lims.core.models import Project, User
from lims.i18n import paragraph
from lims.jobs.models import Job
from lims.jobs.queue import enqueue
from lims.jobs.runner import run_here

from . import station, trial
from .projects import PROJECTS

# Those without a study: name, question, and the function that is their job.
AT_WORK = {
    "trial": (trial.NAME, trial.QUESTION, trial.fill_trial),
    "station": (station.NAME, station.QUESTION, station.fill_station),
}


def install_demo(user: User) -> str:
    """Give the path of the first project's finished study. The other projects are left to the workers."""
    first, *others = PROJECTS
    job = _job_for(user, first)
    if not job.is_finished:
        run_here(job)
    if study := Study.objects.filter(project=job.project).order_by("pk").first():
        finish_here(study)
    for key in (*others, *AT_WORK):
        _job_for(user, key)
    return study.get_absolute_url() if study else ""


def _job_for(user: User, key: str) -> Job:
    """The job that fills the project. It is queued once, whatever the project is called later."""
    name, question = AT_WORK[key][:2] if key in AT_WORK else (PROJECTS[key].name, PROJECTS[key].question)
    function = f"{__name__}.fill_project"
    with acting(user):
        if job := Job.objects.filter(function=function, arguments__key=key).first():
            return job
        project = Project(name=_("%(name)s (demo)") % {"name": _(name)}, simulated=True)
        project.description = paragraph([_(question), _("Every tree, spectrum and load here is simulated.")])
        save_record(user, project)
        title = _("Simulate %(project)s") % {"project": project}
        return enqueue(user, project, title, function, {"key": key}, result_url=project.get_absolute_url())


def fill_project(job: Job, key: str) -> None:
    if key in AT_WORK:
        AT_WORK[key][2](job)
        return
    demo, user = PROJECTS[key], job.created_by
    with job.finishing():
        roles: dict[str, Any] = demo.fill(user, job.project)
        start_study(user, design=Design(template=key), name=_(demo.question), **roles)
        if "slave_standards" in roles:
            queue_run(user, roles["calibration"], built_in(demo.recipe))
        queue_run(user, recipe=built_in(demo.recipe), name=_(demo.name), **roles)
