import json
from decimal import ROUND_HALF_EVEN, Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lims.errors import InputError
from lims.standards import METHODS, MeasurementError, Method, evaluate, round_to

BENDING = "GB/T 1936.1-2009"
BEAM = {"max_load_n": 2000, "span_mm": 240, "width_mm": 20.1, "height_mm": 19.9}


def test_the_working_shows_the_tests_own_numbers():
    assert evaluate(BENDING, **BEAM, moisture_pct=11.4).working == [
        "σb = 3 × P × l / (2 × b × h²) = 3 × 2000 × 240 / (2 × 20.1 × 19.9²) = 90.5 MPa",
        "σb₁₂ = σb × [1 + α × (W − 12)] = 90.45452 × [1 + 0.04 × (11.4 − 12)] = 88.3 MPa",
    ]


@pytest.mark.parametrize(("moisture", "corrected"), [(8.9, False), (9, True), (15, True), (15.1, False)])
def test_the_correction_is_withheld_outside_its_range(moisture, corrected):
    result = evaluate(BENDING, **BEAM, moisture_pct=moisture)
    assert result.value == Decimal("90.5")
    assert (result.value_at_12 is not None) == corrected
    assert (f"{moisture} % is outside 9 to 15 %" in result.withheld) != corrected


def test_a_withheld_value_says_what_it_lacks():
    assert "not known" in evaluate(BENDING, **BEAM).withheld
    tension = evaluate("GB/T 1938-2009", max_load_n=7800, width_mm=15, thickness_mm=4, moisture_pct=12)
    assert "Hardwood or softwood" in tension.withheld
    density = evaluate("GB/T 1933-2009", mass_g=4, volume_cm3=8, moisture_pct=12)
    assert (density.value_at_12, "Volume shrinkage coefficient" in density.withheld) == (None, True)


def test_an_exact_half_goes_to_the_even_digit():
    def strength(load):
        return evaluate("GB/T 1935-2009", max_load_n=load, width_mm=20, thickness_mm=20).value

    assert [strength(18500), strength(18540)] == [Decimal("46.2"), Decimal("46.4")]


def test_kilonewtons_typed_as_newtons_are_queried():
    load, strength = evaluate(BENDING, **{**BEAM, "max_load_n": "2.05"}).queries
    assert (load.key, strength.key) == ("max_load_n", "bending_strength")
    assert load.message.endswith("If it was read in kN, enter 2050.")


def test_every_fault_is_named():
    with pytest.raises(MeasurementError) as caught:
        evaluate("GB/T 1936.2-2009", width_mm=0, height_mm="2o", load_range_n="1e999999", deflection_mm="nan", mass=1)
    assert set(caught.value.problems) == {"setup", "width_mm", "height_mm", "load_range_n", "deflection_mm", "mass"}


@pytest.mark.parametrize(
    ("code", "measurements", "message"),
    [
        ("GB/T 1931-2009", {"mass_g": 4, "dry_mass_g": 4.5}, "swapped"),
        ("GB/T 1933-2009", {"mass_g": 4}, "not enough"),
        ("GB/T 1936", {}, "no method"),
    ],
)
def test_impossible_tests_are_refused(code, measurements, message):
    with pytest.raises(InputError, match=message):
        evaluate(code, **measurements)


def test_a_lab_can_issue_its_own_version():
    data = METHODS[BENDING].to_data() | {
        "coefficients": {"alpha": "0.05"},
        "moisture_range_pct": [5, 20],
        "intervals": {"bending_strength": "0.5"},
    }
    result = evaluate(Method.from_data(data), **BEAM, moisture_pct=18)
    assert (result.value, result.value_at_12) == (Decimal("90.5"), Decimal("117.5"))


@pytest.mark.parametrize(
    "change",
    [
        {"coefficients": {}},
        {"coefficients": {"alpha": "1/0"}},
        {"moisture_range_pct": None},
        {"moisture_range_pct": [15, 9]},
        {"intervals": {"bending_strength": 0}},
        {"kind": "cleavage"},
    ],
)
def test_an_unusable_version_is_refused(change):
    with pytest.raises(InputError):
        Method.from_data(METHODS[BENDING].to_data() | change)


def test_methods_survive_json():
    for method in METHODS.values():
        assert Method.from_data(json.loads(json.dumps(method.to_data()))).to_data() == method.to_data()


@given(st.decimals(-1000, 1000, places=4))
def test_rounding_agrees_with_the_decimal_module(value):
    assert round_to(value, Decimal("0.01")) == value.quantize(Decimal("0.01"), ROUND_HALF_EVEN)


@pytest.mark.parametrize("code", [procedure for procedure in METHODS if procedure.endswith("2009")])
@given(data=st.data())
def test_any_measurements_give_a_worked_result_or_a_message(code, data):
    numbers = st.none() | st.sampled_from([0, 1, 12, 20, 20.5, 3000])
    measurements = {
        each.key: data.draw(st.sampled_from([choice.key for choice in each.choices]) if each.choices else numbers)
        for each in METHODS[code].procedure.inputs
    }
    try:
        result = evaluate(code, **measurements)
    except MeasurementError:
        return
    assert len(result.working) >= len(result.values) > 0
