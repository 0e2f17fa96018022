import numpy as np
import pytest

from analysis.watcher.wholeness import ends_within_a_number


def layouts(seed):
    values, grid = np.random.default_rng(seed).uniform(0.1, 0.9, 60), range(1000, 1600, 10)
    yield "\n".join(f"{nm},{value:.5f}" for nm, value in zip(grid, values, strict=True))
    yield "\r\n".join(f"{nm};{value:.4f}".replace(".", ",") for nm, value in zip(grid, values, strict=True))
    yield "\n".join(f"{nm:.2f}\t{value:.6e}" for nm, value in zip(grid, values, strict=True))
    yield f"id,{','.join(map(str, grid))}\nS1,{','.join(f'{value:.6f}' for value in values)}"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_cut_in_the_last_number_shows_but_a_missing_line_end_is_no_cut(encoding):
    for text in (text for seed in range(20) for text in layouts(seed)):
        assert not ends_within_a_number(text.encode(encoding))
        assert not ends_within_a_number(f"{text}\n".encode(encoding))
        assert all(ends_within_a_number(text[:-lost].encode(encoding)) for lost in range(1, 6))


def test_footers_and_binary_files_are_no_cut():
    assert not ends_within_a_number(f"{next(layouts(0))}\nScans: 32".encode())
    assert not ends_within_a_number((next(layouts(0)).replace("\n", ",\n") + ",").encode())
    rng = np.random.default_rng(0)
    assert not any(ends_within_a_number(rng.bytes(3000)) for _ in range(500))
