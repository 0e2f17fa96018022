"""Whether the calibration and validation sets are large and wide enough, after ASTM E1655."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.inputs import as_target, whole_setting


@dataclass(frozen=True)
class SamplesNeeded:
    calibration: int
    validation: int


def samples_needed(n_components: int) -> SamplesNeeded:
    """For a mean-centred model of k components: 6(k + 1) but at least 24, and 4(k + 1) once k exceeds 5, else 20."""
    k = whole_setting("n_components", n_components)
    return SamplesNeeded(calibration=max(24, 6 * (k + 1)), validation=4 * (k + 1) if k > 5 else 20)


def covers_calibration(calibration: ArrayLike, validation: ArrayLike, share: float = 0.95) -> bool:
    """Whether the validation values span `share` of the calibration values' range, and reach that share of their SD."""
    known = as_target(calibration, np.size(calibration))
    tried = as_target(validation, np.size(validation), allow_constant=True)
    overlap = min(known.max(), tried.max()) - max(known.min(), tried.min())
    return bool(overlap >= share * np.ptp(known) and tried.std(ddof=1) >= share * known.std(ddof=1))
