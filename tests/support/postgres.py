"""A real PostgreSQL of the tests' own, on loopback. `install-postgres` provides its programs."""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import psutil
import psycopg

from tests.support.calls import until
from tests.support.servers import free_port

PASSWORD = "not-for-the-logs"


def _program(name):
    debians = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    found = debians[-1] if debians else shutil.which(name)
    assert found, "PostgreSQL is not installed; run tests/support/install-postgres"
    return str(found)


def _lives(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


class PostgresProcess:
    """Starts at once. After `kill`, `start` brings it back on the same port and folder."""

    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="leadline-postgres-")), free_port()
        self._as = {"cwd": self.folder}
        if os.geteuid() == 0:  # which PostgreSQL refuses to run as
            shutil.chown(self.folder, "nobody")
            self._as["user"] = "nobody"
        (self.folder / "password").write_text(PASSWORD)
        options = "-D data -U leadline --pwfile password --auth password --encoding UTF8 --no-locale --no-sync"
        subprocess.run([_program("initdb"), *options.split()], check=True, stdout=subprocess.DEVNULL, **self._as)
        self.start()

    def start(self, *wrapper):
        options = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c shared_buffers=32MB"
        options += " -c dynamic_shared_memory_type=mmap"  # so that a kill leaves nothing outside the folder
        with (self.folder / "log").open("w") as log:
            self.process = subprocess.Popen([*wrapper, _program("postgres"), *options.split()], stderr=log, **self._as)
        until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with contextlib.suppress(psycopg.OperationalError):
            return self.sql("SELECT 1")

    def url(self, database="postgres"):
        return f"postgresql://leadline:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        self.sql(f"CREATE DATABASE {(name := f'd{uuid.uuid4().hex}')}")
        return self.url(name)

    def signal(self, number):
        """To all its processes. The first is stopped meanwhile, so that it starts no more."""
        if self.process.poll() is not None:
            return []
        (first := psutil.Process(self.process.pid)).suspend()
        children = first.children()
        for each in (*children, first):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.send_signal(number)
        return children

    def kill(self):
        children = self.signal(signal.SIGKILL)
        self.process.wait()
        until(lambda: not any(map(_lives, children)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(60)
        shutil.rmtree(self.folder)
