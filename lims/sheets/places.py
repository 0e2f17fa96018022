"""Parts of a sheet, named as Excel names them: 5, 5:9, C, C:E, B2:D9, Scans!5, or Scans! for a whole worksheet."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from lims.errors import InputError
from lims.i18n import gettext as _

Span = tuple[int, int]  # The first and the last.

_CORNER = r"([A-Z]{0,4})([1-9]\d{0,6})?"
_RANGE = re.compile(rf"{_CORNER}(?:[:-]{_CORNER})?", re.ASCII)


def column_letter(column: int) -> str:
    higher, letter = divmod(column, 26)
    return (column_letter(higher - 1) if higher else "") + chr(ord("A") + letter)


def column_index(letters: str) -> int:
    """0 for A."""
    return (column_index(letters[:-1]) + 1) * 26 + ord(letters[-1]) - ord("A") if letters else -1


def spans(numbers: Iterable[int]) -> Iterator[Span]:
    """The runs of consecutive numbers."""
    for _offset, run in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        members = [number for _position, number in run]
        yield members[0], members[-1]


def _within(number: int, span: Span | None) -> bool:
    return span is None or span[0] <= number <= span[1]


@dataclass(frozen=True)
class Place:
    """Rows carry the source's own numbers, from 1. Columns count from 0. None stands for all."""

    worksheet: str = ""  # Empty for a text file; in a choice, empty for every worksheet.
    rows: Span | None = None
    columns: Span | None = None

    @classmethod
    def parse(cls, text: str) -> "Place":
        worksheet, _mark, cells = text.rpartition("!")
        found = _RANGE.fullmatch(cells.replace(" ", "").upper())
        left, top, right, bottom = found.groups("") if found else ("", "", "", "")
        if not (right or bottom):
            right, bottom = left, top
        if not found or not (worksheet or left or top) or (bool(left), bool(top)) != (bool(right), bool(bottom)):
            raise InputError(
                _("“%(text)s” is no part of a sheet. Write it like 5, 5:9, C, C:E or Sheet1!5.") % {"text": text[:60]}
            )
        rows, columns = (int(top or 0), int(bottom or 0)), (column_index(left), column_index(right))
        return cls(worksheet, (min(rows), max(rows)) if top else None, (min(columns), max(columns)) if left else None)

    def __str__(self) -> str:
        first, last = (
            (column_letter(self.columns[end]) if self.columns else "") + (str(self.rows[end]) if self.rows else "")
            for end in (0, 1)
        )
        return (f"{self.worksheet}!" if self.worksheet else "") + (first if first == last else f"{first}:{last}")

    @property
    def label(self) -> str:
        """For the start of a line, or after a colon."""
        cells = str(Place("", self.rows, self.columns))
        if not cells:
            return _("Worksheet “%(name)s”") % {"name": self.worksheet}
        if self.rows and self.columns:
            text = _("Cells %(range)s") if ":" in cells else _("Cell %(range)s")
        elif self.rows:
            text = _("Rows %(range)s") if ":" in cells else _("Row %(range)s")
        else:
            text = _("Columns %(range)s") if ":" in cells else _("Column %(range)s")
        text %= {"range": cells if self.rows and self.columns else cells.replace(":", "–")}
        return f"{self.worksheet} › {text}" if self.worksheet else text

    def holds(self, worksheet: str, row: int, column: int) -> bool:
        return self.worksheet in ("", worksheet) and _within(row, self.rows) and _within(column, self.columns)

    def covers(self, other: "Place") -> bool:
        pairs = ((self.rows, other.rows), (self.columns, other.columns))
        return self.worksheet in ("", other.worksheet) and all(
            own is None or (span is not None and own[0] <= span[0] and span[1] <= own[1]) for own, span in pairs
        )


def row_places(worksheet: str, row_numbers: Iterable[int]) -> list[Place]:
    return [Place(worksheet, rows=span) for span in spans(row_numbers)]


def column_places(worksheet: str, columns: Iterable[int], rows: Span | None = None) -> list[Place]:
    return [Place(worksheet, rows, span) for span in spans(columns)]
