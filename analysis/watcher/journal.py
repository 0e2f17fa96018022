"""What a folder's watcher has read, and the bytes that the lab has not taken yet. It outlives a kill.

The bytes are kept because the instrument may overwrite its file while the lab is away.
"""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from lims import home
from lims.errors import InputError
from lims.i18n import gettext as _

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, stamp TEXT, digest TEXT, is_refused INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, name TEXT);
CREATE TABLE IF NOT EXISTS waiting (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT, digest TEXT, saved_at REAL, due_at REAL DEFAULT 0,
    may_grow INTEGER DEFAULT 1, content BLOB
);
CREATE INDEX IF NOT EXISTS files_by_digest ON files (digest);
-- What the lab refused is offered once more, since the options or the lab may have been put right.
DELETE FROM files WHERE is_refused;
UPDATE waiting SET due_at = 0;
"""


@dataclass(frozen=True)
class Waiting:
    id: int
    name: str
    digest: str
    saved_at: float
    # False once the lab has found it unfinished, and it has had time to grow.
    may_grow: bool
    content: bytes


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._turn = database, threading.Lock()
        self.has_news = threading.Event()
        database.executescript(SCHEMA)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._turn, self._database:
            yield self._database

    def stamp_of(self, name: str) -> str | None:
        with self._transaction() as database:
            row = database.execute("SELECT stamp FROM files WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def add(self, name: str, stamp: str, content: bytes, saved_at: float) -> str | None:
        """Bytes wait only once. Gives the name under which they came before, if that is news."""
        digest = hashlib.sha256(content).hexdigest()
        with self._transaction() as database:
            same = database.execute("UPDATE files SET stamp = ? WHERE name = ? AND digest = ?", [stamp, name, digest])
            if same.rowcount:
                return None
            database.execute("REPLACE INTO files (name, stamp, digest) VALUES (?, ?, ?)", [name, stamp, digest])
            if twin := database.execute("SELECT name FROM contents WHERE digest = ?", [digest]).fetchone():
                return twin[0]
            database.execute("INSERT INTO contents VALUES (?, ?)", [digest, name])
            database.execute(
                "INSERT INTO waiting (name, digest, saved_at, content) VALUES (?, ?, ?, ?)",
                [name, digest, saved_at, content],
            )
        self.has_news.set()
        return None

    def next(self) -> Waiting | None:
        """The oldest that is due. One that was put off waits a day at most, should the clock have been set back."""
        query = (
            "SELECT id, name, digest, saved_at, may_grow, content FROM waiting"
            " WHERE due_at NOT BETWEEN ?1 AND ?1 + 86400 ORDER BY id LIMIT 1"
        )
        with self._transaction() as database:
            row = database.execute(query, [time.time()]).fetchone()
        return Waiting(*row) if row else None

    def is_outdated(self, file: Waiting) -> bool:
        """Whether the file has held other bytes since."""
        query = "SELECT 1 FROM files WHERE name = ? AND digest != ?"
        with self._transaction() as database:
            return bool(database.execute(query, [file.name, file.digest]).fetchone())

    def count(self) -> int:
        with self._transaction() as database:
            return database.execute("SELECT count(*) FROM waiting").fetchone()[0]

    def put_off(self, file: Waiting, seconds: float, *, may_grow: bool) -> None:
        with self._transaction() as database:
            values = [time.time() + seconds, may_grow, file.id]
            database.execute("UPDATE waiting SET due_at = ?, may_grow = ? WHERE id = ?", values)

    def finish(self, file: Waiting, *, is_taken: bool) -> None:
        with self._transaction() as database:
            database.execute("DELETE FROM waiting WHERE id = ?", [file.id])
            if not is_taken:
                database.execute("DELETE FROM contents WHERE digest = ?", [file.digest])
                database.execute("UPDATE files SET is_refused = 1 WHERE digest = ?", [file.digest])


@contextmanager
def journal_of(folder: Path) -> Iterator[Journal]:
    """One for a folder, whatever the options: another panel or address must neither repeat scans nor strand them."""
    name = f"watch-{hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()[:16]}"
    path = home.HOME / f"{name}.sqlite3"
    if home.HOME.is_relative_to(folder):
        message = _("The watched folder must not hold Xylolab's own, %(home)s. Watch the folder that has only scans.")
        raise InputError(message % {"home": home.HOME})
    try:
        lock = home.lock(name)
        # A watcher that was killed a moment ago may still hold it.
        held = lock.acquire(timeout=2)
    except Timeout:
        raise InputError(_("Another watcher is at work on %(folder)s.") % {"folder": folder}) from None
    except OSError as error:
        message = _("Cannot use the folder %(folder)s: %(cause)s. Check XYLOLAB_HOME.")
        raise InputError(message % {"folder": home.HOME, "cause": error.strerror}) from error
    try:
        with held, closing(sqlite3.connect(path, check_same_thread=False)) as database:
            yield Journal(database)
    except sqlite3.Error as error:
        message = _("The watcher's journal %(file)s cannot be used: %(cause)s.")
        raise InputError(message % {"file": path, "cause": error}) from error
