import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lims.errors import InputError
from lims.standards.curves import analyse
from lims.standards.machine_export import Curve, read_curves
from tests.standards.machines import LAYOUTS, export, simulated_curve


def assert_is_the_simulated_curve(reading):
    assert reading.peak_load_n == pytest.approx(2000, abs=1.5)
    assert reading.slope_n_per_mm == pytest.approx(600, rel=0.002)
    assert reading.slack_mm == pytest.approx(1.5, abs=0.005)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_makers_layout_gives_the_same_reading(layout):
    assert_is_the_simulated_curve(analyse(read_curves(export(layout), "test.csv")[0]))


def test_semicolons_and_decimal_commas():
    content = export("zwick").replace(b"\t", b";").replace(b".", b",")
    assert_is_the_simulated_curve(analyse(read_curves(content, "test.txt")[0]))


def test_a_unit_is_never_assumed():
    content = export("shimadzu").replace(b'"sec","N","mm"\r\n', b"")
    with pytest.raises(InputError, match=r"test\.csv has no column of load"):
        read_curves(content, "test.csv")
    assert_is_the_simulated_curve(analyse(read_curves(content, "test.csv", "Force (N)", "C (mm)")[0]))


def test_a_table_of_results_is_no_curve():
    with pytest.raises(InputError, match="raw data"):
        read_curves(b"Load (N),Extension (mm)\n2000,7\n2100,8\n", "results.csv")


@given(st.floats(200, 20000), st.floats(500, 20000), st.floats(0.5, 5), st.floats(-20, 20))
def test_slope_peak_and_slack_are_recovered(slope, peak, slack, offset):
    reading = analyse(Curve(*simulated_curve(slope, peak, slack, offset, noise=peak / 5000, points=20000)))
    assert reading.slope_n_per_mm == pytest.approx(slope, rel=0.01)
    assert reading.peak_load_n == pytest.approx(peak, rel=0.003)
    assert reading.slack_mm == pytest.approx(slack, abs=0.01 * peak / slope)


def test_a_preload_is_not_taken_for_a_zero_offset():
    load, travel = simulated_curve(slack=0)
    assert analyse(Curve(load[20:], travel[20:])).peak_load_n == pytest.approx(2000, abs=1.5)


def test_a_long_toe_is_left_out_of_the_fit():
    travel = np.linspace(0, 4, 800)
    load = np.where(travel < 2, 125 * travel**2, 500 + 500 * (travel - 2))
    reading = analyse(Curve(load, travel))
    assert (reading.slope_n_per_mm, reading.limit_load_n) == (pytest.approx(500, rel=0.005), None)


def test_the_proportional_limit_of_a_curve_that_goes_on_rising():
    travel = np.linspace(0, 10, 2000)
    reading = analyse(Curve(np.minimum(6000 * travel, 2400 + 700 * (travel - 0.4)), travel))
    assert reading.slope_n_per_mm == pytest.approx(6000, rel=0.005)
    assert reading.limit_load_n == pytest.approx(2400, rel=0.02)


def test_the_line_can_be_fitted_between_stated_loads():
    curve = Curve(*simulated_curve())
    reading = analyse(curve, (300, 700))
    assert (reading.load_range_n, reading.deflection_range_mm) == (400, pytest.approx(400 / 600, rel=0.002))
    with pytest.raises(InputError, match="no rising stretch"):
        analyse(curve, (3000, 7000))


@pytest.mark.reference
def test_a_real_export_agrees_with_its_authors(reference_data):
    (path,) = (reference_data / "formats" / "testing_machine").glob("*.csv")
    reading = analyse(read_curves(path.read_bytes(), path.name)[0])
    assert reading.peak_load_n == pytest.approx(148.303, abs=0.01)
    assert reading.slope_n_per_mm == pytest.approx(61.806, rel=0.01)
    assert reading.slack_mm == pytest.approx(6.642, abs=0.01)
