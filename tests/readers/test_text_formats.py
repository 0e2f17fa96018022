import re
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from instruments.readers import Signal, UnreadableFile, read_bytes
from instruments.readers.jcamp_numbers import ordinates
from tests.readers import samples
from tests.readers.samples import NM, REFLECTANCE, columns


def read(text):
    return read_bytes(text.encode() if isinstance(text, str) else text, "scan.txt")


def with_decimal_commas(text):
    return re.sub(r"(?<=\d)\.(?=\d)", ",", text.replace(",", ";"))


@pytest.mark.parametrize("kind", samples.TEXT)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", "\n\n").encode("utf-16"),
        lambda text: text.replace("larch", "落叶松木材").encode("gb18030"),
        lambda text: text.rstrip().encode(),
        lambda text: with_decimal_commas(text).encode(),
    ],
)
def test_however_it_was_saved_a_file_reads_the_same(kind, save):
    text = samples.TEXT[kind]()
    clean, saved = read(text), read(save(text))
    assert saved.format == clean.format
    assert_array_equal(saved.values, clean.values)
    assert_array_equal(saved.wavelengths_nm, NM)
    assert saved.metadata[0].integration_time_ms == clean.metadata[0].integration_time_ms


class TestOcean:
    @pytest.mark.parametrize("write", [samples.spectrasuite, samples.oceanview])
    def test_values_and_metadata(self, write):
        spectra = read(write())
        assert_array_equal(spectra.values, [REFLECTANCE * 100])
        assert (spectra.signal, spectra.signal_stated) == (Signal.REFLECTANCE_PCT, False)
        scan = spectra.metadata[0]
        assert (scan.serial_number, scan.integration_time_ms, scan.scans_averaged) == ("NQ51A0137", 20, 50)
        assert scan.measured_at == datetime(2024, 5, 21, 9, 15, 30)

    def test_a_translated_marker(self):
        assert len(read(samples.oceanview().replace("Begin Spectral Data", "开始光谱数据").encode("gbk"))) == 1

    def test_of_dark_reference_sample_and_processed_the_last_is_read_and_the_user_told(self):
        spectra = read(samples.spectrasuite("W\tD\tR\tS\tP\n" + columns(NM, NM * 0, NM * 9, NM * 5, REFLECTANCE)))
        assert_array_equal(spectra.values, [REFLECTANCE])
        assert "left out" in spectra.notes[0]

    def test_a_time_series(self):
        rows = [["", "", *NM], ["2024-05-21 09:15:31.5", 17, *REFLECTANCE], ["2024-05-21 09:15:32.5", 18, *NM]]
        spectra = read(samples.oceanview(columns(*zip(*rows, strict=True))))
        assert_array_equal(spectra.values, [REFLECTANCE, NM])
        assert spectra.metadata[1].measured_at.second == 32

    @pytest.mark.parametrize("word", ["NaN", "Infinity", "∞", "?"])
    def test_a_division_by_zero_leaves_a_gap(self, word):
        values = read(samples.oceanview(columns(NM, [word, *REFLECTANCE[1:]]))).values[0]
        assert_array_equal(values, [np.nan, *REFLECTANCE[1:]])

    def test_a_spoilt_number_is_reported_with_its_row(self):
        with pytest.raises(UnreadableFile, match=r"scan\.txt: Row 11: “0\.7x”"):
            read(samples.oceanview(columns(NM, [1, "0.7x", *REFLECTANCE[2:]])))

    @pytest.mark.parametrize(("mode", "cause"), [("Raman Shifts", "Raman"), ("Pixels", "neither wavelengths")])
    def test_other_axes_are_refused(self, mode, cause):
        with pytest.raises(UnreadableFile, match=cause):
            read(samples.oceanview(mode=mode))

    def test_fewer_rows_than_pixels_are_pointed_out(self):
        assert "fewer points" in read(samples.oceanview(columns(NM[:30], REFLECTANCE[:30]))).notes[0]


class TestASDText:
    def test_values_and_metadata(self):
        spectra = read(samples.asd_text())
        assert_array_equal(spectra.values, [REFLECTANCE])
        scan = spectra.metadata[0]
        assert (scan.serial_number, scan.integration_time_ms, scan.splices_nm) == ("18875", 34, (1300,))
        assert scan.measured_at == datetime(2024, 5, 3, 9, 15, 30)

    @pytest.mark.parametrize("in_rows", [False, True])
    def test_several_spectra(self, in_rows):
        table = [["Wavelength", *NM], ["a1.asd", *REFLECTANCE], ["a2.asd", *REFLECTANCE / 2]]
        spectra = read(samples.asd_text(columns(*(zip(*table, strict=True) if in_rows else table))))
        assert spectra.names == ("a1", "a2")
        assert_array_equal(spectra.values, [REFLECTANCE, REFLECTANCE / 2])

    def test_a_name_with_spaces(self):
        assert len(read(samples.asd_text("Wavelength\tlarch 7 radial.asd\n" + columns(NM, REFLECTANCE)))) == 1

    def test_without_an_x_column_the_header_gives_the_axis(self):
        assert_array_equal(read(samples.asd_text("larch.asd\n" + columns(REFLECTANCE))).wavelengths_nm, NM)


class TestNIRscan:
    def test_the_absorbance_is_read_with_the_settings_of_the_sample(self):
        spectra = read(samples.nirscan() + "***End of Scan Data***\n")
        assert_array_equal(spectra.values, [REFLECTANCE])
        assert spectra.signal == Signal.ABSORBANCE
        assert "Absorbance (AU)" in spectra.notes[0]
        assert (spectra.metadata[0].scans_averaged, spectra.metadata[0].serial_number) == (6, "0061")

    def test_an_export_of_intensities_gives_the_sample_counts(self):
        spectra = read(samples.nirscan("Reference Signal (unitless),Sample Signal (unitless)"))
        assert_array_equal(spectra.values, [REFLECTANCE * 9000])
        assert spectra.signal == Signal.COUNTS

    def test_a_date_that_could_be_two_is_kept_as_written(self):
        scan = read(samples.nirscan(date="10/12/20 @ 10:55:40")).metadata[0]
        assert (scan.measured_at, scan.extra["Date as written"]) == (None, "10/12/20 @ 10:55:40")
        assert read(samples.nirscan(date="25/12/20 @ 10:55:40")).metadata[0].measured_at.month == 12


class TestJCAMP:
    @pytest.mark.parametrize(
        "line",
        [
            "1 1 2 3 3 2 1 0 -1 -2 -3",
            "1,1.0,2E0,0.3E+01,3,2,1,0,-1,-2,-3",
            "1+1+2+3+3+2+1+0-1-2-3",
            "1ABCCBA@abc",
            "1AJJ%jjjjjj",
            "1AJT%jX",
        ],
    )
    def test_every_form_of_one_line(self, line):
        assert ordinates([line], 10).tolist() == [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]

    @given(
        st.lists(st.sampled_from([0, 0, 1, 1, 5, -5]) | st.integers(-(10**9), 10**9), min_size=1, max_size=80),
        st.integers(2, 30),
        st.booleans(),
        st.booleans(),
    )
    def test_compression_is_undone(self, steps, per_line, differences, repeats):
        numbers = np.cumsum(steps).tolist()
        lines = samples.compressed(numbers, per_line, differences, repeats).split("\n")
        assert ordinates(lines, len(numbers)).tolist() == numbers

    def test_values_and_metadata(self):
        spectra = read(samples.jcamp(DATE="24/05/21", TIME="09:15:30"))
        assert_array_equal(spectra.values, [REFLECTANCE])
        assert (spectra.signal, spectra.unit_stated) == (Signal.REFLECTANCE, True)
        assert spectra.metadata[0].measured_at == datetime(2024, 5, 21, 9, 15, 30)

    @pytest.mark.parametrize("count", [len(NM) - 1, len(NM) + 1, 10**15])
    def test_the_count_of_points_must_match(self, count):
        with pytest.raises(UnreadableFile):
            read(samples.jcamp(NPOINTS=count))

    @pytest.mark.parametrize("table", ["1AJJ\n3GJ", "1As999999999999"])
    def test_a_failed_check_value_or_an_endless_repeat_is_refused(self, table):
        with pytest.raises(UnreadableFile, match="damaged"):
            read(samples.jcamp(table, NPOINTS=4))

    def test_pairs_with_decimal_commas(self):
        table = columns(NM, REFLECTANCE, separator=", ").replace(".", ",")
        spectra = read(samples.jcamp(table, "XYPOINTS=(XY..XY)", FIRSTX="1000,0", YFACTOR=1))
        assert_array_equal(spectra.values, [REFLECTANCE])

    def test_micrometres(self):
        assert_allclose(read(samples.jcamp(XUNITS="MICROMETERS", FIRSTX=1, LASTX=1.63)).wavelengths_nm, NM)

    def test_linked_blocks(self):
        link = "##TITLE= all\n##DATA TYPE= LINK\n##BLOCKS= 2\n" + samples.jcamp(TITLE="a")
        assert read(link + samples.jcamp(TITLE="b") + "##END=\n").names == ("a", "b")
        with pytest.raises(UnreadableFile, match="cut short"):
            read(link)
        with pytest.raises(UnreadableFile, match="differ"):
            read(link + samples.jcamp(YUNITS="ABSORBANCE") + "##END=\n")

    @pytest.mark.parametrize(
        ("label", "cause"), [({"DATA TYPE": "RAMAN SPECTRUM"}, "Raman"), ({"XUNITS": "HZ"}, "neither")]
    )
    def test_other_measurements_are_refused(self, label, cause):
        with pytest.raises(UnreadableFile, match=cause):
            read(samples.jcamp(**label))


def test_asd_text_that_a_spreadsheet_quoted_keeps_its_metadata():
    quoted = "".join('"' + line.replace("\t", '";"') + '"\n' for line in samples.asd_text().splitlines())
    assert read(quoted).metadata == read(samples.asd_text()).metadata
