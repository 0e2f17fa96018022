import pytest

from analysis.recipes import catalogue
from analysis.recipes.model import FittedModel
from analysis.recipes.recipe import BEFORE_THE_SETTING, stored_recipe
from tests.releases.frozen import RELEASE, read_json


@pytest.mark.parametrize("name", read_json("models/answers.json"))
def test_no_setting_of_a_released_recipe_is_left_to_a_default_of_today(name):
    stored = FittedModel.from_bytes((RELEASE / "models" / f"{name}.xylolab").read_bytes()).recipe

    def meant(step):
        return step and BEFORE_THE_SETTING.get(step["method"], {}) | step

    stages = {
        s.name: list(map(meant, stored[s.name])) if s.is_list else meant(stored[s.name]) for s in catalogue.STAGES
    }
    assert stored_recipe(stored).model_dump(mode="json") == BEFORE_THE_SETTING["recipe"] | stored | stages
