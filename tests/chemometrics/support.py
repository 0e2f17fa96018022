"""Simulated spectra with a known answer, and the comparison that the golden values call for."""

from dataclasses import dataclass

import numpy as np


def assert_golden(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-9)


@dataclass(frozen=True)
class Mixtures:
    X: np.ndarray
    y: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    wavelengths: np.ndarray


def mixtures(specimens=48, points=60, scans=1, noise=0.002, seed=0):
    """Four overlapping bands on a baseline. `y` is linear in two of their heights; the class shifts the other two."""
    random = np.random.default_rng(seed)
    wavelengths = np.linspace(1000, 1700, points)
    bands = np.exp(-0.5 * ((wavelengths - np.array([[1120], [1280], [1430], [1590]])) / 55) ** 2)
    species = np.arange(specimens) % 3
    heights = random.uniform(0.1, 0.3, (specimens, 4))
    heights[:, 2:] += np.array([[0, 0], [0.4, 0], [0, 0.4]])[species]
    groups = np.repeat(np.arange(specimens), scans)
    X = 0.4 + (heights @ bands)[groups] + random.normal(0, noise, (len(groups), points))
    y = 80 + 200 * heights[:, 0] - 100 * heights[:, 1]
    return Mixtures(X, y[groups], np.array(["birch", "larch", "pine"])[species][groups], groups, wavelengths)
