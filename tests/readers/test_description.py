import os
import subprocess
import sys

import pytest

from instruments.readers import UnreadableFile
from instruments.readers.description import describe_file
from tests.readers import samples

ROWS = [
    ["试样编号", "树种", "密度", *map(str, samples.NM)],
    *([code, "落叶松", "0.52", *map(str, samples.REFLECTANCE)] for code in ("007", "1-2", "010")),
]
TABLE = "".join(",".join(row) + "\n" for row in ROWS)


@pytest.fixture
def describe(tmp_path):
    def write_and_describe(content, name="file.dat"):
        (tmp_path / name).write_bytes(content)
        return describe_file(tmp_path / name)

    return write_and_describe


def test_a_vendor_file(describe):
    lines = describe(samples.asd()).split("\n")
    expected = {"Format: ASD binary", "Wavelengths: 64 points from 1000 to 1630 nm", "Signal: Reflectance"}
    assert expected | {"Serial number: 18875", "Splices (nm): 1300"} <= set(lines)


def test_a_table_shows_its_guesses_and_keeps_ids_as_text(describe):
    text = describe(TABLE.encode())
    assert "Signal: Reflectance (guessed)" in text
    assert "试样编号 [Specimen]: 007, 1-2, 010" in text


def test_a_table_reads_the_same_however_it_was_saved(describe):
    saved = "光谱数据\r\n\r\n" + TABLE.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    assert describe(saved.encode("gb18030")) == describe(TABLE.encode())


def test_a_table_without_spectra(describe):
    text = describe(b"specimen;tested;load\n007;31.01.2024;2000,50\n008;01.02.2024;1000\n")
    assert "specimen: 007, 008" in text
    assert "tested: 2024-01-31, 2024-02-01" in text
    assert "load: 2000.5, 1000 (1000 to 2000.5, mean 1500.25)" in text


def test_a_faulty_table_of_spectra_is_refused_and_not_taken_for_a_plain_one(describe):
    with pytest.raises(UnreadableFile, match=r"bad\.csv"):
        describe(TABLE.encode()[:-200], "bad.csv")


def test_an_archive_lists_what_cannot_be_read(describe):
    text = describe(samples.zipped({"a.asd": samples.asd(), "b.asd": samples.asd(), "c.asd": samples.asd()[:700]}))
    assert "Files: 2" in text
    assert "c.asd: The file is cut short" in text


def test_control_codes_in_a_file_do_not_reach_the_terminal(describe):
    assert "\x1b" not in describe(samples.asd(description=b"\x1b[2Jwhite"))


def test_the_command_stores_nothing_and_fails_plainly(tmp_path):
    def inspect(content):
        (tmp_path / "scan.asd").write_bytes(content)
        command = [sys.executable, "-c", "from lims.cli import main; main()", "inspect", tmp_path / "scan.asd"]
        environment = os.environ | {"XYLOLAB_HOME": str(tmp_path / "home")}
        return subprocess.run(command, capture_output=True, encoding="utf-8", env=environment, check=False)

    assert "ASD binary" in inspect(samples.asd()).stdout
    failure = inspect(samples.asd()[:700])
    assert failure.returncode == 1
    assert "scan.asd" in failure.stderr
    assert "Traceback" not in failure.stderr
    assert not (tmp_path / "home").exists()
