"""Ocean Optics ProcSpec files: a zip around the XML record of each processing step."""

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np

from instruments.readers import archives
from instruments.readers.axis import Unit
from instruments.readers.errors import FormatError, cut_short, not_wavelengths, raman
from instruments.readers.signals import Signal
from instruments.readers.spectra import Metadata, Spectra
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

TITLE = gettext_noop("Ocean Optics ProcSpec")

MAX_XML_BYTES = 32 * 2**20
SIGNALS = {
    "Absorbance": Signal.ABSORBANCE,
    "Reflect": Signal.REFLECTANCE_PCT,
    "Transmission": Signal.TRANSMITTANCE_PCT,
    "Counts": Signal.COUNTS,
}
# Firmware strings hold control characters and currency signs are in any code page; neither is XML, or needed.
NOT_PLAIN_TEXT = bytes(byte for byte in range(256) if byte > 126 or (byte < 32 and byte not in b"\t\n\r"))


def recognises(data: bytes) -> bool:
    if not data.startswith(archives.SIGNATURES):
        return False
    with archives.opened(data) as archive:
        if archives.is_procspec(archive.namelist()):
            return True
    if archives.is_archive(data):
        raise FormatError(_("This is a zip archive, not one spectra file. Unpack it first."))
    return False


def parse(data: bytes, name: str) -> Spectra:
    with archives.opened(data) as archive:
        member = next(member for member in archive.infolist() if archives.is_procspec([member.filename]))
        xml = archives.member_bytes(archive, member, MAX_XML_BYTES)
    try:
        return _spectra(_tree(xml))
    except FormatError:
        raise
    except (SyntaxError, LookupError, ValueError, OverflowError) as error:
        raise cut_short() from error


def _tree(xml: bytes) -> "Element":
    xml = re.sub(rb"&#\w+;", b"", xml.translate(None, NOT_PLAIN_TEXT))
    if b"<!DOCTYPE" in xml:
        raise cut_short()
    # Thousands of one-number elements are most of the file; as one text they parse several times faster.
    from xml.etree.ElementTree import fromstring

    return fromstring(xml.replace(b"<double>", b" ").replace(b"</double>", b" "))


def _spectra(root: "Element") -> Spectra:
    parents = {child: parent for parent in root.iter() for child in parent}

    def numbers(step: "Element", tag: str) -> np.ndarray:
        """An array that a step shares with an earlier one is stored as a relative path to it."""
        element = step.findall(tag)[0]
        for part in filter(None, element.get("reference", "").split("/")):
            element = parents[element] if part == ".." else _child(element, part)
        return np.array((element.text or "").split(), dtype=np.float64)

    last_step = root.findall("certificates/*[processedPixels]")[-1]
    x_units, y_units = (last_step.findall(tag)[0].get("class", "") for tag in ("xUnits", "yUnits"))
    if "Raman" in x_units:
        raise raman()
    if "Wavelength" not in x_units and "Wavenumber" not in x_units and "Micron" not in x_units:
        raise not_wavelengths()
    return Spectra.build(
        numbers(last_step, "processedWavelengths"),
        numbers(last_step, "processedPixels"),
        unit=Unit.NANOMETRE if "Wavelength" in x_units else None,
        signal=next((signal for word, signal in SIGNALS.items() if word in y_units), Signal.UNKNOWN),
        metadata=_metadata(root.findall("sourceSpectra/*")[0]),
    )


def _child(element: "Element", step: str) -> "Element":
    tag, _bracket, position = step.rstrip("]").partition("[")
    return [child for child in element if child.tag == tag][int(position or 1) - 1]


def _metadata(source: "Element") -> Metadata:
    milliseconds = int(source.findtext("acquisitionTime/milliTime") or 0)
    model = (source.findtext("spectrometerClass") or "").rpartition(".")[2]
    return Metadata(
        measured_at=datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=milliseconds) if milliseconds else None,
        instrument_model=f"Ocean Optics {model}".strip(),
        serial_number=(source.findtext("spectrometerSerialNumber") or "").strip(),
        integration_time_ms=int(source.findtext("integrationTime") or 0) / 1000 or None,
        scans_averaged=int(source.findtext("scansToAverage") or 0) or None,
        saturated=source.findtext("saturated") == "true",
        extra={gettext_noop("Boxcar width"): int(source.findtext("boxcarWidth") or 0)},
    )
