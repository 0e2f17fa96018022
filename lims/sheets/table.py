"""A header and the rows under it, read as text, numbers or dates on request."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets.dates import day_comes_first, parse_moment
from lims.sheets.grid import Grid
from lims.sheets.numbers import is_missing, parse_float, parse_number
from lims.sheets.places import column_letter as column_letter

T = TypeVar("T")

_YES = frozenset({"1", "true", "t", "yes", "y", "x", "√", "✓", "✔", "是", "有", "真"})
_NO = frozenset({"0", "false", "f", "no", "n", "否", "无", "假"})
_CELLS_AT_ONCE = 1_000_000
# pandas parses three times as fast as NumPy, which outweighs importing it from about this size.
_CELLS_FOR_PANDAS = 500_000


class CellError(InputError):
    """One bad cell. `reason` alone suits a preview that already shows where the cell is."""

    def __init__(self, file: str, row_number: int, column: str, reason: str) -> None:
        super().__init__(
            _("%(file)s, row %(row)s, column %(column)s: %(reason)s")
            % {"file": file, "row": row_number, "column": column, "reason": reason}
        )
        self.row_number, self.column, self.reason = row_number, column, reason


def _parse_block(lines: list[str], joint: str, columns: Sequence[int]) -> NDArray[np.float64]:
    if len(lines) * len(columns) < _CELLS_FOR_PANDAS or not joint.isascii():
        return np.loadtxt(lines, delimiter=joint, usecols=columns, comments=None, ndmin=2)
    import pandas as pd

    content = io.BytesIO("\n".join(lines).encode())
    options = {"quoting": csv.QUOTE_NONE, "keep_default_na": False, "na_values": [""], "low_memory": False}
    frame = pd.read_csv(content, sep=joint, header=None, usecols=columns, dtype=np.float64, **options)
    return frame[list(columns)].to_numpy()


def _parse_flag(text: str) -> bool | None:
    if text.casefold() in _YES | _NO:
        return text.casefold() in _YES
    if is_missing(text):
        return None
    raise InputError(_("“%(text)s” is neither yes nor no.") % {"text": text[:40]})


@dataclass(frozen=True)
class Table:
    """Rows and columns count from 0; messages give the source's own row numbers."""

    headers: list[str]  # "" for a column without one.
    units: list[str]  # From a row of units, else from the header's brackets, else "".
    body: Grid
    preamble: list[list[str]] = field(default_factory=list)  # The rows above the header.
    skipped_rows: list[int] = field(default_factory=list)  # Totals, comments and repeated headers.
    decimal_mark: str = ""
    _day_first: dict[int, bool | None] = field(default_factory=dict, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.body)

    @property
    def name(self) -> str:
        return self.body.name

    @property
    def row_numbers(self) -> list[int]:
        return self.body.row_numbers

    def label(self, column: int) -> str:
        return self.headers[column] or column_letter(column)

    def error(self, row: int, column: int, reason: str) -> CellError:
        return CellError(self.name, self.row_numbers[row], self.label(column), reason)

    def row(self, row: int) -> list[str]:
        cells = self.body.row(row, len(self.headers))
        return cells + [""] * (len(self.headers) - len(cells))

    def text(self, row: int, column: int) -> str:
        cells = self.body.lines[row].split(self.body.joint, column + 1)
        return self.body.tidy(cells[column]) if column < len(cells) else ""

    def texts(self, column: int) -> list[str]:
        return [self.text(row, column) for row in range(len(self))]

    def _parsed(self, row: int, column: int, parse: Callable[[str], T]) -> T:
        try:
            return parse(self.text(row, column))
        except InputError as error:
            raise self.error(row, column, str(error)) from None

    def number(self, row: int, column: int) -> Decimal | None:
        return self._parsed(row, column, lambda text: parse_number(text, self.decimal_mark))

    def flag(self, row: int, column: int) -> bool | None:
        return self._parsed(row, column, _parse_flag)

    def moment(self, row: int, column: int) -> datetime | None:
        if column not in self._day_first:
            self._day_first[column] = day_comes_first(self.texts(column))
        return self._parsed(row, column, lambda text: parse_moment(text, self._day_first[column]))

    def date(self, row: int, column: int) -> date | None:
        moment = self.moment(row, column)
        return moment.date() if moment else None

    def matrix(self, columns: Sequence[int]) -> NDArray[np.float64]:
        """These columns of every row, with NaN for missing values. The fast way to read many numbers."""
        values = np.empty((len(self), len(columns)))
        step = _CELLS_AT_ONCE // max(len(columns), 1) + 1
        for start in range(0, len(self), step):
            lines = self.body.lines[start : start + step]
            if (block := self._plain_numbers(lines, columns)) is not None:
                values[start : start + len(lines)] = block
                continue
            for row, line in enumerate(lines, start):
                block = self._plain_numbers([line], columns)
                values[row] = self._spelled_numbers(row, columns) if block is None else block[0]
        return values

    def _plain_numbers(self, lines: list[str], columns: Sequence[int]) -> NDArray[np.float64] | None:
        if self.decimal_mark == ",":
            # A point would be a thousands mark here, so it must not pass as a plain number.
            lines = [line.replace(".", "?").replace(",", ".") for line in lines]
        try:
            block = _parse_block(lines, self.body.joint, columns)
        except ValueError:
            return None
        return block if len(block) == len(lines) and not np.isinf(block).any() else None

    def _spelled_numbers(self, row: int, columns: Sequence[int]) -> list[float]:
        cells, values = self.row(row), []
        for column in columns:
            try:
                values.append(parse_float(cells[column], self.decimal_mark))
            except InputError as error:
                raise self.error(row, column, str(error)) from None
        return values
