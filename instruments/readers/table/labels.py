"""Wavelengths as a table writes them: 1100, X1100.5, 1100nm, abs_4000 cm-1."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from instruments.readers.axis import Unit, unit_named
from instruments.readers.errors import FormatError
from instruments.readers.signals import Signal, signal_named
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets.numbers import decimal_mark_of, parse_float

_LABEL = re.compile(r"(\D{0,24}?)(\d[\d., ']{0,24}(?:e[+-]?\d+)?)(?<![., '])(\D{0,24}|\D{0,20}cm\D{0,3}1\D?)", re.I)
_AXIS_WORD = re.compile(r"wave|wellen|lambda|λ|^wvl|^wl\b|^nm$|^cm\W{0,3}1$|^x$|波长|波数", re.I)
_FEWEST_MICROMETRES = 20  # Fewer small numbers are more likely the values of a spectrum.


@dataclass(frozen=True)
class Axis:
    """The cells of one row or column that name wavelengths."""

    positions: list[int]
    values: np.ndarray
    affix: str  # The text around each number.
    other_series: list[str]  # The affixes of further runs of wavelengths in the same row.


def names_the_axis(text: str) -> bool:
    return bool(_AXIS_WORD.search(unicodedata.normalize("NFKC", text)))


def is_plausible(values: np.ndarray, affix: str) -> bool:
    distinct = np.unique(values)
    if len(distinct) < 2:
        return False
    # An untrimmed Fourier transform starts at 0 cm⁻¹; row and pixel numbers do too, but in steps of one.
    from_zero = distinct[-1] > 3400 and len(distinct) > 100 and distinct[1] - distinct[0] != 1
    in_nanometres = (distinct[0] >= 100 or from_zero) and distinct[-1] <= 60_000
    in_micrometres = distinct[0] >= 0.17 and distinct[-1] <= 30 and bool((distinct % 1).any())
    if not (in_nanometres or (in_micrometres and len(distinct) >= _FEWEST_MICROMETRES)):
        return in_micrometres and stated_unit([affix]) is Unit.MICROMETRE
    steps, gaps = np.diff(values), np.diff(distinct)
    # Overlapping detectors, or a sort as text, turn the direction only a few times.
    in_order = max((steps >= 0).mean(), (steps <= 0).mean()) >= (0.8 if len(steps) > 10 else 1)
    evenly_spaced = np.quantile(gaps, 0.9) < 3 * np.quantile(gaps, 0.1)
    if in_micrometres:
        return bool(in_order and evenly_spaced)
    return bool(in_order or (evenly_spaced and len(gaps) > 10 and len(distinct) == len(values)))


def find_axis(cells: Sequence[str], decimal_mark: str) -> Axis | None:
    """The longest series of like-written numbers among the cells, if it can be an axis."""
    series: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for position, cell in enumerate(cells):
        if parts := _LABEL.fullmatch(cell if cell.isascii() else unicodedata.normalize("NFKC", cell)):
            series[f"{parts[1].strip()} {parts[3].strip()}".strip().casefold()].append((position, parts[2]))
    if not series:
        return None
    affix = max(series, key=lambda affix: len(series[affix]))
    marks = {decimal_mark_of(number) for _position, number in series[affix][:200]} - {""}
    mark = marks.pop() if len(marks) == 1 else decimal_mark
    numbers = {}
    for position, number in series[affix]:
        try:
            numbers[position] = parse_float(number, mark or ".")
        except InputError:
            continue
    values = np.array(list(numbers.values()))
    if not is_plausible(values, affix):
        return None
    others = [other for other in series if other != affix and len(series[other]) > max(10, len(values) / 2)]
    return Axis(list(numbers), values, affix, others)


def stated_unit(texts: Iterable[str]) -> Unit | None:
    """The unit that the first telling text names."""
    for text in texts:
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
        if re.search(r"raman\s*_?shift|拉曼位移", text, re.I):
            raise FormatError(_("This is a Raman spectrum. Import absorption or reflectance spectra."))
        if unit := unit_named(text):
            return unit
    return None


def stated_signal(texts: Iterable[str], values: np.ndarray) -> Signal | None:
    # A lone A, R or T is as likely the name of a specimen.
    named = {signal_named(text, values) for text in texts if len(text) > 1} - {None}
    return named.pop() if len(named) == 1 else None
