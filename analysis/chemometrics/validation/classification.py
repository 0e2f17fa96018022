from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lims.errors import InputError
from lims.i18n import gettext as _


@dataclass(frozen=True)
class ClassificationStatistics:
    """Plain lists, ready for JSON, in the order of `classes`."""

    n: int
    classes: list
    # confusion[i][j] counts the samples of class i that were called class j.
    confusion: list[list[int]]
    # None for a class without samples.
    recall: list[float | None]
    # None for a class that was never predicted.
    precision: list[float | None]
    accuracy: float
    # The mean recall of the classes that have samples.
    balanced_accuracy: float


def classification_statistics(
    reference: ArrayLike, predicted: ArrayLike, classes: ArrayLike | None = None
) -> ClassificationStatistics:
    """Covers every class that occurs, sorted, and also those in `classes`, such as a model's `classes_`."""
    truth, calls = np.ravel(reference), np.ravel(predicted)
    if not len(truth) or len(truth) != len(calls):
        raise InputError(_("Statistics need a prediction for every sample, and at least one sample."))
    names = np.unique(np.concatenate([truth, calls, truth[:0] if classes is None else np.ravel(classes)]))
    confusion = np.zeros((len(names), len(names)), dtype=np.int64)
    np.add.at(confusion, (np.searchsorted(names, truth), np.searchsorted(names, calls)), 1)

    def shares_right(totals: np.ndarray) -> list[float | None]:
        return [
            float(right / total) if total else None for right, total in zip(confusion.diagonal(), totals, strict=True)
        ]

    recall = shares_right(confusion.sum(axis=1))
    return ClassificationStatistics(
        n=len(truth),
        classes=names.tolist(),
        confusion=confusion.tolist(),
        recall=recall,
        precision=shares_right(confusion.sum(axis=0)),
        accuracy=float(confusion.trace() / len(truth)),
        balanced_accuracy=float(np.mean([share for share in recall if share is not None])),
    )
