"""Reads from binary files that never run past the end."""

import struct
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from instruments.readers.errors import cut_short


def fields_at(data: bytes, offset: int, layout: str) -> tuple[Any, ...]:
    """The values of a `struct` layout."""
    if not 0 <= offset <= len(data) - struct.calcsize(layout):
        raise cut_short()
    return struct.unpack_from(layout, data, offset)


def array_at(data: bytes, offset: int, dtype: DTypeLike, count: int) -> np.ndarray:
    """A read-only view, so that a wild count in a damaged header allocates nothing."""
    if offset < 0 or count < 0 or offset + count * np.dtype(dtype).itemsize > len(data):
        raise cut_short()
    return np.frombuffer(data, dtype, count, offset)


def text_of(field: bytes) -> str:
    """A zero-terminated string in the code page of the instrument's computer."""
    field = field.partition(b"\0")[0].strip()
    if field.isascii():
        return field.decode("ascii")
    from lims.sheets import decode_text

    # Any bytes are Latin-1, so a comment that was cut in the middle of a letter cannot sink a sound spectrum.
    return decode_text(field, "", ["latin_1"]).strip()


def moment(year: int, month: int, day: int, hour: int = 0, minute: int = 0, second: int = 0) -> datetime | None:
    """None where the fields spell no date, as when the instrument's clock was never set."""
    try:
        return datetime(year, month, day, hour, minute, second)
    except (ValueError, OverflowError):
        return None
