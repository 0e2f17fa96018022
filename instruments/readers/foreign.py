"""Formats that are known and not read. Each is refused by its name, with the way out."""

from collections.abc import Callable

from instruments.readers.errors import FormatError
from instruments.readers.spectra import Spectra
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("Unknown format")

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"


def _starts(*signatures: bytes) -> Callable[[bytes], bool]:
    return lambda data: data.startswith(signatures)


def _has_stream(name: str) -> Callable[[bytes], bool]:
    """A compound file, as old workbooks are too. Its entries are 128 bytes long, and open with a name in UTF-16."""
    entry = f"{name}\0".encode("utf-16-le")
    return lambda data: data.startswith(_COMPOUND_FILE) and data.find(entry) % 128 == 0


# The format, the program that opens it, what that can export, and how the format is told.
_VENDORS = (
    ("Büchi NIRCal (.nir)", "NIRCal", "JCAMP-DX", _starts(b"NIRCAL Project File")),
    ("JASCO (.jws)", "Spectra Manager", "CSV, JCAMP-DX", _starts(b"L~S ")),
    ("JASCO (.jws)", "Spectra Manager", "CSV, JCAMP-DX", _has_stream("Y-Data")),
    ("Shimadzu UVProbe (.spc)", "UVProbe", "TXT", _has_stream("DataSetGroupHeaderInfo")),
    ("Agilent Cary (.bsw, .dsw)", "Cary WinUV", "CSV", _starts(b"\x11Varian UV-VIS-NIR")),
    ("Avantes AvaSoft 8", "AvaSoft", "ASCII, Excel", _starts(b"AVS82", b"AVS84")),
    (
        "PerkinElmer Spotlight (.fsm)",
        "SpectrumIMAGE",
        "SP",
        lambda data: data.startswith(b"PEPE") and b"\0" in data[:64],
    ),
    ("Thermo OMNIC (.srs, .map)", "OMNIC", "SPA, SPG, CSV", _starts(b"Spectral Exte File")),
    ("R (.rda, .rds)", "R", "CSV", _starts(b"RDX2\n", b"RDX3\n", b"X\n\0\0\0")),
    ("NumPy (.npy)", "Python", "CSV", _starts(b"\x93NUMPY")),
    ("Parquet", "Python, R", "CSV", lambda data: data.startswith(b"PAR1") and data.endswith(b"PAR1")),
)
_ARCHIVES = {b"Rar!\x1a\x07": "RAR", b"7z\xbc\xaf\x27\x1c": "7z"}


def _advice(data: bytes) -> str:
    for title, program, exports, matches in _VENDORS:
        if matches(data):
            message = _(
                "Files of %(format)s are not read. Open it in %(program)s, and export the spectra as: %(exports)s."
            )
            return message % {"format": title, "program": program, "exports": exports}
    for signature, title in _ARCHIVES.items():
        if data.startswith(signature):
            return _("%(format)s archives are not read. Pack the files as a zip.") % {"format": title}
    return ""


def recognises(data: bytes) -> bool:
    return bool(_advice(data))


def parse(data: bytes, name: str) -> Spectra:
    raise FormatError(_advice(data))
