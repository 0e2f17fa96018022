"""Rows computed from others are known by their numbers."""

import numpy as np
import pytest

from instruments.readers import read_bytes
from instruments.readers.summaries import computed_rows
from tests.instruments.readers.sheets import NM, STATISTICS, as_xlsx, codes, read, simulated, turned, waiting, wide
from tests.readers.samples import mat

SCANS = simulated(12)


def with_statistics(groups, names, places=5):
    rows = [[*group, *(STATISTICS[name](group).round(places) for name in names)] for group in groups]
    values = np.array([row for group in rows for row in group])
    ends = np.cumsum([len(group) for group in rows])
    return values, {int(end) - 1 - back for end in ends for back in range(len(names))}


@pytest.mark.parametrize("names", [["mean"], ["median"], ["sd"], ["median", "min", "max", "sd", "mean"]], ids="+".join)
@pytest.mark.parametrize("cuts", [[], [4, 8], [2, 6]], ids=["all", "equal groups", "unequal groups"])
def test_statistics_under_or_above_their_scans(names, cuts):
    values, expected = with_statistics(np.split(SCANS, cuts), names)
    assert computed_rows(values) == expected
    assert computed_rows(values[::-1]) == {len(values) - 1 - row for row in expected}


def test_means_shown_with_fewer_digits():
    values, expected = with_statistics(np.split(SCANS, 2), ["mean"], places=3)
    assert computed_rows(values) == expected


def test_a_grand_mean_under_the_means_of_groups():
    values, expected = with_statistics(np.split(SCANS, [3, 7]), ["mean"])
    for grand in (SCANS.mean(axis=0), values[sorted(expected)].mean(axis=0)):
        assert computed_rows(np.vstack([values, grand])) == expected | {len(values)}


def test_one_mean_among_many_scans():
    scans = simulated(200)
    assert computed_rows(np.insert(scans, 90, scans[86:90].mean(axis=0).round(5), axis=0)) == {90}


def test_means_of_groups_whose_scans_alternate():
    values = np.vstack([SCANS, SCANS[0::2].mean(axis=0), SCANS[1::2].mean(axis=0)])
    rows = wide(values, specimen=[*codes(12), "Lärche", "Fichte"], species=[*["larch", "spruce"] * 6, "", ""])
    np.testing.assert_array_equal(read(rows).values, SCANS)


@pytest.mark.parametrize("seed", range(5))
def test_scans_are_never_taken_for_statistics(seed):
    rng = np.random.default_rng(seed)
    close_repeats = (np.repeat(simulated(100, seed=seed), 3, axis=0) + rng.normal(0, 0.002, (300, 1))).round(3)
    in_even_steps = (SCANS[0] + 0.01 * rng.permutation(40)[:, None]).round(5)
    entered_twice = np.repeat(simulated(6, seed=seed), rng.integers(1, 4, 6), axis=0)
    for values in (simulated(500, seed=seed), close_repeats, in_even_steps, entered_twice):
        assert computed_rows(values) == set()


@pytest.mark.parametrize("layout", [list, turned])
def test_a_mean_is_left_out_in_any_language_and_can_be_kept(layout):
    rows = layout(wide(np.vstack([SCANS, SCANS.mean(axis=0)]), specimen=[*codes(12), "середнє"]))
    spectra = read(rows)
    (part,) = spectra.account.left_out
    assert (len(spectra), waiting(spectra)) == (12, [])
    assert len(read(rows, **part.taken_by.as_json())) == 13


def test_a_row_that_is_only_called_a_mean_waits_for_the_user():
    spectra = read(wide(SCANS, specimen=[*codes(11), "Average"]))
    assert len(spectra) == 11
    assert "do not follow" in waiting(spectra)[0].text


def test_a_table_of_means_and_deviations_alone_keeps_its_means():
    values = np.array([row for scan in SCANS[:3] for row in (scan, scan / 50)])
    spectra = read(turned(wide(values, specimen=[f"{code} {what}" for code in "ABC" for what in ("mean", "SD")])))
    assert spectra.names == ("A mean", "B mean", "C mean")


def test_a_worksheet_of_means_is_not_added_to_its_scans():
    means = SCANS.reshape(4, 3, -1).mean(axis=1)
    spectra = read(as_xlsx(scans=wide(SCANS), Mittel=wide(means, specimen=list("ABCD"))))
    np.testing.assert_array_equal(spectra.values, SCANS)


def test_the_same_holds_for_other_formats():
    spectra = read_bytes(mat(X=np.vstack([SCANS, SCANS.mean(axis=0)]), wl=NM), "set.mat")
    np.testing.assert_array_equal(spectra.values, SCANS)
    assert "Row 13" in spectra.notes[0]
