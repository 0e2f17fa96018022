"""Dates and times as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets.numbers import is_missing

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_CLOCK = re.compile(
    r"[\sT,]*(?P<before>上午|下午)?\s*(?<!\d)(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"\s*(?P<after>[ap]m)?$",
    re.IGNORECASE,
)
_YEAR_FIRST = re.compile(r"(\d{4})\s*[-/.年 ]\s*(\d{1,2})\s*[-/.月 ]\s*(\d{1,2})\s*[日号.]?")
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.]) ?(\d{1,2})\2 ?(\d{4})")
_DAY_THEN_NAME = re.compile(r"(?P<day>\d{1,2})(?:st|nd|rd|th)?[-/. ]*(?P<name>[a-z]{3,})[-/., ]+(?P<year>\d{4}|\d\d)")
_NAME_THEN_DAY = re.compile(r"(?P<name>[a-z]{3,})[-/. ]*(?P<day>\d{1,2})(?:st|nd|rd|th)?[-/., ]+(?P<year>\d{4})")
_SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
_SERIAL_ORIGIN = datetime(1899, 12, 30)


def _split_clock(text: str) -> tuple[str, re.Match[str] | None]:
    text = unicodedata.normalize("NFKC", text).strip()[:60]
    clock = _CLOCK.search(text)
    return (text[: clock.start()] if clock else text).casefold(), clock


def day_comes_first(texts: Iterable[str]) -> bool | None:
    """Whether a column writes 31/01/2024 or 01/31/2024; None where it shows neither, or both."""
    orders = set()
    for text in texts:
        if parts := _YEAR_LAST.fullmatch(_split_clock(text)[0]):
            if int(parts[1]) > 12:
                orders.add(True)
            if int(parts[3]) > 12:
                orders.add(False)
    return orders.pop() if len(orders) == 1 else None


def _day(text: str, day_first: bool | None) -> date:
    if parts := _YEAR_FIRST.fullmatch(text):
        return date(*map(int, parts.groups()))
    if parts := _YEAR_LAST.fullmatch(text):
        first, second, year = int(parts[1]), int(parts[3]), int(parts[4])
        if first > 12 or second > 12 or first == second:
            day_first = first > 12
        elif day_first is None and parts[2] == ".":
            day_first = True
        elif day_first is None:
            raise InputError(
                _("“%(text)s” could mean %(one)s or %(other)s. Write the year first, as in these.")
                % {"text": text, "one": date(year, second, first), "other": date(year, first, second)}
            )
        return date(year, second, first) if day_first else date(year, first, second)
    if parts := _DAY_THEN_NAME.fullmatch(text) or _NAME_THEN_DAY.fullmatch(text):
        month = [name.startswith(parts["name"]) for name in _MONTHS].index(True) + 1
        year = datetime.strptime(parts["year"], "%y" if len(parts["year"]) == 2 else "%Y").year
        return date(year, month, int(parts["day"]))
    raise ValueError(text)


def _time(clock: re.Match[str] | None) -> time:
    if clock is None:
        return time()
    hour, half = int(clock["hour"]), (clock["before"] or clock["after"] or "").casefold()
    if half:
        hour = hour % 12 + (12 if half in ("pm", "下午") else 0)
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))


def parse_moment(text: str, day_first: bool | None = None) -> datetime | None:
    """None for an empty cell; midnight where there is no time of day; naive unless the text gives an offset."""
    if is_missing(text):
        return None
    day, clock = _split_clock(text)
    if _SERIAL.fullmatch(day):
        return _SERIAL_ORIGIN + timedelta(seconds=round(float(day.replace(",", ".")) * 86400))
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        pass
    try:
        return datetime.combine(_day(day, day_first), _time(clock))
    except InputError:
        raise
    except ValueError:
        raise InputError(_("“%(text)s” is not a date. Write it like 2024-01-31.") % {"text": text[:40]}) from None
