import struct
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from instruments.readers import Signal, UnreadableFile, read_bytes
from tests.readers import samples
from tests.readers.samples import NM, REFLECTANCE, WAVENUMBERS, opus_spectrum


def read(data):
    return read_bytes(data, "scan.dat")


class TestASD:
    @pytest.mark.parametrize("kind", [0, 1, 2])
    def test_counts_are_divided_by_the_white_reference_whatever_the_header_says(self, kind):
        spectra = read(samples.asd(kind=kind))
        assert_allclose(spectra.values[0], REFLECTANCE)
        assert_array_equal(spectra.wavelengths_nm, NM)
        assert (spectra.signal, spectra.signal_stated) == (Signal.REFLECTANCE, True)

    def test_without_a_white_reference_they_stay_counts(self):
        spectra = read(samples.asd(white=None))
        assert spectra.signal == Signal.COUNTS
        assert_allclose(spectra.values[0], REFLECTANCE * 20000)

    def test_the_oldest_version_stores_reflectance(self):
        spectra = read(samples.asd(REFLECTANCE, version=b"ASD"))
        assert spectra.signal == Signal.REFLECTANCE
        assert_array_equal(spectra.values[0], REFLECTANCE)

    @given(st.binary(max_size=300))
    def test_any_description_may_precede_the_white_reference(self, description):
        assert_allclose(read(samples.asd(description=description)).values[0], REFLECTANCE)

    def test_metadata(self):
        scan = read(samples.asd(description="落叶松白板".encode("gbk"), alarms=2)).metadata[0]
        assert scan.measured_at == datetime(2024, 5, 21, 9, 15, 30)
        assert (scan.serial_number, scan.integration_time_ms, scan.scans_averaged) == ("18875", 34, 25)
        assert scan.comment == "larch 落叶松白板"
        assert scan.saturated

    def test_a_file_cut_within_its_calibrations_is_refused(self):
        whole = samples.asd() + bytes(54) + b"\1" + bytes(29 + 8 * len(NM))
        assert len(read(whole)) == 1
        with pytest.raises(UnreadableFile, match="cut short"):
            read(whole[:-1])

    def test_a_cooling_alarm_is_no_saturation(self):
        assert not read(samples.asd(alarms=8)).metadata[0].saturated

    def test_splices_come_from_the_header_and_lie_within_the_range(self):
        assert read(samples.asd(splice=1250)).metadata[0].splices_nm == (1250,)

    def test_a_dead_pixel_in_the_reference_leaves_a_gap(self):
        spectra = read(samples.asd(white=np.r_[0, np.full(len(NM) - 1, 20000)]))
        assert np.isnan(spectra.values[0]).tolist() == [True] + [False] * (len(NM) - 1)


class TestOPUS:
    def test_wavenumbers_become_ascending_nanometres_and_padding_is_dropped(self):
        spectra = read(samples.opus())
        assert_allclose(spectra.wavelengths_nm, 1e7 / WAVENUMBERS)
        assert_array_equal(spectra.values, [REFLECTANCE])
        assert spectra.signal == Signal.ABSORBANCE

    def test_metadata(self):
        scan = read(samples.opus()).metadata[0]
        assert scan.measured_at == datetime(2024, 5, 21, 9, 15, 30, tzinfo=timezone(timedelta(hours=8)))
        assert (scan.instrument_model, scan.serial_number, scan.scans_averaged) == ("Bruker MPA II", "2593", 32)
        assert scan.comment == "落叶松试样"

    def test_single_channels_interferograms_and_reports_are_passed_over(self):
        others = [block for code in (0x407, 0x40B, 0x807, 0x580F) for block in opus_spectrum(code, REFLECTANCE * 3)]
        spectra = read(samples.opus([*opus_spectrum(), *others, (0x70100F, bytes(400))]))
        assert_array_equal(spectra.values, [REFLECTANCE])
        assert not spectra.notes

    def test_the_treated_spectrum_is_read_with_its_own_parameters(self):
        raw, treated = opus_spectrum(0x4000100F), opus_spectrum(0x100F, REFLECTANCE[:40] / 2, LXV=5000.0)
        spectra = read(samples.opus([raw[0], treated[1], treated[0], raw[1]]))
        assert_array_equal(spectra.values, [REFLECTANCE[:40] / 2])
        assert spectra.wavelengths_nm[-1] == 2000
        assert "treatment" in spectra.notes[0]

    @pytest.mark.parametrize(
        ("code", "signal"),
        [(0x140F, "transmittance"), (0x300F, "reflectance"), (0x407, "counts"), (0x2100F, "unknown")],
    )
    def test_the_signal_is_that_of_the_block(self, code, signal):
        assert read(samples.opus(opus_spectrum(code, PLF=b"AB"))).signal == signal

    def test_a_background_scan_gives_its_counts(self):
        assert read(samples.opus(opus_spectrum(0x40B))).signal == Signal.COUNTS

    def test_scaled_integers(self):
        body = (REFLECTANCE * 1024).astype("<i4").tobytes()
        assert_array_equal(read(samples.opus(opus_spectrum(body=body, DPF=2, CSF=2**-10))).values, [REFLECTANCE])

    def test_a_series_that_was_stopped_early(self):
        rows = b"".join((REFLECTANCE * k).astype("<f4").tobytes() + bytes(16) for k in (1, 0.5))
        body = struct.pack("<6I", 0, 5, 24, 4 * len(NM), 16, 0) + rows
        assert_array_equal(
            read(samples.opus(opus_spectrum(0x10100F, body=body))).values, [REFLECTANCE, REFLECTANCE / 2]
        )

    @pytest.mark.parametrize(("code", "cause"), [(0x280F, "Raman"), (0x807, "interferogram")])
    def test_other_measurements_are_refused(self, code, cause):
        with pytest.raises(UnreadableFile, match=cause):
            read(samples.opus(opus_spectrum(code)))


class TestSPC:
    @pytest.mark.parametrize("order", "<>")
    @pytest.mark.parametrize("number", ["f4", "i4", "i2"])
    @pytest.mark.parametrize("rows", [[REFLECTANCE], [REFLECTANCE, -REFLECTANCE, REFLECTANCE]])
    def test_every_number_type(self, order, number, rows):
        spectra = read(samples.spc(rows, order=order, number=number))
        assert_array_equal(spectra.values, rows)
        assert_array_equal(spectra.wavelengths_nm, NM)
        assert spectra.metadata[0].measured_at == datetime(2024, 5, 21, 9, 15)

    def test_the_old_format_swaps_words(self):
        rows = [REFLECTANCE - 2**-20, -REFLECTANCE]
        assert_array_equal(read(samples.old_spc(rows)).values, rows)

    def test_a_listed_axis(self):
        spectra = read(samples.spc(axis=(NM + 3)[::-1]))
        assert_array_equal(spectra.wavelengths_nm, NM + 3)
        assert_array_equal(spectra.values[0], REFLECTANCE[::-1])

    def test_traces_with_their_own_axes_must_agree(self):
        assert len(read(samples.spc([REFLECTANCE] * 2, own_axes=[NM, NM]))) == 2
        with pytest.raises(UnreadableFile, match="differ"):
            read(samples.spc([REFLECTANCE] * 2, own_axes=[NM, NM + 1]))

    def test_per_cent_is_told_by_the_values(self):
        assert read(samples.spc([REFLECTANCE * 100], y_type=128)).signal == Signal.TRANSMITTANCE_PCT

    def test_arbitrary_units_are_guessed(self):
        spectra = read(samples.spc(x_type=0, y_type=0))
        assert (spectra.unit_stated, spectra.signal_stated, spectra.signal) == (False, False, Signal.REFLECTANCE)

    @pytest.mark.parametrize(("x_type", "cause"), [(13, "Raman"), (5, "chromatogram")])
    def test_other_measurements_are_refused(self, x_type, cause):
        with pytest.raises(UnreadableFile, match=cause):
            read(samples.spc(x_type=x_type))


class TestOMNIC:
    @pytest.mark.parametrize("first_block", [560, 1584])
    def test_blocks_are_found_wherever_the_version_puts_them(self, first_block):
        spectra = read(samples.spa(first_block=first_block))
        assert_array_equal(spectra.values, [REFLECTANCE])
        assert_allclose(spectra.wavelengths_nm, 1e7 / WAVENUMBERS)
        assert spectra.metadata[0].measured_at == datetime(2023, 8, 1, 21, 20, tzinfo=UTC)

    def test_a_group(self):
        spectra = read(samples.spa([REFLECTANCE, REFLECTANCE / 2]))
        assert spectra.names == ("scan 0", "scan 1")
        assert_array_equal(spectra.values[1], REFLECTANCE / 2)

    def test_raman_is_refused(self):
        with pytest.raises(UnreadableFile, match="Raman"):
            read(samples.spa(x_type=32))


def test_foss_skips_deleted_samples_and_keeps_reference_values():
    spectra = read(samples.foss())
    assert spectra.names == ("000", "002")
    assert_array_equal(spectra.wavelengths_nm, NM[:50])
    assert_array_equal(spectra.values, [REFLECTANCE[:50], REFLECTANCE[:50] / 4])
    assert spectra.columns == {"lignin": ["", "27.4"], "density": ["0.5", "0.5"]}
    scan = spectra.metadata[0]
    assert (scan.serial_number, scan.splices_nm) == ("4711", (1190,))
    assert scan.measured_at == datetime(2024, 5, 21, 9, 15, 30, tzinfo=UTC)


class TestProcSpec:
    def test_the_last_step_is_read_despite_a_malformed_firmware_string(self):
        spectra = read(samples.procspec())
        assert_array_equal(spectra.values, [REFLECTANCE * 100])
        assert spectra.signal == Signal.REFLECTANCE_PCT
        scan = spectra.metadata[0]
        assert (scan.serial_number, scan.integration_time_ms, scan.saturated) == ("NQ51A0137", 20, True)

    def test_entities_are_not_expanded(self):
        with pytest.raises(UnreadableFile):
            read(samples.procspec(firmware=b"&a;", opening=b'<!DOCTYPE x [<!ENTITY a "b">]>'))
