"""Measurements and the moisture correction that several tests share."""

from lims.i18n import gettext_noop as _
from lims.standards.formula import Formula
from lims.standards.procedure import Coefficient, Correction, Input, Named, Purpose, Range

RANGE_2009 = (9, 15)
RANGE_1927 = (7, 17)
CARRIED_OVER = _(
    "The calculation clauses of this edition were not seen. Formulas and coefficients are carried over from 2009, "
    "and any moisture range is that of ISO 13061."
)

BENDING = Purpose("bending", _("Bending"), "抗弯", "B", (300, 20, 20))

WIDTH = Input("width_mm", _("Width"), "宽度", "b", "mm", (15, 25))
HEIGHT = Input("height_mm", _("Height"), "高度", "h", "mm", (15, 25))
SPAN = Input("span_mm", _("Span"), "跨距", "l", "mm", (180, 400), for_batch=True)
MOISTURE = Input("moisture_pct", _("Moisture content"), "含水率", "W", "%", (2, 250), required=False, may_be_zero=True)
RADIAL = Named("radial", _("Radial"), "径向")
TANGENTIAL = Named("tangential", _("Tangential"), "弦向")

LINEAR_FORMULA = Formula("value × [1 + alpha × (moisture_pct − 12)]")
LINEAR = (Correction(LINEAR_FORMULA),)


def alpha(value: str) -> Coefficient:
    return Coefficient("alpha", _("Moisture coefficient"), "含水率修正系数", "α", value)


def max_load(plausible: Range) -> Input:
    return Input("max_load_n", _("Maximum load"), "最大载荷", "P", "N", plausible)


def _side(key: str, name: str, chinese: str, symbol: str) -> Input:
    """A side of a 20 mm cube, or of the 50 mm cube that wide rings call for."""
    return Input(key, name, chinese, symbol, "mm", (15, 55), required=False)


SIDES_AT_TEST = (
    _side("radial_mm", _("Air-dry radial size"), "气干径向尺寸", "r"),
    _side("tangential_mm", _("Air-dry tangential size"), "气干弦向尺寸", "t"),
    _side("length_mm", _("Air-dry length"), "气干顺纹尺寸", "l"),
)
DRY_SIDES = (
    _side("dry_radial_mm", _("Oven-dry radial size"), "全干径向尺寸", "r₀"),
    _side("dry_tangential_mm", _("Oven-dry tangential size"), "全干弦向尺寸", "t₀"),
    _side("dry_length_mm", _("Oven-dry length"), "全干顺纹尺寸", "l₀"),
)
WET_SIDES = (
    _side("wet_radial_mm", _("Saturated radial size"), "饱水径向尺寸", "rmax"),
    _side("wet_tangential_mm", _("Saturated tangential size"), "饱水弦向尺寸", "tmax"),
    _side("wet_length_mm", _("Saturated length"), "饱水顺纹尺寸", "lmax"),
)
