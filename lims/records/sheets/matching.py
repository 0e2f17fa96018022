"""Which column a header names, whatever its language, its extra words and the way it gives its unit."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from lims.records.units import factor_between, is_unit
from lims.sheets import header_key, split_unit
from lims.sheets.vocabulary import FILLERS

from .choices import REFERENCE
from .columns import Column

_UNIT_AS_LAST_WORD = re.compile(r"(.+?)(?:\s+in\s+|[\s_,，]+|(?<=[一-鿿])(?=[A-Za-z%]))([^\s_,，]{1,8})")
_SYMBOL_AT_THE_END = re.compile(r"(?:(?<=[一-鿿])|\s)[A-Za-zσρΔ](?:[a-zW]|max|bW)?$")
_LONGEST_HEADER = 100


@dataclass(frozen=True)
class Match:
    column: Column
    unit: str
    is_sure: bool = True


def reference_column(header: str) -> Column:
    """Its numbers stay in the sheet's unit until their property is known."""
    return Column(f"{REFERENCE}:{header}", header, kind="number", in_template=False)


def _spellings(header: str) -> Iterator[tuple[str, str]]:
    """The ways to cut a header into a name and a unit."""
    name, unit = split_unit(header)
    if not is_unit(unit) and (inner := re.fullmatch(r"\w{1,4}\s*[/,，]\s*(.+)", unit)) and is_unit(inner[1]):
        unit = inner[1]  # "Width (b/mm)"
    yield name, unit
    yield header, unit if is_unit(unit) else ""
    if not unit and (parts := _UNIT_AS_LAST_WORD.fullmatch(header)) and is_unit(parts[2]):
        yield parts[1], parts[2]


class Matcher:
    def __init__(self, columns: Sequence[Column], is_property: Callable[[str], bool] = lambda _header: False) -> None:
        self.columns = {column.key: column for column in columns}
        self.required = [column.key for column in columns if column.required]
        self._is_property = is_property
        self._sure: dict[str, list[Column]] = defaultdict(list)
        self._weak: dict[str, list[Column]] = defaultdict(list)
        # A column's key and label come before another column's alias.
        for column in columns:
            for name in (column.key, column.label):
                self._sure[header_key(name)].append(column)
        for column in columns:
            for alias in column.aliases:
                self._sure[header_key(alias)].append(column)
            for alias in column.weak_aliases:
                self._weak[header_key(alias)].append(column)
        self._sure.pop("", None)
        self.match = lru_cache(4096)(self._match)

    def _match(self, header: str) -> Match | None:
        if not 0 < len(header) <= _LONGEST_HEADER:
            return None
        spellings = list(_spellings(header))
        if found := self._among(self._sure, spellings, True):
            return found
        if self._is_property(header):
            return Match(reference_column(header), split_unit(header)[1])
        bare = [(FILLERS.sub("", name).strip(), unit) for name, unit in spellings]
        bare += [(_SYMBOL_AT_THE_END.sub("", name), unit) for name, unit in [*spellings, *bare]]
        return self._among(self._sure, bare, False) or self._among(self._weak, [*spellings, *bare], False)

    def _among(self, names: dict[str, list[Column]], spellings: list[tuple[str, str]], is_sure: bool) -> Match | None:
        for name, unit in spellings:
            for column in names.get(header_key(name), ()):
                if not is_unit(unit) and column in self._sure.get(header_key(unit), ()):
                    return Match(column, "", is_sure)  # "Width (b)"
                # "W (mm)" is no moisture content. A unit that is unknown is refused later, by name.
                if not (is_unit(unit) and column.is_numeric) or factor_between(unit, column.unit):
                    return Match(column, unit, is_sure)
        return None

    def keys_in(self, cells: Sequence[str]) -> set[str]:
        return {found.column.key for cell in cells if cell and (found := self.match(cell))}
