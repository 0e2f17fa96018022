"""One answer for a specimen from the answers for its scans. Specimens come out in order of first appearance."""

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import group_means


def pool_values(values: ArrayLike, specimens: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The specimens, and the mean of each one's rows of `values`."""
    rows = np.asarray(values, dtype=np.float64)
    group = group_of_row(specimens, len(rows))
    return np.asarray(specimens)[np.unique(group, return_index=True)[1]], group_means(rows, group)


def pool_probabilities(
    probabilities: ArrayLike, classes: ArrayLike, specimens: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The specimens, the most probable class of each, and their class probabilities.

    The probabilities are averaged. Multiplying them would treat the scans of one block as independent evidence.
    """
    names, pooled = pool_values(probabilities, specimens)
    return names, np.asarray(classes)[pooled.argmax(axis=1)], pooled
