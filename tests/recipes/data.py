"""Simulated and measured samples for the tests of recipes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.recipes.samples import Level, Samples

AXIS_NM = np.linspace(1000, 1700, 48)
CENTRES_NM = (1200, 1340, 1450, 1590)


def bands(axis_nm):
    return np.exp(-(((axis_nm - np.array(CENTRES_NM)[:, None]) / 35) ** 2))


def simulated(specimens=48, *, trees=None, scans=1, species=0, axis_nm=AXIS_NM, seed=0, first=1):
    """Four absorption bands, the third of which carries the property. Each scan is a row."""
    rng = np.random.default_rng(seed)
    amounts = rng.normal(0.3, 0.04, (specimens, 4))
    y = 100 * amounts[:, 2] + rng.normal(0, 0.5, specimens)
    if species:
        codes = np.arange(specimens) % species
        amounts[np.arange(specimens), codes % 4] += 0.25
        y = np.array([f"species {code}" for code in codes])
    row = np.repeat(np.arange(specimens), scans)
    noise = rng.normal(0, 0.002, (len(row), len(axis_nm))) + rng.normal(0, 0.01, (len(row), 1))
    units = {Level.SPECIMEN: row + first}
    if trees:
        units[Level.TREE] = row * trees // specimens + 1000
    X = 0.2 + amounts[row] @ bands(axis_nm) + noise
    return Samples(X, axis_nm, "absorbance", y[row], row + first, units, np.ones(len(row), int))


def second_instrument(samples, seed=1):
    """The same specimens on a coarser, shifted grid, with another gain and baseline, as reflectance."""
    axis_nm = np.linspace(1030, 1760, 30)
    X = np.array([np.interp(axis_nm + 4, samples.wavelengths_nm, row) for row in samples.X])
    X = 1.15 * X + 0.1 + np.random.default_rng(seed).normal(0, 0.001, X.shape)
    return replace(samples, X=10**-X, wavelengths_nm=axis_nm, signal="reflectance", y=None)


def measured(path, target, group=None):
    table = pd.read_csv(path).dropna(subset=target)
    if "is_repeat" in table:
        table = table[table.is_repeat == 0]
    columns = [name for name in table if name[0].isdigit()]
    rows = np.arange(len(table))
    y = table[target].to_numpy(float if pd.api.types.is_numeric_dtype(table[target]) else str)
    units = {Level.SPECIMEN: pd.factorize(table[group])[0] if group else rows}
    X = table[columns].to_numpy(float)
    return Samples(X, np.array(columns, float), "absorbance", y, rows, units, np.ones(len(rows), int))
