import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest


@dataclass(frozen=True)
class Corn:
    """The 80 corn samples on three instruments, and the rows and columns that the golden values refer to."""

    m5: np.ndarray
    mp5: np.ndarray
    mp6: np.ndarray
    protein: np.ndarray
    wavelengths: np.ndarray
    cal: np.ndarray
    test: np.ndarray
    standards: np.ndarray
    probe: np.ndarray

    @property
    def X(self):
        """The master's calibration spectra."""
        return self.m5[self.cal]

    @property
    def y(self):
        return self.protein[self.cal]


@pytest.fixture(scope="session")
def golden(reference_data):
    """Values from independent implementations, by the name of the method."""
    return json.loads((reference_data / "reference" / "golden.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def corn(reference_data, golden):
    tables = {
        name: pd.read_csv(reference_data / "data" / "corn" / f"{name}.csv", encoding="utf-8")
        for name in ("m5", "mp5", "mp6")
    }
    test = np.arange(3, 80, 4)
    return Corn(
        **{name: np.ascontiguousarray(table.iloc[:, 5:], dtype=float) for name, table in tables.items()},
        protein=tables["m5"]["protein"].to_numpy(dtype=float),
        wavelengths=tables["m5"].columns[5:].to_numpy(dtype=float),
        cal=np.setdiff1d(np.arange(80), test),
        test=test,
        standards=np.array(golden["conventions"]["STD"]),
        probe=np.array(golden["conventions"]["PROBE"]),
    )


@pytest.fixture(scope="session")
def held_out_positions():
    """The 20 × 12 calibration positions that stand in for random draws in the golden Monte-Carlo values."""
    return (3 * np.arange(20)[:, None] + np.arange(12)) % 60
