"""What the window filters share."""

from typing import Any

import numpy as np

from analysis.chemometrics.inputs import whole_setting
from lims.errors import InputError
from lims.i18n import gettext as _


def odd_window(window: Any) -> int:
    width = whole_setting("window", window)
    if width % 2 == 0:
        raise InputError(_("The window must be an odd number of points, not %(window)d.") % {"window": width})
    return width


def in_median_steps(wavelengths: np.ndarray) -> np.ndarray:
    """The axis in units that make an even grid 0, 1, 2, ..., so that derivatives are per step on any grid."""
    if len(wavelengths) == 1:
        return np.zeros(1)
    return (wavelengths - wavelengths[0]) / np.median(np.diff(wavelengths))
