"""What the values of a spectrum measure."""

import re
from enum import StrEnum

import numpy as np

from lims.i18n import gettext as _


class Signal(StrEnum):
    ABSORBANCE = "absorbance"
    REFLECTANCE = "reflectance"
    REFLECTANCE_PCT = "reflectance_pct"
    TRANSMITTANCE = "transmittance"
    TRANSMITTANCE_PCT = "transmittance_pct"
    KUBELKA_MUNK = "kubelka_munk"
    COUNTS = "counts"
    UNKNOWN = "unknown"

    @property
    def label(self) -> str:
        return {
            Signal.ABSORBANCE: _("Absorbance"),
            Signal.REFLECTANCE: _("Reflectance"),
            Signal.REFLECTANCE_PCT: _("Reflectance in per cent"),
            Signal.TRANSMITTANCE: _("Transmittance"),
            Signal.TRANSMITTANCE_PCT: _("Transmittance in per cent"),
            Signal.KUBELKA_MUNK: _("Kubelka-Munk"),
            Signal.COUNTS: _("Detector counts"),
            Signal.UNKNOWN: _("Unknown signal"),
        }[self]


PER_CENT = {Signal.REFLECTANCE: Signal.REFLECTANCE_PCT, Signal.TRANSMITTANCE: Signal.TRANSMITTANCE_PCT}

SPELLINGS = {
    Signal.KUBELKA_MUNK: r"kubelka|^k-?m$",
    Signal.ABSORBANCE: r"absorba|absorbti|^a$|\babs\b|log\s*(10)?\s*\(?1\s*/\s*[rt]|吸光",
    Signal.REFLECTANCE: r"refle[ckx]t?[ai]|^%?\s*r\s*%?$|反射",
    Signal.TRANSMITTANCE: r"transmi[ts]|^%?\s*t\s*%?$|透[射过]",
    Signal.COUNTS: r"counts|intensity|强度",
}
WINDOWS_AND_BANDS_NM = (
    (750, 450),
    (850, 745),
    (915, 975),
    (1110, 1200),
    (1300, 1460),
    (1650, 1730),
    (1850, 1935),
    (2010, 2100),
    (2650, 2950),
)


def signal_named(label: str, values: np.ndarray) -> Signal | None:
    """The signal that a heading such as "Transmission (%)" states, if any."""
    label = label.strip().lower()
    for signal, spelling in SPELLINGS.items():
        if re.search(spelling, label):
            return in_scale(signal, values)
    return None


def in_scale(signal: Signal, values: np.ndarray) -> Signal:
    """Tell fractions from per cent by the values: formats use one word for both."""
    if signal not in PER_CENT:
        return signal
    rows = _sample(values)
    return PER_CENT[signal] if np.count_nonzero(rows > 1.5) > np.count_nonzero(rows <= 1.5) else signal


def guess_signal(wavelengths_nm: np.ndarray, values: np.ndarray) -> Signal:
    """The likeliest signal of spectra whose file does not say, for the user to confirm."""
    rows = _sample(values)
    complete = np.isfinite(rows).all(axis=0)
    if complete.sum() < 2:
        return Signal.UNKNOWN
    typical, axis = _median(rows[:, complete]), wavelengths_nm[complete]
    low, middle, high = np.interp([0.1, 0.5, 0.9], np.linspace(0, 1, len(typical)), np.sort(typical))
    if high > 200:
        return Signal.COUNTS
    if high > 6:
        return Signal.REFLECTANCE_PCT if axis[len(axis) // 2] < 2600 else Signal.TRANSMITTANCE_PCT
    if middle < 0.01 and low < -0.2 * abs(high):
        # Centred on zero: a derivative, or spectra that were standardised.
        return Signal.UNKNOWN
    if middle > 1.15:
        return Signal.ABSORBANCE
    return Signal.ABSORBANCE if _bands_point_up(axis, typical) else Signal.REFLECTANCE


def _bands_point_up(wavelengths_nm: np.ndarray, spectrum: np.ndarray) -> bool:
    """Wood, like all plant matter, absorbs more towards the blue and in its O-H and C-H bands than beside them."""
    pairs = [
        pair for pair in WINDOWS_AND_BANDS_NM if wavelengths_nm[0] <= min(pair) and max(pair) <= wavelengths_nm[-1]
    ]
    if pairs:
        in_windows, in_bands = np.interp(pairs, wavelengths_nm, spectrum).T
        return bool((in_bands - in_windows).sum() > 0)
    # Elsewhere, bands are the rarer, outlying values.
    return bool(spectrum.mean() > _median(spectrum))


def _median(values: np.ndarray) -> np.ndarray:
    """NumPy's own imports its masked arrays, which takes longer than reading a scan."""
    ordered = np.sort(values, axis=0)
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _sample(values: np.ndarray) -> np.ndarray:
    rows = np.atleast_2d(values)
    return rows[:: max(1, len(rows) // 64)]
