from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from analysis.chemometrics.blas import one_blas_thread
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_classes, fit_spectra, group_means, new_spectra
from analysis.chemometrics.trust import Domain

from .base import AutoEstimator
from .calibration import FEWEST_ROWS, Calibration, binned
from .candidates import for_classes
from .ensemble import error_of
from .novelty import Novelty
from .probabilities import fit_logits, probabilities


class AutoClassifier(ClassifierMixin, AutoEstimator):
    """Names the species of untreated spectra, by a weighted average of kernel models on many views.

    Each method gives one result for each row. Rows with the same value in `specimens` are pooled and share theirs.
    """

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, wavelengths: ArrayLike | None = None
    ) -> Self:
        X = fit_spectra(self, X, min_rows=FEWEST_ROWS)
        self.classes_, codes = as_classes(y, len(X))
        data, _rows = Calibration.prepare(X, np.eye(len(self.classes_))[codes], groups, wavelengths)
        scores = self._fit_ensemble(data, for_classes(data)).mean
        specimens = data.n_specimens
        self.logits_ = fit_logits(scores, data.Y, specimens)
        pooled_scores, pooled_Y = group_means(scores, data.replicate), group_means(data.Y, data.replicate)
        self.pooled_logits_ = fit_logits(pooled_scores, pooled_Y, specimens)
        self.usual_scans_ = len(data) / specimens
        # Not from the probabilities: their map has seen these rows, and without a signal it learns to read that
        # leaving a row out lowers the score of its own class.
        self.inner_error_ = error_of(scores, data.Y)
        with one_blas_thread():
            self.novelty_ = Novelty().fit(data, scores)
        self.domain_ = Domain().fit(data.X, groups=data.group)
        return self

    def predict(self, X: ArrayLike, specimens: ArrayLike | None = None) -> np.ndarray:
        """The most probable of the known classes. Ask `is_known` whether it is any of them."""
        best = self.predict_proba(X, specimens).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike, specimens: ArrayLike | None = None) -> np.ndarray:
        scores = self._estimate(X).mean
        specimen = group_of_row(specimens, len(scores))
        scores = group_means(scores, specimen)
        single, pooled = (probabilities(scores, logits) for logits in (self.logits_, self.pooled_logits_))
        return (single + self._pooled_share(specimen)[:, None] * (pooled - single))[specimen]

    def is_known(self, X: ArrayLike, specimens: ArrayLike | None = None) -> np.ndarray:
        """False where a spectrum seems to be of none of the known species."""
        X = binned(new_spectra(self, X))
        specimen = group_of_row(specimens, len(X))
        single, pooled = self.novelty_.excess(X, self.ensemble_.estimate(X).mean, specimen)
        excess = single + self._pooled_share(specimen) * (pooled - single)
        in_domain = group_means(self.domain_.predict(X).astype(float), specimen)
        return ((excess <= 0) & (in_domain >= 0.5))[specimen]

    def _pooled_share(self, specimen: np.ndarray) -> np.ndarray:
        """The noise of a mean falls with 1 / scans, which places each specimen between one scan and the usual many."""
        return np.minimum((1 - 1 / np.bincount(specimen)) / max(1 - 1 / self.usual_scans_, 1e-9), 1)
