"""Soft wavelength selection: a weight for each band that raises the evidence of a linear model."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from .ridge import Basis

# Weights are smooth over about this share of the axis. That leaves a dozen free numbers, which small sets can afford.
SMOOTHNESS = 1 / 32
LEAST_VARIANCE = 1e-6


def band_relevance(features: np.ndarray, y: np.ndarray, steps: int) -> np.ndarray:
    """Scales for the columns, by MacKay's fixed-point rule for automatic relevance. More steps leave fewer bands.

    Each step compares a band's squared coefficients with what noise alone would give them.
    """
    centred, target = features - features.mean(axis=0), y - y.mean()
    variances, width = np.ones(centred.shape[1]), SMOOTHNESS * centred.shape[1]
    for _step in range(steps):
        basis = Basis.of_features(centred * np.sqrt(variances))
        penalty, signal = basis.most_evident(target)
        precision, loadings = 1 / (basis.values + penalty), centred.T @ basis.vectors
        found = gaussian_filter1d(variances * (loadings @ (precision * (basis.vectors.T @ target))) ** 2, width)
        expected = gaussian_filter1d(variances * (loadings**2 @ precision), width) * signal
        if not found.any():
            break
        variances *= np.divide(found, expected, out=np.zeros_like(found), where=expected > 0)
        variances = variances / variances.mean() + LEAST_VARIANCE
    return np.sqrt(variances)
