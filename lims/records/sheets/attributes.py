"""The columns of any import that hold attributes: which one each is, and what its cells say."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from lims.errors import InputError
from lims.records.models import Attribute, Kind
from lims.records.models.attributes import Value
from lims.records.units import factor_between, is_unit, scaled
from lims.sheets import parse_moment, parse_number, split_unit
from lims.sheets.dates import day_comes_first
from lims.sheets.numbers import is_missing

from .choices import RecordChoices
from .columns import Column
from .constants import value_of
from .matching import Matcher

# The role of a column is this and the attribute's key, or else the kind of a new attribute that is named after it.
OF_ATTRIBUTE = "attribute:"
# Among treatments, these are the control's.
_CLASS_NAMES = ("none", "无")


def is_attribute(role: str) -> bool:
    return role.startswith(OF_ATTRIBUTE) or role.partition(":")[0] in Kind.values


def attribute_column(attribute: Attribute, **options: Any) -> Column:
    kind: Any = attribute.kind if attribute.kind in (Kind.NUMBER, Kind.DATE) else "text"
    return Column(OF_ATTRIBUTE + attribute.key, str(attribute), attribute.names, kind, attribute.unit, **options)


def new_column(kind: str, header: str) -> Column:
    """Its cells stay text until its attribute is made."""
    return Column(f"{kind}:{header}", header, in_template=False)


def new_roles() -> dict[str, str]:
    return {kind.value: _("New attribute: %(kind)s") % {"kind": kind.label.lower()} for kind in Kind}


def fits_unit(column: Column, unit: str) -> bool:
    """“Ring (mm)” is a ring's width, and not its number."""
    return not column.is_numeric or bool(column.unit) or not is_unit(unit)


class AttributeColumns:
    def __init__(self, known: Iterable[Attribute], choices: RecordChoices) -> None:
        self.known, self.choices = {OF_ATTRIBUTE + each.key: each for each in known}, choices
        self.matcher = Matcher([attribute_column(each) for each in self.known.values()])

    def named_by(self, header: str) -> Attribute | None:
        match = self.matcher.match(header)
        return self.known[match.column.key] if match and match.is_sure and fits_unit(match.column, match.unit) else None

    def unit_of(self, header: str) -> str:
        match = self.matcher.match(header)
        return self.choices.units.get(header) or (match.unit if match else split_unit(header)[1])

    def notes_on_unit(self, header: str, attribute: Attribute) -> list[str]:
        if not attribute.unit or header in self.choices.scales:
            return []
        if not (unit := self.unit_of(header)):
            text = _("“%(column)s” states no unit, and is taken to be in %(unit)s.")
            return [text % {"column": header, "unit": attribute.unit}]
        if (factor := factor_between(unit, attribute.unit)) in (None, 1):
            return []
        text = _("The numbers of “%(column)s” are multiplied by %(factor)s, and stored as %(property)s.")
        return [text % {"column": header, "factor": f"{float(factor or 1):g}", "property": attribute.heading}]

    def attribute_for(self, header: str, role: str) -> Attribute:
        """A new one is not yet saved, and does not yet know its holder."""
        if role.startswith(OF_ATTRIBUTE):
            if role not in self.known:
                raise InputError(_("There is no attribute “%(key)s”.") % {"key": role.removeprefix(OF_ATTRIBUTE)})
            return self.known[role]
        if found := self.named_by(header):
            return found
        kind, (name, unit) = role.partition(":")[0], split_unit(header)
        new = Attribute(name=(header if unit and kind != Kind.NUMBER else name or header)[:100], kind=kind)
        new.unit = self.unit_of(header)[:30] if kind == Kind.NUMBER else ""
        if clash := next((each for each in self.known.values() if each.header_keys & new.header_keys), None):
            text = _("The lab has another attribute called “%(name)s”. Rename the column “%(column)s”.")
            raise InputError(text % {"name": clash.heading, "column": header})
        new.give_key([each.key for each in self.known.values()])
        self.known[OF_ATTRIBUTE + new.key] = new
        return new

    def reader(
        self, header: str, attribute: Attribute, texts: Sequence[str], mark: str
    ) -> Callable[[str], Value | None]:
        """What turns one of the column's texts into a value. It raises InputError."""
        column, unit = attribute_column(attribute), self.unit_of(header)
        scale = parse_number(self.choices.scales.get(header) or "1", ".")
        if column.is_numeric and not (scale and factor_between(unit, attribute.unit)):
            text = _("The column “%(column)s” cannot be converted to %(name)s. Correct its unit or its factor.")
            raise InputError(text % {"column": header, "name": attribute.heading})
        day_first = day_comes_first(set(texts)) if attribute.kind == Kind.DATE else None
        # Statistics programs save clones 1 and 2 as 1.0 and 2.0 once their column has a gap.
        has_points = all(re.fullmatch(r"[0-9]+\.0", text) for text in texts if not is_missing(text))

        @cache
        def read(text: str) -> Value | None:
            if attribute.kind == Kind.NUMBER:
                number = value_of(column, text, unit, mark) if text else None
                return None if number is None else stored_value(attribute, scaled(number, scale or Decimal(1)))
            if attribute.kind == Kind.DATE:
                moment = parse_moment(text, day_first)
                return stored_value(attribute, moment.date()) if moment else None
            return stored_value(attribute, text.removesuffix(".0") if has_points else text)

        return read


def stored_value(attribute: Attribute, value: Any) -> Value | None:
    if isinstance(value, str) and is_missing(value) and value.casefold() not in _CLASS_NAMES:
        return None
    try:
        return attribute.checked(float(value) if isinstance(value, Decimal) else value)
    except ValidationError as error:
        raise InputError(" ".join(error.messages)) from None
