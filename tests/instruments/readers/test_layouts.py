"""No layout is misread silently: each gives the right values, or a question."""

import random

import numpy as np
import pytest

from instruments.readers import UnreadableFile
from tests.instruments.readers.sheets import (
    STATISTICS,
    as_csv,
    as_xlsx,
    codes,
    read,
    simulated,
    turned,
    unaccounted,
    waiting,
)

LAYOUTS = 300
AXES = {
    "nm": lambda points: np.linspace(900, 900 + 8 * (points - 1), points),
    "every nm": lambda points: np.arange(1000.0, 1000 + points),
    "diode array": lambda points: (900 + 6.2 * np.arange(points) + 0.004 * np.arange(points) ** 2).round(2),
    "cm-1": lambda points: np.linspace(10000, 4000, points).round(3),
    "um": lambda points: np.linspace(1, 2.5, points).round(4),
}
TO_NM = {"cm-1": lambda axis: 1e7 / axis, "um": lambda axis: axis * 1000}
FOREIGN_WORDS = ["Mittelwert", "moyenne", "итог", "", "Ø", "平均值", "Mean"]


class Generated:
    def __init__(self, seed):
        self.random = pick = random.Random(seed)
        self.kind, points = pick.choice(list(AXES)), pick.choice([24, 41, 70])
        self.groups, self.repeats = pick.choice([(1, 1), (1, 3), (2, 4), (4, 3), (12, 1), (9, 4), (35, 1)])
        self.axis = AXES[self.kind](points)
        self.nm = TO_NM.get(self.kind, np.asarray)(self.axis)
        count, self.scale = self.groups * self.repeats, pick.choice([1, 1, 1, 100, 3000])
        self.places = {1: pick.choice([4, 6]), 100: 2, 3000: 1}[self.scale]
        self.values = (simulated(count, self.nm, seed, 9) * self.scale).round(self.places)
        self.has_axis = pick.random() > 0.15
        self.fields = self._fields(count)
        self.content = self._saved(self._laid_out())

    def _fields(self, count):
        pick = self.random
        densities = [pick.uniform(0.35, 0.75) for _ in range(count)]
        densities = sorted(densities) if pick.random() < 0.5 else densities
        offered = {
            pick.choice(["specimen", "编号", "Nr"]): pick.choice([codes(count), [str(101 + n) for n in range(count)]]),
            "density": pick.choice([[round(d, 3) for d in densities], [round(1000 * d) for d in densities]]),
            "species": [pick.choice(["larch", "落叶松"]) for _ in range(count)],
        }
        return {name: cells for name, cells in offered.items() if pick.random() < 0.65}

    def _records(self):
        pick = self.random
        rows = [
            [*(cells[row] for cells in self.fields.values()), *values]
            for row, values in enumerate(self.values.tolist())
        ]
        size = self.repeats if self.repeats > 1 else len(rows)
        if size < 3 or pick.random() < 0.5:
            return rows
        names = pick.choice(
            [["mean"], ["mean"], ["mean", "sd"], ["min", "max", "mean"], ["mean", "median", "sd"], ["sd"]]
        )
        label = [pick.choice(FOREIGN_WORDS), "", ""][: len(self.fields)]
        starts = range(0, len(rows), size)
        summaries = [
            [[*label, *STATISTICS[name](self.values[at : at + size]).round(self.places).tolist()] for name in names]
            for at in starts
        ]
        groups = [rows[at : at + size] for at in starts]
        place = pick.choice(["under", "under", "above", "end" if names[0] == "mean" else "under"])
        if place == "end":
            return rows + [row for summary in summaries for row in summary]
        pairs = zip(groups, summaries, strict=True) if place == "under" else zip(summaries, groups, strict=True)
        return [row for first, second in pairs for row in first + second]

    def _laid_out(self):
        pick, axis = self.random, self.axis.tolist()
        if self.has_axis and self.fields and pick.random() < 0.15:
            records = [
                [*(cells[row] for cells in self.fields.values()), axis[point], self.values[row, point].item()]
                for row in range(len(self.values))
                for point in range(len(axis))
            ]
            records = sorted(records, key=lambda record: record[-2]) if pick.random() < 0.5 else records
            return [[*self.fields, "wavelength", "value"], *records]
        counted = pick.choice([None, "V{}", "{}"])
        if self.has_axis:
            prefix = pick.choice(["", "", "X"])
            header = [[*self.fields, *(f"X{point!r}" if prefix else point for point in axis)]]
        else:
            header = [[*self.fields, *(counted.format(n + 1) for n in range(len(axis)))]] if counted else []
        rows = header + self._records()
        return turned(rows) if pick.random() < 0.45 else rows

    def _saved(self, rows):
        pick = self.random
        above = pick.choice([[], [], [["Larch boards, 2024"], []], [["Operator:", "Li"], ["Scans:", 32], []]])
        rows = above + rows + pick.choice([[], [], [[], ["Checked by Wang"]]])
        if pick.random() < 0.15:
            return as_xlsx(Notes=[["Read me"]], Data=rows)
        return as_csv(rows, *pick.choice([(",", "."), ("\t", "."), (";", ",")]))


def outcome(generated, **choices):
    try:
        spectra = read(generated.content, **choices)
    except UnreadableFile as error:
        if not error.account:
            raise
        return "asked"
    assert unaccounted(generated.content, spectra.account) == []
    if waiting(spectra):
        return "asked"
    assert generated.has_axis or choices
    order = np.argsort(generated.nm)
    np.testing.assert_allclose(spectra.wavelengths_nm, generated.nm[order], rtol=1e-2 if choices else 1e-9)
    np.testing.assert_array_equal(spectra.values, generated.values[:, order])
    if "density" in generated.fields and generated.has_axis and len(spectra) > 1:
        assert [float(cell.replace(",", ".")) for cell in spectra.columns["density"]] == generated.fields["density"]
    return "right"


@pytest.mark.parametrize("first_seed", range(0, LAYOUTS, 100))
def test_no_generated_layout_is_misread_silently(first_seed):
    with_axis, without = [], []
    for seed in range(first_seed, first_seed + 100):
        generated = Generated(seed)
        try:
            (with_axis if generated.has_axis else []).append(outcome(generated))
            if not generated.has_axis:
                without.append(outcome(generated, axis_ends=generated.axis[[0, -1]].tolist()))
        except AssertionError as error:
            error.add_note(f"Seed {seed}")
            raise
    # Asking about everything would pass too.
    assert with_axis.count("right") >= 0.95 * len(with_axis)
    assert without.count("right") >= 0.6 * len(without)
