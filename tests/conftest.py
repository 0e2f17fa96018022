import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

REFERENCE_DATA = os.environ.get("XYLOLAB_REFERENCE_DATA", "")


def pytest_runtest_setup(item):
    if item.get_closest_marker("reference") and not (REFERENCE_DATA and Path(REFERENCE_DATA).is_dir()):
        pytest.skip("XYLOLAB_REFERENCE_DATA names no folder")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of measured data; tests that use it carry the marker `reference`."""
    return Path(REFERENCE_DATA).resolve()
