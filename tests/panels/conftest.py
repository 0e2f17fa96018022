import pytest

from analysis.datasets.freezing import freeze
from analysis.datasets.models import Dataset
from analysis.panels.models import Panel
from lims.core.editing import save_record
from tests.registry.conftest import build, specimens, version  # noqa: F401


def make_panel(user, project, versions, name="bench", **fields):
    save_record(user, panel := Panel(project=project, name=name, model_names=[v.name for v in versions], **fields))
    return panel


@pytest.fixture
def identifier(editor, project, specimens):  # noqa: F811
    return build(editor, freeze(editor, Dataset(project=project, target="species")), "plsda")


@pytest.fixture
def panel(editor, project, identifier, version):  # noqa: F811
    return make_panel(editor, project, [identifier, version])
