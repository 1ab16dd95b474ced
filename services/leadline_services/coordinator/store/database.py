"""The SQLite file: its settings, its format and its transactions."""

import sqlite3
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson
import sqlalchemy as sa

from leadline.errors import FailedPrecondition, ResourceExhausted, Unavailable
from leadline_services.coordinator.store import schema

MIGRATIONS = Path(__file__).with_name("migrations")
_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # the log is flushed at every commit, so a commit survives power loss
    "fullfsync = ON",  # macOS flushes the drive's cache only when asked like this
    "foreign_keys = ON",
)
_MOST_IDLE = 5  # connections


class Database:
    def __init__(self, file: Path) -> None:
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(file)),
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            connect_args={"check_same_thread": False},  # one thread at a time, but not always the same
            poolclass=sa.NullPool,
        )
        # Connections stay checked out, since a pool's checkout costs as much as three statements. The one used last
        # is taken first: a write empties the page cache of every connection but its own.
        self._idle: deque[sa.Connection] = deque()
        sa.event.listen(self._engine, "connect", _configure)
        # SQLite takes one writer at a time. Queueing here is quicker than its own sleeping and polling.
        self._writer = threading.Lock()
        self._committed = threading.Condition()
        self.commits = 0
        try:
            self._migrate(file)
        except (sa.exc.DatabaseError, sqlite3.DatabaseError) as failure:
            problem = f"cannot open {file} ({_cause(failure)}); restore it from a backup, or choose another folder"
            raise FailedPrecondition(problem, field="data") from None

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """One consistent view of the store."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Everything done inside is on disk when the block ends, or else none of it is."""
        with self._writer, self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection
        with self._committed:
            self.commits += 1
            self._committed.notify_all()

    def wait_for_commit(self, seen: int, seconds: float) -> None:
        """Waits until `commits` has passed `seen`."""
        with self._committed:
            self._committed.wait_for(lambda: self.commits > seen, seconds)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    @contextmanager
    def _connected(self) -> Iterator[sa.Connection]:
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = self._engine.connect()
        try:
            yield connection
        except sa.exc.SQLAlchemyError:
            connection.close()  # a commit that failed may have left its transaction open
            raise
        finally:
            if connection.closed or len(self._idle) >= _MOST_IDLE:
                connection.close()
            else:
                self._idle.append(connection)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        try:
            with self._connected() as connection, connection.begin():
                connection.connection.cursor().execute(begin)  # the driver would begin only at the first write
                yield connection
        except (sa.exc.OperationalError, sqlite3.OperationalError) as failure:
            cause = _cause(failure)
            code = getattr(cause, "sqlite_errorcode", 0) & 0xFF
            if code == sqlite3.SQLITE_FULL:
                raise ResourceExhausted("the server's disk is full; free some space and try again") from None
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_IOERR):
                raise Unavailable(f"the store did not answer ({cause}); try again") from None
            raise

    def _migrate(self, file: Path) -> None:
        with self.writing() as connection:
            found = None
            if sa.inspect(connection).has_table("alembic_version"):
                found = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
            if found == schema.REVISION:
                return
            if found and found > schema.REVISION:
                raise FailedPrecondition(f"{file} was written by a newer Leadline; upgrade this one", field="data")
            # Imported here because it takes longer than the rest of a short command.
            from alembic import command, config

            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")


def _cause(failure: Exception) -> BaseException:
    """The driver's own error, which SQLAlchemy may have wrapped."""
    return getattr(failure, "orig", failure)


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
