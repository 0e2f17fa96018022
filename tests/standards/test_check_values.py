"""Worked examples, computed by hand from the formulas of each method."""

from decimal import Decimal

import pytest

from lims.standards import METHODS, PROCEDURES, evaluate, round_to, specimens_needed, summarise

BEAM = {"span_mm": 240, "width_mm": 20.1, "height_mm": 19.9}
MODULUS = {**BEAM, "load_range_n": 400, "deflection_mm": "0.650"}
TENSION = {"max_load_n": 7800, "width_mm": 15.0, "thickness_mm": 4.1}
ACROSS = {"loading": "whole", "direction": "radial", "limit_load_n": 2400, "width_mm": 20.0, "loaded_length_mm": 30.0}
CUBE = {"radial_mm": "20.10", "tangential_mm": 20.05, "length_mm": 19.98}
DRY_CUBE = {"dry_radial_mm": 19.52, "dry_tangential_mm": "19.70", "dry_length_mm": 19.95}
MASSES = {"mass_g": 4.512, "dry_mass_g": "4.050"}

EXAMPLES = [
    ("compression_parallel", {"max_load_n": 18500, "width_mm": 20.1, "thickness_mm": 19.9}, "46.3", "44.9"),
    ("bending_strength", {**BEAM, "max_load_n": 2000}, "90.5", "88.3"),
    ("bending_modulus", {**MODULUS, "setup": "four_point_midspan"}, "11440", "11330"),
    ("shear", {"plane": "radial", "max_load_n": 4200, "width_mm": 20.0, "length_mm": 20.1}, "10.0", "9.8"),
    ("tension", {**TENSION, "wood_type": "hardwood"}, "126.8", "125.7"),
    ("tension", {**TENSION, "wood_type": "softwood"}, "126.8", "126.8"),
    ("compression_perpendicular", ACROSS, "4.0", "3.9"),
    ("impact", {"energy_j": 24, "width_mm": 20.1, "height_mm": 19.9}, "60", "59"),
    ("hardness", {"end_load_1_n": 3000, "end_depth": "half"}, "4000", "3930"),
    ("hardness", {"radial_load_1_n": 3000, "radial_load_2_n": 3400}, "3200", "3140"),
    ("density", {**CUBE, **DRY_CUBE, **MASSES}, "0.560", "0.562"),
]


def shown(result):
    return {key: str(each.value) for key, each in result.values.items()}


@pytest.mark.parametrize(("kind", "measurements", "value", "at_12"), EXAMPLES)
def test_both_editions_give_the_worked_example(kind, measurements, value, at_12):
    assert len(PROCEDURES[kind].editions) == 2
    for edition in PROCEDURES[kind].editions:
        result = evaluate(edition.code, moisture_pct=11.4, **measurements)
        assert (str(result.value), str(result.value_at_12), result.queries) == (value, at_12, [])


@pytest.mark.parametrize("code", ["GB/T 1931-2009", "GB/T 1927.4-2021"])
def test_moisture_content(code):
    assert evaluate(code, **MASSES).value == Decimal("11.4")
    assert evaluate(code, mass_g=9, dry_mass_g=4).value == Decimal("125.0")


def test_density_takes_its_moisture_from_its_own_masses():
    result = evaluate("GB/T 1933-2009", **CUBE, **DRY_CUBE, **MASSES, wet_volume_cm3=8.6)
    assert shown(result) == {
        "density_air_dry": "0.560",
        "density_oven_dry": "0.528",
        "density_basic": "0.471",
        "volume_shrinkage_coefficient": "0.435",
    }
    assert (result.moisture_pct, result.value_at_12) == (Decimal("11.4"), Decimal("0.562"))


def test_shrinkage_is_referred_to_the_wet_size():
    wet = {"wet_radial_mm": 20, "wet_tangential_mm": 20, "wet_length_mm": 20}
    dry = {"dry_radial_mm": 19.2, "dry_tangential_mm": 18.4, "dry_length_mm": 20}
    assert shown(evaluate("GB/T 1932-2009", **wet, **dry, radial_mm=19.6, tangential_mm=19, length_mm=20)) == {
        "shrinkage_radial_total": "4.0",
        "shrinkage_tangential_total": "8.0",
        "shrinkage_volume_total": "11.7",
        "shrinkage_radial_air_dry": "2.0",
        "shrinkage_tangential_air_dry": "5.0",
        "shrinkage_volume_air_dry": "6.9",
    }


def test_the_set_ups_differ_as_beam_theory_says():
    (setup, *_) = METHODS["GB/T 1936.2-2009"].procedure.inputs
    modulus = {each.key: evaluate("GB/T 1936.2-2009", setup=each.key, **MODULUS).value for each in setup.choices}
    midspan = float(modulus["four_point_midspan"])
    assert float(modulus["three_point"]) / midspan == pytest.approx(1.174, abs=0.001)
    assert midspan / float(modulus["four_point_crosshead"]) == pytest.approx(1.15, abs=0.001)
    assert midspan / float(modulus["four_point_between_loads"]) == pytest.approx(23 / 3, abs=0.03)


@pytest.mark.parametrize(
    ("value", "interval", "rounded"),
    [
        ("12.1498", "0.1", "12.1"),
        ("10.5002", "1", "11"),
        ("1.050", "0.1", "1.0"),
        ("0.35", "0.1", "0.4"),
        ("2500", "1000", "2000"),
        ("3500", "1000", "4000"),
        ("-0.0365", "0.001", "-0.036"),
        ("8.53459", "0.01", "8.53"),
        ("11345", "10", "11340"),
        ("11355", "10", "11360"),
        ("60.25", "0.5", "60.0"),
        ("-0.04", "0.1", "0.0"),
    ],
)
def test_rounding(value, interval, rounded):
    assert str(round_to(Decimal(value), Decimal(interval))) == rounded


def test_summary_statistics():
    summary = summarise([Decimal(text) for text in ["88.2", "92.5", "79.6", "101.3", "95.4"]])
    assert (summary.n, summary.mean) == (5, Decimal("91.4"))
    assert [f"{summary.sd:.4f}", f"{summary.standard_error:.4f}"] == ["8.1348", "3.6380"]
    assert [f"{summary.cv_pct:.3f}", f"{summary.accuracy_index_pct:.3f}"] == ["8.900", "7.961"]
    assert summary.rounded(Decimal("0.1")).sd == Decimal("8.13")


def test_one_value_has_no_spread():
    assert summarise([Decimal(3)]).rounded(Decimal(1)).sd is None


def test_specimens_needed():
    assert [specimens_needed(Decimal(cv)) for cv in (10, 13, 15, 20)] == [16, 26, 35, 62]
