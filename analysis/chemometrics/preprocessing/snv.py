from typing import Self

from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import ROUND_OFF, fit_spectra


class SNV(Transformer):
    """Standard normal variate: each spectrum less its mean, over its SD with p - 1 (Barnes et al., 1989)."""

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        fit_spectra(self, X, min_columns=2)
        self.program_ = Program.of(op.SNV(ROUND_OFF))
        return self
