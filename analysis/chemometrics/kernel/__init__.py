"""The batched PLS kernel that the PLS model and the wavelength selectors run on."""

from .batch import BatchedPLS
from .subsets import subset_coefficients, subset_rmsecv

__all__ = ["BatchedPLS", "subset_coefficients", "subset_rmsecv"]
