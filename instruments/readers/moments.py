"""When each scan of a file was made, from whatever says so."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from instruments.readers.spectra import Spectra
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets import header_key
from lims.sheets.dates import day_comes_first, parse_moment
from lims.sheets.numbers import is_missing

_DATE_HEADER = re.compile(r"(?:scan|check|measure(?:ment|d))?(?:date|datum|datetime)|.{0,4}日期(?:时间)?")
_DATE_CELL = re.compile(r"\d{4}\s*[-/.年]\s*\d{1,2}\s*[-/.月]\s*\d|\d{1,2}([-/.])(?:\d{1,2}|[A-Za-z]{3})\1\d{4}")
_CLOCK_CELL = re.compile(r"(?:上午|下午)?\s*\d{1,2}:\d\d(?::\d\d)?\s*(?:[ap]m)?", re.IGNORECASE)
_DATE_IN_A_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_.年](\d\d?)[-_.月](\d\d?)|(\d\d)(\d\d))"
    r"(?:[-_ T]?([01]\d|2[0-3])([0-5]\d)([0-5]\d))?(?!\d)"
)


def moments_of(spectra: Spectra, path: str) -> list[datetime | None]:
    """From the file's own record, else a column of dates, else a year-first date in the name or the folder."""
    in_column = _in_columns(spectra, path)
    return [
        metadata.measured_at or in_column[row] or _in_name(f"{path}/{spectra.names[row]}")
        for row, metadata in enumerate(spectra.metadata)
    ]


def _holds(cells: Sequence[str], kind: re.Pattern[str]) -> bool:
    filled = [cell.strip() for cell in cells if not is_missing(cell)]
    return 2 * sum(bool(kind.match(cell)) for cell in filled) > len(filled)


def _in_columns(spectra: Spectra, path: str) -> list[datetime | None]:
    columns = spectra.columns
    headed = [header for header in columns if _DATE_HEADER.fullmatch(header_key(header))]
    if not (dated := headed or [header for header in columns if _holds(columns[header], _DATE_CELL)]):
        return [None] * len(spectra)
    days = columns[dated[0]]
    clocks = next((cells for cells in columns.values() if _holds(cells, _CLOCK_CELL)), [""] * len(days))
    day_first, found = day_comes_first(days), []
    for row, (day, clock) in enumerate(zip(days, clocks, strict=True)):
        lacks_clock = ":" not in day and not is_missing(day) and _CLOCK_CELL.fullmatch(clock.strip())
        try:
            found.append(_in_name(day) if len(day) == 8 and day.isdigit() else None)
            found[-1] = found[-1] or parse_moment(f"{day} {clock}" if lacks_clock else day, day_first)
        except InputError as error:
            facts = {"file": path, "row": spectra.origin(row, dated[0])[1], "problem": error}
            raise InputError(_("%(file)s, row %(row)d: %(problem)s") % facts) from error
    return found


def _in_name(name: str) -> datetime | None:
    for parts in reversed(_DATE_IN_A_NAME.findall(name)):
        with suppress(ValueError):
            year, month, day, hour, minute, second = [*map(int, filter(None, parts)), 0, 0, 0][:6]
            return datetime(year, month, day, hour, minute, second)
    return None
