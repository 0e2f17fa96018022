import pytest

from analysis.recipes.builtin import built_in
from analysis.studies.runs import queue_run
from lims.jobs.runner import run_here
from tests.labs import add_specimens, freeze_strength


def finished(run):
    run_here(run.job)
    return run.stored().version


def build(user, dataset, recipe="pls", **options):
    return finished(queue_run(user, dataset, built_in(recipe), **options))


@pytest.fixture
def specimens(project):
    return add_specimens(project)


@pytest.fixture
def version(editor, project, specimens):
    return build(editor, freeze_strength(editor, project))
