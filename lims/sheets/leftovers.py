"""Accounting for what lies outside a table."""

from collections.abc import Sequence

from lims.i18n import gettext as _
from lims.i18n import listed
from lims.sheets.account import Account, Question, Undecided
from lims.sheets.choices import SheetChoices
from lims.sheets.grid import Grid
from lims.sheets.numbers import is_number
from lims.sheets.places import row_places


def _counts_up(cells: list[str]) -> bool:
    """Whether these cells number the columns."""
    numbers = [int(cell) for cell in cells if cell.isascii() and cell.isdigit() and len(cell) < 9]
    return len(numbers) == 8 and numbers == list(range(numbers[0], numbers[0] + 8))


def looks_like_data(grid: Grid, rows: Sequence[int] | None = None, *, least_numbers: int = 1) -> bool:
    """Whether the rows hold a long run of numbers, or three records with `least_numbers` each. Notes hold neither."""
    rows = range(len(grid)) if rows is None else rows
    sample = ([cell for cell in grid.row(row, 60) if cell] for row in [*rows[:100], *rows[100:][-20:]])
    counts = [(len(cells), sum(map(is_number, cells))) for cells in sample if not _counts_up(cells[-8:])]
    records = sum(cells > 1 and numbers >= least_numbers for cells, numbers in counts)
    return records >= 3 or counts.count((1, 1)) >= 5 or any(numbers >= 8 for _cells, numbers in counts)


def leave_out_strays(account: Account, grid: Grid) -> None:
    account.leave_out(grid.strays, _("It lies far from the table."))


def leave_out_worksheet(account: Account, grid: Grid, reason: str, taken_by: SheetChoices | None = None) -> None:
    account.leave_out([grid.place], reason, looks_like_data=looks_like_data(grid), taken_by=taken_by)


def leave_out_titles(account: Account, grid: Grid, rows: Sequence[int]) -> None:
    """Rows above or below a table. Lines of settings have one number each, and are no data."""
    places = row_places(grid.worksheet, (grid.row_numbers[row] for row in rows))
    is_data = bool(rows) and looks_like_data(grid, rows, least_numbers=2)
    account.leave_out(places, _("It stands outside the table."), looks_like_data=is_data)


def chosen_grids(grids: Sequence[Grid], choices: SheetChoices, account: Account) -> list[Grid]:
    """The worksheets to read, without what the user leaves out. Hidden ones are read only if they are chosen."""
    titles = [grid.worksheet for grid in grids]
    if any(titles) and (unknown := [title for title in choices.worksheets if title not in titles]):
        text = _("There is no worksheet “%(name)s” with anything on it. Choose among: %(titles)s.")
        raise Undecided(Question(text % {"name": unknown[0], "titles": listed(titles)}, "worksheets"))
    chosen = []
    for grid in grids:
        if grid.worksheet and choices.worksheets and grid.worksheet not in choices.worksheets:
            account.leave_out([grid.place], _("It was not chosen."))
        elif grid.is_hidden and not (choices.worksheets or choices.keeps(grid.place)):
            leave_out_worksheet(account, grid, _("It is hidden."), SheetChoices(keep=(grid.place,)))
        elif rest := grid.without(choices.leave_out):
            leave_out_strays(account, grid)
            chosen.append(rest)
    if not chosen:
        raise Undecided(Question(_("Everything is left out. Choose what to read."), "leave_out"), account)
    return chosen


def leave_out_as_chosen(account: Account, choices: SheetChoices) -> None:
    for place in choices.leave_out:
        account.leave_out([place], _("You left it out."), taken_by=SheetChoices(keep=(place,)))
