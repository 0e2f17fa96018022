"""What release 0.1.0 wrote. See README.md."""

import json
from pathlib import Path

import pytest

RELEASE = Path(__file__).parent / "0.1.0"


def read_json(name):
    return json.loads((RELEASE / name).read_text(encoding="utf-8"))


def assert_same_answers(found, expected, rel=1e-9):
    """A later release may say more about a prediction, and it flags values beyond the calibration's range."""
    assert len(found) == len(expected)
    for new, old in zip(found, expected, strict=True):
        close = {name: pytest.approx(value, rel=rel, abs=1e-12) for name, value in old.items() if type(value) is float}
        if {"below_range", "above_range"} & set(new.get("reasons", ())):
            close["in_domain"] = False
        assert {name: new.get(name) for name in old} == old | close
