"""Accounting for what lies outside a table."""

from collections.abc import Sequence

from lims.i18n import gettext as _
from lims.sheets.account import Account
from lims.sheets.choices import SheetChoices
from lims.sheets.grid import Grid
from lims.sheets.numbers import is_number


def looks_like_data(grid: Grid, rows: Sequence[int] | None = None, *, least_numbers: int = 1) -> bool:
    """Whether the rows hold a long run of numbers, or three records with `least_numbers` each. Notes hold neither."""
    rows = range(len(grid)) if rows is None else rows
    sample = ([cell for cell in grid.row(row, 60) if cell] for row in [*rows[:100], *rows[100:][-20:]])
    counts = [(len(cells), sum(map(is_number, cells))) for cells in sample]
    records = sum(cells > 1 and numbers >= least_numbers for cells, numbers in counts)
    return records >= 3 or counts.count((1, 1)) >= 5 or any(numbers >= 8 for _cells, numbers in counts)


def leave_out_strays(account: Account, grid: Grid) -> None:
    account.leave_out(grid.strays, _("It lies far from the table."))


def leave_out_worksheet(account: Account, grid: Grid, reason: str, taken_by: SheetChoices | None = None) -> None:
    account.leave_out([grid.place], reason, looks_like_data=looks_like_data(grid), taken_by=taken_by)
