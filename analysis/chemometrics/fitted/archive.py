"""A value as a file, without pickle: a zip of `model.json` and a `.npy` member for each array.

In the JSON, lists and plain values stand for themselves, and an object's keys say what it is: `{"array": member}`,
`{"kind": kind, ...}` for the classes of this package, and `{"json": {...}}` for their free facts. Files of estimators
also have `{"dict": {...}}`, `{"float": "nan"}`, `{"texts": [...]}`, `{"tuple": [...]}`,
`{"pairs": [[key, value], ...]}` and `{"estimator": class, "settings": {...}, "learned": {...}}`.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from tokenize import TokenError
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from lims.errors import InputError
from lims.i18n import gettext as _

from .plain import Plain

VERSION = 2
MAX_BYTES = 1 << 30
MAX_JSON_BYTES = 16 << 20
MAX_ARRAYS = 20_000
MAX_PARTS = 5_000
MAX_DEPTH = 40
# Measured numbers hardly pack, so beyond the room for text a file that unpacks to many times its size is padded.
MAX_INFLATION = 10

_MANIFEST = "model.json"
_ARRAY_KINDS = "biufU"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenError, EOFError, OSError, SyntaxError, MemoryError),
    *(ArithmeticError, AttributeError, LookupError, RuntimeError, TypeError, ValueError),
)


@dataclass(frozen=True)
class SavedEstimator:
    name: str
    settings: dict[str, Any]
    learned: dict[str, Any]


def damaged() -> InputError:
    return InputError(_("This is not a Xylolab model file, or it is damaged. Export the model again."))


@contextmanager
def refusing_damage() -> Iterator[None]:
    """Whatever goes wrong with the content of a file is the file's fault."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise damaged() from error


def write(format: str, value: Any, as_saved: Callable[[Any], SavedEstimator | None] = lambda _value: None) -> bytes:
    """Equal values give equal bytes."""
    encoder = _Encoder(as_saved)
    document = {"format": format, "version": VERSION, "content": encoder.encode(value)}
    members = {_MANIFEST: json.dumps(document, ensure_ascii=False, allow_nan=False).encode("utf-8")}
    members |= {name: content for content, name in encoder.arrays.items()}
    _check_size([len(content) for content in members.values()], len(members[_MANIFEST]))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            # The default depends on the operating system, and would change the file's digest.
            member.create_system = 0
            archive.writestr(member, content)
    return buffer.getvalue()


def read(
    file: IO[bytes], builders: Mapping[tuple[str, int], Callable[[SavedEstimator], Any] | None]
) -> tuple[int, Any]:
    """The version and the value. `builders` has each accepted format and version, with what makes its estimators."""
    with refusing_damage(), zipfile.ZipFile(file) as archive:
        members = archive.infolist()
        _check_size([member.file_size for member in members], archive.getinfo(_MANIFEST).file_size)
        unpacked, packed = (sum(getattr(each, size) for each in members) for size in ("file_size", "compress_size"))
        # zipfile bounds what it inflates at a time only for these two methods.
        is_plain = all(member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members)
        if not is_plain or unpacked > MAX_JSON_BYTES + MAX_INFLATION * packed:
            raise damaged()
        named: set[str] = set()
        with archive.open(_MANIFEST) as stream:
            document = json.loads(stream.read(MAX_JSON_BYTES).decode("utf-8"), object_hook=_noting_arrays(named))
        if document["version"] > VERSION and document["format"] in {format for format, _version in builders}:
            raise newer()
        build = builders[document["format"], document["version"]]
        if sorted(archive.namelist()) != sorted({_MANIFEST, *named}):
            raise damaged()
        decoder = _Decoder({name: _read_array(archive, name) for name in named}, build)
        return document["version"], decoder.decode(document["content"])


def newer() -> InputError:
    return InputError(_("This model was saved by a newer version of Xylolab. Upgrade to load it."))


def _noting_arrays(names: set[str]) -> Callable[[dict[str, Any]], dict[str, Any]]:
    def note(node: dict[str, Any]) -> dict[str, Any]:
        if node.keys() == {"array"} and isinstance(node["array"], str) and node["array"].endswith(".npy"):
            names.add(node["array"])
        return node

    return note


def _check_size(member_bytes: list[int], json_bytes: int) -> None:
    if sum(member_bytes) > MAX_BYTES or json_bytes > MAX_JSON_BYTES or len(member_bytes) > MAX_ARRAYS:
        raise InputError(
            _("The model is too large: the limits are %(size)d MB in all, %(text)d MB of text and %(arrays)d arrays.")
            % {"size": MAX_BYTES >> 20, "text": MAX_JSON_BYTES >> 20, "arrays": MAX_ARRAYS}
        )


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as stream:
        if npy.read_magic(stream) != (1, 0):
            raise ValueError("unknown array format")
        shape, _order, dtype = npy.read_array_header_1_0(stream)
        # NumPy allocates what the header claims before it reads, and an empty array may claim any other length.
        claimed, held = math.prod(shape) * dtype.itemsize, archive.getinfo(name).file_size - stream.tell()
        if dtype.kind not in _ARRAY_KINDS or claimed != held or sum(shape) > MAX_BYTES:
            raise ValueError("the array's header does not match its content")
        stream.seek(0)
        return npy.read_array(stream, allow_pickle=False)


class _Encoder:
    def __init__(self, as_saved: Callable[[Any], SavedEstimator | None]) -> None:
        self.as_saved = as_saved
        self.arrays: dict[bytes, str] = {}

    def encode(self, value: Any, depth: int = 0, in_plain: bool = False) -> Any:
        def inner(item: Any) -> Any:
            return self.encode(item, depth + 1, in_plain or isinstance(value, Plain))

        def each(items: dict[str, Any]) -> dict[str, Any]:
            return {key: inner(item) for key, item in items.items()}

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
                return {"array": self.arrays.setdefault(buffer.getvalue(), f"{len(self.arrays)}.npy")}
            case np.ndarray() if value.ndim == 1 and all(isinstance(item, str) for item in value):
                return {"texts": value.tolist()}
            case tuple() if not in_plain:
                return {"tuple": [inner(item) for item in value]}
            case list() | tuple():
                return [inner(item) for item in value]
            case dict() if in_plain:
                return {"json": value}
            case dict() if all(isinstance(key, str) for key in value):
                return {"dict": each(value)}
            case dict():
                return {"pairs": [[inner(key), inner(item)] for key, item in value.items()]}
            case Plain():
                return {"kind": value.kind, **each(value.parts())}
        if saved := self.as_saved(value):
            return {"estimator": saved.name, "settings": each(saved.settings), "learned": each(saved.learned)}
        raise TypeError(f"A {type(value).__module__}.{type(value).__qualname__} cannot be saved.")


class _Decoder:
    def __init__(self, arrays: dict[str, np.ndarray], build: Callable[[SavedEstimator], Any] | None) -> None:
        self.arrays, self.build, self.parts = arrays, build, 0

    def decode(self, node: Any, depth: int = 0) -> Any:
        def inner(item: Any) -> Any:
            return self.decode(item, depth + 1)

        def each(items: Mapping[Any, Any]) -> dict[str, Any]:
            return {key: inner(item) for key, item in items.items()}

        if depth > MAX_DEPTH or self.parts > MAX_PARTS:
            raise ValueError("too large a structure")
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return [inner(item) for item in node]
            case {"array": str(name)}:
                return self.arrays[name]
            case {"kind": str(kind), **parts}:
                if kind not in Plain.kinds:
                    raise newer()
                self.parts += 1
                return Plain.kinds[kind](**each(parts))
            case {"texts": list(texts)} if all(isinstance(text, str) for text in texts):
                return np.array(texts, dtype=object)
            case {"float": "nan" | "inf" | "-inf" as text}:
                return float(text)
            case {"tuple": list(items)}:
                return tuple(inner(item) for item in items)
            case {"json": dict(verbatim)}:
                return verbatim
            case {"dict": dict(items)}:
                return each(items)
            case {"pairs": list(pairs)}:
                return {inner(key): inner(item) for key, item in pairs}
            case {"estimator": str(name), "settings": dict(settings), "learned": dict(learned)} if self.build:
                return self.build(SavedEstimator(name, each(settings), each(learned)))
        raise ValueError("unknown node")
