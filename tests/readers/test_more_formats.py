import gzip
import random
from datetime import datetime

import numpy as np
import pytest

from instruments.readers import Signal, UnreadableFile, archives, read, read_bytes
from instruments.readers.archives import is_archive, unpack
from instruments.readers.binary import text_of
from instruments.readers.envi_pairs import joined, paired
from tests.readers import samples
from tests.readers.samples import NM, REFLECTANCE
from tests.readers.test_bad_files import mutated, reads_or_refuses


@pytest.mark.parametrize("change", [str, lambda text: text.replace("\n", "\r\n"), lambda text: text.replace(".", ",")])
def test_a_sig_file_is_one_scan(change):
    spectra = read_bytes(change(samples.svc()).encode(), "board.sig")
    assert (spectra.names, spectra.signal) == (("board",), Signal.REFLECTANCE_PCT)
    assert np.array_equal(spectra.values, [100 * REFLECTANCE])
    (scan,) = spectra.metadata
    assert (scan.serial_number, scan.measured_at) == ("1234567", datetime(2024, 7, 29, 13, 56, 4))


def test_overlapping_detectors_are_not_woven_together():
    spectra = read_bytes(samples.svc(np.where(NM < 1300, NM, NM - 35)).encode(), "board.sig")
    assert np.array_equal(spectra.values[0], np.delete(100 * REFLECTANCE, [30, 31, 32]))
    assert spectra.metadata[0].splices_nm == (1290,)
    assert "before: 3." in spectra.notes[-1]


def test_a_damaged_sig_file_is_read_soundly_or_refused():
    rng = random.Random(0)
    assert all(reads_or_refuses(mutated(samples.svc().encode(), rng)) for _attempt in range(150))


@pytest.mark.parametrize(
    ("headings", "signal", "scale"),
    [
        (["Rad. (Ref.)", "Rad. (Target)", "Reflect. %"], Signal.REFLECTANCE_PCT, 100),
        (["Reflect. [1.0]"], Signal.REFLECTANCE, 1),
        (["Norm. DN (Ref.)", "Norm. DN (Target)"], Signal.REFLECTANCE, 1),
        (["Norm. DN (Target)"], Signal.COUNTS, 2000),
    ],
)
def test_a_sed_file_is_one_scan_whatever_columns_it_has(headings, signal, scale):
    spectra = read_bytes(samples.sed(headings).encode(), "board.sed")
    assert (spectra.names, spectra.signal) == (("board",), signal)
    assert np.allclose(spectra.values, [scale * REFLECTANCE])
    (scan,) = spectra.metadata
    assert (scan.serial_number, scan.scans_averaged) == ("1234567", 20)
    assert scan.measured_at == datetime(2024, 3, 4, 10, 5, 30)


def test_a_white_reference_alone_is_no_specimen():
    with pytest.raises(UnreadableFile, match="white reference, and no scan"):
        read_bytes(samples.sed(["Rad. (Ref.)"]).encode(), "white.sed")


@pytest.mark.parametrize(("label", "signal"), [(b"A", Signal.ABSORBANCE), (b"%R", Signal.REFLECTANCE_PCT)])
def test_perkin_elmer(label, signal):
    spectra = read_bytes(samples.perkin_elmer(y_label=label), "a.sp")
    assert np.array_equal(spectra.values, [REFLECTANCE])
    assert (spectra.signal, *spectra.wavelengths_nm[[0, -1]]) == (signal, 1000, 2500)


@pytest.mark.parametrize(("dtype", "scale"), [("<f4", 1), (">f4", 1), (">i2", 1024)])
@pytest.mark.parametrize("header_name", ["wood.hdr", "wood.sli.hdr", "WOOD.HDR"])
def test_an_envi_library_is_read_loose_zipped_or_by_either_path(tmp_path, dtype, scale, header_name):
    files = dict(zip([header_name, "wood.sli"], samples.envi(dtype, scale), strict=True))
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    ((name, loose),), (zipped,) = paired(files.items()), unpack(samples.zipped(files), "all.zip")
    assert (zipped, is_archive(loose)) == (("wood.sli", loose), False)
    for spectra in [read_bytes(loose, name), *(read(tmp_path / each) for each in files)]:
        assert spectra.names == ("larch 1", "larch 2")
        assert np.array_equal(spectra.wavelengths_nm, NM)
        assert np.array_equal(spectra.values, [REFLECTANCE, REFLECTANCE[::-1]])


def test_envi_points_without_a_value_stay_empty():
    spectra = read_bytes(joined(*samples.envi(more=f"data ignore value = {REFLECTANCE.min()}\n")), "wood.sli")
    assert np.array_equal(np.isnan(spectra.values[0]), REFLECTANCE.min() == REFLECTANCE)


def test_half_of_an_envi_library_asks_for_the_other():
    header, numbers = samples.envi()
    for name, content in paired([("a.hdr", header), ("b.sli", numbers)]):
        with pytest.raises(UnreadableFile, match="two files of one name"):
            read_bytes(content, name)
    with pytest.raises(UnreadableFile, match="belong together"):
        read_bytes(joined(header, numbers * 2), "a.sli")


def test_jcamp_concentrations_are_reference_values():
    first = samples.jcamp(CONCENTRATIONS="(NCU)\n(<Lignin>, 27.5, %)\n(1,2-diol, 3, mg/g) (Ash, 0.4, )")
    second = samples.jcamp(TITLE="pine", CONCENTRATIONS="(NCU)\n(Lignin, 29,25, %)\nplenty of resin")
    spectra = read_bytes((first + second).encode(), "wood.jdx")
    assert spectra.columns == {"Lignin (%)": ["27.5", "29.25"], "1,2-diol (mg/g)": ["3", ""], "Ash": ["0.4", ""]}
    assert "plenty of resin" in spectra.notes[-1]


def test_what_follows_an_ocean_spectrum_is_no_part_of_it():
    text = samples.spectrasuite() + ">>>>>Begin Calibration Data<<<<<\n[uJoule/count]\n1e-5\n1e-5\n"
    spectra = read_bytes(text.encode(), "a.txt")
    assert (spectra.values.shape, "calibration" in spectra.notes[0]) == ((1, len(NM)), True)


@pytest.mark.parametrize(
    ("data", "advice"),
    [
        (b"NIRCAL Project File\0" + bytes(range(256)), "Büchi.*JCAMP-DX"),
        (b"\xd0\xcf\x11\xe0".ljust(1152, b"\0") + "Y-Data\0".encode("utf-16-le"), "JASCO.*Spectra Manager"),
        (b"L~S " + bytes(900), "JASCO"),
        (b"Rar!\x1a\x07\x01\0", "as a zip"),
    ],
    ids=["buchi", "jasco", "old jasco", "rar"],
)
def test_other_formats_are_named_with_the_way_out(data, advice):
    with pytest.raises(UnreadableFile, match=rf"scan\.bin: .*{advice}"):
        read_bytes(data, "scan.bin")


def test_a_gzipped_file_is_read_within_the_limit(monkeypatch):
    data = gzip.compress(samples.jcamp().encode())
    assert read_bytes(data, "larch.jdx.gz").names == ("larch",)
    with pytest.raises(UnreadableFile, match="cut short"):
        read_bytes(data[:-20], "larch.jdx.gz")
    monkeypatch.setattr(archives, "MAX_MEMBER_BYTES", 100)
    with pytest.raises(UnreadableFile, match="more than the limit"):
        read_bytes(data, "larch.jdx.gz")


def test_a_comment_is_kept_whatever_its_bytes():
    assert text_of("落叶松".encode("gbk") + b"\0old") == "落叶松"
    assert text_of(b"larch 7 \x81").startswith("larch 7")
    rng = random.Random(0)
    assert all(isinstance(text_of(rng.randbytes(rng.randrange(1, 30))), str) for _attempt in range(200))
