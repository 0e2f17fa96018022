"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from decimal import Context, Decimal

from lims.errors import InputError
from lims.i18n import gettext as _

MISSING = frozenset({"", "-", "--", "–", "—", "/", ".", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "无", "缺"})

_PLAIN = re.compile(r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ ',.])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d*))?", re.ASCII)
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}", re.ASCII)
_NEGATIVE = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "。": ".", "’": "'"})
_SUPERSCRIPT = re.compile("[²³¹⁰-₉①-⒛]")
# Spreadsheets hold 15 digits; any further ones are the round-off of a formula.
_SPREADSHEET_DIGITS = Context(prec=15)


def _tidy(text: str) -> str:
    text = text.strip()
    # Normalising would turn 10³ into 103.
    if not text.isascii() and not _SUPERSCRIPT.search(text):
        text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES)
    if text.endswith("%") and len(text) > 1:
        # The sign is the number's unit, as it would be in the header.
        text = text[:-1].rstrip()
    if negative := _NEGATIVE.fullmatch(text):
        return "-" + (negative[1] or negative[2]).strip()
    return text


def is_number(text: str) -> bool:
    text = _tidy(text)
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def is_per_cent(text: str) -> bool:
    return text.rstrip().endswith(("%", "％")) and is_number(text)


def is_missing(text: str) -> bool:
    return text.strip().casefold() in MISSING


def decimal_mark_of(text: str) -> str:
    """The decimal mark that this one cell proves, or "" where it proves none."""
    text = _tidy(text)
    if _EITHER_WAY.fullmatch(text):
        return ""
    if grouped := _GROUPED.fullmatch(text):
        return grouped[3] or {",": ".", ".": ","}.get(grouped[2], "")
    if _PLAIN.fullmatch(text):
        return next((mark for mark in ".," if mark in text[:-1]), "")
    return ""


def _canonical(text: str, decimal_mark: str) -> str | None:
    tidy = _tidy(text)
    if either := _EITHER_WAY.fullmatch(tidy):
        if either[1] == "," and not decimal_mark:
            raise InputError(
                _("“%(text)s” could mean %(small)s or %(large)s. Write the one that is meant.")
                % {"text": text, "small": tidy.replace(",", "."), "large": tidy.replace(",", "")}
            )
        return tidy.replace(either[1], "." if either[1] == (decimal_mark or ".") else "")
    if grouped := _GROUPED.fullmatch(tidy):
        return grouped[1].replace(grouped[2], "") + (f".{grouped[4]}" if grouped[4] else "")
    if _PLAIN.fullmatch(tidy) and abs(float(tidy.replace(",", "."))) < float("inf"):
        return tidy.replace(",", ".")
    if is_missing(tidy):
        return None
    raise InputError(_("“%(text)s” is not a number. Correct it, or empty the cell.") % {"text": text[:40]})


def parse_number(text: str, decimal_mark: str = "") -> Decimal | None:
    """None for an empty cell or n/a, and 47.1 for 47.1%. `decimal_mark` settles only the likes of 1,234."""
    canonical = _canonical(text, decimal_mark)
    if canonical is None:
        return None
    number = Decimal(canonical)
    if len(number.as_tuple().digits) > _SPREADSHEET_DIGITS.prec:
        number = _SPREADSHEET_DIGITS.normalize(number)
    return Decimal(f"{number:f}")


def parse_float(text: str, decimal_mark: str = "") -> float:
    """As `parse_number`, to full precision and with NaN for a missing value."""
    return float(_canonical(text, decimal_mark) or "nan")


def natural_order(text: str) -> list[str | float]:
    """A key that sorts T2 before T10."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]
