from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import (
    AXIS_TOLERANCE_NM,
    as_wavelengths,
    choice_setting,
    fit_spectra,
    whole_setting,
)


class SpliceCorrection(Transformer):
    """Remove the steps where the detectors of an ASD spectrometer meet.

    `splices_nm` are the last wavelengths of each detector but the last. They differ between instruments, so take them
    from the file; those outside the axis are ignored. A line through `points` values on either side of a splice gives
    the two levels there. The second detector is left as it is and the others are moved to meet it: by a `"ratio"`,
    which keeps reflectance positive, or by an `"offset"`, which suits absorbance.
    """

    def __init__(self, splices_nm: Sequence[float] = (), mode: str = "ratio", points: int = 10) -> None:
        self.splices_nm = splices_nm
        self.mode = mode
        self.points = points

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, wavelengths: ArrayLike | None = None) -> Self:
        choice_setting("mode", self.mode, ("ratio", "offset"))
        points = whole_setting("points", self.points)
        columns = fit_spectra(self, X).shape[1]
        axis = as_wavelengths(wavelengths, columns)
        firsts = np.searchsorted(axis, np.sort(self.splices_nm) + AXIS_TOLERANCE_NM)
        edges = np.unique([0, *firsts, columns])
        # Cropping may have removed the first detector, and then the second is the first segment.
        anchor = int(np.searchsorted(edges[:-1], firsts[0], side="right") - 1) if len(firsts) else 0
        from_below = np.zeros((columns, len(edges) - 2))
        from_above = np.zeros_like(from_below)
        for splice, edge in enumerate(edges[1:-1]):
            distances = axis - (axis[edge - 1] + axis[edge]) / 2
            below = slice(max(edge - points, edges[splice]), edge)
            above = slice(edge, min(edge + points, edges[splice + 2]))
            from_below[below, splice] = _level_weights(distances[below])
            from_above[above, splice] = _level_weights(distances[above])
        self.program_ = Program.of(op.Splice(edges, anchor, from_below, from_above, self.mode == "ratio"))
        return self


def _level_weights(distances: np.ndarray) -> np.ndarray:
    """The weights that give the least-squares line's value at distance 0."""
    return np.linalg.pinv(np.vander(distances, min(len(distances), 2), increasing=True))[0]
