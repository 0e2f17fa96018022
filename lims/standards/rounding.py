"""Rounding after GB/T 8170: once, to the nearest multiple of an interval, an exact half to the even multiple."""

from decimal import Decimal
from fractions import Fraction


def round_to(value: Decimal | Fraction | int, interval: Decimal) -> Decimal:
    """Round without passing through binary floating point, in which 0.35 lies under the half."""
    rounded = round(Fraction(value) / Fraction(interval)) * interval
    return Decimal(plain(rounded))


def plain(number: Decimal) -> str:
    """A number with the digits it has, and no exponent."""
    return format(number, "f")
