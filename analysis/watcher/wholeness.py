"""Signs that a file is not whole yet. That it can be read is no proof: half a text table is a table too."""

import re
import sys
from collections.abc import Collection
from pathlib import Path

TAIL_BYTES = 2000
NUMERIC_BYTES = 40
NUMBERS_COMPARED = 20
_NUMBER = re.compile(rb"[0-9][0-9.]*(?:[eE][-+]?[0-9]*)?")
_NUMBER_WITH_COMMA = re.compile(rb"[0-9][0-9,]*(?:[eE][-+]?[0-9]*)?")


def ends_within_a_number(content: bytes) -> bool:
    """Whether text lacks its last number, or it is shorter than those before. Any earlier cut shortens the axis."""
    tail = content[-TAIL_BYTES:]
    if content.startswith(b"\xff\xfe"):
        tail = tail.replace(b"\0", b"")
    if not re.fullmatch(rb"[-+.,;eE0-9\s]+", tail[-NUMERIC_BYTES:]):
        return False
    if separator := re.search(rb"([,;\t])-?\Z", tail):
        # Unless the program ends every line so.
        return not re.search(separator[1] + rb"\x00?[\r\n]", content)
    numbers = (_NUMBER if b"." in tail else _NUMBER_WITH_COMMA).findall(tail)
    if len(numbers) < 3 or not tail.endswith(numbers[-1]):
        return False
    # Every other one, since wavelengths and values may alternate.
    return len(numbers[-1]) < min(map(len, numbers[-3::-2][:NUMBERS_COMPARED]))


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    GENERIC_READ, SHARE_READ_AND_DELETE, OPEN_EXISTING, SHARING_VIOLATION = 0x80000000, 0x5, 3, 32
    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateFileW.restype = wintypes.HANDLE

    def _has_writer(path: Path) -> bool:
        """Windows, and any share that it uses, refuses a reader who will not share the file with its writer."""
        access = wintypes.DWORD(GENERIC_READ)
        handle = _kernel.CreateFileW(str(path), access, SHARE_READ_AND_DELETE, None, OPEN_EXISTING, 0, None)
        if handle == wintypes.HANDLE(-1).value:
            return ctypes.get_last_error() == SHARING_VIOLATION
        _kernel.CloseHandle(wintypes.HANDLE(handle))
        return False

    def open_for_writing(paths: Collection[Path]) -> set[Path]:
        return set(filter(_has_writer, paths))

else:

    def open_for_writing(paths: Collection[Path]) -> set[Path]:
        """As far as this user may see the programs of this computer. Only Linux tells how a file was opened."""
        import psutil

        if not paths:
            return set()
        held = (file for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ())
        return {Path(file.path) for file in held if not psutil.LINUX or file.mode != "r"}.intersection(paths)
