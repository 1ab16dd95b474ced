"""What is particular to PostgreSQL: several coordinators, any of which may stall or lose its connection."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psycopg
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

from leadline.errors import Error, InvalidArgument, ResourceExhausted, Unavailable

CONNECTIONS = 16
_WAIT_SECONDS = 10  # for a connection
# Each of these gives way to the same setting in the URL.
_CLIENT = {"connect_timeout": "5", "keepalives_idle": "10", "keepalives_interval": "5", "tcp_user_timeout": "20000"}
_SERVER = "-c synchronous_commit=on -c lock_timeout=5s -c idle_in_transaction_session_timeout=30s"
_CLAIM = sa.select(sa.func.pg_advisory_xact_lock(sa.bindparam("key", type_=sa.BigInteger)))
# The server's time-out misses a coordinator that stalls in the middle of a batch, since its session counts as active.
_END_STALLED = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'leadline' AND datname = current_database() AND usename = current_user
      AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
      AND now() - state_change > nullif(current_setting('idle_in_transaction_session_timeout')::interval, '0')
"""


class Postgres:
    scheme = "postgresql+psycopg://"
    shared = True
    name = "the database"
    field = "database"
    remedy = "check the URL, and that its user may create tables"
    failure: type[Exception] = psycopg.Error
    begin_reading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # A writer locks its campaign's row first, and from then on sees everything that earlier writers committed.
    begin_writing = "BEGIN ISOLATION LEVEL READ COMMITTED"
    most_idle = CONNECTIONS

    def __init__(self, url: str) -> None:
        given = _parse(url)
        options = f"{_SERVER} {given.get('options', '')}"
        fixed = {"options": options, "application_name": "leadline", "client_encoding": "UTF8"}
        self._settings = psycopg.conninfo.make_conninfo("", **(_CLIENT | given | fixed))
        self._free = threading.Semaphore(CONNECTIONS)
        self._ending = threading.Lock()

    def connect(self) -> psycopg.Connection:
        return psycopg.connect(self._settings, autocommit=True)  # the store sends its own BEGIN

    @contextmanager
    def admission(self, writing: bool) -> Iterator[None]:
        if not self._free.acquire(timeout=_WAIT_SECONDS):
            raise Unavailable(f"all {CONNECTIONS} connections to the database are busy; try again")
        try:
            yield
        finally:
            self._free.release()

    def claim(self, connection: sa.Connection, key: str) -> None:
        digest = hashlib.blake2b(key.encode(), digest_size=8).digest()
        connection.execute(_CLAIM, {"key": int.from_bytes(digest, signed=True)})

    def explain(self, cause: BaseException) -> Error | None:
        if isinstance(cause, psycopg.errors.DiskFull):
            return ResourceExhausted("the database's disk is full; free some space and try again")
        if isinstance(cause, psycopg.errors.LockNotAvailable):
            with self._ending, suppress(psycopg.Error), self.connect() as connection:
                connection.execute(_END_STALLED)
            return Unavailable("another coordinator is holding the campaign; try again")
        passing = (
            psycopg.OperationalError,  # also a commit whose outcome is unknown, which the request id settles
            psycopg.errors.InternalError_,  # such as a file that it cannot extend
            psycopg.errors.IdleInTransactionSessionTimeout,
            psycopg.errors.ReadOnlySqlTransaction,  # a standby, during a failover
            psycopg.errors.UniqueViolation,  # a race with a restore
        )
        if isinstance(cause, passing):
            first_line = str(cause).partition("\n")[0]
            return Unavailable(f"the database did not answer ({first_line}); try again")
        return None


def _parse(url: str) -> dict[str, str]:
    """The refusal quotes nothing, since any part of a malformed URL may be the password."""
    with suppress(psycopg.Error, ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("postgresql", "postgres") and url.count("@") == parts.netloc.count("@") <= 1:
            return {name: str(value) for name, value in conninfo_to_dict(url).items()}
    problem = "is not like postgresql://user@host/name; percent-encode any @, / or % in the password, or use PGPASSWORD"
    raise InvalidArgument(problem, field="database")
