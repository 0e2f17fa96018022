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


# On its 18 bands, one of this model's members had learnt from round-off alone, which no other arithmetic repeats.
WITH_ROUND_OFF = "selected-auto.property"


def released(name):
    return FittedModel.from_bytes((RELEASE / "models" / f"{name}.xylolab").read_bytes())


def test_a_released_model_that_had_learnt_from_round_off_answers_nearly_as_it_did():
    for way, found in answers_of(released(WITH_ROUND_OFF), WITH_ROUND_OFF).items():
        for new, old in zip(found, ANSWERS[WITH_ROUND_OFF][way], strict=True):
            half_width = old["upper"] - old["value"]
            assert new["value"] == pytest.approx(old["value"], abs=0.005 * half_width)
            assert new["upper"] - new["value"] == pytest.approx(half_width, rel=0.05)


@pytest.mark.parametrize("name", sorted(ANSWERS.keys() - {WITH_ROUND_OFF}))
def test_a_released_model_file_gives_its_answers_also_when_saved_again(name):
    model = released(name)
    for each in (model, FittedModel.from_bytes(model.to_bytes())):
        for way, found in answers_of(each, name).items():
            assert_same_answers(found, ANSWERS[name][way])
