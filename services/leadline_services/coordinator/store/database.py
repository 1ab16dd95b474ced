"""Connections, transactions and the format, for either kind of database."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

import orjson
import sqlalchemy as sa

from leadline.errors import Error, FailedPrecondition
from leadline_services.coordinator.store import schema

MIGRATIONS = Path(__file__).with_name("migrations")
_MIGRATING = threading.Lock()  # Alembic keeps its state in globals
_VERSION = sa.Table("alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True))


class Kind(Protocol):
    """What differs between SQLite and PostgreSQL."""

    scheme: str
    shared: bool  # whether other coordinators may use it too
    name: str  # this and the next two are for messages
    field: str
    remedy: str
    failure: type[Exception]  # the base of the driver's errors
    begin_reading: str
    begin_writing: str
    most_idle: int  # connections

    def connect(self) -> Any: ...

    def admission(self, writing: bool) -> AbstractContextManager[object]:
        """Held around a transaction."""

    def claim(self, connection: sa.Connection, key: str) -> None:
        """Keeps every other writer that claims this key waiting until the transaction ends."""

    def explain(self, cause: BaseException) -> Error | None:
        """What a driver's error means to a caller. None for a fault of Leadline's."""


class Database:
    def __init__(self, kind: Kind) -> None:
        self.kind = kind
        self._engine = sa.create_engine(
            kind.scheme,
            creator=kind.connect,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            poolclass=sa.NullPool,
            hide_parameters=True,
        )
        self._failures = (sa.exc.SQLAlchemyError, kind.failure)
        # Connections stay checked out, since a pool's checkout costs as much as three statements. The one used last
        # is taken first: in SQLite, a write empties the page cache of every connection but its own.
        self._idle: deque[sa.Connection] = deque()
        try:
            self._migrate()
        except self._failures as failure:
            problem = f"cannot open {kind.name} ({_cause(failure)}); {kind.remedy}"
            raise FailedPrecondition(problem, field=kind.field) from None

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """One consistent view of the store."""
        return self._transaction(writing=False)

    def writing(self) -> AbstractContextManager[sa.Connection]:
        """Everything done inside is on disk when the block ends, or else none of it is."""
        return self._transaction(writing=True)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _begun(self, begin: str) -> sa.Connection:
        while True:
            try:
                connection, reused = self._idle.pop(), True
            except IndexError:
                connection, reused = self._engine.connect(), False
            try:
                connection.connection.cursor().execute(begin)  # SQLite's driver would begin only at the first write
            except self._failures:
                _discard(connection)
                if not reused:  # an idle one may have been cut long ago, which is no reason to fail
                    raise
            else:
                return connection

    @contextmanager
    def _transaction(self, *, writing: bool) -> Iterator[sa.Connection]:
        kind = self.kind
        try:
            with kind.admission(writing):
                connection = self._begun(kind.begin_writing if writing else kind.begin_reading)
                try:
                    with connection.begin():
                        yield connection
                except self._failures:
                    _discard(connection)  # a commit that failed may have left its transaction open
                    raise
                finally:
                    if connection.closed or connection.invalidated or len(self._idle) >= kind.most_idle:
                        connection.close()
                    else:
                        self._idle.append(connection)
        except self._failures as failure:
            if error := kind.explain(_cause(failure)):
                raise error from None
            raise

    def _migrate(self) -> None:
        with self.reading() as connection:
            if self._revision(connection) == schema.REVISION:
                return
        with self.writing() as connection:
            self.kind.claim(connection, "format")
            if (found := self._revision(connection)) is None:  # a new store need not wait for Alembic to load
                schema.metadata.create_all(connection, checkfirst=False)
                _VERSION.create(connection)
                connection.execute(_VERSION.insert(), {"version_num": schema.REVISION})
            elif found != schema.REVISION:
                _upgrade(connection)

    def _revision(self, connection: sa.Connection) -> str | None:
        if not sa.inspect(connection).has_table(_VERSION.name):
            return None
        found: str = connection.scalar(_VERSION.select()) or ""
        if found > schema.REVISION:
            problem = f"{self.kind.name} was written by a newer Leadline; upgrade this one"
            raise FailedPrecondition(problem, field=self.kind.field)
        return found


def _upgrade(connection: sa.Connection) -> None:
    from alembic import command, config  # it takes longer to load than the rest of a short command

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with _MIGRATING:
        command.upgrade(settings, "head")


def _discard(connection: sa.Connection) -> None:
    connection.invalidate()
    connection.close()


def _cause(failure: Exception) -> BaseException:
    """The driver's own error, which SQLAlchemy may have wrapped."""
    return getattr(failure, "orig", failure)
