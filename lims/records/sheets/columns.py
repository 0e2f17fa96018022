"""Reading a sheet's cells as the columns of a record type, whatever their order, language and units."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Literal

from django.conf import settings
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from lims.errors import InputError
from lims.i18n import has_chinese, listed
from lims.sheets import CellError, Table, header_key, read_table, split_unit
from lims.sheets.numbers import is_missing
from lims.standards.measurements import typed_number

from .findings import Problem

MOST_ROWS = 50_000
LARGEST_FILE_BYTES = 30 * 2**20

Kind = Literal["text", "name", "number", "whole", "date", "moment", "flag"]

# Each unit's size in the first unit of its group.
_UNITS: list[dict[str, str]] = [
    {"mm": "1", "毫米": "1", "cm": "10", "厘米": "10", "m": "1000", "米": "1000"},
    {"n": "1", "牛": "1", "kn": "1000", "千牛": "1000", "kgf": "9.80665"},
    {"g": "1", "克": "1", "mg": "0.001", "kg": "1000"},
    {"mpa": "1", "nmm2": "1", "gpa": "1000"},
    {"gcm3": "1", "kgm3": "0.001"},
    {"cm3": "1", "ml": "1", "mm3": "0.001"},
    {"years": "1", "year": "1", "a": "1", "yr": "1", "年": "1"},
]
_NUMBER_WITH_UNIT = re.compile(r"(.*[0-9])\s*([^\W\d_]{1,5}(?:/\w{1,4}|³)?|%|°C?|℃)")


def in_each_language(text: Callable[[], object]) -> list[str]:
    """So that a sheet made in one language is understood by a colleague who works in another."""
    found = []
    for language, _name in settings.LANGUAGES:
        with translation.override(language):
            found.append(str(text()))
    return found


@dataclass(frozen=True)
class Column:
    """A "name" is a text that names a record or a choice, so that a dash or n/a leaves it empty."""

    key: str
    label: str
    aliases: Sequence[str] = ()
    kind: Kind = "text"
    unit: str = ""
    required: bool = False
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)  # Each stored value's names.
    usual: tuple[float, float] | None = None
    hint: str = ""
    in_template: bool = True
    is_read: bool = True  # False for what an export adds for the reader, such as computed results.

    def spelt(self, value: Any) -> Any:
        """A choice as a sheet shows it: by its key, or for a Chinese reader by its Chinese name."""
        if not self.choices or translation.get_language() != "zh-hans":
            return value
        return next(filter(has_chinese, self.choices.get(value, ())), value)

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label


@dataclass
class Row:
    """`values` holds the cells that are filled in and readable; `unreadable` the keys of the others."""

    number: int
    values: dict[str, Any] = field(default_factory=dict)
    cells: dict[str, str] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)


@dataclass
class Reading:
    rows: list[Row] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    ignored_columns: list[str] = field(default_factory=list)
    skipped_rows: list[int] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def column(self, key: str) -> list[Any]:
        return [row.values[key] for row in self.rows if key in row.values]


def unit_factor(stated: str, wanted: str) -> Decimal:
    """What turns a number in the stated unit into the wanted one."""
    have, want = (header_key(unit) or unicodedata.normalize("NFKC", unit) for unit in (stated, wanted))
    if not stated or not wanted or have == want:
        return Decimal(1)
    for sizes in _UNITS:
        if have in sizes and want in sizes:
            return Decimal(sizes[have]) / Decimal(sizes[want])
    raise InputError(_("Give these values in %(wanted)s, not in “%(stated)s”.") % {"wanted": wanted, "stated": stated})


def header_names(columns: Sequence[Column]) -> dict[str, Column]:
    """A column's key and label win over another column's alias."""
    names = {header_key(alias): column for column in reversed(columns) for alias in column.aliases}
    names |= {header_key(name): column for column in reversed(columns) for name in (column.label, column.key)}
    names.pop("", None)
    return names


def read_rows(content: bytes, name: str, columns: Sequence[Column]) -> Reading:
    if len(content) > LARGEST_FILE_BYTES:
        raise InputError(
            _("%(file)s holds more than %(limit)s MB. Split it into smaller files.")
            % {"file": name, "limit": LARGEST_FILE_BYTES // 2**20}
        )
    names = header_names(columns)

    def column_of(header: str) -> Column | None:
        return names.get(header_key(split_unit(header)[0])) or names.get(header_key(header))

    table = read_table(content, name, lambda header: column_of(header) is not None)
    if not 0 < len(table) <= MOST_ROWS:
        raise InputError(
            _("%(file)s has %(count)s rows under its header. A sheet needs between 1 and %(most)s.")
            % {"file": name, "count": len(table), "most": MOST_ROWS}
        )
    reading = Reading(skipped_rows=table.skipped_rows)
    found = _find_columns(table, [column_of(header) for header in table.headers], reading)
    for column in columns:
        if column.required and column.key not in reading.headers:
            message = _("This column is missing. The template shows the headers that are understood.")
            reading.problems.append(Problem(None, column.heading, "", message))
    if not reading.problems:
        reading.rows = [_read_row(table, index, found, reading) for index in range(len(table))]
        for key in [column.key for _position, column, _factor in found if column.kind in ("text", "name")]:
            _drop_points(reading.rows, key)
    return reading


def _drop_points(rows: list[Row], key: str) -> None:
    """Statistics programs save trees 1, 2 and 3 as 1.0, 2.0 and 3.0 once their column has a gap."""
    filled = [row.values for row in rows if key in row.values]
    if all(re.fullmatch(r"[0-9]+\.0", values[key]) for values in filled):
        for values in filled:
            values[key] = values[key].removesuffix(".0")


def _find_columns(table: Table, columns: list[Column | None], reading: Reading) -> list[tuple[int, Column, Decimal]]:
    found = []
    for position, column in enumerate(columns):
        header = table.label(position)
        if column is None or (column.key == "notes" and column.key in reading.headers):
            if any(table.texts(position)):
                reading.ignored_columns.append(header)
        elif column.is_read and column.key in reading.headers:
            message = _("This column means the same as “%(other)s”. Remove or rename one of them.")
            reading.problems.append(Problem(None, header, "", message % {"other": reading.headers[column.key]}))
        elif column.is_read:
            reading.headers[column.key] = header
            try:
                found.append((position, column, unit_factor(table.units[position], column.unit)))
            except InputError as error:
                reading.problems.append(Problem(None, header, "", str(error)))
    return found


def _read_row(table: Table, index: int, found: list[tuple[int, Column, Decimal]], reading: Reading) -> Row:
    row, cells = Row(table.row_numbers[index]), table.row(index)
    for position, column, factor in found:
        text = row.cells[column.key] = cells[position]
        try:
            if text and (value := _read_cell(table, index, position, column, factor, text)) is not None:
                row.values[column.key] = value
            elif column.required:
                raise InputError(_("Fill in this cell."))
        except InputError as error:
            row.unreadable.add(column.key)
            reason = error.reason if isinstance(error, CellError) else str(error)
            reading.problems.append(Problem(row.number, reading.headers[column.key], text, reason))
    return row


def _read_cell(table: Table, index: int, position: int, column: Column, factor: Decimal, text: str) -> Any:
    match column.kind:
        case "number" | "whole":
            parts = _NUMBER_WITH_UNIT.fullmatch(text) if column.unit else None
            if parts and any(header_key(parts[2]) in units for units in ([header_key(column.unit)], *_UNITS)):
                text, factor = parts[1], unit_factor(parts[2], column.unit)
            number = typed_number(text, column.usual, table.decimal_mark, factor)
            if number is None or column.kind == "number":
                return number if number is None or factor == 1 else Decimal(f"{(number * factor).normalize():f}")
            if number != int(number):
                raise InputError(_("Give a whole number."))
            return int(number)
        case "date":
            return table.date(index, position)
        case "moment":
            moment = table.moment(index, position)
            return timezone.make_aware(moment) if moment and timezone.is_naive(moment) else moment
        case "flag":
            return table.flag(index, position)
        case "name" if is_missing(text) and not column.required:
            return None
    return _choice(column, text) if column.choices else text.replace("\N{NO-BREAK SPACE}", " ")


def _choice(column: Column, text: str) -> str:
    for value, names in column.choices.items():
        if header_key(text) in map(header_key, (value, *names)):
            return value
    raise InputError(_("Choose one of: %(choices)s.") % {"choices": listed(map(column.spelt, column.choices))})
