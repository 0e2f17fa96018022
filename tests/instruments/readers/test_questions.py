"""What the numbers do not decide is asked, and every answer leads to a reading."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from instruments.readers import UnreadableFile
from instruments.readers.table import joined, stacked
from lims.sheets.account import Use
from tests.instruments.readers.sheets import (
    NM,
    as_csv,
    as_xlsx,
    codes,
    read,
    simulated,
    turned,
    unaccounted,
    waiting,
    wide,
)
from tests.readers.samples import mat

VALUES = simulated(12)
DENSITY = [382, 460, 477, 514, 518, 525, 545, 555, 583, 592, 640, 701]
ENDS = [1000, 1780]
LAYOUTS = pytest.mark.parametrize("layout", [list, turned])


def question(content, **choices):
    with pytest.raises(UnreadableFile) as refusal:
        read(content, **choices)
    return refusal.value.account.questions[-1]


def answered(content, asked, number=0):
    return read(content, **asked.answers[number].choices.as_json())


def assert_is_clean(spectra, values=VALUES):
    assert_allclose(spectra.wavelengths_nm, NM)
    assert_array_equal(spectra.values, values)


@LAYOUTS
@pytest.mark.parametrize("has_header", [True, False])
@pytest.mark.parametrize("axis", [{"axis_ends": ENDS}, {"axis_values": NM.tolist()}])
@pytest.mark.parametrize("first", [DENSITY, list(range(101, 113))], ids=["sorted densities", "ids"])
def test_a_matrix_without_wavelengths_asks_for_them(layout, has_header, axis, first):
    rows = layout(wide(VALUES, np.arange(1, len(NM) + 1), density=first)[not has_header :])
    assert question(rows).choice == "axis_ends"
    spectra = read(rows, **axis)
    assert_is_clean(spectra)
    assert list(map(str, first)) in spectra.columns.values()
    assert "from 1000 to 1780" in spectra.notes[0]


def test_an_axis_of_another_length_is_never_stretched():
    assert "have 40 points, but the chosen axis has 39" in question(VALUES.tolist(), axis_values=NM[1:].tolist()).text


def test_the_first_of_rising_spectra_is_not_their_axis():
    counts = (1000 + np.cumsum(simulated(6), axis=1) * 40).round(1).tolist()
    assert question(counts).choice != ""
    assert question(turned(counts)).choice != ""


def test_the_user_overrules_header_axis_and_extent():
    pixels = ["pixel", *range(301, 301 + len(NM))]
    rows = [["Larch"], pixels, *wide(VALUES)]
    assert_is_clean(read(rows))
    assert read(rows, axis_at="2", leave_out=["3"]).wavelengths_nm[0] == 301
    spectra = read(rows, header_row=3, values_at="C:K", leave_out=["4:5"])
    assert_array_equal(spectra.values, VALUES[2:, 1:10])
    assert (list(spectra.columns), waiting(spectra)) == (["specimen"], [])
    assert spectra.account.part_at("", 4, 3).reason == "You left it out."


@LAYOUTS
def test_the_layout_that_was_found_reads_the_same_when_chosen(layout):
    content = as_xlsx(Notes=[["Read me"]], Scans=[["Larch"], *layout(wide(VALUES, id=codes(12), density=DENSITY))])
    spectra = read(content)
    again = read(content, **spectra.account.found.as_json())
    assert_is_clean(again)
    assert again.columns == spectra.columns
    assert unaccounted(content, spectra.account) == []


@LAYOUTS
def test_two_spectrometers_that_overlap(layout):
    visible = np.arange(505, 1110, 10)
    rows = layout(wide(np.hstack([VALUES, simulated(12, visible) / 2]), np.r_[NM, visible]))
    asked = question(rows)
    assert "from 1000 to 1105 come twice" in asked.text
    assert_is_clean(answered(rows, asked))


def test_detectors_that_overlap_and_agree_are_one_axis():
    nm = np.r_[900:1310:10, 1285:1700:10]
    assert read(wide(simulated(3, nm), nm)).values.shape == (3, len(nm))


def test_raw_and_treated_spectra_side_by_side_are_not_averaged():
    rows = wide(np.hstack([VALUES, VALUES * 1.02]), np.r_[NM, NM])
    assert_is_clean(answered(rows, question(rows)))


def test_columns_with_axes_of_their_own():
    rows = turned([["nm", *NM], ["A", *VALUES[0]], ["", *NM + 3], ["B", *VALUES[1]]])
    rows = [[cell.item() if isinstance(cell, np.generic) else cell for cell in row] for row in rows]
    asked = question(rows)
    assert_is_clean(answered(rows, asked), VALUES[:1])
    assert answered(rows, asked, 1).wavelengths_nm[0] == 1003


@LAYOUTS
def test_blocks_of_other_specimens_are_one_table(layout):
    first, second = layout(wide(VALUES[:6])), layout(wide(VALUES[6:], specimen=codes(6, 6)))
    content = as_csv([["校正集"], *first, [], ["预测集"], *second])
    spectra = read(content)
    assert_is_clean(spectra)
    assert (spectra.names, spectra.columns["split"][5:7]) == (tuple(codes(12)), ["校正集", "预测集"])
    assert unaccounted(content, spectra.account) == []


@LAYOUTS
def test_a_block_of_the_same_specimens_waits_for_a_choice(layout):
    rows = [["Raw"], *layout(wide(VALUES)), [], ["Smoothed"], *layout(wide(simulated(12, seed=1)))]
    spectra = read(rows)
    assert_is_clean(spectra)
    (asked,) = waiting(spectra)
    assert [len(answered(rows, asked, number)) for number in (0, 1)] == [12, 24]


@LAYOUTS
@pytest.mark.parametrize("other", [NM + 5, np.arange(400, 900, 10)], ids=["shifted", "longer"])
def test_blocks_on_different_axes(layout, other):
    rows = [*layout(wide(VALUES)), *layout(wide(simulated(12, other), other, specimen=codes(12, 12)))]
    asked = question(rows)
    assert_is_clean(answered(rows, asked))
    assert_allclose(answered(rows, asked, 1).wavelengths_nm, other)


def test_a_remark_far_to_the_right_hides_no_header():
    rows = wide(VALUES)
    rows[3] += [*[""] * 95, "cracked"]
    assert_is_clean(read(as_xlsx(Scans=rows)))


def test_a_repeated_header_is_no_scan():
    rows = wide(VALUES)
    assert_is_clean(read([*rows[:5], rows[0], *rows[5:]]))


def test_a_table_of_values_under_the_spectra_is_not_dropped_silently():
    spectra = read([*wide(VALUES), [], ["code", "density"], *zip(codes(12), DENSITY, strict=True)])
    assert_is_clean(spectra)
    assert "Rows 16–27" in waiting(spectra)[0].text


def test_a_column_headed_by_a_year_is_no_wavelength():
    spectra = read(wide(VALUES, specimen=codes(12), **{"2024": DENSITY}))
    assert_is_clean(spectra)
    assert list(spectra.columns) == ["specimen", "2024"]


@LAYOUTS
def test_a_spectrum_in_per_cent_among_fractions(layout):
    rows = layout(wide(VALUES * np.where(np.arange(12) == 3, 100, 1)[:, None]))
    (asked,) = waiting(read(rows))
    assert len(answered(rows, asked)) == 11
    assert waiting(answered(rows, asked, 1)) == []


@pytest.mark.parametrize("mark", [-1.23e34, -9999, 9.96921e36])
def test_a_deleted_point_and_a_column_of_deviations(mark):
    values = np.where(NM == 1400, mark, VALUES[0])
    lines = (f"  {nm / 1000:.6f}  {value:g}  {0.003 * value % 0.004:.6f}" for nm, value in zip(NM, values, strict=True))
    spectra = read("\n".join(["Library of woods, record 12", "larch board 3 planed", *lines]).encode())
    assert_is_clean(spectra, [np.where(NM == 1400, np.nan, VALUES[0])])


@pytest.mark.parametrize("headings", [["", "", ""], ["Weiß", "Probe", "Ergebnis"]])
def test_the_stages_of_a_scan_are_known_by_their_ratio(headings):
    white = 40000 * simulated(1, seed=3)[0]
    stages = np.array([white, white * VALUES[0], 100 * VALUES[0]]).round(3)
    assert_is_clean(read(turned(wide(stages, nm=NM, **{"λ": headings}))[not any(headings) :]), stages[2:])


def test_a_row_of_types_and_further_series():
    rows = wide(
        np.hstack([VALUES, VALUES * 9e3]), np.array([f"{kind}_{nm}" for kind in ("spectrum", "raw") for nm in NM])
    )
    rows.insert(1, ["unicode", *["float"] * 2 * len(NM)])
    spectra = read(rows)
    assert_is_clean(spectra)
    assert "marked “raw_”" in waiting(spectra)[0].text
    assert_array_equal(answered(rows, waiting(spectra)[0]).values, VALUES)
    assert_array_equal(read(rows, values_at="AP:CC").values, VALUES * 9e3)


@pytest.mark.parametrize(
    ("corner", "axis", "is_stated"),
    [("Wavenumber (nm)", NM, True), ("Wavelength (nm)", NM / 1000, False), ("Wavelength (nm)", 1e7 / NM, False)],
)
def test_the_numbers_overrule_a_mistaken_heading(corner, axis, is_stated):
    spectra = read(wide(VALUES, axis, **{corner: codes(12)}))
    assert_is_clean(spectra)
    assert spectra.unit_stated is is_stated


@pytest.mark.parametrize("seed", range(3))
def test_a_long_table_in_any_order(seed):
    rows = [
        [scan // 2, scan % 2, point + 1, nm, VALUES[scan, point].item()]
        for scan in range(12)
        for point, nm in enumerate(NM.tolist())
    ]
    np.random.default_rng(seed).shuffle(rows)
    spectra = read([["moisture", "replicate", "band", "wavelength_nm", "reflectance"], *rows])
    scans = [2 * int(a) + int(b) for a, b in zip(*spectra.columns.values(), strict=True)]
    assert_is_clean(spectra, VALUES[scans])


def test_a_word_among_the_values_can_be_left_out():
    rows = wide(VALUES)
    rows[3][7] = "#DIV/0!"
    assert_is_clean(answered(rows, question(rows)), np.delete(VALUES, 2, axis=0))


def test_a_worksheet_for_each_state():
    first = wide(VALUES[:6], specimen=codes(6), moisture=[30.5, 41.2, 35.1, 52.8, 47.3, 33.9])
    second = wide(VALUES[6:], specimen=codes(6), moisture=[12.1, 11.4, 12.9, 10.8, 11.7, 12.5])
    assert read(as_xlsx(Day1=first, Day9=second)).columns["state"] == ["Day1"] * 6 + ["Day9"] * 6


def test_values_by_code_and_state_under_an_empty_corner():
    keys = {"Sample": codes(6) * 2, "Drying step": [1] * 6 + [2] * 6}
    values = [["", "step", "mc"], *reversed(list(zip(*keys.values(), np.divide(DENSITY, 10).tolist(), strict=True)))]
    spectra = read(as_xlsx(spectra=wide(VALUES, **keys), lab=values))
    assert list(map(float, spectra.columns["mc"])) == [density / 10 for density in DENSITY]


@pytest.mark.parametrize("state", ["step", None])
def test_numbered_repeats_that_come_again_after_drying(state):
    names = [f"{code}-{scan}" for code in [*codes(5), *codes(1)] for scan in (1, 2)]
    fields = {"Sample": names, "moisture": np.repeat([30.5, 41.2, 35.1, 52.8, 47.3, 12.1], 2).tolist()}
    spectra = read(wide(VALUES, **fields, **({state: [1] * 10 + [2] * 2} if state else {})))
    assert len(set(spectra.columns["specimen"])) == 5


def test_a_split_on_four_worksheets_with_the_axis_on_a_fifth():
    sheets = {"Xcal": VALUES[:8].tolist(), "Xval": VALUES[8:].tolist(), "nm": [NM.tolist()]}
    spectra = read(as_xlsx(**sheets, Ycal=[[d] for d in DENSITY[:8]], Yval=[[d] for d in DENSITY[8:]]))
    assert_is_clean(spectra)
    assert spectra.columns == {"Y": list(map(str, DENSITY)), "split": ["cal"] * 8 + ["val"] * 4}


def test_worksheets_are_chosen_by_the_user():
    content = as_xlsx(raw=wide(VALUES), other=wide(simulated(12, NM[:20]), NM[:20]))
    assert "other wavelengths" in waiting(read(content))[0].text
    spectra = read(content, worksheets=["other"])
    assert (spectra.values.shape, waiting(spectra)) == ((12, 20), [])
    assert question(content, worksheets=["gone"]).choice == "worksheets"


def test_spectra_and_values_in_separate_files():
    parts = {"X_cal": read(wide(VALUES[:8])), "X_test": read(wide(VALUES[8:], specimen=codes(4, 8)))}
    values = as_csv([["specimen", "density"], *zip([*codes(12), "lost"], [*DENSITY, 500], strict=True)])
    spectra, account = joined(stacked(parts), values, "Y.csv")
    assert (spectra.columns["density"], spectra.columns["split"][7:9]) == (list(map(str, DENSITY)), ["cal", "test"])
    assert [account.part_at("", row, 1).use for row in (1, 2, 14)] == [Use.HEADER, Use.FIELDS, Use.LEFT_OUT]
    assert joined(spectra, b"factor,error\n1,0.5\n2,0.4\n", "errors.csv") is None


def test_names_above_the_axis_of_each_spectrum():
    points = ([nm, first, nm, second] for nm, first, second in zip(NM.tolist(), *VALUES[:2].tolist(), strict=True))
    spectra = read([["L1", "", "L2", ""], ["Wavelength (nm)", "Abs"] * 2, *points])
    assert_is_clean(spectra, VALUES[:2])
    assert (spectra.names, spectra.signal_stated) == (("L1", "L2"), True)


@pytest.mark.parametrize(
    "rows",
    [
        [["Time (s)", "Load (N)"], *([round(0.2 + step / 10, 1), step**1.5] for step in range(200))],
        [["tree", *range(1990, 2020)], *wide(np.random.default_rng(0).normal(3, 1, (10, 30)), np.arange(30))[1:]],
        [
            ["no", "Fibre length (µm)", "density", "MOR"],
            *([101 + n, 1000 + 37 * n + n * n, 0.4 + n * 7 % 11 / 50, 70 + n * 5 % 13] for n in range(30)),
        ],
    ],
    ids=["load curve", "ring widths by year", "sorted lengths"],
)
def test_other_tables_are_no_spectra(rows):
    assert question(rows).choice == "axis_at"


class TestMatlab:
    def test_properties_and_wavelengths_under_one_list_of_labels(self):
        labels = np.array(["density", *map(str, NM)], dtype=object)
        spectra = read(mat(Matrix=np.c_[DENSITY, VALUES], VarLabels=labels))
        assert_is_clean(spectra)
        assert spectra.columns == {"density": list(map(str, DENSITY))}

    @pytest.mark.parametrize("other", [[f"{n + 1:02}_01" for n in range(12)], DENSITY, list(range(101, 113))])
    def test_ids_and_densities_are_no_axis(self, other):
        content = mat(X=VALUES, other=other)
        assert question(content).choice == "axis_ends"
        assert_is_clean(read(content, axis_ends=ENDS))

    def test_a_split_keeps_its_values(self):
        spectra = read(mat(Xtrain=VALUES[:8], ytrain=DENSITY[:8], Xtest=VALUES[8:], ytest=DENSITY[8:], wl=NM))
        assert (spectra.columns["y"], spectra.columns["split"][7:9]) == (list(map(str, DENSITY)), ["train", "test"])

    def test_data_set_objects_name_their_properties_and_rows(self):
        def labels(*lists):
            return np.array([*map(np.array, lists), None], dtype=object)[:-1, None]

        spectra = {"data": VALUES, "label": labels(codes(12), []), "axisscale": labels([], NM)}
        values = {"data": np.c_[DENSITY, DENSITY][::-1], "label": labels(codes(12)[::-1], ["density", "MOE"])}
        densities = list(map(str, DENSITY))
        assert read(mat(spec=spectra, prop=values)).columns == {"density": densities, "MOE": densities}


def test_a_plain_table_needs_no_heavy_library(tmp_path):
    (tmp_path / "one.csv").write_bytes(as_csv(wide(VALUES)))
    heavy = {"pandas", "scipy", "sklearn", "numba", "django", "python_calamine"}
    code = f"import sys, instruments.readers as r; r.read(sys.argv[1]); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "one.csv"], text=True).strip() == "set()"
