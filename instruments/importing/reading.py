"""The files of an upload, parsed once however often its preview is shown."""

import hashlib
import threading
from collections import OrderedDict
from dataclasses import dataclass

from django.utils.translation import get_language

from instruments.models import Upload
from instruments.planning.names import in_natural_order
from instruments.readers import Spectra, UnreadableFile, read_bytes
from lims import progress
from lims.core.models import StoredFile

REMEMBERED_BYTES = 256 * 2**20
_FILES_AT_ONCE = 200


@dataclass(frozen=True)
class ReadFile:
    path: str
    digest: str
    spectra: Spectra | None
    error: str = ""

    @property
    def size(self) -> int:
        return 2000 + (self.spectra.values.nbytes + 2 * self.spectra.file_axis.nbytes if self.spectra else 0)


class _Memory:
    """The files last parsed in this process. The newest is kept whatever its size."""

    def __init__(self) -> None:
        self._files: OrderedDict[tuple[str, str, str | None], ReadFile] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, path: str, digest: str) -> ReadFile | None:
        with self._lock:
            return self._files.get((path, digest, get_language()))

    def keep(self, file: ReadFile) -> None:
        with self._lock:
            if self._files.setdefault((file.path, file.digest, get_language()), file) is file:
                self._size += file.size
            while self._size > REMEMBERED_BYTES and len(self._files) > 1:
                self._size -= self._files.popitem(last=False)[1].size

    def clear(self) -> None:
        with self._lock:
            self._files.clear()
            self._size = 0


memory = _Memory()


def read_file(path: str, content: bytes, digest: str = "") -> ReadFile:
    digest = digest or hashlib.sha256(content).hexdigest()
    try:
        file = ReadFile(path, digest, read_bytes(content, path))
    except UnreadableFile as error:
        file = ReadFile(path, digest, None, str(error))
    memory.keep(file)
    return file


def read_files(upload: Upload) -> list[ReadFile]:
    listed = sorted(upload.files.values_list("path", "content_id"), key=lambda file: in_natural_order(file[0]))
    files = {path: memory.get(path, digest) for path, digest in listed}
    unread = [(path, digest) for path, digest in listed if not files[path]]
    for start in progress.track(range(0, len(unread), _FILES_AT_ONCE)):
        chunk = unread[start : start + _FILES_AT_ONCE]
        contents = dict(StoredFile.objects.filter(pk__in=[d for _path, d in chunk]).values_list("pk", "content"))
        files |= {path: read_file(path, bytes(contents[digest]), digest) for path, digest in chunk}
    return [file for file in files.values() if file]
