import random
import subprocess
import sys

import numpy as np
import pytest

from instruments.readers import UnreadableFile, formats, read, read_bytes
from instruments.readers.archives import unpack
from tests.readers import samples

KINDS = [*samples.BINARY, *samples.TEXT]
EXTREMES = [
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"\xfc\xff",
    b"\0\0\x80\x7f",
    b"9e999",
    b"\n",
    b'"',
    b"\t",
]


def mutated(data, rng):
    data = bytearray(data)
    for _change in range(rng.choice([1, 1, 2, 6])):
        # Headers decide the most, so they are hit more often.
        at = rng.randrange(min(len(data), rng.choice([64, 700, len(data)])))
        piece = rng.choice(EXTREMES) if rng.random() < 0.5 else rng.randbytes(rng.choice([1, 1, 4]))
        data[at : at + (len(piece) if rng.random() < 0.8 else rng.randrange(12))] = piece
    return bytes(data)


def reads_or_refuses(data):
    try:
        spectra = read_bytes(data, "odd.dat")
    except UnreadableFile as error:
        return "odd.dat" in str(error)
    return (
        (np.diff(spectra.wavelengths_nm) > 0).all()
        and spectra.values.shape == (len(spectra.names), len(spectra.wavelengths_nm))
        and len(spectra.metadata) == len(spectra)
        and not np.isinf(spectra.values).any()
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_read_soundly_or_refused_by_name(kind):
    data, rng = samples.sample(kind), random.Random(kind)
    for attempt in range(150):
        assert reads_or_refuses(mutated(data, rng)), attempt


def test_a_damaged_archive_unpacks_or_is_refused():
    data, rng = samples.zipped({"a/1.asd": samples.asd(), "b.zip": samples.zipped({"c": b"x" * 50})}), random.Random(0)
    refusals = []
    for _attempt in range(300):
        try:
            list(unpack(mutated(data, rng), "odd.zip"))
        except UnreadableFile as error:
            refusals.append(str(error))
    assert refusals
    assert all(message.startswith("odd.zip") for message in refusals)


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_file_is_refused_by_name(kind):
    data = samples.sample(kind)
    # The last lines of a text file cannot be missed, and some may end after any line.
    ends = range(1, len(data) - (60 if kind in samples.TEXT else 0), 13)
    for end in ends:
        if kind not in ("oceanview", "asd text") or data[end - 1 : end] != b"\n":
            with pytest.raises(UnreadableFile, match=r"cut\.dat"):
                read_bytes(data[:end], "cut.dat")


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b" \n",
        bytes(2000),
        b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(2000),
        b"%PDF-1.7\n",
        b"Dear colleague",
    ],
    ids=["empty", "blank", "zeros", "picture", "pdf", "letter"],
)
def test_empty_and_foreign_files_are_refused_by_name(data):
    with pytest.raises(UnreadableFile, match=r"other\.asd"):
        read_bytes(data, "other.asd")


def test_a_missing_file_or_a_folder_is_refused_by_name(tmp_path):
    for path in (tmp_path / "absent.asd", tmp_path):
        with pytest.raises(UnreadableFile, match=path.name):
            read(path)


def test_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_FILE_BYTES", 2**20)
    (tmp_path / "big.asd").write_bytes(samples.asd() + bytes(2**20))
    with pytest.raises(UnreadableFile, match=r"big\.asd.*limit of 1 MB"):
        read(tmp_path / "big.asd")


@pytest.mark.parametrize("first_cell", ["ASD", "as7", "OK", "ML"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_table_that_starts_like_a_binary_format_is_a_table(first_cell, encoding):
    text = samples.columns(*zip([first_cell, *samples.NM], ["a", *samples.REFLECTANCE], strict=True))
    assert read_bytes(text.encode(encoding), "scan.asd").format == "Table"


def test_reading_loads_no_heavy_library(tmp_path):
    for kind in KINDS:
        (tmp_path / kind).write_bytes(samples.sample(kind))
    program = (
        "import pathlib, sys; from instruments.readers import read\n"
        "[read(path) for path in pathlib.Path(sys.argv[1]).iterdir()]\n"
        "print(*sorted({'django', 'h5py', 'pandas', 'scipy'} & set(sys.modules)))"
    )
    assert (
        subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, check=True).stdout.strip() == b""
    )
