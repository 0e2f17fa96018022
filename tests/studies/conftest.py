import pytest

from tests.labs import add_specimens, freeze_strength


@pytest.fixture
def specimens(project):
    return add_specimens(project)


@pytest.fixture
def dataset(editor, project, specimens):
    return freeze_strength(editor, project)
