"""Altair figures as SVG, set in the fonts of the PDF."""

from functools import cache
from typing import Any

import vl_convert

from lims.i18n import has_chinese
from lims.printing.typesetting import FONTS

FONT_FAMILIES = "Noto Sans, Noto Sans SC"


@cache
def _register_fonts() -> None:
    vl_convert.register_font_directory(str(FONTS))


def figure_svg(chart: Any) -> str:
    """`chart` is an Altair chart or its Vega-Lite dictionary, with its data inline and a width in pixels."""
    _register_fonts()
    spec = chart if isinstance(chart, dict) else chart.to_dict(validate=False)
    config = {**spec.get("config", {}), "font": FONT_FAMILIES}
    return vl_convert.vegalite_to_svg({**spec, "config": config}, allowed_base_urls=[])


def figure_png(svg: str, dots_per_inch: int) -> bytes:
    # For a glyph that the first family lacks, the renderer takes any system font, and not the next family.
    return vl_convert.svg_to_png(
        svg.replace(FONT_FAMILIES, "Noto Sans SC") if has_chinese(svg) else svg, ppi=dots_per_inch
    )
