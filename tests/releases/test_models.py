import pytest

from analysis.recipes.model import FittedModel
from tests.releases.frozen import RELEASE, assert_same_answers, read_json

INPUTS, ANSWERS = read_json("models/inputs.json"), read_json("models/answers.json")


def answers_of(model, name):
    given = INPUTS[name.partition(".")[2]]
    spectra = given["values"], given["wavelengths_nm"], given["signal"]
    return {
        "each_scan": [answer.as_json() for answer in model.predict(*spectra)],
        "by_specimen": [answer.as_json() for answer in model.predict(*spectra, specimens=given["specimens"])],
    }


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_file_gives_its_answers_also_when_saved_again(name):
    model = FittedModel.from_bytes((RELEASE / "models" / f"{name}.xylolab").read_bytes())
    for each in (model, FittedModel.from_bytes(model.to_bytes())):
        for way, found in answers_of(each, name).items():
            assert_same_answers(found, ANSWERS[name][way])
