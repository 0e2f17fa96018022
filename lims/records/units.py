"""Converting between the units in which labs keep their values."""

import unicodedata
from decimal import Decimal

from django.utils.translation import gettext as _

from lims.errors import InputError
from lims.sheets import header_key

# Each unit's size in the first unit of its group.
_GROUPS: list[dict[str, str]] = [
    {"mm": "1", "毫米": "1", "cm": "10", "厘米": "10", "m": "1000", "米": "1000"},
    {"n": "1", "牛": "1", "kn": "1000", "千牛": "1000", "kgf": "9.80665"},
    {"g": "1", "克": "1", "mg": "0.001", "kg": "1000"},
    {"mpa": "1", "nmm2": "1", "兆帕": "1", "gpa": "1000", "kgfcm2": "0.0980665"},
    {"gcm3": "1", "gml": "1", "gcc": "1", "kgm3": "0.001"},
    {"cm3": "1", "ml": "1", "mm3": "0.001"},
    {"j": "1", "焦": "1", "kj": "1000"},
    {"%": "1", "pct": "1", "percent": "1"},
    {"years": "1", "year": "1", "a": "1", "yr": "1", "年": "1"},
]


def unit_key(unit: str) -> str:
    return header_key(unit) or unicodedata.normalize("NFKC", unit).strip()


def is_unit(text: str) -> bool:
    return any(unit_key(text) in sizes for sizes in _GROUPS)


def factor_between(stated: str, wanted: str) -> Decimal | None:
    """What turns a number in the stated unit into the wanted one, if anything does. No unit agrees with any."""
    have, want = unit_key(stated), unit_key(wanted)
    if not stated or not wanted or have == want:
        return Decimal(1)
    sizes = next((sizes for sizes in _GROUPS if have in sizes and want in sizes), None)
    return Decimal(sizes[have]) / Decimal(sizes[want]) if sizes else None


def unit_factor(stated: str, wanted: str) -> Decimal:
    if factor := factor_between(stated, wanted):
        return factor
    raise InputError(_("Give these values in %(wanted)s, not in “%(stated)s”.") % {"wanted": wanted, "stated": stated})


def scaled(number: Decimal, factor: Decimal) -> Decimal:
    """With the digits that were written, and no zeros that the factor would add."""
    return number if factor == 1 else Decimal(f"{(number * factor).normalize():f}")


def half_step_of(number: Decimal) -> Decimal:
    """How far rounding to its last digit may have moved a number."""
    return Decimal(1).scaleb(int(number.as_tuple().exponent)) / 2
