"""The backup file, which is the same for both stores: gzipped lines of JSON, each `[table, row]`.

Later releases must open every version. A change to the tables raises VERSION, and has `_records` convert older rows.
"""

import gzip
import io
import itertools
import uuid
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import orjson
import sqlalchemy as sa

from leadline import limits
from leadline.errors import AlreadyExists, FailedPrecondition, InvalidArgument, quoted
from leadline_services import checks, deadline
from leadline_services.coordinator.records.lifecycle import now, stamp
from leadline_services.coordinator.store.schema import OWNED, campaigns, details, requests, uploads

VERSION = 1
_HEADER, _END = "leadline-backup", "end"
_PART_BYTES = 2**20
_LONGEST_LINE = 3 * limits.SOURCES_BYTES  # the largest row has a campaign's sources and their prior, in base64
_BATCH = 500  # rows
_GZIP = 31  # as zlib's wbits
_TABLES = {table.name: table for table in (campaigns, *OWNED, requests)}
# A restored campaign gets a new uid, so that no cache and no run of the original is ever taken for its own.
_LOCAL = {"campaigns.id", "campaigns.uid", *(f"{table.name}.campaign_id" for table in OWNED)}
_COLUMNS = {name: [c for c in table.c if f"{name}.{c.name}" not in _LOCAL] for name, table in _TABLES.items()}

Row = dict[str, Any]


def dump(connection: sa.Connection, ids: Sequence[int]) -> Generator[bytes]:
    """The file, in parts. With no ids, of every campaign."""
    packer, packed = zlib.compressobj(1, wbits=_GZIP), bytearray()
    for record in _contents(connection, ids):
        packed += packer.compress(orjson.dumps(record, default=_base64, option=orjson.OPT_APPEND_NEWLINE))
        while len(packed) >= _PART_BYTES:
            yield bytes(packed[:_PART_BYTES])
            del packed[:_PART_BYTES]
    yield bytes(packed + packer.flush())


def _base64(cell: bytes) -> str:
    return b64encode(cell).decode()


def _contents(connection: sa.Connection, ids: Sequence[int]) -> Iterator[tuple[str, Row]]:
    def rows(table: sa.Table, condition: sa.ColumnElement[bool]) -> Iterator[tuple[str, Row]]:
        query = sa.select(*_COLUMNS[table.name]).where(condition).order_by(*table.primary_key)
        names = [str(column.name) for column in _COLUMNS[table.name]]
        with connection.execute(query.execution_options(yield_per=4 if table is details else _BATCH)) as found:
            yield from ((str(table.name), dict(zip(names, row, strict=True))) for row in found)

    yield _HEADER, {"version": VERSION, "time": now()}
    chosen = campaigns.c.id.in_(ids) if ids else campaigns.c.name.is_not(None)
    for owner in connection.scalars(sa.select(campaigns.c.id).where(chosen).order_by(campaigns.c.id)).all():
        yield from rows(campaigns, campaigns.c.id == owner)
        for table in OWNED:
            yield from rows(table, table.c.campaign_id == owner)
    yield from rows(requests, requests.c.campaign.in_(sa.select(campaigns.c.name).where(chosen)) if ids else sa.true())
    yield _END, {}


def stage(connection: sa.Connection, upload: str, position: int, part: bytes) -> None:
    """Parts wait in the store, since each may come through another coordinator. Those of a day ago are dropped."""
    same = (uploads.c.id == upload) & (uploads.c.position == position)
    connection.execute(uploads.delete().where(same | (uploads.c.time < stamp(datetime.now(UTC) - timedelta(days=1)))))
    connection.execute(uploads.insert(), {"id": upload, "position": position, "time": now(), "part": part})


def unstage(connection: sa.Connection, upload: str) -> None:
    connection.execute(uploads.delete().where(uploads.c.id == upload))


def staged(connection: sa.Connection, upload: str, count: int) -> Iterator[bytes]:
    for position in range(count):
        part = connection.scalar(sa.select(uploads.c.part).filter_by(id=upload, position=position))
        if part is None:
            raise FailedPrecondition(f"part {position} has not arrived; send the file again", field="position")
        yield part


def load(connection: sa.Connection, parts: Iterator[bytes], taken: Callable[[str], object]) -> list[str]:
    """Adds the file's campaigns, and gives their names."""
    names: list[str] = []
    owner = None
    for table, rows in itertools.groupby(_records(parts), key=lambda record: record[0]):
        for batch in _batches(row for _, row in rows):
            deadline.check()
            if table is campaigns:
                (row,) = batch
                names.append(name := checks.name(row["name"], "campaign"))
                if taken(name):
                    problem = f"{quoted(name)} exists, and a restore never overwrites; delete it, or restore elsewhere"
                    raise AlreadyExists(problem, field="campaign")
                fresh = {"uid": uuid.uuid4().hex, "idle_at": None if row["idle_at"] is None else 0}
                owner = connection.scalar(campaigns.insert().returning(campaigns.c.id), row | fresh)
            elif table is requests:
                _remember(connection, batch)
            else:
                connection.execute(table.insert(), [row | {"campaign_id": owner} for row in batch])
    return names


def _remember(connection: sa.Connection, batch: list[Row]) -> None:
    """An id that this store has used for something else keeps that meaning, and no stored answer is erased."""
    known = sa.select(*requests.c["id", "fingerprint"]).where(requests.c.id.in_([row["id"] for row in batch]))
    used = {row.id: row.fingerprint for row in connection.execute(known)}

    def is_taken(row: Row) -> bool:
        return row["id"] in used and (used[row["id"]] != row["fingerprint"] or row["response"] is None)

    if batch := [row for row in batch if not is_taken(row)]:
        connection.execute(requests.delete().where(requests.c.id.in_([row["id"] for row in batch])))
        connection.execute(requests.insert(), batch)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += sum(len(cell) for cell in row.values() if isinstance(cell, bytes | str))
        if len(batch) == _BATCH or size > _PART_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _records(parts: Iterator[bytes]) -> Iterator[tuple[sa.Table, Row]]:
    with gzip.GzipFile(fileobj=io.BufferedReader(_Joined(parts))) as file:
        kind, header = orjson.loads(file.readline(_PART_BYTES))
        if kind != _HEADER:
            raise ValueError("no header")
        if header["version"] > VERSION:
            raise FailedPrecondition("was written by a newer Leadline; upgrade this one", field="backup")
        while (record := orjson.loads(file.readline(_LONGEST_LINE)))[0] != _END:
            name, row = record
            yield _TABLES[name], {column.name: _cell(column, row[column.name]) for column in _COLUMNS[name]}
        if file.read(1):  # which also has gzip verify its checksum
            raise InvalidArgument("goes on after its end; restore one file at a time", field="backup")


def _cell(column: sa.Column[Any], value: Any) -> Any:
    if value is None and column.nullable:
        return None
    kind = dict if isinstance(column.type, sa.JSON) else column.type.python_type
    if kind is bytes:
        return b64decode(value, validate=True)
    if type(value) is not kind or (isinstance(value, str) and "\0" in value):
        raise ValueError(f"{column} is of the wrong type")
    return value


class _Joined(io.RawIOBase):
    def __init__(self, parts: Iterator[bytes]) -> None:
        self._parts, self._part = filter(None, parts), io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._part.readinto(buffer):
            return count
        self._part = io.BytesIO(next(self._parts, b""))
        return self._part.readinto(buffer)
