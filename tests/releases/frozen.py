"""What release 0.1.0 wrote. See README.md."""

import json
from pathlib import Path

import pytest

RELEASE = Path(__file__).parent / "0.1.0"


def read_json(name):
    return json.loads((RELEASE / name).read_text(encoding="utf-8"))


def assert_same_answers(found, expected):
    """A later release may say more about a prediction, but nothing else. The networks computed in single precision."""
    assert len(found) == len(expected)
    for new, old in zip(found, expected, strict=True):
        close = {name: pytest.approx(value, rel=1e-6, abs=1e-9) for name, value in old.items() if type(value) is float}
        assert {name: new.get(name) for name in old} == old | close
