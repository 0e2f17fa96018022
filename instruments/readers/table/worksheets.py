"""A workbook that spreads its spectra over several worksheets, or keeps the reference values on another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from instruments.planning.names import Codes, Named, face_named
from instruments.planning.roles import Role, guess_roles, is_test_label, role_named
from instruments.readers.spectra import Spectra
from instruments.readers.table.habits import noted, read_scan_names, with_specimens
from instruments.readers.table.rows import by_distinct_name, column_name
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets import Grid, Table, find_table, header_key
from lims.sheets.numbers import is_number

MOST_VALUE_COLUMNS = 100
_ROW_NUMBER = re.compile("no|nr|number|序号|")


def belonging_together(sheets: Mapping[str, Spectra]) -> tuple[str, list[str]]:
    """The column that the worksheets' titles make, and the titles of those that are parts of one set.

    Worksheets with the same specimens are as often raw and treated copies, so their titles must say otherwise.
    """
    first = next(iter(sheets.values()))
    alike = [
        title
        for title, other in sheets.items()
        if np.array_equal(other.wavelengths_nm, first.wavelengths_nm) and other.signal == first.signal
    ]
    if {is_test_label(title) for title in alike} >= {True, False}:
        return Role.SPLIT.value, [title for title in alike if is_test_label(title) is not None]
    if len({face_named(title) for title in alike} - {""}) > 1:
        return Role.FACE.value, [title for title in alike if face_named(title)]
    names = [set(sheets[title].names) for title in alike]
    are_apart = all(map(all, names)) and len(set().union(*names)) == sum(map(len, names))
    return "worksheet", alike if are_apart else alike[:1]


def stacked(sheets: Mapping[str, Spectra], title_column: str) -> Spectra:
    parts = list(sheets.values())
    titles = [title for title, part in sheets.items() for _row in range(len(part))]
    headers = dict.fromkeys(header for part in parts for header in part.columns)
    columns = [(h, [cell for part in parts for cell in part.columns.get(h, [""] * len(part))]) for h in headers]
    note = _("These worksheets were read as one table: %(titles)s.") % {"titles": ", ".join(sheets)}
    return replace(
        parts[0],
        values=np.concatenate([part.values for part in parts]),
        names=tuple(name for part in parts for name in part.names),
        metadata=tuple(each for part in parts for each in part.metadata),
        columns=by_distinct_name([*columns, (title_column, titles)]),
        notes=(note, *(f"{title}: {each}" for title, part in sheets.items() for each in part.notes)),
        source_rows=tuple(row for part in parts for row in part.source_rows or range(1, len(part) + 1)),
        source_sheets=tuple(titles),
    )


def _may_name_specimens(header: str, cells: Sequence[str]) -> bool:
    """Whole numbers fit any list, such as one of errors by component, so they need a telling header."""
    filled = [cell for cell in cells if cell]
    if len(set(filled)) < max(2, len(filled)):
        return False
    if role := role_named(header):
        return role is Role.SPECIMEN
    is_count = all(map(str.isdigit, filled)) and bool(_ROW_NUMBER.fullmatch(header_key(header)))
    return is_count or not all(map(is_number, filled))


def _places(names: Sequence[str], header: str, keys: Sequence[str]) -> list[Named | None]:
    codes = Codes(filter(None, keys))
    whole: list[Named | None] = [Named(code) if (code := codes.find(name)) else None for name in names]
    # The start of a code such as 2-1 would always be found among row numbers.
    if whole.count(None) <= len(names) / 2 or _ROW_NUMBER.fullmatch(header_key(header)):
        return whole
    return min(whole, read_scan_names(names, codes), key=lambda places: places.count(None))


def _with_columns(spectra: Spectra, table: Table, columns: dict[str, list[str]], rows: list[int | None]) -> Spectra:
    """Add the columns that the spectra's own worksheet lacks."""
    added = {
        header: ["" if row is None else cells[row] for row in rows]
        for header, cells in columns.items()
        if header not in spectra.columns
    }
    numbers = tuple(0 if row is None else table.row_numbers[row] for row in rows)
    return replace(
        spectra,
        columns={**spectra.columns, **added},
        joined={**spectra.joined, **dict.fromkeys(added, (table.body.worksheet, numbers))},
        decimal_mark=spectra.decimal_mark if spectra.decimal_mark == table.decimal_mark else "",
    )


def _by_name(spectra: Spectra, table: Table, columns: dict[str, list[str]], keys: list[str]) -> Spectra | None:
    found = {key: _places(spectra.names, key, columns[key]) for key in keys}
    misses = {key: places.count(None) for key, places in found.items()}
    key = min(found, key=lambda key: (misses[key] > len(spectra) / 2, role_named(key) is None, misses[key]))
    places, words = found[key], {"sheet": table.body.worksheet, "column": key}
    unmatched = [name for name, place in zip(spectra.names, places, strict=True) if place is None]
    if len(unmatched) > len(spectra) / 2:
        return None
    row_of = {code: row for row, code in enumerate(columns[key])}
    rows = [row_of[place.specimen] if place else None for place in places]
    if len({place.specimen for place in places if place}) < len(set(spectra.names) - set(unmatched)):
        spectra = with_specimens(spectra, [p or Named(name) for p, name in zip(places, spectra.names, strict=True)])
    spectra = _with_columns(spectra, table, {header: cells for header, cells in columns.items() if header != key}, rows)
    spectra = noted(spectra, _("Values on the worksheet “%(sheet)s” were matched by its column “%(column)s”.") % words)
    if unmatched:
        note = _("Spectra without a row on “%(sheet)s”: %(count)s, such as “%(name)s”.")
        spectra = noted(spectra, note % {**words, "count": len(unmatched), "name": unmatched[0]})
    return spectra


def _values_table(grid: Grid) -> tuple[Table, dict[str, list[str]]]:
    table = find_table(grid)
    if len(table.headers) == 1 and is_number(table.headers[0]):
        table = Table([grid.worksheet], [""], grid, decimal_mark=grid.decimal_mark)
    shown = range(len(table.headers) if len(table.headers) <= MOST_VALUE_COLUMNS else 0)
    return table, by_distinct_name((column_name(table, column), table.texts(column)) for column in shown)


def with_values_of(spectra: Spectra, grid: Grid) -> Spectra | None:
    """The spectra with the worksheet's columns beside them, or None if it does not describe them."""
    try:
        table, columns = _values_table(grid)
    except InputError:
        return None
    roles = set(guess_roles(columns).values())
    if not roles & {Role.REFERENCE, Role.SPECIES, Role.TREE}:
        return None
    keys = [header for header, cells in columns.items() if _may_name_specimens(header, cells)]
    if keys and all(spectra.names):
        return _by_name(spectra, table, columns, keys)
    # Order is the only link, so a list that names or counts anything else is not trusted.
    if len(table) != len(spectra) or (Role.SPECIMEN in roles and (any(spectra.names) or not keys)):
        return None
    note = _("Values on the worksheet “%(sheet)s” were matched by their order alone. Check that it is the same.")
    return noted(_with_columns(spectra, table, columns, list(range(len(table)))), note % {"sheet": grid.worksheet})
