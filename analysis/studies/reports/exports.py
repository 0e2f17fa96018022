"""A report's figures as SVG and PNG, its tables as Excel, and the whole as a PDF."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import vl_convert
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from analysis.studies.models import Experiment
from lims import printing
from lims.sheets import Worksheet, write_xlsx

from .blocks import Block, Cell, Figure, Fixed, Link, Notice, Section, Stats, Table, Text, as_text

# The width of a plot without its axes, in points: about one journal column and a half, or a page.
WIDTH, WIDE = 340, 600
DOTS_PER_INCH = 300


def as_svg(figure: Figure, *, is_simulated: bool = False) -> str:
    spec = figure.spec(WIDE if figure.is_wide else WIDTH)
    if is_simulated:
        spec["title"] = {"text": _("Simulated data"), "anchor": "end", "fontSize": 10, "fontWeight": "normal"}
    return printing.figure_svg(spec)


def as_png(figure: Figure, *, is_simulated: bool = False) -> bytes:
    return vl_convert.svg_to_png(as_svg(figure, is_simulated=is_simulated), ppi=DOTS_PER_INCH)


def as_xlsx(tables: Iterable[Table], *, is_simulated: bool = False) -> bytes:
    return write_xlsx(
        *(
            Worksheet(
                table.title,
                table.headers,
                [[_exact(cell) for cell in row] for row in table.rows],
                [[text] for text in (table.title, table.caption, _("Simulated data") * is_simulated) if text],
            )
            for table in tables
        )
    )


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
        printed(sections),
        subtitle=f"{experiment.project} · {experiment.created_by} · {timezone.localdate(experiment.created_at)}",
        footer=_("Dataset %(name)s, digest %(digest).12s") % {"name": dataset, "digest": dataset.digest},
        stamp=_("Simulated data") if experiment.is_simulated else "",
        language=translation.get_language(),
    ).pdf()


def printed(sections: Sequence[Section]) -> list[printing.Block]:
    blocks: list[printing.Block] = []
    for section in sections:
        blocks += [printing.Heading(section.title)] if section.title else []
        blocks += [part for block in section.blocks for part in _printed(block)]
    return blocks


def _printed(block: Block) -> Iterator[printing.Block]:
    match block:
        case Text():
            yield printing.Paragraph(block.text)
        case Notice():
            yield printing.Notice(block.text)
        case Stats():
            values = (f"{stat.text} {stat.unit}" + (f" ({stat.hint})" if stat.hint else "") for stat in block.stats)
            yield printing.Facts([(stat.label, value) for stat, value in zip(block.stats, values, strict=True)])
        case Table():
            yield printing.Heading(block.title, level=2)
            rows = [[as_text(cell) for cell in row] for row in block.rows]
            yield printing.Table(list(block.headers), rows, list(block.text_columns))
            if block.caption:
                yield printing.Paragraph(block.caption, small=True)
        case Figure():
            caption = f"{block.title}. {block.caption}".strip()
            yield printing.Figure(as_svg(block), caption, 100 if block.is_wide else 58)
