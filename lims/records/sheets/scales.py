"""A whole column outside its range is in another unit, such as kN, or fractions for per cent."""

import math
from decimal import Decimal

from django.utils.translation import gettext as _

from lims.standards import plain

from .choices import RecordChoices
from .preview import Preview

_SLIPS = [Decimal(1).scaleb(power) for power in (-3, -2, -1, 1, 2, 3)]


def _slip(values: list[Decimal], low: float, high: float) -> Decimal | None:
    """The power of ten that brings them all nearest to the middle of the range."""
    if len(values) < 2 or any(low <= value <= high for value in values):
        return None
    fitting = [factor for factor in _SLIPS if all(low <= value * factor <= high for value in values)]
    return min(fitting, key=lambda factor: abs(math.log(values[0] * factor) - math.log(low * high) / 2), default=None)


def ask_about_scales(choices: RecordChoices, preview: Preview) -> None:
    text = _("All of “%(column)s” lies outside the usual %(low)g to %(high)g %(unit)s.")
    for block, rows in preview.reading.blocks().items():
        for key, source in block.sources.items():
            name, usual = source.name, source.column.usual
            if not usual or name in choices.scales:
                continue
            if factor := _slip([row.values[key] for row in rows if row.has_own(key) and key in row.values], *usual):
                answers = [
                    (_("Multiply it by %(factor)s") % {"factor": plain(factor)}, {"scales": {name: plain(factor)}}),
                    (_("The values are right"), {"scales": {name: "1"}}),
                ]
                preview.ask(
                    text % {"column": name, "low": usual[0], "high": usual[1], "unit": source.column.unit}, answers
                )
