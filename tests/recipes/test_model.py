"""A fitted model in use: other grids and signals, pooled scans, intervals and the domain."""

from dataclasses import replace

import numpy as np
import pytest

from analysis.chemometrics import persistence
from analysis.chemometrics.fitted.operations import linear
from analysis.chemometrics.fitted.program import Program
from analysis.recipes.builtin import built_in
from analysis.recipes.engine import run_recipe
from analysis.recipes.model import FittedModel
from analysis.recipes.samples import Roles
from lims.errors import InputError

from .data import AXIS_NM, measured, run, simulated

NEW = simulated(400, seed=1)
X = NEW.X[:6]


@pytest.fixture(scope="module")
def model():
    return run(simulated(100), "savitzky_golay").model


def values(predictions):
    return [prediction.value for prediction in predictions]


@pytest.mark.parametrize(
    ("spectra", "axis_nm", "signal"),
    [
        (X, AXIS_NM.round(1), "absorbance"),
        (X[:, ::-1], AXIS_NM[::-1], "absorbance"),
        (np.pad(X, ((0, 0), (2, 1)), constant_values=np.nan), np.r_[900, 950, AXIS_NM, 1800], "absorbance"),
        (10**-X, AXIS_NM, "reflectance"),
        (100 * 10**-X, AXIS_NM, "reflectance_pct"),
        (X.tolist(), AXIS_NM.tolist(), "unknown"),
    ],
    ids=["rounded axis", "descending axis", "wider range", "reflectance", "per cent", "lists"],
)
def test_the_same_spectra_in_another_form_give_the_same_answer(model, spectra, axis_nm, signal):
    expected = values(model.predict(X, AXIS_NM, "absorbance"))
    assert values(model.predict(spectra, axis_nm, signal)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("spectra", "axis_nm", "signal", "words"),
    [
        (X, AXIS_NM + 3, "absorbance", r"grid \(48 points from 1003 to 1703 nm\).*transfer the calibration"),
        (X[:, :-1], AXIS_NM[:-1], "absorbance", "another wavelength grid"),
        (X[:, ::2], AXIS_NM[::2], "absorbance", "another wavelength grid"),
        (X, AXIS_NM[1:], "absorbance", "48 points but the axis has 47"),
        (X, AXIS_NM, "counts", "“Detector counts”, but that of the calibration is “Absorbance”"),
        (X, AXIS_NM, "absorbence", "one of absorbance, reflectance"),
        (np.where(np.eye(6, 48, -2), np.nan, X), AXIS_NM, "absorbance", "Spectrum 3 has a missing"),
    ],
)
def test_other_spectra_are_refused(model, spectra, axis_nm, signal, words):
    with pytest.raises(InputError, match=words):
        model.predict(spectra, axis_nm, signal)


@pytest.mark.parametrize("steps", [("pls",), ("snv", "cars"), ("svr",), ("bp",), ("auto",)], ids=str)
def test_every_kind_of_model_has_honest_intervals_and_knows_its_domain(steps):
    model = run(simulated(100), *steps, split=None, n_folds=3).model
    found = model.predict(NEW.X, AXIS_NM)

    assert 0.9 < np.mean([each.lower <= y <= each.upper for each, y in zip(found, NEW.y, strict=True)]) < 0.999
    assert np.mean([each.in_domain for each in found]) >= 0.95
    foreign = X + 0.05 * np.exp(-(((AXIS_NM - 1080) / 25) ** 2))
    assert not any(each.in_domain for each in model.predict(foreign, AXIS_NM))


@pytest.mark.reference
def test_a_wood_model_flags_soil_and_corn(reference_data):
    wood, soil, corn = (
        measured(reference_data / "data" / path, target)
        for path, target in (
            ("poplar/asd_labspec4.csv", "moisture_pct"),
            ("nirsoil/spectra.csv", "Nt"),
            ("corn/m5.csv", "oil"),
        )
    )
    axis_nm = np.intersect1d(soil.wavelengths_nm, corn.wavelengths_nm)
    wood_X, *others = (each.X[:, np.isin(each.wavelengths_nm, axis_nm)] for each in (wood, soil, corn))
    outcome = run_recipe(built_in("pls"), Roles(replace(wood, X=wood_X, wavelengths_nm=axis_nm)))

    assert outcome.report.test_in_domain > 0.85
    assert not any(each.in_domain for each in outcome.model.predict(np.vstack(others), axis_nm))


def test_scans_are_averaged_as_in_the_calibration_and_too_few_are_flagged():
    model = run(replace(simulated(), scans=np.full(48, 3)), "snv").model
    many, few = model.predict(X[:4], AXIS_NM, specimens=["B", "A", "B", "B"])

    assert (many.specimen, many.scans, many.few_scans) == ("B", 3, False)
    assert (few.specimen, few.scans, few.few_scans) == ("A", 1, True)
    assert many.value == pytest.approx(model.predict(X[[0, 2, 3]].mean(axis=0), AXIS_NM)[0].value)


def test_a_specimens_scans_vote_on_its_species_and_a_new_species_is_not_known():
    model = run(simulated(60, scans=2, species=3), "plsda").model
    new = simulated(200, scans=3, species=4, seed=1)
    found = model.predict(new.X, AXIS_NM, specimens=new.specimens)

    known = np.reshape([each.known for each in found], (-1, 4))
    assert known[:, :3].mean() >= 0.95
    assert not known[:, 3].any()
    assert values(found[:3]) == model.classes
    assert (model.scans, model.scans_per_specimen) == (1, 2)
    assert [found[0].few_scans, model.predict(new.X[0], AXIS_NM)[0].few_scans] == [False, True]
    assert set(found[0].as_json()) >= {"value", "probability", "known", "in_domain", "scans", "few_scans", "specimen"}
    assert "lower" not in found[0].as_json()


def test_a_damaged_or_altered_file_is_refused(model):
    content = model.to_bytes()
    for other in (b"", content[:-30], persistence.dumps([1]), persistence.dumps({"format": "other"})):
        with pytest.raises(InputError, match="not a Xylolab model file"):
            FittedModel.from_bytes(other)
    shifted = Program.of(model.answer.estimate, linear(np.ones(1), 1.0))
    with pytest.raises(InputError, match="no longer gives the answers"):
        FittedModel.from_bytes(replace(model, answer=replace(model.answer, estimate=shifted)).to_bytes())


def test_values_beyond_the_calibrations_range_are_outside_the_domain():
    samples = simulated(300)
    middle = np.abs(samples.y - 30) < 3
    model = run(samples.take(middle), "pls").model
    found = model.predict(NEW.X, AXIS_NM)

    for each, y in zip(found, NEW.y, strict=True):
        assert each.in_domain == (not each.reasons)
        if abs(y - 30) > 5.5:
            assert ("above_range" if y > 30 else "below_range") in each.reasons
    assert np.mean([each.in_domain for each, y in zip(found, NEW.y, strict=True) if abs(y - 30) < 2.5]) > 0.95


def test_a_spectrum_that_cannot_be_treated_is_named_in_any_block():
    flat = np.tile(X, (400, 1))
    flat[2000] = 0.5
    with pytest.raises(InputError, match="Spectrum 2001 is flat"):
        run(simulated(), "snv").model.predict(flat, AXIS_NM)
