"""A verdict reassures only where the data can bear it."""

import numpy as np
import pytest

from analysis.recipes.judging import cautions_about_test
from analysis.recipes.recipe import parse_recipe
from analysis.recipes.report import RegressionScores, SpeciesScores
from analysis.registry import predicting
from analysis.registry.monitoring import alarms_of, monitor
from analysis.registry.validating import validate
from analysis.studies.runs import queue_run
from lims.core.history import acting
from lims.records.models import Result
from tests.labs import add_scans, add_specimens, freeze_strength

from .conftest import finished


def later_dataset(user, project, count):
    with acting(user):
        Result.objects.update(is_superseded=True)
    add_specimens(project, count=count, trees=0, prefix=f"N{count}-", seed=3)
    return freeze_strength(user, project)


def test_a_few_specimens_cannot_pass_a_model(client_of, editor, project, version):
    few = validate(editor, version, later_dataset(editor, project, 4))
    assert few.figures["passed"]
    assert [text for text, _is_good in few.verdicts] == ["Too few specimens: 4 of 20", "Independent"]
    client = client_of(editor)
    assert "Passed" not in client.get(few.get_absolute_url()).text
    shown = client.get(f"/api/validations/{few.pk}/").json()
    assert (shown["figures"]["passed"], shown["is_too_small"]) == (None, True)

    assert not validate(editor, version, later_dataset(editor, project, 20)).is_too_small


def test_a_pls_model_of_many_components_needs_more(editor, project, specimens):
    recipe = parse_recipe({"model": {"method": "pls", "n_components": 8}})
    version = finished(queue_run(editor, freeze_strength(editor, project), recipe))
    assert validate(editor, version, later_dataset(editor, project, 20)).verdicts[0][0] == "Too few specimens: 20 of 36"


def scores(rmse, r2=0.8, n=30):
    return RegressionScores(
        n=n, rmse=rmse, r2=r2, bias=0, **dict.fromkeys(("r", "sep", "rpd", "rpiq", "rer", "slope", "intercept"))
    )


def species(accuracy, n):
    return SpeciesScores(n=n, accuracy=accuracy, balanced_accuracy=accuracy, classes=[*"abcd"], confusion=[], recall=[])


@pytest.mark.parametrize(
    ("test", "folds", "expected"),
    [
        (scores(1.1, r2=-2.4), scores(1, n=120), ["R² is -2.40"]),
        (scores(1.6), scores(1, n=120), ["far worse than the cross-validation (1.6 against 1)"]),
        (scores(0.6), scores(1, n=120), ["far better"]),
        (scores(1.2), scores(1, n=120), []),
        # F(0.975; 4, 120) is 2.89, whose root is 1.70.
        (scores(1.6, n=4), scores(1, n=120), []),
        (species(0.61, 100), species(0.98, 400), ["far worse than the cross-validation (61 % against 98 %)"]),
        (species(0.66, 100), species(0.125, 400), ["far better"]),
        (species(0.3, 10), species(0.4, 40), ["than guessing"]),
        (species(0.8, 10), species(0.9, 40), []),
    ],
)
def test_a_poor_or_discordant_test_figure_draws_a_warning(test, folds, expected):
    notes = cautions_about_test(test, folds, test.n)
    assert len(notes) == len(expected)
    assert all(words in str(note) for words, note in zip(expected, notes, strict=True))


def test_errors_in_use_leave_out_flagged_predictions(editor, project, version):
    add_specimens(project, count=8, trees=0, prefix="N", seed=3)
    predicting.predict_stored(editor, version, predicting.stored_scans(project, code="N"))
    sound = monitor(editor, version)
    add_scans(add_specimens(project, count=3, trees=0, prefix="X", seed=4), "Master", offset=5)
    predicting.predict_stored(editor, version, predicting.stored_scans(project, code="X"))

    found = monitor(editor, version)
    assert (found.checks, found.flagged, found.alarms) == (sound.checks, sound.flagged + 3, [])


@pytest.mark.parametrize("count", [10, 60, 500])
def test_a_sound_model_seldom_raises_an_alarm_and_a_biased_one_does(count):
    """Half of the variance is shared by the five specimens of a tree."""
    rng, trees = np.random.default_rng(0), np.arange(count) // 5
    records = [(rng.normal(size=count // 5)[trees] + rng.normal(size=count)) / np.sqrt(2) for _trial in range(200)]
    assert np.mean([bool(alarms_of(errors, trees, 120)) for errors in records]) < 0.02
    drift = np.where(np.arange(count) >= count - 20, 3, 0)
    assert (
        np.mean(["The model predicts too high." in alarms_of(errors + drift, trees, 120) for errors in records]) > 0.9
    )
