"""Simulated spectra, and the ways in which people lay them out and save them."""

import csv
import io

import numpy as np

from instruments.readers import read_bytes
from lims.sheets import Worksheet, write_xlsx
from lims.sheets.choices import SheetChoices
from lims.sheets.grid import read_grids

NM = np.arange(1000, 1800, 20)
STATISTICS = {
    "mean": lambda rows: rows.mean(axis=0),
    "median": lambda rows: np.median(rows, axis=0),
    "sd": lambda rows: rows.std(axis=0, ddof=1),
    "min": lambda rows: rows.min(axis=0),
    "max": lambda rows: rows.max(axis=0),
}


def simulated(count, nm=NM, seed=0, places=5, noise=3e-4):
    rng = np.random.default_rng(seed)
    centres = np.linspace(nm.min(), nm.max(), 6)
    bands = np.exp(-(((nm - centres[:, None]) / (np.ptp(nm) / 11)) ** 2))
    amounts = rng.normal([0.05, 0.2, 0.1, 0.4, 0.15, 0.3], 0.015, (count, 6))
    return (rng.normal(0.3, 0.03, (count, 1)) + amounts @ bands + rng.normal(0, noise, (count, len(nm)))).round(places)


def codes(count, start=0):
    return [f"W{number * 7 % 101}k{number}" for number in range(start, start + count)]


def wide(values, nm=NM, **fields):
    fields = fields or {"specimen": codes(len(values))}
    return [
        [*fields, *nm.tolist()],
        *([*cells, *row] for *cells, row in zip(*fields.values(), values.tolist(), strict=True)),
    ]


def turned(rows):
    return [list(row) for row in zip(*rows, strict=True)]


def as_csv(rows, separator=",", mark="."):
    stream = io.StringIO()
    cells = ([repr(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(stream, delimiter=separator).writerows(cells)
    return stream.getvalue().encode()


def as_xlsx(**sheets):
    return write_xlsx(*(Worksheet(title, [], [], preamble=rows) for title, rows in sheets.items()))


def read(content, **choices):
    return read_bytes(
        content if isinstance(content, bytes) else as_csv(content), "wood", SheetChoices.from_json(choices)
    )


def waiting(spectra, **choices):
    return spectra.account.open_questions(SheetChoices.from_json(choices))


def unaccounted(content, account):
    return [
        (grid.worksheet, number, column)
        for grid in read_grids(content, "wood")
        for row, number in enumerate(grid.row_numbers)
        for column, cell in enumerate(grid.row(row))
        if cell and not account.part_at(grid.worksheet, number, column)
    ]
