"""Save and load estimators without pickle.

A file is a zip archive that NumPy can also open as `.npz`: `model.json` holds the structure, and each array is a
`.npy` member. In the JSON, lists and plain values stand for themselves, and an object's keys say what it is:
`{"array": member}`, `{"texts": [...]}`, `{"float": "nan"}`, `{"tuple": [...]}`, `{"dict": {...}}`,
`{"pairs": [[key, value], ...]}`, or `{"estimator": class, "settings": {...}, "learned": {...}}`.
"""

import importlib
import io
import json
import math
import pkgutil
import zipfile
import zlib
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from sklearn.base import BaseEstimator

from analysis import chemometrics
from lims.errors import InputError
from lims.i18n import gettext as _

FORMAT = "xylolab-chemometrics"
VERSION = 1
MAX_BYTES = 1 << 30
MAX_JSON_BYTES = 16 << 20
MAX_ARRAYS = 20_000
MAX_DEPTH = 40

_MANIFEST = "model.json"
_ARRAY_KINDS = "biufU"
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    TokenError,
    EOFError,
    LookupError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)

File = str | PathLike[str] | IO[bytes]


def dumps(value: Any) -> bytes:
    """An estimator, or any nesting of dicts, lists, tuples, arrays and estimators. Equal values give equal bytes."""
    arrays: dict[bytes, str] = {}
    document = {"format": FORMAT, "version": VERSION, "content": _encode(value, arrays, 0)}
    members = {_MANIFEST: json.dumps(document, ensure_ascii=False, allow_nan=False).encode("utf-8")}
    members |= {name: content for content, name in arrays.items()}
    _check_size([len(content) for content in members.values()], len(members[_MANIFEST]))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            # The default depends on the operating system, and would change the file's digest.
            member.create_system = 0
            archive.writestr(member, content)
    return buffer.getvalue()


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
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(archive)
    except InputError:
        raise
    except (*_DAMAGE, OSError) as error:
        raise InputError(_("This is not a Xylolab model file, or it is damaged. Export the model again.")) from error


def _check_size(member_bytes: list[int], json_bytes: int) -> None:
    if sum(member_bytes) > MAX_BYTES or json_bytes > MAX_JSON_BYTES or len(member_bytes) > MAX_ARRAYS:
        raise InputError(
            _("The model is too large: the limits are %(size)d MB in all, %(text)d MB of text and %(arrays)d arrays.")
            % {"size": MAX_BYTES >> 20, "text": MAX_JSON_BYTES >> 20, "arrays": MAX_ARRAYS}
        )


def _encode(value: Any, arrays: dict[bytes, str], depth: int) -> Any:
    def inner(item: Any) -> Any:
        return _encode(item, arrays, depth + 1)

    if depth > MAX_DEPTH:
        raise ValueError("The value is nested too deeply to be saved.")
    match value:
        case np.generic():
            return inner(value.item())
        case float() if not math.isfinite(value):
            return {"float": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in _ARRAY_KINDS:
            buffer = io.BytesIO()
            npy.write_array(buffer, value, version=(1, 0), allow_pickle=False)
            return {"array": arrays.setdefault(buffer.getvalue(), f"{len(arrays)}.npy")}
        case np.ndarray() if value.ndim == 1 and all(isinstance(item, str) for item in value):
            return {"texts": value.tolist()}
        case list():
            return [inner(item) for item in value]
        case tuple():
            return {"tuple": [inner(item) for item in value]}
        case dict() if all(isinstance(key, str) for key in value):
            return {"dict": {key: inner(item) for key, item in value.items()}}
        case dict():
            return {"pairs": [[inner(key), inner(item)] for key, item in value.items()]}
        case BaseEstimator() if _estimator_class(type(value).__name__) is type(value):
            return {
                "estimator": type(value).__name__,
                "settings": {name: inner(item) for name, item in value.get_params(deep=False).items()},
                "learned": {name: inner(item) for name, item in sorted(vars(value).items()) if _is_learned(name)},
            }
    raise TypeError(f"A {type(value).__module__}.{type(value).__qualname__} cannot be saved.")


def _read(archive: zipfile.ZipFile) -> Any:
    members = archive.infolist()
    _check_size([member.file_size for member in members], archive.getinfo(_MANIFEST).file_size)
    # zipfile bounds what it inflates at a time only for these two methods.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise ValueError("unknown compression")
    with archive.open(_MANIFEST) as stream:
        document = json.loads(stream.read(MAX_JSON_BYTES).decode("utf-8"))
    if document["format"] != FORMAT:
        raise ValueError("unknown format")
    if document["version"] != VERSION:
        raise InputError(_("This model was saved by a newer version of Xylolab. Upgrade to load it."))
    arrays = {member.filename: _read_array(archive, member) for member in members if member.filename.endswith(".npy")}
    return _decode(document["content"], arrays, 0)


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as stream:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError("unknown array format")
        shape, _order, dtype = npy.read_array_header_1_0(stream)
        # NumPy allocates what the header claims before it reads, and an empty array may claim any other length.
        claimed = math.prod(shape) * dtype.itemsize
        if dtype.kind not in _ARRAY_KINDS or claimed != member.file_size - stream.tell() or sum(shape) > MAX_BYTES:
            raise ValueError("the array's header does not match its content")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


def _decode(node: Any, arrays: dict[str, np.ndarray], depth: int) -> Any:
    def inner(item: Any) -> Any:
        return _decode(item, arrays, depth + 1)

    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return [inner(item) for item in node]
        case {"array": str(name)}:
            return arrays[name]
        case {"texts": list(texts)} if all(isinstance(text, str) for text in texts):
            return np.array(texts, dtype=object)
        case {"float": "nan" | "inf" | "-inf" as text}:
            return float(text)
        case {"tuple": list(items)}:
            return tuple(inner(item) for item in items)
        case {"dict": dict(items)}:
            return {key: inner(item) for key, item in items.items()}
        case {"pairs": list(pairs)}:
            return {inner(key): inner(item) for key, item in pairs}
        case {"estimator": str(name), "settings": dict(settings), "learned": dict(learned)}:
            kind = _estimator_class(name)
            if kind is None:
                raise InputError(
                    _("The file uses the method %(name).60s, which this version of Xylolab does not have.")
                    % {"name": name}
                )
            if not all(_is_learned(key) and not hasattr(kind, key) for key in learned):
                raise ValueError("not a learned attribute")
            estimator = kind(**{key: inner(item) for key, item in settings.items()})
            vars(estimator).update({key: inner(item) for key, item in learned.items()})
            return estimator
    raise ValueError("unknown node")


def _is_learned(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _estimator_class(name: str) -> type[BaseEstimator] | None:
    """Files name a class without its module, so that moving the class does not strand them."""
    found = getattr(chemometrics, name) if name in dir(chemometrics) else _part(name)
    return found if isinstance(found, type) and issubclass(found, BaseEstimator) else None


def _part(name: str) -> type | None:
    """A class that public estimators are built of. Imports take seconds, so what is loaded already comes first."""
    if found := _loaded_classes().get(name):
        return found
    for package in pkgutil.iter_modules(chemometrics.__path__, f"{chemometrics.__name__}."):
        importlib.import_module(package.name)
    return _loaded_classes().get(name)


def _loaded_classes() -> dict[str, type]:
    kinds: list[type] = [BaseEstimator]
    for kind in kinds:
        kinds += kind.__subclasses__()
    return {kind.__name__: kind for kind in kinds if kind.__module__.startswith(f"{chemometrics.__name__}.")}
