"""Spectra on their way into a model, from files or from arrays. Needs no database."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.chemometrics.inputs import as_spectra
from analysis.recipes.conforming import in_signal, on_grid
from analysis.recipes.model import FittedModel
from analysis.recipes.prediction import Prediction
from instruments.readers import Signal, Spectra, read_bytes
from instruments.readers.archives import is_archive, unpack
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.sheets import header_key

File = tuple[str, bytes]


@dataclass(frozen=True)
class Input:
    source: str
    wavelengths_nm: np.ndarray
    values: np.ndarray
    # Unknown unless the file or the user states it; it is then taken to be the model's own.
    signal: str
    names: Sequence[str]
    serial_numbers: frozenset[str] = frozenset()


def read_inputs(files: Iterable[File], id_column: str = "", signal: str = "") -> list[Input]:
    """Any supported format, also inside a zip. With `id_column`, each spectrum is named after its specimen."""
    inputs = []
    for name, content in _members(files):
        spectra = read_bytes(content, name).confirmed(signal=signal or None)
        inputs.append(
            Input(
                name,
                spectra.wavelengths_nm,
                spectra.values,
                spectra.signal if spectra.signal_stated else Signal.UNKNOWN,
                _ids(spectra, id_column, name) if id_column else spectra.names,
                frozenset(metadata.serial_number for metadata in spectra.metadata) - {""},
            )
        )
    if not inputs:
        raise InputError(_("There are no spectra in these files."))
    return inputs


def _members(files: Iterable[File]) -> Iterator[File]:
    for name, content in files:
        yield from unpack(content, name) if is_archive(content) else [(name, content)]


def _ids(spectra: Spectra, column: str, file: str) -> Sequence[str]:
    ids = next((cells for header, cells in spectra.columns.items() if header_key(header) == header_key(column)), None)
    if ids is None:
        facts = {"file": file, "column": column, "columns": ", ".join(spectra.columns) or "—"}
        raise InputError(_("%(file)s has no column “%(column)s”. Its columns are: %(columns)s.") % facts)
    if "" in ids:
        place = list(ids).index("")
        facts = {
            "file": file,
            "column": column,
            "row": str(spectra.source_rows[place] if spectra.source_rows else place + 1),
        }
        raise InputError(
            _("%(file)s, row %(row)s: “%(column)s” is empty. Name the specimen, or delete the row.") % facts
        )
    return ids


def fits_grid(model: FittedModel, given: Input) -> bool:
    try:
        on_grid(given.values, given.wavelengths_nm, model.wavelengths_nm)
    except InputError:
        return False
    return True


def answer(
    model: FittedModel, inputs: Sequence[Input], by_name: bool, serial_number: str
) -> list[tuple[str, Prediction]]:
    """A prediction for each spectrum, or `by_name` for each specimen. Files must not show another serial number."""
    blocks = []
    for given in inputs:
        try:
            if serial_number and (others := given.serial_numbers - {serial_number}):
                raise InputError(
                    _(
                        "It was measured on the instrument with serial number %(found)s, but the model is for "
                        "%(wanted)s. Transfer the calibration to that instrument first."
                    )
                    % {"found": min(others), "wanted": serial_number}
                )
            values = as_spectra(on_grid(given.values, given.wavelengths_nm, model.wavelengths_nm))
            blocks.append(in_signal(values, given.signal, model.signal))
        except InputError as error:
            raise InputError(f"{given.source}: {error}") from error
    names = [name for given in inputs for name in given.names]
    found = model.predict(
        blocks[0] if len(blocks) == 1 else np.concatenate(blocks),
        model.wavelengths_nm,
        specimens=names if by_name else None,
    )
    return list(zip(dict.fromkeys(names) if by_name else names, found, strict=True))
