"""A report's figures as SVG and PNG, its tables as Excel, and the whole as a PDF."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, groupby
from typing import Any, cast

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from analysis.studies.models import Experiment
from lims import printing
from lims.sheets import Worksheet, write_xlsx

from .blocks import Block, Cell, Figure, Fixed, Link, Notice, Section, Stats, Table, Text, as_text

# The width of a plot without its axes, in points: about one journal column and a half, or a page.
WIDTH, WIDE = 340, 600
DOTS_PER_INCH = 300
PANELS = ("(a)", "(b)")


def as_svg(figure: Figure, *, is_simulated: bool = False) -> str:
    spec = figure.spec(WIDE if figure.is_wide else WIDTH)
    if is_simulated:
        spec["title"] = {"text": _("Simulated data"), "anchor": "end", "fontSize": 10, "fontWeight": "normal"}
    return printing.figure_svg(spec)


def as_png(figure: Figure, *, is_simulated: bool = False) -> bytes:
    return printing.figure_png(as_svg(figure, is_simulated=is_simulated), DOTS_PER_INCH)


def as_xlsx(tables: Iterable[Table], *, is_simulated: bool = False, cautions: Sequence[str] = ()) -> bytes:
    notes = [*cautions, _("Simulated data") * is_simulated]
    return write_xlsx(
        *(
            Worksheet(
                table.title,
                table.headers,
                [[_exact(cell) for cell in row] for row in table.rows],
                [[text] for text in (table.title, table.caption, *notes) if text],
            )
            for table in tables
        )
    )


def as_data_xlsx(tables: Sequence[Table], notes: Sequence[str], *, is_simulated: bool) -> bytes:
    """For programs too: each header stands in the first row, and all words on a last worksheet."""
    marks, marked = ([_("Simulated data")], [_("Note")]) if is_simulated else ([], [])
    names = [re.split("[:：]", table.title)[0] for table in tables]
    sheets = (
        Worksheet(name, [*table.headers, *marked], [[*map(_exact, row), *marks] for row in table.rows])
        for name, table in zip(names, tables, strict=True)
    )
    words = [["", note] for note in (*marks, *notes)]
    words += [[table.title, table.caption * (table.caption not in notes)] for table in tables]
    return write_xlsx(*sheets, Worksheet(_("Notes"), [_("Table"), _("Note")], words))


def _exact(cell: Cell) -> object:
    return cell.value if isinstance(cell, Fixed) else cell.text if isinstance(cell, Link) else cell


def as_json(sections: Sequence[Section]) -> list[dict[str, Any]]:
    return [{"title": each.title, "blocks": [_plain(block) for block in each.blocks]} for each in sections]


def _plain(block: Block) -> dict[str, Any]:
    match block:
        case Stats():
            content: dict[str, Any] = {"stats": [vars(stat) | {"value": _exact(stat.value)} for stat in block.stats]}
        case Table():
            rows = [[_exact(cell) for cell in row] for row in block.rows]
            content = {"key": block.key, "title": block.title, "headers": block.headers, "rows": rows}
        case Figure():
            content = {"key": block.key, "title": block.title}
        case _:
            content = {"text": block.text}
    return {"kind": block.kind, **content}


def as_pdf(experiment: Experiment, sections: Sequence[Section]) -> bytes:
    dataset = experiment.calibration
    return printing.Document(
        experiment.name,
        [*map(printing.Notice, experiment.cautions), *printed(sections)],
        subtitle=f"{experiment.project} · {experiment.created_by} · {timezone.localdate(experiment.created_at)}",
        footer=_("Dataset %(name)s, digest %(digest).12s") % {"name": dataset, "digest": dataset.digest},
        stamp=_("Simulated data") if experiment.is_simulated else "",
        language=translation.get_language() or "en",
    ).pdf()


def printed(sections: Sequence[Section]) -> list[printing.Block]:
    """Tables and figures are numbered, and narrow figures stand in pairs."""
    blocks: list[printing.Block] = []
    table_numbers, figure_numbers = count(1), count(1)
    for section in sections:
        blocks += [printing.Heading(section.title)] if section.title else []
        for is_figure, parts in groupby(section.blocks, lambda block: isinstance(block, Figure)):
            if is_figure:
                blocks += [_printed_figures(row, next(figure_numbers)) for row in _rows(cast(Iterator[Figure], parts))]
            else:
                blocks += [each for part in parts for each in _printed(part, table_numbers)]
    return blocks


def _printed(block: Block, table_numbers: Iterator[int]) -> Iterator[printing.Block]:
    match block:
        case Text():
            yield printing.Paragraph(block.text)
        case Notice():
            yield printing.Notice(block.text)
        case Stats():
            values = (" ".join(filter(None, (s.text, s.unit, s.hint and f"({s.hint})"))) for s in block.stats)
            yield printing.Facts([(stat.label, value) for stat, value in zip(block.stats, values, strict=True)])
        case Table():
            title = _("Table %(number)d. %(title)s") % {"number": next(table_numbers), "title": block.title}
            yield printing.Heading(title, level=2)
            if block.caption:
                yield printing.Paragraph(block.caption, small=True, leads=True)
            rows = [[as_text(cell) for cell in row] for row in block.rows]
            yield printing.Table(list(block.headers), rows, list(block.text_columns))


def _rows(figures: Iterable[Figure]) -> list[list[Figure]]:
    rows: list[list[Figure]] = []
    for figure in figures:
        if rows and len(rows[-1]) == 1 and not (rows[-1][0].is_wide or figure.is_wide):
            rows[-1].append(figure)
        else:
            rows.append([figure])
    return rows


def _printed_figures(row: Sequence[Figure], number: int) -> printing.Figure:
    captions = [
        (_("%(title)s. %(caption)s") % {"title": figure.title, "caption": figure.caption}).strip() for figure in row
    ]
    if len(row) == 1:
        svg, width_pct = as_svg(row[0]), 100 if row[0].is_wide else 52
    else:
        captions = [f"{letter} {caption}" for letter, caption in zip(PANELS, captions, strict=True)]
        svg, width_pct = printing.figure_svg(_side_by_side(row)), 100
    caption = _("Figure %(number)d. %(title)s") % {"number": number, "title": " ".join(captions)}
    return printing.Figure(svg, caption, width_pct)


def _side_by_side(figures: Sequence[Figure]) -> dict[str, Any]:
    panels = [figure.spec(WIDTH) for figure in figures]
    datasets: dict[str, Any] = {}
    for letter, panel in zip(PANELS, panels, strict=True):
        datasets |= panel.pop("datasets", {})
        shared = {key: panel.pop(key) for key in ("$schema", "config")}
        panel["title"] = {"text": letter, "anchor": "start", "fontSize": 12}
    apart = dict.fromkeys(("color", "shape", "strokeDash"), "independent")
    return {**shared, "datasets": datasets, "hconcat": panels, "spacing": 30, "resolve": {"scale": apart}}
