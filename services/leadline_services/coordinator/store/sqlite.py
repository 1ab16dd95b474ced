"""What is particular to SQLite: one file, one process, one writer at a time."""

import sqlite3
import threading
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from leadline.errors import Error, ResourceExhausted, Unavailable

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # the log is flushed at every commit, so a commit survives power loss
    "fullfsync = ON",  # macOS flushes the drive's cache only when asked like this
    "foreign_keys = ON",
)


class Sqlite:
    scheme = "sqlite://"
    shared = False
    field = "data"
    remedy = "restore it from a backup, or choose another folder"
    failure: type[Exception] = sqlite3.Error
    begin_reading = "BEGIN"
    begin_writing = "BEGIN IMMEDIATE"
    most_idle = 5

    def __init__(self, file: Path) -> None:
        self.name = str(file)
        self._writer = threading.Lock()  # queueing here is quicker than SQLite's own sleeping and polling
        self._reader = nullcontext()

    def connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.name, check_same_thread=False)  # one thread at a time, not always the same
        for pragma in _PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")
        return connection

    def admission(self, writing: bool) -> AbstractContextManager[object]:
        return self._writer if writing else self._reader

    def claim(self, connection: object, key: str) -> None:
        """The one writer has everything already."""

    def explain(self, cause: BaseException) -> Error | None:
        code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL:
            return ResourceExhausted("the server's disk is full; free some space and try again")
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR):
            return Unavailable(f"the store did not answer ({cause}); try again")
        return None
