"""What the user says about how a sheet is read. Whatever is left unsaid is found from the cells."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import StrEnum
from typing import Any

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets.places import Place

NO_HEADER = 0


class Orientation(StrEnum):
    """Whether each record or spectrum has a row or a column."""

    ROWS = "rows"
    COLUMNS = "columns"


@dataclass(frozen=True)
class SheetChoices:
    worksheets: tuple[str, ...] = ()
    header_row: int | None = None  # The source's own row number, or NO_HEADER.
    orientation: Orientation | None = None
    # The axis of spectra, in one of three ways: a row or column, its ends with even steps between, or every value.
    axis_at: Place | None = None
    axis_ends: tuple[float, float] | None = None
    axis_values: tuple[float, ...] = ()
    values_at: Place | None = None  # The columns, or rows, over which the spectra run.
    leave_out: tuple[Place, ...] = ()
    keep: tuple[Place, ...] = ()  # Read as data, though it would be left out.

    def __bool__(self) -> bool:
        return self != SheetChoices()

    def leaves_out(self, place: Place) -> bool:
        return any(chosen.covers(place) for chosen in self.leave_out)

    def leaves_out_row(self, worksheet: str, row: int) -> bool:
        return self.leaves_out(Place(worksheet, (row, row)))

    def keeps(self, place: Place) -> bool:
        return any(chosen.covers(place) for chosen in self.keep)

    def merged(self, answer: "SheetChoices") -> "SheetChoices":
        """These choices with a later answer laid over them."""
        mine, new = self.as_json(), answer.as_json()
        if new.keys() & _AXIS:
            mine = {name: value for name, value in mine.items() if name not in _AXIS}
        for name, opposite in (("leave_out", "keep"), ("keep", "leave_out")):
            earlier = (place for place in mine.get(name, ()) if place not in answer.as_json().get(opposite, ()))
            new[name] = list(dict.fromkeys([*earlier, *new.get(name, ())]))
        return SheetChoices.from_json(mine | new)

    def as_json(self) -> dict[str, Any]:
        """Only what was chosen, such as {"header_row": 3, "axis_ends": [900, 1700], "leave_out": ["Scans!5:9"]}."""
        chosen = ((field.name, getattr(self, field.name)) for field in fields(self))
        return {name: _plain(value) for name, value in chosen if value not in (None, ())}

    @classmethod
    def from_json(cls, chosen: object) -> "SheetChoices":
        if not isinstance(chosen, Mapping):
            raise InputError(_("The choices for reading a sheet must be a JSON object."))
        values = {}
        for name, value in chosen.items():
            if name not in _PARSERS:
                raise InputError(
                    _("There is no choice “%(name)s” for reading a sheet. Use one of: %(names)s.")
                    % {"name": name, "names": ", ".join(_PARSERS)}
                )
            try:
                if value not in (None, "", [], ()):
                    values[name] = _PARSERS[name](value)
            except InputError:
                raise
            except (TypeError, ValueError, OverflowError):
                raise InputError(
                    _("The choice “%(name)s” cannot be “%(value)s”.") % {"name": name, "value": str(value)[:60]}
                ) from None
        if len(values.keys() & _AXIS) > 1:
            raise InputError(_("Give the axis in one way only: its place, its first and last value, or its values."))
        return cls(**values)


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return list(map(_plain, value))
    return str(value) if isinstance(value, Place | Orientation) else value


def _each(value: object) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _row(value: object) -> int:
    if (row := int(str(value))) < 0:
        raise ValueError(value)
    return row


def _place(value: object) -> Place:
    return Place.parse(str(value))


def _numbers(value: object) -> tuple[float, ...]:
    numbers = tuple(map(float, _each(value)))
    if len(set(numbers)) < 2 or not all(map(math.isfinite, numbers)):
        raise ValueError(value)
    return numbers


def _ends(value: object) -> tuple[float, float]:
    first, last = _numbers(value)
    return first, last


_AXIS = {"axis_at", "axis_ends", "axis_values"}
_PARSERS: dict[str, Any] = {
    "worksheets": lambda value: tuple(map(str, _each(value))),
    "header_row": _row,
    "orientation": Orientation,
    "axis_at": _place,
    "axis_ends": _ends,
    "axis_values": _numbers,
    "values_at": _place,
    "leave_out": lambda value: tuple(map(_place, _each(value))),
    "keep": lambda value: tuple(map(_place, _each(value))),
}
