"""The numbers and texts in a MATLAB file, by the path of each: "corn.data", "corn.axisscale{2}"."""

import math
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from instruments.readers.binary import array_at, fields_at
from instruments.readers.errors import FormatError, cut_short
from lims.i18n import gettext as _

MAX_UNPACKED_BYTES = 2**30
MAX_DEPTH, MAX_ELEMENTS = 8, 2**20

# An array of numbers, or one text for each row of a character matrix or cell of a cell array.
Value = np.ndarray | list[str]

NUMBER_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
    17: "u2",
    18: "u4",
}
MATRIX, COMPRESSED, UTF8 = 14, 15, 16
CELL, STRUCT, OBJECT, CHARACTERS, NUMERIC = 1, 2, 3, 4, range(6, 16)
COMPLEX = 0x800


def variables(data: bytes) -> dict[str, Value]:
    version, order_mark = data[124:126], data[126:128]
    try:
        if version + order_mark == b"\0\2IM":
            found = _hdf5_variables(data)
        else:
            found = dict(_level5_variables(data, "<" if order_mark == b"IM" else ">"))
    except FormatError:
        raise
    except (zlib.error, ValueError, LookupError, OSError, RuntimeError, TypeError, OverflowError) as error:
        raise cut_short() from error
    # MATLAB stores whole numbers in as little as one byte, and each takes eight once it is read.
    if 8 * sum(np.size(value) for value in found.values() if isinstance(value, np.ndarray)) > MAX_UNPACKED_BYTES:
        raise _too_large()
    return found


def _level5_variables(data: bytes, order: str) -> Iterator[tuple[str, Value]]:
    """SciPy's reader is not used: a damaged type code crashes it, and the whole process with it."""
    allowance = MAX_UNPACKED_BYTES
    for kind, content in _elements(memoryview(data)[128:], order):
        if kind == COMPRESSED:
            inflater = zlib.decompressobj()
            unpacked = inflater.decompress(content, allowance + 1)
            allowance -= len(unpacked)
            if allowance < 0:
                raise _too_large()
            if not inflater.eof:
                raise cut_short()
            kind, content = _elements(memoryview(unpacked), order)[0]
        if kind != MATRIX:
            raise cut_short()
        # MATLAB keeps the innards of its newer classes in a matrix without a name.
        yield from (entry for entry in _array(content, order, "", 0) if entry[0])


def _elements(buffer: Any, order: str) -> list[tuple[int, Any]]:
    elements: list[tuple[int, Any]] = []
    offset = 0
    while offset < len(buffer):
        kind, size = fields_at(buffer, offset, order + "II")
        if not kind and not size:
            break
        # Up to four bytes of content share one word with their type and size.
        kind, size, start = (kind & 0xFFFF, kind >> 16, offset + 4) if kind >> 16 else (kind, size, offset + 8)
        if start + size > len(buffer):
            raise cut_short()
        if len(elements) == MAX_ELEMENTS:
            raise _too_large()
        elements.append((kind, buffer[start : start + size]))
        offset = start + size if kind == COMPRESSED else offset + -(-(start + size - offset) // 8) * 8
    return elements


def _numbers(element: tuple[int, Any], order: str) -> np.ndarray:
    dtype = np.dtype(order + NUMBER_TYPES[element[0]])
    return array_at(element[1], 0, dtype, len(element[1]) // dtype.itemsize)


def _array(content: Any, order: str, path: str, depth: int) -> Iterator[tuple[str, Value]]:
    if not len(content) or depth > MAX_DEPTH:
        return
    flags_element, shape_element, name_element, *parts = _elements(content, order)
    flags = int(_numbers(flags_element, order)[0])
    kind = flags & 0xFF
    if flags & COMPLEX or kind not in (CELL, STRUCT, OBJECT, CHARACTERS, *NUMERIC):
        return
    shape = _numbers(shape_element, order).tolist()
    path = path or bytes(name_element[1]).decode("latin-1")
    if kind in NUMERIC:
        yield path, _numbers(parts[0], order).reshape(shape, order="F")
    elif kind == CHARACTERS and parts and len(parts[0][1]):
        codes = parts[0]
        if codes[0] == UTF8:
            codes = (
                18,
                bytes(codes[1]).decode("utf-8", "replace").encode("utf-32-le" if order == "<" else "utf-32-be"),
            )
        characters = _numbers(codes, order)
        yield path, _texts(characters.reshape(shape[0], -1, order="F") if shape[0] > 1 else characters[None])
    elif kind == CELL:
        cells = [
            dict(_array(part, order, f"{path}{{{n}}}", depth + 1)) for n, (_kind, part) in enumerate(parts, start=1)
        ]
        yield from _gathered(path, cells, shape)
    elif kind in (STRUCT, OBJECT):
        width, names, *fields = parts[kind == OBJECT :]
        labels = np.frombuffer(names[1], f"S{int(_numbers(width, order)[0])}").tolist() if len(names[1]) else []
        for number, (_kind, part) in enumerate(fields):
            item = f"({number // len(labels) + 1})" if math.prod(shape) > 1 else ""
            yield from _array(part, order, f"{path}{item}.{labels[number % len(labels)].decode('latin-1')}", depth + 1)


def _texts(characters: np.ndarray) -> list[str]:
    return [row.astype("<u4").tobytes().decode("utf-32-le", "replace").strip("\0 ") for row in characters]


def _gathered(path: str, cells: list[dict[str, Value]], shape: list[int]) -> Iterator[tuple[str, Value]]:
    """A cell array of single texts is a list of them, or one list a column; any other is opened cell by cell."""
    contents = [value for cell in cells for value in cell.values()]
    if (
        not contents
        or any(len(cell) > 1 for cell in cells)
        or any(not isinstance(v, list) or len(v) > 1 for v in contents)
    ):
        yield from (entry for cell in cells for entry in cell.items())
        return
    texts = ["".join(next(iter(cell.values()), [])) for cell in cells]
    if min(shape) <= 1:
        yield path, texts
    else:
        yield from (
            (f"{path}{{:,{n // shape[0] + 1}}}", texts[n : n + shape[0]]) for n in range(0, len(texts), shape[0])
        )


def _hdf5_variables(data: bytes) -> dict[str, Value]:
    """Version 7.3 is HDF5, with every array transposed."""
    import h5py

    allowance = MAX_UNPACKED_BYTES

    def walk(node: Any, path: str, depth: int) -> Iterator[tuple[str, Value]]:
        nonlocal allowance
        # Each node is charged, so that references which multiply cannot go on for long.
        allowance -= 4096 + getattr(node, "nbytes", 0)
        if allowance < 0:
            raise _too_large()
        if depth > MAX_DEPTH or node.attrs.get("MATLAB_empty") or "MATLAB_object_decode" in node.attrs:
            return
        if isinstance(node, h5py.Group):
            for key in node:
                # Links and external storage would reach into other files on this computer.
                if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink):
                    yield from walk(node[key], f"{path}.{key}".lstrip("."), depth + 1)
        elif isinstance(node, h5py.Dataset) and not node.external and not node.is_virtual and node.ndim:
            if h5py.check_ref_dtype(node.dtype):
                references = enumerate(node[()].ravel(), start=1)
                cells = [dict(walk(file[cell], f"{path}{{{n}}}", depth + 1)) for n, cell in references]
                yield from _gathered(path, cells, list(node.shape[::-1]))
            elif node.dtype.kind in "iuf":
                array = node[()].T
                yield path, _texts(np.atleast_2d(array)) if node.attrs.get("MATLAB_class") == b"char" else array

    with h5py.File(BytesIO(data), "r") as file:
        return dict(walk(file, "", 0))


def _too_large() -> FormatError:
    reason = _("The variables unpack to more than the limit of %(limit)d MB. Save only the spectra.")
    return FormatError(reason % {"limit": MAX_UNPACKED_BYTES >> 20})
