import pandas as pd
import pytest

from analysis.registry.models import Prediction
from analysis.registry.predicting import predict_stored
from instruments.models import Spectrum
from lims.core.history import acting
from lims.core.models import User
from lims.records.attributes import defined
from lims.records.models import Result, Specimen, Tree
from tests.labs import add_specimens, freeze_strength
from tests.registry.conftest import build


@pytest.fixture
def trial(project):
    """Four clones of three trees, with six specimens each: three radii at two heights. Half have a valid result."""
    specimens = add_specimens(project, count=72, trees=12)
    with acting(User.console()):
        defined()
        for at, tree in enumerate(Tree.objects.order_by("pk")):
            Tree.objects.filter(pk=tree.pk).update(attributes={"clone": f"C{at % 4}"})
        for at, specimen in enumerate(specimens):
            place = {"height_m": 1.3 + 4 * (at // 36), "attributes": {"distance_from_pith": 10.0 + 20 * (at // 12 % 3)}}
            Specimen.objects.filter(pk=specimen.pk).update(**place)
        Result.objects.filter(state__specimen__in=specimens[31:67]).update(invalid_reason="Knot")
    return specimens


@pytest.fixture
def version(editor, project, trial):
    built = build(editor, freeze_strength(editor, project))
    predict_stored(editor, built, Spectrum.objects.all())
    return built


@pytest.fixture
def plain(version):
    """What the database holds, a row a specimen, for calculations that share nothing with the product's."""
    measured = dict(Result.objects.usable().values_list("state__specimen", "value"))
    predicted = {each.specimen_id: each for each in Prediction.objects.all()}
    table = pd.DataFrame(
        {
            "code": each.code,
            "tree": each.tree.code,
            "height": each.height_m,
            **each.all_attributes,
            "measured": measured.get(each.pk),
            "predicted": predicted[each.pk].value if predicted[each.pk].in_domain else None,
            "half_width": predicted[each.pk].upper - predicted[each.pk].value,
        }
        for each in Specimen.objects.select_related("tree")
    )
    return table.assign(both=table["measured"].fillna(table["predicted"]))


@pytest.fixture
def ask(client_of, viewer, project):
    def tables(topic="means", **query):
        """By key, and the notices as one text."""
        response = client_of(viewer).get(f"/api/project-results/{project.pk}/{topic}/", query)
        assert response.status_code == 200, response.content
        blocks = [block for section in response.json() for block in section["blocks"]]
        found = {each["key"]: pd.DataFrame(each["rows"], columns=each["headers"]) for each in blocks if "rows" in each}
        return found | {"notices": " ".join(each["text"] for each in blocks if each["kind"] == "notice")}

    return tables
