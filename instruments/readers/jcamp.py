"""JCAMP-DX files of one spectrum or of linked blocks. Every table is checked against its NPOINTS."""

import re
from collections.abc import Iterator
from datetime import datetime

import numpy as np

from instruments.readers.axis import unit_named
from instruments.readers.binary import moment
from instruments.readers.errors import FormatError, cut_short, mixed_spectra, not_wavelengths, raman
from instruments.readers.jcamp_numbers import ordinates, plain_numbers
from instruments.readers.signals import Signal, signal_named
from instruments.readers.spectra import Metadata, Spectra
from instruments.readers.text_export import head_matches, moment_in
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

TITLE = gettext_noop("JCAMP-DX")

# A repeat count lets a few bytes stand for any number of points.
MAX_POINTS = 10_000_000
TABLES = ("XYDATA", "XYPOINTS")
COMPONENT = re.compile(r"\((.+?), *([-+]?\d*[.,]?\d+\.?(?:[eE][-+]?\d+)?|\?|) *(?:,([^,]*?))?\)(?=[\s;,]*(?:\(|$))")

# A block's records by label, in capitals and without the spaces, dashes and underscores that the standard ignores.
Block = dict[str, str]


def recognises(data: bytes) -> bool:
    return head_matches(data, rb"##\s*TITLE\s*=") and head_matches(data, rb"##\s*(JCAMP|DATA.?TYPE|XUNITS|XYDATA)")


def parse(data: bytes, name: str) -> Spectra:
    from lims.sheets import decode_text

    blocks = _spectral_blocks(list(_blocks(decode_text(data, name))))
    if sum(_count(block) for block in blocks) > MAX_POINTS:
        reason = _("The file announces more than %(limit)d points. Save the spectra in several files.")
        raise FormatError(reason % {"limit": MAX_POINTS})
    axes, rows = zip(*map(_table, blocks), strict=True)
    units = {(block.get("XUNITS", "").upper(), block.get("YUNITS", "").upper()) for block in blocks}
    if len(units) > 1 or any(not np.array_equal(axis, axes[0]) for axis in axes[1:]):
        raise mixed_spectra()

    values = np.array(rows)
    names = [block["TITLE"].partition("\n")[0] for block in blocks]
    signal, notes = signal_named(blocks[0].get("YUNITS", ""), values), []
    if any(title.upper().endswith("DARK SPECTRUM") for title in names):
        # SpectraSuite labels all three blocks with the unit of a result that it did not save.
        signal = Signal.COUNTS
        notes.append(_("The spectra are the counts of one sample, its dark scan and its reference, not three samples."))
    return Spectra.build(
        axes[0],
        values,
        unit=unit_named(blocks[0].get("XUNITS", "")),
        signal=signal,
        names=names if 1 < len(set(names)) == len(names) else (),
        metadata=[_metadata(block) for block in blocks],
        columns=_concentrations(blocks, notes),
        notes=notes,
    )


def _concentrations(blocks: list[Block], notes: list[str]) -> dict[str, list[str]]:
    """The reference values, which are listed as (name, concentration, unit)."""
    columns: dict[str, list[str]] = {}
    unread = []
    for row, block in enumerate(blocks):
        for line in re.sub(r"(?i)\(NCU?\)", "", block.get("CONCENTRATIONS", "")).split("\n"):
            for component, value, unit in COMPONENT.findall(line[:1000]):
                component, unit = (text.strip(" <>\"'") for text in (component, unit))
                cells = columns.setdefault(f"{component} ({unit})" if unit else component, [""] * len(blocks))
                cells[row] = value.replace(",", ".").strip("?")
            if rest := (COMPONENT.sub("", line[:1000]) + line[1000:]).strip(" \t;,"):
                unread.append(rest)
    if unread:
        notes.append(
            _("These concentrations are not understood, and are left out: %(text)s") % {"text": unread[0][:80]}
        )
    return columns


def _blocks(text: str) -> Iterator[Block]:
    text = re.sub(r"\$\$.*", "", text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    unclosed: list[Block] = []
    closed = 0
    for record in re.split(r"\n[ \t]*##", "\n" + text)[1:]:
        label, _equals, value = record.partition("=")
        label = re.sub(r"[\s_/-]", "", label).upper()
        if label == "TITLE":
            unclosed.append({})
        if unclosed and label == "END":
            closed += 1
            yield unclosed.pop()
        elif unclosed:
            unclosed[-1][label] = value.strip()
    # A linking block may lack its END, so long as all the blocks it announces are there.
    if unclosed and (len(unclosed) > 1 or not 0 < (_number(unclosed[0], "BLOCKS") or 0) <= closed):
        raise cut_short()


def _spectral_blocks(blocks: list[Block]) -> list[Block]:
    tabled = [block for block in blocks if any(label in block for label in TABLES)]
    if any("RAMAN" in f"{block.get('DATATYPE')} {block.get('XUNITS')}".upper() for block in tabled):
        raise raman()
    spectral = [block for block in tabled if _is_spectral(block)]
    if spectral:
        return spectral
    if tabled:
        raise not_wavelengths()
    raise FormatError(_("This JCAMP-DX file holds no table of XYDATA or XYPOINTS. Export the whole spectrum."))


def _is_spectral(block: Block) -> bool:
    x_units = block.get("XUNITS", "")
    if re.search("NMR|MASS|INTERFEROGRAM|CHROMATO", block.get("DATATYPE", "").upper()):
        return False
    return bool(unit_named(x_units) or re.match("$|ARBITRARY|WAVE", x_units.upper()))


def _table(block: Block) -> tuple[np.ndarray, np.ndarray]:
    form, _break, body = block.get("XYDATA", block.get("XYPOINTS", "")).partition("\n")
    if any(re.search(r"\d,\d", block.get(label, "")) for label in ("FIRSTX", "LASTX", "FIRSTY", "DELTAX", "YFACTOR")):
        body = re.sub(r"(?<=\d),(?=\d)", ".", body)
    count, y_factor = _count(block), _number(block, "YFACTOR") or 1.0
    if "++" in form:
        first, last = _number(block, "FIRSTX"), _number(block, "LASTX")
        if first is None or last is None:
            raise cut_short()
        values = ordinates(body.split("\n"), count)
        return np.linspace(first, last, count), values * y_factor
    numbers = plain_numbers(body)
    if len(numbers) % 2 or (count and len(numbers) != 2 * count):
        raise cut_short()
    return numbers[::2] * (_number(block, "XFACTOR") or 1.0), numbers[1::2] * y_factor


def _number(block: Block, label: str) -> float | None:
    numbers = plain_numbers(block.get(label, "").replace(",", "."))
    return float(numbers[0]) if len(numbers) and np.isfinite(numbers[0]) else None


def _count(block: Block, label: str = "NPOINTS") -> int:
    return max(0, int(_number(block, label) or 0))


def _metadata(block: Block) -> Metadata:
    resolution = _number(block, "RESOLUTION")
    return Metadata(
        measured_at=_moment(block),
        instrument_model=block.get("SPECTROMETERDATASYSTEM", "").partition("\n")[0],
        integration_time_ms=_number(block, ".ACQUISITIONTIME"),
        scans_averaged=_count(block, ".AVERAGES") or None,
        comment=block["TITLE"].partition("\n")[0],
        extra={gettext_noop("Resolution"): resolution} if resolution else {},
    )


def _moment(block: Block) -> datetime | None:
    """The standard asks for YY/MM/DD, or YYYY/MM/DD in LONGDATE; not every program obeys."""
    text = block.get("LONGDATE") or f"{block.get('DATE', '')} {block.get('TIME', '')}"
    if short := re.match(r"(\d\d)/ ?(\d\d?)/ ?(\d\d?)\b(?: +(\d\d?):(\d\d):(\d\d))?", text):
        year, *rest = (int(part or 0) for part in short.groups())
        return moment(year + (1900 if year >= 70 else 2000), *rest)
    return moment_in(re.sub(r" *[+-]\d{4}$", "", text))
