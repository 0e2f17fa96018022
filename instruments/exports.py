"""Spectra as CSV, Excel or MATLAB files, which import again."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.utils.text import get_valid_filename
from django.utils.translation import gettext as _

from instruments.readers.axis import Unit, guess_unit
from lims.errors import InputError
from lims.sheets import Worksheet, write_csv, write_xlsx

from .models import Spectrum
from .selections import Series, load, reference_values, series_of

# The most values in one export, by format.
FORMATS = {"csv": 50_000_000, "xlsx": 5_000_000, "mat": 100_000_000}

_LABELS = {
    "specimen": "state__specimen__code",
    "tree": "state__specimen__tree__code",
    "site": "state__specimen__tree__site__code",
    "species": "state__specimen__species__name",
    "state": "state__code",
    "face": "scan_point__face",
    "point": "scan_point__code",
    "split": "marked_as_test",
    "scan": "name",
    "project": "project__name",
    "instrument": "instrument__name",
    "signal": "signal",
    "excluded": "exclusion_reason",
}


def _file(series: Series, suffix: str) -> bytes:
    values, labels = load(series, {**_LABELS, "states": "state", "simulated": "project__simulated"})
    states = labels.pop("states")
    labels["split"] = [{True: "test", False: "calibration"}.get(marked) for marked in labels["split"]]
    labels["simulated"] = ["simulated" if simulated else "" for simulated in labels["simulated"]]
    texts = {name: [cell or "" for cell in cells] for name, cells in labels.items() if any(cells)}
    numbers = {
        f"{each.key}{ending} ({each.unit})" if each.unit else each.key + ending: column
        for field, ending in (("value", ""), ("value_at_12", "_at_12"))
        for each, column in reference_values(states, field).items()
    }
    nm = series.axis.wavelengths_nm
    if suffix == "mat":
        from instruments.readers.matlab import write_mat

        return write_mat(nm, values, series.signal, texts["specimen"], texts, numbers)
    # Bare numbers suit scripts best, but in the mid infrared they would be read back as wavenumbers.
    axis: list[Any] = nm.tolist() if guess_unit(nm) is Unit.NANOMETRE else [f"{each!r} nm" for each in nm.tolist()]
    headers = [*texts, *numbers, *(int(each) if isinstance(each, float) and each % 1 == 0 else each for each in axis)]

    def rows() -> Iterator[list[Any]]:
        for spectrum, *cells in zip(values, *texts.values(), *numbers.values(), strict=True):
            yield cells + spectrum.tolist()

    return write_csv(headers, rows()) if suffix == "csv" else write_xlsx(Worksheet("spectra", headers, rows()))


def export_spectra(spectra: QuerySet[Spectrum], suffix: str) -> tuple[bytes, str]:
    """The content and its file name. Different instruments, grids or signals give a zip with a file for each."""
    if suffix not in FORMATS:
        raise InputError(_("Choose one of these formats: %(formats)s.") % {"formats": ", ".join(FORMATS)})
    all_series = series_of(spectra)
    if not all_series:
        raise InputError(_("No spectra match these filters."))
    if sum(series.count * len(series.axis.wavelengths_nm) for series in all_series) > FORMATS[suffix]:
        raise InputError(
            _("A %(format)s export holds up to %(limit)s values. Select fewer spectra, or export a .mat file.")
            % {"format": f".{suffix}", "limit": f"{FORMATS[suffix]:,}"}
        )
    if len(all_series) == 1:
        return _file(all_series[0], suffix), f"spectra.{suffix}"
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, series in enumerate(all_series, start=1):
            name = get_valid_filename(f"{number}-{series.instrument}-{series.signal}.{suffix}")
            archive.writestr(name, _file(series, suffix))
    return output.getvalue(), "spectra.zip"
