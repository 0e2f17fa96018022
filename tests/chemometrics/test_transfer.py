import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm, subspace_angles
from sklearn.cross_decomposition import PLSRegression

from analysis.chemometrics import DS, GFK, GFKSVR, PDS, PLS, SWCSS, SavitzkyGolay, SlopeBias
from analysis.chemometrics.transfer.gfk import geodesic_flow
from lims.errors import InputError

from .support import assert_golden, mixtures


def rms(errors):
    return np.sqrt(np.mean(errors**2))


def flow_kernel(source, target):
    factor = geodesic_flow(np.array(source), np.array(target))[0]
    return factor @ factor.T


@pytest.mark.reference
@pytest.mark.parametrize("name", ["none", "ds_no_offset", "ds_centred", "pds", "pds_other_grid"])
def test_golden_corrections(name, corn, golden):
    master, columns = corn.m5[corn.standards], slice(None, None, 5 if name == "pds_other_grid" else 1)
    slave, corrected = corn.mp5[corn.standards, columns], corn.mp5[corn.test, columns]
    if name.startswith("ds"):
        corrected = DS(centre=name == "ds_centred").fit(slave, master).transform(corrected)
    elif name == "pds":
        corrected = PDS(5, 2).fit(slave, master).transform(corrected)
    elif name == "pds_other_grid":
        corrected = PDS(2, 2).fit(slave, master, corn.wavelengths[columns], corn.wavelengths).transform(corrected)
    expected = golden["transfer"][name]
    assert_golden(corrected[0, corn.probe], expected["first_TEST_row_at_PROBE"])
    assert_golden(rms(corrected - corn.m5[corn.test]), expected["rms_difference_from_m5"])
    assert_golden(rms(PLS(8).fit(corn.X, corn.y).predict(corrected) - corn.protein[corn.test]), expected["rmsep"])


@pytest.mark.reference
def test_golden_slope_and_bias(corn, golden):
    predicted = PLS(8).fit(corn.X, corn.y).predict(corn.mp5)[:, None]
    line = SlopeBias().fit(predicted[corn.standards], corn.protein[corn.standards])
    error = rms(line.predict(predicted[corn.test]) - corn.protein[corn.test])
    expected = golden["transfer"]["slope_bias"]
    assert_golden([line.slope_, line.intercept_, error], [expected[key] for key in ("slope", "intercept", "rmsep")])


@pytest.mark.reference
def test_golden_swcss(corn, golden):
    screen = SWCSS(n_bands=14).fit(corn.mp5[corn.standards], corn.m5[corn.standards])
    assert_golden(screen.trace_["ratio"][corn.probe], golden["swcss_population"]["b_at_PROBE"])
    assert screen.get_support(indices=True).tolist() == golden["swcss_population"]["lowest_14_columns_sorted"]


@pytest.mark.reference
def test_golden_gfk(corn, golden):
    expected = golden["gfk"]
    gfk = GFK(3).fit(np.vstack([corn.X, corn.mp5[corn.cal]])[:, ::50], is_source=np.arange(120) >= 60)
    assert_golden(gfk.factor_ @ gfk.factor_.T, expected["G"])
    assert_golden(gfk.angles_, expected["angles_rad"])
    assert_golden(np.sum(gfk.factor_**2), expected["trace"])
    assert_golden(flow_kernel(expected["Ps"], expected["Pt"]), expected["G"])
    assert_golden(flow_kernel([[1.0], [0.0]], [[0.5], [0.75**0.5]]), golden["gfk_plane"]["G"])


@pytest.mark.reference
def test_golden_gfk_svr(corn, golden):
    X, y = np.vstack([corn.X, corn.mp5[corn.cal]])[:, ::50], np.tile(corn.y, 2)
    model = GFKSVR(3, C=10, gamma=0.5).fit(X, y, is_source=np.arange(120) >= 60)
    np.testing.assert_allclose(model.predict(corn.mp5[corn.test, ::50]), golden["gfk_svr"]["predictions"], atol=1e-3)


@given(seed=st.integers(0, 1000), angle=st.sampled_from([0, 1e-10, 1e-7, 1e-3, 0.7, np.pi / 2 - 1e-3]))
def test_gfk_is_the_integral_along_the_geodesic(seed, angle):
    random = np.random.default_rng(seed)
    frame, tangent = np.linalg.qr(random.normal(size=(7, 7))).Q, np.zeros((7, 7))
    tangent[3:, :3] = random.normal(size=(4, 3))
    tangent = (tangent - tangent.T) * angle / np.linalg.norm(tangent, 2)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    path = [(frame @ expm(tangent * (node + 1) / 2))[:, :3] for node in nodes]
    integral = sum(weight / 2 * basis @ basis.T for weight, basis in zip(weights, path, strict=True))
    source, target = frame[:, :3], (frame @ expm(tangent))[:, :3] @ np.linalg.qr(random.normal(size=(3, 3))).Q
    np.testing.assert_allclose(flow_kernel(source, target), integral, atol=2e-8)
    np.testing.assert_allclose(flow_kernel(target, source), integral, atol=2e-8)
    assert geodesic_flow(source, target)[1].max() == pytest.approx(subspace_angles(source, target).max(), abs=1e-7)


def test_gfk_keeps_within_half_the_columns_and_the_ranks():
    X = mixtures(points=14).X
    assert GFK(20).fit(X, is_source=np.arange(48) < 24).n_dimensions_ == 7
    assert GFK(20).fit(X, is_source=np.arange(48) < 4).n_dimensions_ == 3
    with pytest.raises(InputError, match="Add standards"):
        GFK().fit(X, is_source=np.arange(48) < 1)


def test_ds_undoes_a_linear_distortion_between_grids():
    master = mixtures(noise=0).X
    slave = 0.1 + master @ np.random.default_rng(0).normal(size=(60, 25))
    np.testing.assert_allclose(DS().fit(slave[:8], master[:8]).transform(slave), master, atol=1e-8)


def test_pds_windows_are_scikit_learns_pls_cut_short_at_the_ends():
    master, slave = mixtures(12, 20).X, mixtures(12, 20, noise=0.02).X
    corrected = PDS(3, 2).fit(slave, master).transform(slave)
    for column, window in {0: slice(0, 4), 2: slice(0, 6), 10: slice(7, 14), 19: slice(16, 20)}.items():
        expected = PLSRegression(2, scale=False).fit(slave[:, window], master[:, column]).predict(slave[:, window])
        np.testing.assert_allclose(corrected[:, column], expected)


def test_pds_drops_master_points_more_than_one_slave_step_away():
    master, axis = mixtures(points=71, noise=0).X, np.arange(1000, 1701, 10)
    slave = 1.1 * master[:, 10:61:2] + 0.05
    pds = PDS(2, 4).fit(slave[:10], master[:10], axis[10:61:2], axis)
    assert pds.wavelengths_[[0, -1]].tolist() == [1080, 1620]
    np.testing.assert_allclose(pds.transform(slave), master[:, pds.master_columns_], atol=1e-3)
    with pytest.raises(InputError, match="wavelengths of both"):
        PDS().fit(slave, master)
    with pytest.raises(InputError, match="no wavelengths in common"):
        PDS().fit(slave, master, axis[10:61:2] + 900, axis)


@pytest.mark.parametrize("derivative", [1, 2])
def test_pds_survives_the_rank_deficient_ends_of_a_derivative(derivative):
    step = SavitzkyGolay(21, 2, derivative)
    master, slave = step.fit_transform(mixtures().X), step.fit_transform(mixtures(noise=0.004).X + 50)
    slave[:, 25:40] = 1e-19 * np.random.default_rng(0).normal(size=(48, 15))
    pds = PDS(5, 3).fit(slave[:15], master[:15])
    assert np.abs(pds.weights_[[0, 1, 32, -2, -1]]).max() < 10
    assert np.abs(pds.transform(slave) - master).max() < 3 * np.abs(master).max()


def test_slope_and_bias_by_hand():
    assert SlopeBias().fit([[1], [2], [3]], [3, 5, 7]).predict([[10]]) == pytest.approx([21])
    assert SlopeBias(fit_slope=False).fit([[1], [2], [3]], [3, 5, 7]).predict([[10]]) == pytest.approx([13])
    with pytest.raises(InputError, match="only the bias"):
        SlopeBias().fit([[1], [1]], [3, 5])


def test_swcss_by_hand():
    master = np.array([[1.0, 1, 1, 5], [3, 3, 3, 5], [5, 5, 5, 5]])
    slave = master + np.array([[9, -1, -4, 0], [9, 0, 0, 0], [9, 1, 4, 0]])
    population = SWCSS(threshold=0.5).fit(slave, master)
    assert population.trace_["ratio"].tolist() == [0, 0.5, 2]
    assert population.get_support().tolist() == [True, True, False, False]
    repeats = [[0, 0, 0, 0], [1, 0.1, 8, 0], [2, 0.2, 16, 0]]
    precision = SWCSS("precision", 1).fit(slave, master, repeats=repeats)
    assert precision.get_support().tolist() == [True, False, True, False]
    both = SWCSS(threshold=0.5).fit(slave, master, other_slaves=[master * [3, 1, 1, 1]])
    assert both.get_support().tolist() == [False, True, False, False]
    with pytest.raises(InputError, match=r"Raise it to at least 0\.50"):
        SWCSS(threshold=0.1).fit(slave[:, 1:], master[:, 1:])
    with pytest.raises(InputError, match="repeated scans"):
        SWCSS("precision", 1).fit(slave, master)


@pytest.mark.parametrize("method", [DS(), PDS(), SWCSS(n_bands=3)], ids=repr)
def test_unpaired_standards_are_refused(method):
    X = mixtures().X
    with pytest.raises(InputError, match="there are 9 and 10"):
        method.fit(X[:10], X[:9])
