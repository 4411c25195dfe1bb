"""The project's SQLite file: its schema, its version, and writes that survive a crash."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fspcs_app.errors import NotSaved, Refused

FORMAT_VERSION = 2

SCHEMA = """
CREATE TABLE scenes (
    id INTEGER PRIMARY KEY, hash TEXT NOT NULL UNIQUE, rows INTEGER NOT NULL, name TEXT NOT NULL,
    path BLOB NOT NULL, stamp TEXT NOT NULL, facts TEXT NOT NULL, superseded INTEGER NOT NULL);
CREATE TABLE actions (
    id INTEGER PRIMARY KEY, author TEXT NOT NULL, scene INTEGER, title TEXT NOT NULL,
    state TEXT NOT NULL, revision INTEGER NOT NULL);
CREATE INDEX actions_by_state ON actions (author, state, revision);
CREATE TABLE journal (
    revision INTEGER PRIMARY KEY, action INTEGER NOT NULL, tab TEXT NOT NULL,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP);
CREATE TABLE row_changes (
    revision INTEGER NOT NULL, scene INTEGER NOT NULL, layers TEXT NOT NULL,
    rows BLOB NOT NULL, before BLOB NOT NULL, after BLOB NOT NULL, UNIQUE (revision, scene));
CREATE INDEX row_changes_by_scene ON row_changes (scene, revision);
CREATE TABLE record_changes (
    revision INTEGER NOT NULL, kind TEXT NOT NULL, key INTEGER NOT NULL, before TEXT, after TEXT,
    UNIQUE (revision, kind, key));
CREATE TABLE tallies (scene INTEGER PRIMARY KEY, tally TEXT NOT NULL);
CREATE TABLE proposals (scene INTEGER PRIMARY KEY, summary TEXT NOT NULL, labels BLOB NOT NULL);
CREATE TABLE first_proposals (
    scene INTEGER NOT NULL, class INTEGER NOT NULL, mask BLOB NOT NULL, UNIQUE (scene, class));
"""


class Database:
    """One connection, shared by threads under `lock`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(path, timeout=0, check_same_thread=False)
            self._prepare()
        except OSError as error:
            raise Refused(
                f"{path.parent}: {error.strerror}. Give --project a folder you can write to."
            ) from error
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            fault = "another fspcs-annotate has this project open" if busy else error
            raise Refused(f"{path}: {fault}. Choose another folder with --project.") from error

    def _prepare(self) -> None:
        # The exclusive lock keeps a second server out, and dies with the process.
        self._connection.executescript(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
        )
        [(version,)] = self.read("PRAGMA user_version")
        if version == 0:
            self._connection.executescript(f"BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")
        elif version == 1:
            # The tables are the same. Objects are a new layer and a new kind of record, which an
            # earlier fspcs would edit wrongly.
            self._connection.executescript(f"PRAGMA user_version = {FORMAT_VERSION};")
        elif version != FORMAT_VERSION:
            self.close()
            raise Refused(
                f"{self.path}: the project has format {version}, and this fspcs reads format "
                f"{FORMAT_VERSION}. Upgrade fspcs."
            )

    def read(self, query: str, *values: object) -> list[Any]:
        with self.lock:
            return self._connection.execute(query, values).fetchall()

    @contextmanager
    def write(self) -> Iterator[sqlite3.Connection]:
        """A transaction that is on the disk when the block ends, or has left no trace."""
        try:
            with self.lock, self._connection:
                yield self._connection
        except sqlite3.OperationalError as error:
            raise NotSaved(
                f"Not saved: {error}. Free some space on the disk of {self.path.parent}; "
                "earlier work is safe."
            ) from error

    def close(self) -> None:
        with self.lock:
            self._connection.close()


def to_blob(array: np.ndarray, dtype: DTypeLike) -> bytes:
    return zlib.compress(array.astype(dtype).tobytes(), 1)


def from_blob(blob: bytes, dtype: DTypeLike) -> np.ndarray:
    return np.frombuffer(zlib.decompress(blob), dtype)
