import random

import numpy as np
import pytest

from lims.errors import InputError
from lims.sheets import Worksheet, write_xlsx
from lims.standards import read_curves
from tests.standards.machines import csv_of, side_by_side, simulated_curve

PEAKS = [1800, 2400, 1500]
LOAD, TRAVEL = simulated_curve(noise=0, points=120)
TIME = np.arange(120) / 2


def peaks(content, **columns):
    return [curve.peak_n for curve in read_curves(content, "test.csv", **columns)]


def specimen(peak, points=120):
    load, travel = simulated_curve(peak=peak, noise=0, points=points)
    return np.arange(points) / 2, load, travel


@pytest.mark.parametrize("name", ["Force Command", "Kraft Sollwert", "力给定", "Force A", "Ch 2"])
@pytest.mark.parametrize("first", [True, False])
def test_the_set_point_is_not_the_load_whatever_it_is_called(name, first):
    pair = [(f"{name} (N)", 45 * TIME), ("Force (N)", LOAD)][:: 1 if first else -1]
    (curve,) = read_curves(csv_of([("Time (s)", TIME), *pair, ("Stroke (mm)", TRAVEL)]), "test.csv")
    assert curve.peak_n == pytest.approx(2000, rel=1e-3)
    assert curve.passed_over == (f"{'B' if first else 'C'}: {name}",)


def test_a_set_point_alone_is_refused_unless_the_user_names_it():
    content = csv_of([("Force Command (N)", 45 * TIME), ("Stroke (mm)", TRAVEL)])
    with pytest.raises(InputError, match="set point"):
        peaks(content)
    assert peaks(content, load_column="A") == [45 * TIME[-1]]


def test_idle_cells_held_peaks_and_other_units_are_no_specimens():
    noise = np.random.default_rng(0).normal(0, 2, 120)
    forces = [("Load 2 (N)", noise), ("Peak (N)", np.maximum.accumulate(LOAD)), ("Force (kN)", LOAD / 1000)]
    gauges = [("Deflection (mm)", noise / 1e4), ("Stroke (mm)", TRAVEL)]
    (curve,) = read_curves(csv_of([*forces, ("Flexure load (N)", -LOAD), *gauges]), "test.csv")
    assert (curve.load_column, curve.deflection_column) == ("C: Force", "F: Stroke")


def test_two_different_loads_are_a_question():
    content = csv_of([("Axial force (N)", LOAD), ("Side load (N)", specimen(900)[1]), ("Stroke (mm)", TRAVEL)])
    with pytest.raises(InputError, match="A: Axial force, B: Side load"):
        peaks(content)
    assert peaks(content, load_column="Side load") == pytest.approx([900], rel=1e-3)


def test_a_long_table_of_results_is_no_curve():
    rng = np.random.default_rng(0)
    content = csv_of([("Force (N)", rng.normal(2000, 300, 30)), ("Stroke (mm)", rng.normal(7, 1, 30))])
    with pytest.raises(InputError, match="raw data"):
        peaks(content)


def test_specimens_side_by_side_keep_their_labels_and_lengths():
    curves = read_curves(side_by_side(dict(zip(["1-1", "1-2", "1-3"], PEAKS, strict=True))), "test.csv")
    assert [(curve.specimen_label, len(curve.load_n)) for curve in curves] == [("1-1", 100), ("1-2", 130), ("1-3", 160)]


def test_specimens_against_one_deflection():
    columns = [("Deflection (mm)", TRAVEL), *((f"B{peak} (N)", specimen(peak)[1]) for peak in PEAKS)]
    assert [curve.specimen_label for curve in read_curves(csv_of(columns), "a.csv")] == ["B1800", "B2400", "B1500"]


def test_one_worksheet_a_specimen():
    sheets = [Worksheet("Results", ["Specimen", "Force (N)", "Stroke (mm)"], [["a", 1, 2]])]
    for peak in PEAKS:
        sheets.append(Worksheet(f"B{peak}", ["Time (s)", "力(N)", "位移(mm)"], np.array(specimen(peak)).T.tolist()))
    curves = read_curves(write_xlsx(*sheets), "test.xlsx")
    assert {curve.specimen_label: curve.peak_n for curve in curves} == pytest.approx({f"B{p}": p for p in PEAKS}, 1e-3)


def test_a_bad_reading_is_named():
    lines = csv_of([("Time (s)", TIME), ("Force (N)", LOAD), ("Stroke (mm)", TRAVEL)]).split(b"\n")
    lines[50] = b"25,overload,3"
    with pytest.raises(InputError, match=r"row 51.*overload"):
        peaks(b"\n".join(lines))


@pytest.mark.parametrize("seed", range(60))
def test_generated_layouts_give_each_specimens_peak(seed):
    rng = random.Random(seed)
    wanted = rng.sample(range(900, 4000, 50), rng.choice([1, 2, 4]))
    unit, size = rng.choice([("N", 1), ("kN", -1000), ("lbf", 4.448222)])
    style, separator = rng.choice(["{} ({})", "{} {}", "{}/{}", "{}_{}", "rows"]), rng.choice(",;\t")
    heads = [("Time", "s"), (rng.choice(["Load", "Standardkraft", "试验力"]), unit), ("Stroke", "mm")]
    heads += rng.sample([("Force Setpoint", unit), ("Torque", "kN·mm")], rng.randrange(3))
    order = rng.sample(range(len(heads)), len(heads))
    heads = [heads[index] for index in order]
    header = [list(row) for row in zip(*heads, strict=True)] if style == "rows" else [[style.format(*h) for h in heads]]
    blocks = []
    for peak in wanted:
        time, load, travel = specimen(peak, rng.randrange(90, 150))
        values = [time, load / size, travel, *[70 * time / size] * 2]
        blocks.append([[f"{values[index][row]:.5f}" for index in order] for row in range(len(time))])
    rows = [["Results"], ["Maximum Force (N)", "Stroke (mm)"], ["9999", "7"], []] * rng.randrange(2)
    match rng.choice(["beside", "under", "unmarked"]):
        case "beside":
            rows += [row * len(blocks) for row in header]
            for row in range(max(map(len, blocks))):
                rows.append([cell for block in blocks for cell in (block[row:] or [[""] * len(heads)])[0]])
        case "under":
            for block in blocks:
                rows += [*header, *block[:50], ["Data Acquisition"], *header, *block[50:]]
        case "unmarked":
            rows += [*header, *(row for block in blocks for row in block), ["Sum", *["99999"] * (len(heads) - 1)]]
    assert peaks("\n".join(map(separator.join, rows)).encode()) == pytest.approx(wanted, rel=1e-3)
