"""The number formats that change what a cell says: 0.471 shown as 47.1%, and 7 shown as 007."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial

Shown = Callable[[float], str]
# By row and column, both from 0.
FormattedCells = dict[tuple[int, int], Shown]

PER_CENT_FORMAT_IDS = (9, 10)  # Built into Excel, so that a file does not spell them out.

_TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|.', re.DOTALL)


def plain(number: float) -> str:
    return repr(number).removesuffix(".0")


def per_cent(number: float) -> str:
    # In floats, 0.471 × 100 is 47.099999999999994.
    return f"{Decimal(repr(number)).scaleb(2).normalize():f}%"


def _padded(pieces: list[str | None], number: float) -> str:
    """None in `pieces` is the place of a digit."""
    if number < 0 or number % 1:
        return plain(number)
    places = pieces.count(None)
    digits = f"{number:.0f}".zfill(places)
    spare = len(digits) - places + 1
    filling = iter([digits[:spare], *digits[spare:]])
    return "".join(next(filling) if piece is None else piece for piece in pieces).strip()


def shown_by(format_code: str) -> Shown | None:
    """None for a format that only rounds or decorates, since the cell's own value is then the better one."""
    tokens = [token for token in _TOKEN.findall(format_code) if token[0] not in "[_*"]
    tokens = tokens[: tokens.index(";")] if ";" in tokens else tokens
    if "%" in tokens:
        return per_cent
    # In quotes the sign is only shown, and multiplies nothing.
    if any(token.strip('\\" ') in ("%", "％") for token in tokens):
        return lambda number: f"{plain(number)}%"
    if tokens.count("0") < 2 or any(token in "#?.,@/:" or token.lower() in "ymdhse" for token in tokens):
        return None
    return partial(_padded, [None if token == "0" else token.removeprefix("\\").strip('"') for token in tokens])
