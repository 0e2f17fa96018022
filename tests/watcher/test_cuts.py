"""Wherever a writer pauses, the watcher or the station sees that more is to come."""

import numpy as np
import pytest

from analysis.station.connecting import versions_of
from analysis.station.screening import CutError, UnreadableError, screen
from analysis.watcher.wholeness import ends_within_a_number
from lims.errors import InputError
from tests.labs import GRID_NM
from tests.station.conftest import spectrum, station  # noqa: F401


def layouts():
    grid, first, second = [f"{nm:.4f}" for nm in GRID_NM], *([f"{v:.6f}" for v in spectrum()] for _ in range(2))
    pairs = [f"{nm},{value}\n" for nm, value in zip(grid, first, strict=True)]
    yield "columns", "nm,absorbance\n" + "".join(pairs)
    yield "descending", "".join(reversed(pairs))
    yield "rows", f"id,{','.join(grid)}\nA,{','.join(first)}\nB,{','.join(second)}\n"


@pytest.mark.parametrize("may_grow", [True, False], ids=["a short pause", "a long pause"])
def test_no_cut_of_a_text_table_is_taken_with_other_values(editor, station, may_grow):  # noqa: F811
    versions, rng, misread = versions_of(editor, station), np.random.default_rng(0), []
    for layout, text in layouts():
        whole = text.encode()
        for length in {*rng.integers(1, len(whole), 40).tolist(), *range(len(whole) - 24, len(whole) + 1)}:
            part = whole[:length]
            try:
                screen(station, versions, ("A.csv", part), may_grow=may_grow)
                is_taken = not ends_within_a_number(part)
            except (CutError, UnreadableError):
                is_taken = False
            except InputError:
                is_taken = "refused"
            # The first of two rows is a whole scan.
            is_whole = part.strip() == whole.strip() or (layout == "rows" and part.strip() == whole.split(b"\nB")[0])
            if is_taken != is_whole:
                misread.append((layout, is_taken, part[-25:]))
    assert not misread, "\n".join(map(str, misread))
