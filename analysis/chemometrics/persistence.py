"""Save and load estimators without pickle.

An estimator is saved as its settings and what it learned. It answers through the operations among those, so a later
change to how it is fitted leaves a saved one alone.
"""

import io
from os import PathLike
from pathlib import Path
from typing import IO, Any

from sklearn.base import BaseEstimator

from analysis import chemometrics
from analysis.chemometrics import trust
from analysis.chemometrics.fitted import archive, version1
from analysis.chemometrics.fitted.archive import SavedEstimator
from lims.errors import InputError
from lims.i18n import gettext as _

FORMAT = "xylolab-chemometrics"

File = str | PathLike[str] | IO[bytes]


def dumps(value: Any) -> bytes:
    """An estimator, or any nesting of dicts, lists, tuples, arrays and estimators. Equal values give equal bytes."""
    return archive.write(FORMAT, value, _as_saved)


def loads(content: bytes) -> Any:
    return load(io.BytesIO(content))


def save(value: Any, file: File) -> None:
    content = dumps(value)
    if isinstance(file, str | PathLike):
        Path(file).write_bytes(content)
    else:
        file.write(content)


def load(file: File) -> Any:
    """Read what `save` wrote. Runs no code from the file, and builds only the estimators of this package."""
    if isinstance(file, str | PathLike):
        with Path(file).open("rb") as stream:
            return load(stream)
    return archive.read(file, {(FORMAT, archive.VERSION): _build, version1.FORMAT: _build_from_version_1})[1]


def _as_saved(value: Any) -> SavedEstimator | None:
    if _estimator_class(name := type(value).__name__) is not type(value):
        return None
    learned = {key: item for key, item in sorted(vars(value).items()) if _is_learned(key)}
    return SavedEstimator(name, value.get_params(deep=False), learned)


def _build(saved: SavedEstimator) -> BaseEstimator:
    kind = _estimator_class(saved.name)
    if kind is None:
        message = _("The file uses the method %(name).60s, which this version of Xylolab does not have.")
        raise InputError(message % {"name": saved.name})
    if not all(_is_learned(key) and not hasattr(kind, key) for key in saved.learned):
        raise ValueError("not a learned attribute")
    estimator = kind(**saved.settings)
    vars(estimator).update(saved.learned)
    return estimator


def _build_from_version_1(saved: SavedEstimator) -> Any:
    old = version1.converted(saved)
    if saved.name in version1.PARTS:
        return old
    kept = vars(old).keys() - saved.settings.keys() - version1.HOLDERS
    return _build(SavedEstimator(saved.name, saved.settings, {key: getattr(old, key) for key in kept}))


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _estimator_class(name: str) -> type[BaseEstimator] | None:
    """Files name a class without its module, so that moving the class does not strand them."""
    found = next((getattr(package, name) for package in (chemometrics, trust) if name in package.__all__), None)
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None
