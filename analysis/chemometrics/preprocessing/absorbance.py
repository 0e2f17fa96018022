from typing import Self

from numpy.typing import ArrayLike

from analysis.chemometrics.base import Transformer
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import fit_spectra, real_setting


class Absorbance(Transformer):
    """log10(1/R) of reflectance or transmittance, given as a fraction or in `percent`.

    Values of zero or less are refused, unless `floor` (a fraction) says what to raise them to.
    """

    def __init__(self, percent: bool = False, floor: float | None = None) -> None:
        self.percent = percent
        self.floor = floor

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        if self.floor is not None:
            real_setting("floor", self.floor, 0, 1)
        fit_spectra(self, X)
        self.program_ = Program.of(op.Absorbance(0.01 if self.percent else 1.0, self.floor or 0.0))
        return self
