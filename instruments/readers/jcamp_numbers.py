"""The tables of numbers in JCAMP-DX: plain, or compressed by squeezing, differences and repeats."""

import re
from contextlib import suppress

import numpy as np

from instruments.readers.errors import cut_short

_PLAIN = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[Ee][+-]?\d{1,3})?|\?", re.ASCII)
_COMPRESSED = re.compile(r"[@%A-Za-s][\d.]*|[+-]?[\d.]+(?:[Ee][+-]\d\d(?![\d.]))?|\?", re.ASCII)
# E and e are left out: they may be exponents.
_COMPRESSION_LETTER = re.compile(r"[@%A-DF-Za-df-s]")

# A letter stands for a sign and a first digit.
_SQUEEZED = dict(zip("@ABCDEFGHIabcdefghi", map(str, [*range(10), *range(-1, -10, -1)]), strict=True))
_DIFFERENCES = dict(zip("%JKLMNOPQRjklmnopqr", _SQUEEZED.values(), strict=True))
_REPEATS = dict(zip("STUVWXYZs", "123456789", strict=True))


def plain_numbers(text: str) -> np.ndarray:
    """Numbers parted by blanks, commas, semicolons or only their signs. A question mark is a missing one."""
    return np.array(_plain_tokens(text), dtype=np.float64)


def ordinates(lines: list[str], count: int) -> np.ndarray:
    """The y values of an (X++(Y..Y)) table, each line of which starts with an x. There must be `count` of them."""
    if not _COMPRESSION_LETTER.search("".join(lines)):
        # Blanks are the usual separator, and much the quickest to split at.
        for split in (str.split, _plain_tokens):
            tokens = [token for line in lines for token in split(line)[1:]]
            if len(tokens) == count:
                with suppress(ValueError):
                    return np.array(tokens, dtype=np.float64)
    try:
        values = _decompress(lines, count)
    except (ValueError, IndexError) as error:
        raise cut_short() from error
    if len(values) != count:
        raise cut_short()
    return np.array(values)


def _plain_tokens(text: str) -> list[str]:
    tokens = _PLAIN.findall(text)
    return [token.replace("?", "nan") for token in tokens] if "?" in text else tokens


def _decompress(lines: list[str], count: int) -> list[float]:
    values: list[float] = []
    ends_in_difference = False
    for line in lines:
        row, is_difference = _decompress_line(line, count + 1 - len(values), values[-1:])
        if not row:
            continue
        # After a difference, the next line repeats the last value as a check.
        if ends_in_difference:
            check = row.pop(0)
            # Some programs write no true value on the closing line, which holds nothing else.
            if abs(check - values[-1]) > 1 and (row or len(values) < count):
                raise cut_short()
        values += row
        ends_in_difference = is_difference
    return values


def _decompress_line(line: str, room: int, previous: list[float]) -> tuple[list[float], bool]:
    row: list[float] = []
    step = None
    for token in _COMPRESSED.findall(line)[1:]:
        letter = token[0]
        if letter in _DIFFERENCES:
            step = float(_DIFFERENCES[letter] + token[1:])
            row.append((row or previous)[-1] + step)
        elif letter in _REPEATS:
            repeats = int(_REPEATS[letter] + token[1:])
            if len(row) + repeats - 1 > room:
                raise cut_short()
            last = row[-1]
            row += [last + (step or 0) * repeat for repeat in range(1, repeats)]
        else:
            step = None
            row.append(np.nan if letter == "?" else float(_SQUEEZED.get(letter, letter) + token[1:]))
    return row, step is not None
