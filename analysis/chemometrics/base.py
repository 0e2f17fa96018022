"""Every estimator's fit ends in plain operations, and it answers through those alone, as a model file does."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin

from .fitted.answers import Classification
from .fitted.program import Program
from .folds import group_of_row
from .inputs import new_spectra


class Transformer(TransformerMixin, BaseEstimator):
    program_: Program

    def transform(self, X: ArrayLike) -> np.ndarray:
        X = new_spectra(self, X)
        return self.program_(X)


class Regressor(RegressorMixin, BaseEstimator):
    """`program_` gives the value as its first column."""

    program_: Program

    def predict(self, X: ArrayLike) -> np.ndarray:
        X = new_spectra(self, X)
        return self.program_(X)[:, 0]


class Classifier(ClassifierMixin, BaseEstimator):
    """Gives one result for each row. Rows with the same value in `specimens` are pooled and share theirs."""

    classes_: np.ndarray
    classification_: Classification

    def predict(self, X: ArrayLike, specimens: ArrayLike | None = None) -> np.ndarray:
        best = self.predict_proba(X, specimens).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike, specimens: ArrayLike | None = None) -> np.ndarray:
        X = new_spectra(self, X)
        specimen = group_of_row(specimens, len(X))
        return self.classification_.probabilities(self.classification_.scores(X), specimen)[specimen]


def in_a_row(*transformers: Transformer | Regressor | None) -> Program:
    return Program.of(*(each.program_ for each in transformers if each is not None))
