import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import savgol_filter

from analysis.chemometrics import (
    MSC,
    SNV,
    Absorbance,
    Autoscale,
    Centre,
    Crop,
    Derivative,
    Detrend,
    MovingAverage,
    Resample,
    SavitzkyGolay,
    SpliceCorrection,
)
from analysis.chemometrics.fitted.operations import Band
from analysis.chemometrics.inputs import fit_with
from lims.errors import InputError

from .support import assert_golden, mixtures

GOLDEN_STEPS = {
    "moving_average_w11": MovingAverage(11),
    "sg_w11_p2_d0": SavitzkyGolay(11, 2, 0),
    "sg_w11_p2_d1": SavitzkyGolay(11, 2, 1),
    "sg_w11_p2_d2": SavitzkyGolay(11, 2, 2),
    "snv": SNV(),
    "msc": MSC(),
    "detrend_order2": Detrend(2),
    "autoscale": Autoscale(),
}
UNEVEN = 900 + np.cumsum(np.linspace(5.2, 2.9, 80))


@pytest.mark.reference
@pytest.mark.parametrize("name", GOLDEN_STEPS)
def test_golden_values(name, corn, golden):
    step = fit_with(GOLDEN_STEPS[name], corn.X, None, wavelengths=corn.wavelengths)
    assert_golden(step.transform(corn.m5[[3]])[0, corn.probe], golden["preprocessing"][name]["values"])


@given(half=st.integers(1, 12), degree=st.integers(0, 4), derivative=st.integers(0, 4), extra=st.integers(0, 90))
def test_filters_agree_with_scipy_and_numpy(half, degree, derivative, extra):
    window = 2 * half + 1
    degree = min(degree, window - 1)
    derivative = min(derivative, degree)
    X = np.random.default_rng(extra).normal(size=(3, window + extra))
    ours = SavitzkyGolay(window, degree, derivative).fit_transform(X)
    np.testing.assert_allclose(ours, savgol_filter(X, window, degree, derivative), atol=1e-8)
    averaged = MovingAverage(window).fit_transform(X)
    sums = [np.convolve(np.pad(row, half, "edge"), np.ones(window), "valid") for row in X]
    np.testing.assert_allclose(window * averaged, sums, atol=1e-12)


def test_derivatives_of_a_parabola_are_exact_on_an_uneven_grid():
    X = [(UNEVEN - 1000) ** 2]
    step = np.median(np.diff(UNEVEN))
    slope = 2 * (UNEVEN - 1000) * step
    smooth, first, second = (SavitzkyGolay(9, 2, d).fit(X, wavelengths=UNEVEN).transform(X)[0] for d in range(3))
    np.testing.assert_allclose(smooth, X[0], atol=1e-8)
    np.testing.assert_allclose(first, slope, atol=1e-8)
    np.testing.assert_allclose(second, 2 * step**2)
    np.testing.assert_allclose(Derivative().fit(X, wavelengths=UNEVEN).transform(X)[0, 1:-1], slope[1:-1])


def test_the_plain_derivative_is_one_sided_at_the_ends():
    assert Derivative().fit_transform([[1, 2, 4, 8]]).tolist() == [[1, 1.5, 3, 4]]


@pytest.mark.parametrize("step", [SavitzkyGolay(derivative=1), Derivative()], ids=repr)
def test_a_descending_axis_is_refused_instead_of_flipping_the_derivative(step):
    assert (step.fit([UNEVEN], wavelengths=UNEVEN).transform([UNEVEN]) > 0).all()
    with pytest.raises(InputError, match="ascending"):
        step.fit([UNEVEN], wavelengths=UNEVEN[::-1])


def test_msc_keeps_the_calibration_mean_and_fits_each_new_spectrum():
    X = mixtures().X
    mean = X.mean(axis=0)
    np.testing.assert_allclose(MSC().fit(X).transform([0.3 + 2 * mean, 0.5 * mean - 1]), [mean, mean])


@pytest.mark.parametrize("step", [MSC(), SNV(), Centre(), Autoscale(), Detrend()], ids=repr)
def test_new_spectra_do_not_influence_each_other(step):
    X = mixtures().X
    step.fit(X[:30])
    np.testing.assert_allclose(step.transform(X[30:])[:1], step.transform(X[30:31]), atol=1e-12)


def test_centring_and_autoscaling_use_the_calibration_rows():
    X = [[1, 0.1], [2, 0.1], [3, 0.1]]
    np.testing.assert_allclose(Centre().fit(X).transform([[5, 0.6]]), [[3, 0.5]])
    np.testing.assert_allclose(Autoscale().fit(np.multiply(X, [2, 1])).transform([[10, 0.6]]), [[3, 0.5]])


def test_snv_divides_by_p_minus_one():
    np.testing.assert_allclose(SNV().fit_transform([[2, 4, 6]]), [[-1, 0, 1]])


def test_detrending_removes_a_polynomial_in_wavelength_not_in_index():
    X = [3 + 1e-4 * (UNEVEN - 950) ** 2]
    np.testing.assert_allclose(Detrend().fit(X, wavelengths=UNEVEN).transform(X), 0, atol=1e-12)


@pytest.mark.parametrize("step", [SNV(), MSC()], ids=repr)
@pytest.mark.parametrize("level", [0, 0.1, 65535])
def test_a_flat_spectrum_is_named(step, level):
    X = mixtures().X
    X[4] = level
    with pytest.raises(InputError, match="Spectrum 5 is flat"):
        step.fit_transform(X)


def test_msc_after_centring_is_refused():
    with pytest.raises(InputError, match="before centring"):
        MSC().fit(Centre().fit_transform(mixtures().X))


def test_absorbance():
    np.testing.assert_allclose(Absorbance().fit_transform([[1, 0.1, 0.01]]), [[0, 1, 2]])
    np.testing.assert_allclose(Absorbance(percent=True, floor=1e-3).fit_transform([[10, -2]]), [[1, 3]])
    with pytest.raises(InputError, match=r"Spectrum 2 .* point 1"):
        Absorbance().fit_transform([[1, 0.1], [0, 0.1]])


def test_cropping_includes_both_ends():
    crop = Crop(1000.3, 1000.6).fit([np.arange(10)], wavelengths=1000 + np.cumsum([0.1] * 10))
    assert crop.transform([np.arange(10)]).tolist() == [[2, 3, 4, 5]]
    np.testing.assert_allclose(crop.wavelengths_, [1000.3, 1000.4, 1000.5, 1000.6])
    with pytest.raises(InputError, match="cover 1 to 2 nm"):
        Crop(5, 9).fit([[0, 0]], wavelengths=[1, 2])


@given(step=st.floats(0.3, 150))
def test_resampling_agrees_with_numpy(step):
    X = mixtures(3, len(UNEVEN)).X
    resample = Resample(step).fit(X, wavelengths=UNEVEN)
    np.testing.assert_allclose(np.diff(resample.wavelengths_), step)
    np.testing.assert_allclose(resample.transform(X), [np.interp(resample.wavelengths_, UNEVEN, x) for x in X])


def test_resampling_forgives_round_off_at_the_ends_but_does_not_extrapolate():
    X, axis = [[1, 2, 3]], [900, 901, 902]
    ends = np.nextafter([900, 902], [0, 1000])
    assert Resample(to_nm=ends).fit(X, wavelengths=axis).transform(X).tolist() == [[1, 3]]
    with pytest.raises(InputError, match="cover 900 to 902 nm"):
        Resample(to_nm=[900, 902.5]).fit(X, wavelengths=axis)


@pytest.mark.parametrize("second_splice", [1800, 1830])
@pytest.mark.parametrize("first_nm", [350, 1100])
def test_splice_steps_are_removed_and_the_second_detector_stays(second_splice, first_nm):
    axis = np.arange(first_nm, 2501.0)
    true = 0.01 + (axis - 350) / 4000
    detector = np.searchsorted([1000, second_splice], axis)
    for mode, measured in {
        "ratio": true * np.array([1.3, 1, 0.9])[detector],
        "offset": true + np.array([0.05, 0, -0.02])[detector],
    }.items():
        step = SpliceCorrection((1000, second_splice), mode).fit([measured], wavelengths=axis)
        np.testing.assert_allclose(step.transform([measured])[0], true)


def test_spectra_without_splices_are_unchanged():
    X = mixtures().X
    np.testing.assert_array_equal(SpliceCorrection().fit_transform(X), X)


def test_a_ratio_at_a_negative_splice_is_refused():
    with pytest.raises(InputError, match="by an offset"):
        SpliceCorrection([1]).fit_transform([[-1, -1, 1, 1]])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (SavitzkyGolay(10), "odd"),
        (SavitzkyGolay(5, 5), "less than the window"),
        (SavitzkyGolay(5, 1, 2), "order of the derivative"),
        (SavitzkyGolay(61), "at least 61 wavelengths"),
        (MovingAverage(2.5), "whole number"),
        (Resample(1e-9), "another step"),
        (SpliceCorrection(mode="guess"), "ratio, offset"),
    ],
    ids=str,
)
def test_impossible_settings_are_explained(step, message):
    with pytest.raises(InputError, match=message):
        step.fit(mixtures().X)


@given(st.integers(1, 8), st.lists(st.tuples(st.integers(0, 3), st.integers(1, 40)), min_size=1, max_size=4))
def test_a_banded_map_is_the_dense_product_for_any_windows(width, runs):
    starts = np.cumsum([step for jump, length in runs for step in [jump] + [1] * (length - 1)])
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(3, starts[-1] + width)), random.normal(size=(len(starts), width))
    expected = np.transpose([X[:, start : start + width] @ each for start, each in zip(starts, weights, strict=True)])
    np.testing.assert_allclose(Band(X.shape[1], starts, weights)(X), expected, atol=1e-13)
    for outside in (starts + 1, starts - starts[0] - 1, np.r_[starts, 0]):
        with pytest.raises(ValueError, match="outside the spectra"):
            Band(X.shape[1], outside, weights)(X)
