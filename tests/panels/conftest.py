import pytest

from analysis.datasets.freezing import freeze
from analysis.datasets.models import Dataset
from analysis.panels.models import Panel
from analysis.registry.models import SortingRule
from lims.core.editing import save_record
from lims.core.history import acting
from lims.core.models import User
from lims.records.models import Property, Result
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


def add_density(tested):
    """It follows the strength, which is what the spectra show."""
    with acting(User.console()):
        density = Property.objects.get_or_create(key="dens", defaults={"name": "Dens", "unit": "kg/m³"})[0]
        for strength in Result.objects.filter(state__specimen__in=tested, property__key="strength"):
            Result.objects.create(state=strength.state, property=density, value=100 + 4 * strength.value)
    return density


def add_rule(user, project):
    limits = [
        {"class_name": "A", "property": "strength", "at_12": False, "lowest": 110, "highest": None},
        {"class_name": "B", "property": "strength", "at_12": False, "lowest": 90, "highest": None},
    ]
    save_record(user, rule := SortingRule(project=project, name="Ours", limits=limits))
    return rule
