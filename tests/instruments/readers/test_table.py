import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from instruments.readers import UnreadableFile, read_bytes
from lims.sheets import Worksheet, write_xlsx

AXIS = np.arange(950, 1070, 5)
VALUES = np.round([0.3 + 0.2 * np.sin(AXIS / 60) + offset for offset in (0, 0.2, 0.05, 0.3, 0.1, 0.25)], 5)
IDS = ["007", "1-2", "落叶松", "A4", "A5", "A6"]


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def wide(labels=AXIS, ids=IDS):
    rows = [[code, 0.5, *spectrum] for code, spectrum in zip(ids, VALUES.tolist(), strict=True)]
    return [["specimen", "density", *np.array(labels).tolist()], *rows]


def tall(ids=IDS, corner="Wavelength (nm)"):
    return [[corner, *ids], *([nm, *point] for nm, point in zip(AXIS.tolist(), VALUES.T.tolist(), strict=True))]


def read(content):
    return read_bytes(content if isinstance(content, bytes) else content.encode(), "wood.csv")


def assert_is_clean(spectra, names=IDS):
    np.testing.assert_allclose(spectra.wavelengths_nm, AXIS)
    np.testing.assert_array_equal(spectra.values, VALUES)
    assert list(spectra.names) == names


@pytest.mark.parametrize("rows", [wide(), tall(), list(zip(*wide(), strict=True))], ids=["wide", "tall", "turned"])
@pytest.mark.parametrize(
    "save",
    [
        text,
        lambda rows: text(rows).encode("gb18030"),
        lambda rows: text(rows, "\t").encode("utf-16"),
        lambda rows: text(rows, ";").replace(".", ","),
        lambda rows: "Larch scans, 2024\nOperator:,Li\n\n" + text(rows).replace("\n", ",\r\n\r\n"),
        lambda rows: text([*rows, ["Total", *[1] * (len(rows[0]) - 1)]]),
        lambda rows: write_xlsx(Worksheet("Notes", ["nothing"]), Worksheet("Scans", rows[0], rows[1:], [["Larch"]])),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(rows, save):
    assert_is_clean(read(save(rows)))


@pytest.mark.parametrize(
    ("labels", "stated"),
    [
        ([f"X{nm}" for nm in AXIS], False),
        ([f"{nm}nm" for nm in AXIS], True),
        ([f"波长{nm}.0" for nm in AXIS], False),
        ([f"{1e7 / nm} cm-1" for nm in AXIS], True),
        ([f"{1e7 / nm} cm⁻¹" for nm in AXIS], True),
        (1e7 / AXIS, False),
        (AXIS / 1000, False),
    ],
)
def test_spellings_of_the_axis(labels, stated):
    spectra = read(text(wide(labels)))
    assert_is_clean(spectra)
    assert (spectra.unit_stated, list(spectra.columns)) == (stated, ["specimen", "density"])


def test_columns_sorted_as_text():
    columns = list(zip(*wide(), strict=True))
    assert_is_clean(read(text(zip(*columns[:2], *sorted(columns[2:], key=lambda c: str(c[0])), strict=True))))


def test_specimen_numbers_are_not_taken_for_wavelengths():
    ids = [str(number) for number in range(401, 407)]
    assert_is_clean(read(text(wide(ids=ids))), ids)
    assert_is_clean(read(text(tall(ids, corner=""))), ids)


def test_a_row_of_sorted_values_is_not_taken_for_wavelengths():
    noisy = VALUES.mean() + np.random.default_rng(0).normal(0, 0.01, VALUES.shape)
    points = ([nm, *point] for nm, point in zip(AXIS, noisy.T, strict=True))
    spectra = read(text([["sample", *IDS], ["MOE (MPa)", 9100, 9400, 9800, 10100, 10500, 11000], *points]))
    np.testing.assert_array_equal(spectra.values, noisy)


@pytest.mark.parametrize("place", [2, 6])
def test_the_column_of_wavelengths_need_not_be_first(place):
    assert_is_clean(read(text([*row[1 : place + 1], row[0], *row[place + 1 :]] for row in tall())))


def test_a_long_table_is_not_averaged():
    rows = [
        [code, nm, value] for code, row in zip(IDS, VALUES, strict=True) for nm, value in zip(AXIS, row, strict=True)
    ]
    assert_is_clean(read(text([["sample", "nm", "value"], *rows])))


def test_an_axis_repeated_before_each_spectrum():
    assert_is_clean(read(text([[cell for value in row[1:] for cell in (row[0], value)] for row in tall()])))


@pytest.mark.parametrize("separator", [",", "\t", "   ", ";"])
def test_two_column_text(separator):
    points = zip(1e7 / AXIS, VALUES[0], strict=True)
    spectra = read("# exported\n24\n" + text(points, separator) + "# end\n")
    np.testing.assert_allclose(spectra.wavelengths_nm, AXIS)
    np.testing.assert_array_equal(spectra.values, VALUES[:1])


@pytest.mark.parametrize("with_result", [True, False])
def test_dark_white_and_sample_columns_are_one_scan(with_result):
    rows = [["nm", "Dark", "Reference", "Sample", "Reflectance"], *([nm, 100, 1100, 350, 0.25] for nm in AXIS)]
    spectra = read(text(row[: 4 + with_result] for row in rows))
    assert spectra.values.tolist() == [[0.25] * len(AXIS)]
    assert "stages of one scan" in spectra.notes[0]


def test_a_missing_first_value_does_not_shorten_the_axis():
    spectra = read(text(zip(AXIS, ["n/a", *VALUES[0, 1:]], strict=True)))
    np.testing.assert_array_equal(spectra.values[0], [np.nan, *VALUES[0, 1:]])


def test_rows_without_a_spectrum_are_left_out_and_named():
    spectra = read(text([*wide()[:2], ["lost", 0.4], *wide()[2:]]))
    assert_is_clean(spectra)
    assert spectra.source_rows[:2] == (2, 4)
    assert spectra.notes == ("This looks like data, but is not read: Row 3. It holds no measured spectrum.",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text(wide())[:-40], "Row 7 ends after"),
        (text(tall())[:-20], "Row 25 ends after"),
        (text(wide()).replace(",1000,", ",1OOO,"), "“1OOO” lies among the wavelengths"),
        (text(tall()).replace("\n1000,", "\n1OOO,"), "Row 12 has “1OOO” where a wavelength belongs"),
        (text(wide()).replace(",950,", ",#REF!,"), "“#REF!” lies among the wavelengths"),
        (text(tall()).replace("\n950,", "\nNaN,"), "Row 2 has “NaN” where a wavelength belongs"),
        (text(wide()).replace(str(VALUES[1, 3]), "#REF!"), "row 3, column 965"),
        (text(wide([f"V{number}" for number in range(1, 25)])), "No wavelengths"),
        (text(VALUES), "No wavelengths"),
        (text(tall(corner="Raman shift (cm-1)")), "Raman"),
        ("time,load\n0.01,2\n0.02,3\n0.03,5\n", "No wavelengths"),
    ],
    ids=lambda value: "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, message):
    with pytest.raises(UnreadableFile, match=f"wood.csv.*{message}"):
        read(content)


@given(st.sampled_from([text(wide()), text(tall())]), st.integers(0, 400), st.integers(0, 30), st.text('1.,;"\n a-'))
def test_a_damaged_table_gives_spectra_or_a_message(clean, start, length, insert):
    with contextlib.suppress(UnreadableFile):
        spectra = read(clean[:start] + insert + clean[start + length :])
        assert (np.diff(spectra.wavelengths_nm) > 0).all()
        assert all(len(cells) == len(spectra) for cells in spectra.columns.values())
