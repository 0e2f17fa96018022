"""Every way in which a sheet could hold an axis and spectra, each judged by what spectra are like."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from instruments.readers.axis import unit_named
from instruments.readers.likeness import (
    ROUGH,
    SMOOTH,
    distinct,
    is_count,
    is_regular,
    levels,
    median,
    roughness,
    runs,
    spaced,
)
from instruments.readers.table.labels import find_axis, names_the_axis
from instruments.readers.table.scans import Layout
from lims.i18n import gettext as _
from lims.sheets import Grid
from lims.sheets.account import Answer, Question, Undecided
from lims.sheets.choices import Orientation, SheetChoices
from lims.sheets.headers import ROWS_ABOVE_HEADER, split_unit
from lims.sheets.matrix import read_matrix
from lims.sheets.numbers import is_number

_COLUMNS_BEFORE_AXIS = 6
OTHER_QUANTITY = re.compile(
    r"\b(?:time|zeit|load|force|kraft|strain|displacement|extension|temperature|year|depth|pixels?)\b|时间|载荷|位移|温度",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Judged:
    layout: Layout
    passes: bool
    merit: int


def has_values(grid: Grid, row: int) -> bool:
    """Whether a row is mostly numbers, other than a count of the columns."""
    cells = [cell for cell in grid.lines[row].rstrip(grid.joint + " ").rsplit(grid.joint, 40)[-40:] if cell.strip()]
    ends = [int(cell) for cell in map(str.strip, cells[-4:]) if cell.isascii() and cell.isdigit() and len(cell) < 9]
    counts_up = len(ends) == 4 and set(np.diff(ends)) == {1}
    return sum(map(is_number, cells)) > len(cells) / 2 and not counts_up


def _row_layouts(grid: Grid, header: int | None) -> Iterator[Layout]:
    top = range(min(len(grid) - 1, ROWS_ABOVE_HEADER)) if header is None else range(header, header + 1)
    # The header and a spectrum are equally wide, while a row with a remark far to the right stands alone.
    widest = sorted(grid.width(row) for row in range(min(len(grid), top.stop + 5)))[-2:][0]
    rows_of_values = 0
    for row in top:
        if grid.width(row) < widest / 3:
            continue
        cells = grid.row(row)
        if axis := find_axis(cells, grid.decimal_mark, names_the_axis(cells[0])):
            yield Layout(Orientation.ROWS, axis, row, row, row + 1)
        # An axis may follow a row of the same in another unit, but not the spectra themselves.
        rows_of_values += (1 if axis else 2) * (grid.width(row) > 0.8 * widest and has_values(grid, row))
        if rows_of_values > 1:
            return


def first_point(grid: Grid, column: int, cells: list[str]) -> int:
    """Where a run of numbers begins. Those higher up are settings, or a count of points alone on its line."""
    top = cells[: ROWS_ABOVE_HEADER + 10]
    marks = "".join("n" if is_number(cell) and grid.width(row) > 1 else " " for row, cell in enumerate(top))
    if (start := marks.find("n" * 10)) < 0 and (start := marks.find("nn")) < 0:
        return 0
    # The first points may lack their values, or be cut off by a spoiled wavelength.
    *earlier, first, second = read_matrix(grid.only(range(start + 2)), [column], grid.decimal_mark).values[:, 0]
    steps = (first - np.array(earlier)) / np.arange(start, 0, -1)
    in_step = np.abs(steps - (second - first)) < abs(second - first) / 2
    while start and in_step[max(0, start - 2) : start].any():
        start -= 1 if in_step[start - 1] else 2
    return start


def column_layout(grid: Grid, column: int, depth: int | None = None, header: int | None = None) -> Layout | None:
    cells = grid.column(column, depth)
    start = first_point(grid, column, cells) if header is None else header + 1
    is_titled = any(map(names_the_axis, cells[max(0, start - 3) : start + 1]))
    axis = find_axis([""] * start + cells[start:], grid.decimal_mark, is_titled)
    if not axis or len(axis.positions) < 0.7 * (axis.positions[-1] - axis.positions[0]):
        return None
    return Layout(Orientation.COLUMNS, axis, column, header)


def _column_layouts(grid: Grid, depth: int, header: int | None) -> Iterator[Layout]:
    width = max(grid.width(row) for row in range(len(grid))[:depth][spaced(min(depth, len(grid)), 20)])
    tops = (row for row in range(min(len(grid), 20)) if not has_values(grid, row))
    titled = [column for row in tops for column, cell in enumerate(grid.row(row, 200)) if names_the_axis(cell)]
    for column in dict.fromkeys([*range(min(_COLUMNS_BEFORE_AXIS, width - 1)), *titled[:3]]):
        if width > 1 and (layout := column_layout(grid, column, depth, header)):
            yield layout


def _sample(grid: Grid, layout: Layout, points: list[int]) -> np.ndarray:
    """Some lines that hold numbers at these of the axis' points."""
    positions = [layout.axis.positions[point] for point in points]
    if layout.in_rows:
        lines = list(range(layout.first_row, len(grid)))
    else:
        width = grid.width(positions[len(positions) // 2])
        lines = list(range((layout.axis_line or 0) + 1, width)) or list(range(width - 1))
    values = layout.sample(grid, lines[spaced(len(lines), 48)], positions)
    return values[np.isfinite(values).mean(axis=1) > 0.5]


def _headings(grid: Grid, layout: Layout) -> list[str]:
    """The cells before the axis, the nearest last."""
    line, first = layout.axis_line or 0, layout.axis.positions[0]
    if layout.in_rows:
        return grid.row(line, first)
    rows = (row for row in range(max(0, first - 3), first) if grid.width(row) > max(line, 1))
    return [grid.row(row, line + 1)[line] for row in rows]


def _is_one_of_the_spectra(axis: np.ndarray, values: np.ndarray) -> bool:
    """A table without a header starts with a spectrum, which may well rise from 900 to 1700 counts."""
    steps = np.sort(np.diff(axis))
    if len(axis) < 5 or steps[len(steps) // 8] > 0.8 * steps[-1 - len(steps) // 8]:
        return False
    ratios = values / axis
    typical = np.array([median(row) for row in ratios])
    return bool(((np.abs(np.log(typical)) < 0.7) & (levels(ratios / typical[:, None] - 1) < 0.05)).mean() >= 0.5)


def _judge(grid: Grid, layout: Layout) -> Judged:
    axis, headings = layout.axis, _headings(grid, layout)
    # Where the axis starts anew, its stretches may be of different tables, which are not smooth together.
    longest = max(runs(axis.values), key=len)
    order = np.array(longest if len(distinct(axis.values[longest])) >= 10 else range(len(axis.values)))
    order = order[np.argsort(axis.values[order], kind="stable")]
    order = order[np.diff(axis.values[order], prepend=-np.inf) > 0]
    points = order[spaced(len(order), 100)].tolist()
    values = _sample(grid, layout, points)
    # The second of two lines may be the first one's deviation, which need not be smooth.
    along = roughness(values[:1] if len(values) == 2 else values)
    across = roughness(values.T) if len(values) >= 8 else np.nan
    # "Fibre length (µm)" has the unit of a wavelength too.
    units = (text for text in (axis.affix, *headings) if text == axis.affix or not split_unit(text)[0] or len(text) < 5)
    is_stated = any(map(names_the_axis, (axis.affix, *headings))) or any(map(unit_named, units))
    regular, counts, count = is_regular(axis.values[order]), is_count(axis.values), len(order)
    # Ids and sorted measurements are never as many, as evenly spaced and as far apart as this.
    like_an_instruments = regular and count >= 10 and (not counts or count >= 300)
    failures = [along > ROUGH and across < SMOOTH and not (like_an_instruments and not counts)]
    if not is_stated:
        failures += [
            len(values) > 0 and _is_one_of_the_spectra(axis.values[points], values),
            counts and (axis.values.min() < 170 or (along > ROUGH and not like_an_instruments)),
            not like_an_instruments and across < SMOOTH and _line_count(grid, layout) > max(15, 2 * count),
            counts and across < SMOOTH and count < min(100, _line_count(grid, layout)),
        ]
    if not is_stated and not layout.in_rows:
        # Unlike a row of numbers above others, a column of them is most often a list of specimens or values.
        has_other_name, sizes = any(headings[-1:]), levels(values)
        failures += [
            not len(values) or count < (10 if layout.axis_line or axis.affix or has_other_name else 3),
            not like_an_instruments and (along > SMOOTH or (has_other_name and (not regular or count < 30))),
            not regular and across < SMOOTH,
            has_other_name and along > SMOOTH and (counts or sizes.max(initial=0) > 8 * sizes.min(initial=np.inf)),
            any(map(OTHER_QUANTITY.search, headings[-1:])) and len(values) < 8,
        ]
    merit = 2 * is_stated + 2 * like_an_instruments + regular - counts + 3 * (along < SMOOTH) - 3 * (along > ROUGH)
    return Judged(layout, not any(failures), int(merit))


def _line_count(grid: Grid, layout: Layout) -> int:
    return len(grid) - layout.first_row if layout.in_rows else grid.width(layout.axis.positions[0]) - 1


def _without_foreign_ends(grid: Grid, layout: Layout) -> Layout:
    """A column headed 2024 beside the wavelengths is out of step with them, and holds values of another size."""
    axis = layout.axis
    if len(axis.positions) < 10:
        return layout
    for end, inwards in ((0, [0, 1, 2, 3]), (-1, [-1, -2, -3, -4])):
        steps = np.diff(axis.values[inwards])
        if steps[1] and not 0 <= steps[0] / steps[1] < 5:
            sizes = levels(_sample(grid, layout, inwards).T)
            if not 1 / 5 < sizes[0] / sizes[1:].mean() < 5:
                positions = np.delete(axis.positions, end).tolist()
                shorter = replace(axis, positions=positions, values=np.delete(axis.values, end))
                return _without_foreign_ends(grid, replace(layout, axis=shorter))
    return layout


def judged_layouts(grid: Grid, orientation: Orientation | None = None, header: int | None = None) -> list[Judged]:
    """Those that pass come first, by their merit. Only the top of a long column is looked at."""
    judged = []
    if orientation is not Orientation.COLUMNS:
        judged = [_judge(grid, layout) for layout in _row_layouts(grid, header)]
    if orientation is not Orientation.ROWS:
        passing = [each.layout.first_row for each in judged if each.passes]
        depth = max(passing) + 60 if passing else 3 * ROWS_ABOVE_HEADER
        columns = [_judge(grid, layout) for layout in _column_layouts(grid, depth, header)]
        if len(grid) > depth and not passing and not any(each.passes for each in columns):
            columns = [_judge(grid, layout) for layout in _column_layouts(grid, len(grid), header)]
        # A row that starts with the first wavelength of a column is its first point, and no header.
        points = {row for each in columns if each.passes for row in each.layout.axis.positions[:5]}
        judged = [replace(each, merit=each.merit - 2 * (each.layout.axis_line in points)) for each in judged] + columns
    return sorted(judged, key=lambda each: (not each.passes, -each.merit))


def answers_for(grid: Grid, judged: list[Judged]) -> tuple[Answer, ...]:
    text = _("%(place)s holds the wavelengths: %(first).6g, %(second).6g and so on")
    return tuple(
        Answer(text % {"place": place.label, "first": values[0], "second": values[1]}, SheetChoices(axis_at=place))
        for each in judged[:4]
        for place, values in [(each.layout.axis_place(grid), each.layout.axis.values)]
        if place
    )


def best_layout(grid: Grid, judged: list[Judged]) -> Layout | None:
    """None if no reading passes. If one in rows and one in columns pass equally well, the user must say."""
    passing = [each for each in judged if each.passes]
    if not passing:
        return None
    best = passing[0]
    rival = next((each for each in passing if each.layout.in_rows != best.layout.in_rows), None)
    if rival and rival.merit == best.merit:
        text = _("Both a row and a column could hold the wavelengths. Choose which does.")
        raise Undecided(Question(text, "orientation", answers_for(grid, [best, rival])))
    layout = best.layout
    if not layout.in_rows:
        layout = column_layout(grid, layout.axis_line or 0, header=layout.header) or _refuse_column(grid, layout)
    return _without_foreign_ends(grid, layout)


def _refuse_column(grid: Grid, begun: Layout) -> Layout:
    text = _("%(place)s starts with wavelengths, and goes on with other numbers. Leave out the rows after them.")
    place = begun.axis_place(grid)
    raise Undecided(Question(text % {"place": place and place.label}, "leave_out"))
