from analysis.recipes.builtin import built_in
from analysis.studies.models import Study
from analysis.studies.plans import Design
from analysis.studies.runs import queue_run
from analysis.studies.studies import finish_here, start_study
from lims.core.history import acting
from lims.core.models import Project, User

from .projects import PROJECTS, DemoProject


def install_demo(user: User) -> str:
    """Add the projects that are missing, and give the path of a finished study. Workers finish the others."""
    for demo in PROJECTS:
        _install(user, demo)
    first = Study.objects.filter(project__name=PROJECTS[0].title, project__simulated=True).order_by("pk").first()
    if first is None:
        return ""
    finish_here(first)
    return first.get_absolute_url()


def _install(user: User, demo: DemoProject) -> None:
    # One transaction, so that an interrupted start leaves no half project.
    with acting(user):
        if Project.objects.filter(name=demo.title).exists():
            return
        description = f"{demo.question} Every tree, spectrum and load in this project is simulated."
        roles = demo.fill(user, Project.objects.create(name=demo.title, description=description, simulated=True))
        start_study(user, design=Design(template=demo.template), name=demo.question, **roles)
        queue_run(user, recipe=built_in(demo.recipe), **roles)
