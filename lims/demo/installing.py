from django.utils.translation import gettext as _

from analysis.recipes.builtin import built_in
from analysis.studies.models import Study
from analysis.studies.plans import Design
from analysis.studies.runs import queue_run
from analysis.studies.studies import finish_here, start_study
from lims.core.history import acting
from lims.core.models import Project, User
from lims.jobs.models import Job
from lims.jobs.queue import enqueue
from lims.jobs.runner import run_here

from .projects import PROJECTS


def install_demo(user: User) -> str:
    """Give the path of the first project's finished study. The other projects are left to the workers."""
    first, *others = PROJECTS
    if job := _queue_project(user, first):
        run_here(job)
    study = Study.objects.filter(project__name=PROJECTS[first].title, project__simulated=True).order_by("pk").first()
    if study:
        finish_here(study)
    for key in others:
        _queue_project(user, key)
    return study.get_absolute_url() if study else ""


def _queue_project(user: User, key: str) -> Job | None:
    """The job that has yet to fill the project, if any."""
    demo, function = PROJECTS[key], f"{__name__}.fill_project"
    with acting(user):
        description = f"{demo.question} Every tree, spectrum and load in this project is simulated."
        project, is_new = Project.objects.get_or_create(
            name=demo.title, defaults={"description": description, "simulated": True}
        )
        if is_new:
            title = _("Simulate %(project)s") % {"project": project}
            return enqueue(user, project, title, function, {"key": key}, result_url=project.get_absolute_url())
    return Job.objects.filter(project=project, function=function).unfinished().first()


def fill_project(job: Job, key: str) -> None:
    demo, user = PROJECTS[key], job.created_by
    with job.finishing():
        roles = demo.fill(user, job.project)
        start_study(user, design=Design(template=key), name=demo.question, **roles)
        queue_run(user, recipe=built_in(demo.recipe), name=demo.name, **roles)
