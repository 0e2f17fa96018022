"""Recipes as people write them, and what is said of the bad ones."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.recipes import catalogue
from analysis.recipes.builtin import BUILT_IN, built_in, find_recipe, name_of
from analysis.recipes.engine import Depth
from analysis.recipes.recipe import Recipe, parse_recipe
from lims.errors import InputError

from .data import recipe, run, second_instrument, simulated


def one(stage, method, **settings):
    step = {"method": method, **settings}
    return {stage: step if stage in ("split", "model") else [step]}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("{'model': 1}", "not valid JSON"),
        (b"\xff\x00\x01", "not valid JSON"),
        ("[" * 50_000, "not valid JSON"),
        (" " * 200_000, "too long to be a recipe"),
        ("[]", "A recipe is a JSON object"),
        ({"modle": None}, "no setting “modle”. The settings are: holdout_level, "),
        (one("model", "forest"), "Model: A step here is an object whose “method” is one of: auto, pls, "),
        (one("selection", "snv"), "Wavelength selection: .* one of: mcuve, "),
        ({"preprocessing": {"method": "snv"}}, "Preprocessing: This stage takes a list of steps"),
        ({"preprocessing": [{"method": "snv"}] * 21}, "20 steps at most"),
        (one("model", "pls", components=3), "Model, PLS: There is no setting “components”. .* n_components"),
        (one("model", "pls", n_components=2.5), r"\(n_components\) must be a whole number from 1 to 100"),
        (one("selection", "mcuve", n_runs=10**9), r"MC-UVE: “Random fits” \(n_runs\) must be .* 20 to 20000"),
        (one("selection", "vcpa", n_survivors=40), "from 2 to 20"),
        (one("selection", "mcuve", cutoff="best"), "must be one of rmsecv, noise"),
        (one("split", "random", calibration_share=80), "a number from 0.1 to 0.95"),
        ('{"split": {"method": "random", "calibration_share": NaN}}', "a number from 0.1 to 0.95"),
        (one("preprocessing", "savitzky_golay", window=10), "must be an odd number of points, not 10"),
        (one("preprocessing", "savitzky_golay", derivative=3), "degree must be at least the order"),
        (one("preprocessing", "crop", start_nm=1700, stop_nm=900), "Crop: The range must end above its start"),
        ({"holdout_level": "A forest"}, "must be one of site, tree, log, specimen"),
        ({"selection": [{"method": "pca"}, {"method": "spa"}]}, "must be the last selection step"),
        ({"transfer": [{"method": "swcss"}, {"method": "pds"}]}, "DS or PDS, then SWCSS"),
        (one("transfer", "pds") | {"model": None}, "A transfer needs a model"),
        (one("selection", "cars") | one("model", "svm"), "for a property and others for species"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_recipe_gets_a_plain_message(source, words):
    with pytest.raises(InputError, match=words):
        parse_recipe(source)


def test_every_fault_is_named_at_once():
    with pytest.raises(InputError, match=r"n_folds.*Preprocessing, Detrend.*Model"):
        parse_recipe({"n_folds": 1} | one("preprocessing", "detrend", degree=-1) | one("model", ""))


OWNERS = [Recipe, *catalogue.STEPS.values()]
NAMES = st.sampled_from(sorted({name for owner in OWNERS for name in owner.model_fields}))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(list(catalogue.STEPS))
ANY_JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3))


@given(st.dictionaries(st.sampled_from(list(Recipe.model_fields)), ANY_JSON, max_size=3))
def test_any_json_is_a_recipe_or_a_message(source):
    with contextlib.suppress(InputError):
        found = parse_recipe(source)
        assert parse_recipe(found.model_dump_json()) == found


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_notepad_saves_it(tmp_path, encoding):
    path = tmp_path / "桦木.json"
    path.write_text(BUILT_IN["cars"].recipe.model_dump_json(indent=2), encoding=encoding)
    assert find_recipe(str(path)) == BUILT_IN["cars"].recipe


def test_recipes_are_found_by_name_and_files_are_named_in_faults(tmp_path):
    assert built_in("MC-UVE-IVSO") is BUILT_IN["mcuve-ivso"].recipe
    assert name_of(built_in("pls").model_copy(update={"split": None})) == "pls"
    assert name_of(recipe("detrend")) is None
    with pytest.raises(InputError, match=r"no recipe called “forest”\. The built-in ones are: auto, pls"):
        find_recipe("forest")
    with pytest.raises(InputError, match=r"missing\.json: "):
        find_recipe(str(tmp_path / "missing.json"))


@pytest.mark.parametrize(
    ("changes", "steps", "words"),
    [
        ({}, ["svm"], "SVM is for species"),
        ({"y": np.array(["ash", "oak"] * 24)}, [], "PLS is for a measured property"),
        ({"y": None}, [], "PLS needs reference values"),
        ({"y": np.full(48, 3.0)}, [], "PLS: All reference values are the same"),
        ({"y": np.r_[np.nan, np.arange(47.0)]}, [], "have no reference value"),
        ({}, ["pds"], "needs standards from a second instrument"),
        ({}, ["column"], "no column that marks test rows"),
        ({}, [{"method": "crop", "start_nm": 2000, "stop_nm": 2400}], "Crop: No wavelength lies from 2000 to 2400"),
        ({}, [{"method": "savitzky_golay", "window": 101}], "Savitzky-Golay: .* needs at least 101 wavelengths"),
        ({}, [{"method": "resample", "step_nm": 0.01}], "Resample: .* more than 960 points"),
        ({"X": simulated().X - 1, "signal": "reflectance"}, ["absorbance"], "cannot be reflectance"),
    ],
)
def test_a_recipe_that_does_not_suit_the_data_says_why(changes, steps, words):
    with pytest.raises(InputError, match=words):
        run(replace(simulated(), **changes), *steps)


@pytest.mark.parametrize("row", [0, 20, 47])
@pytest.mark.parametrize("is_tested", [False, True])
def test_a_faulty_spectrum_is_named_by_its_row_in_the_dataset(row, is_tested):
    samples = simulated()
    marks = np.arange(48) % 4 == 1
    marks[row], samples.X[row] = is_tested, 0.5
    with pytest.raises(InputError, match=f"Spectrum {row + 1} is flat"):
        run(replace(samples, marked_as_test=marks), "column", "snv")


def test_a_faulty_spectrum_of_another_dataset_is_named_with_its_role():
    samples, others = simulated(), simulated(first=100, seed=1)
    slave = second_instrument(samples)
    slave.X[40] = others.X[40] = 0.5
    with pytest.raises(InputError, match="Validation set: Spectrum 41 is flat"):
        run(samples, "snv", roles={"validation": others})
    with pytest.raises(InputError, match="Standards on the second instrument: Spectrum 41 is flat"):
        run(samples, "snv", "pds", roles={"slave_standards": slave})


@pytest.mark.filterwarnings("error")
@given(st.integers(1, 14), st.integers(1, 12), st.sampled_from([0, 2, 3]), st.sampled_from([None, 1, 2, 5]))
def test_tiny_data_gives_a_report_or_a_message(specimens, bands, species, trees):
    samples = simulated(specimens, trees=trees, species=species, axis_nm=np.linspace(1400, 1500, bands))
    with contextlib.suppress(InputError):
        report = run(samples, "plsda" if species else "pls", depth=Depth.MODEL).report
        assert report.n_calibration + report.n_test == specimens
