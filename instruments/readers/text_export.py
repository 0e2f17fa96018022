"""What vendors' text exports share: lines of settings above a block of numbers."""

import re
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np

from instruments.readers.errors import FormatError, cut_short
from lims.errors import InputError
from lims.i18n import gettext as _

if TYPE_CHECKING:
    from lims.sheets import Grid

HEAD_BYTES = 8192


def head_matches(data: bytes, pattern: bytes) -> bool:
    """Look for an ASCII marker near the top. Without its zero bytes, UTF-16 spells the marker too."""
    return re.search(pattern, data[:HEAD_BYTES].replace(b"\0", b""), re.IGNORECASE) is not None


def line_at(grid: "Grid", row: int) -> str:
    return " ".join(grid.row(row)).strip()


def numbers_below(grid: "Grid", heading_row: int) -> np.ndarray:
    """The rows after a heading, down to the last that starts with a number."""
    from lims.sheets.numbers import is_number

    stop = len(grid)
    while stop > heading_row + 1 and not is_number(grid.row(stop - 1, 1)[0]):
        stop -= 1
    if stop == heading_row + 1:
        raise cut_short()
    return numbers_in(grid, range(heading_row + 1, stop), range(grid.width(heading_row + 1)))


def numbers_under(header: str, body: str, name: str) -> np.ndarray:
    """A block of bare numbers, whose header has been cut off."""
    from lims.sheets import read_grid

    if not body.strip():
        raise cut_short()
    # Empty lines stand in for the header, so that messages give the file's own row numbers.
    lines = ("\t".join(line.split()) for line in body.split("\n"))
    grid = read_grid(("\n" * header.count("\n") + "\n".join(lines)).encode(), name)
    return numbers_in(grid, range(len(grid)), range(grid.width(0)))


def numbers_in(grid: "Grid", rows: range, columns: range) -> np.ndarray:
    text = "\n".join(grid.lines[rows.start : rows.stop]).replace(grid.joint, "\x1f")
    # With only one mark in sight it is the decimal one: instruments do not group thousands.
    if "," not in text or "." not in text:
        try:
            lines = text.replace(",", ".").split("\n")
            return np.loadtxt(lines, delimiter="\x1f", usecols=columns, comments=None, ndmin=2)
        except ValueError:
            pass
    return np.array([_numbers_of_row(grid, row, columns) for row in rows])


def _numbers_of_row(grid: "Grid", row: int, columns: range) -> list[float]:
    from lims.sheets.numbers import parse_float

    cells = grid.row(row)[columns.start : columns.stop]
    if len(cells) < len(columns):
        raise cut_short()
    try:
        # Java and .NET write a division by zero as a sign, or as a question mark where the code page lacks the sign.
        return [
            parse_float(re.sub(r"^[-+]?(inf\w*|∞|\?|\ufffd)$", "", cell.lower()), grid.decimal_mark) for cell in cells
        ]
    except InputError as error:
        reason = _("Row %(row)d: %(reason)s") % {"row": grid.row_numbers[row], "reason": error}
        raise FormatError(reason) from error


def notes_on_shortfall(data: bytes) -> list[str]:
    """For fewer points than the header announces: a chosen range if the last line is whole, and otherwise a cut."""
    if not data.rstrip(b"\0").endswith((b"\n", b"\r")):
        raise cut_short()
    return [_("The file has fewer points than its header announces. Check that it was copied whole.")]


def text_after(label: str, header: str) -> str:
    """The rest of the first line in which a pattern is found."""
    match = re.search(rf"(?:{label})[ \t]*(?P<rest>.*)", header, re.IGNORECASE | re.MULTILINE)
    return match["rest"].strip() if match else ""


def number_after(label: str, header: str) -> float | None:
    match = re.match(r"\d{1,12}(?:[.,]\d+)?(?:e[-+]?\d\d?)?", text_after(label, header), re.IGNORECASE)
    return float(match[0].replace(",", ".")) if match else None


def count_after(label: str, header: str) -> int | None:
    return int(number_after(label, header) or 0) or None


def moment_in(text: str, day_first: bool | None = None) -> datetime | None:
    """None where the text is no date, or could be two."""
    from lims.sheets import parse_moment

    try:
        return parse_moment(text, day_first)
    except InputError:
        return None
