import hashlib

import pytest

from tests.live import ROOT
from tests.releases.frozen import read_json


@pytest.mark.parametrize(("path", "digest"), read_json("migrations.json").items())
def test_a_released_migration_is_neither_edited_nor_removed(path, digest):
    # Read as text, since Git may check it out with other line endings.
    assert hashlib.sha256((ROOT / path).read_text(encoding="utf-8").encode()).hexdigest() == digest
