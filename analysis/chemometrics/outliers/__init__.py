"""One pass over calibration rows that flags some for review. Never apply them to test rows."""

from .hlsr import HLSR
from .monte_carlo import MonteCarloOutliers
from .odxy import ODXY
from .spectral_residual import SpectralResidual

__all__ = ["HLSR", "ODXY", "MonteCarloOutliers", "SpectralResidual"]
