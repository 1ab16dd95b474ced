"""Builds the Fortran solver on first use, into the user's cache: once for each set of sources, compiler and CPU."""

import functools
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

import platformdirs
from filelock import FileLock

from leadline.errors import FailedPrecondition

_HERE = Path(__file__).parent
_INSTALL = (
    "where the simulations run, use `sudo apt-get install gfortran make libopenblas-dev` (Debian, Ubuntu)"
    " or `sudo dnf install gcc-gfortran make openblas-devel` (Fedora)"
)
_SHOWN_CHARACTERS = 1_000  # of a failed build's output


def binary() -> Path:
    """Raises FailedPrecondition, with the remedy, if it cannot be built."""
    if missing := [tool for tool in ("gfortran", "make") if not shutil.which(tool)]:
        raise FailedPrecondition(f"the solver cannot be built without {' and '.join(missing)}; {_INSTALL}")
    sources = _sources()
    key = hashlib.sha256(repr((_target(), sources)).encode()).hexdigest()[:24]
    built = platformdirs.user_cache_path("leadline") / "solver" / key / "deposition"
    if not built.exists():
        try:
            built.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(built.with_name("lock")):
                if not built.exists():
                    _build(sources, built)
        except OSError as failure:
            problem = f"the solver cannot be built in {built.parent} ({failure.strerror})"
            raise FailedPrecondition(f"{problem}; set XDG_CACHE_HOME to a folder that can be written") from None
    return built


def _sources() -> dict[str, bytes]:
    packed = _HERE / "solver_image"  # where a wheel has them
    folder = packed if packed.exists() else _HERE.parents[2] / "solver_image"
    names = ["Makefile", "sources.txt", *(f"src/{name}" for name in (folder / "sources.txt").read_text().split())]
    return {name: (folder / name).read_bytes() for name in names}


@functools.cache
def _target() -> str:
    """The compiler, and what it takes this CPU for: machines that differ may share a home folder."""
    return _run("gfortran", "--version").stdout + _run("gfortran", "-march=native", "-Q", "--help=target").stdout


def _build(sources: Mapping[str, bytes], built: Path) -> None:
    """From a copy, so that the binary matches its key. It appears whole or not at all."""
    with tempfile.TemporaryDirectory(dir=built.parent) as scratch:
        folder = Path(scratch)
        (folder / "src").mkdir()
        for name, content in {**sources, "empty.f90": b"end\n"}.items():
            (folder / name).write_bytes(content)
        probe = _run("gfortran", "empty.f90", "-lopenblas", folder=folder)
        if probe.returncode and "openblas" in probe.stdout:
            raise FailedPrecondition(f"the solver cannot be built without OpenBLAS; {_INSTALL}")
        if (made := _run("make", folder=folder)).returncode:
            output = made.stdout[-_SHOWN_CHARACTERS:]
            raise FailedPrecondition(f"the solver did not compile; it is tested with gfortran 12. make said: {output}")
        with (folder / "build" / built.name).open("rb") as file:
            os.fsync(file.fileno())
        (folder / "build" / built.name).replace(built)


def _run(*command: str, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    # The Makefile's options, and those of a make that started the server, are no part of the cache's key.
    options = ("MAKEFLAGS", "OUT", "ARCH", "LIBS")
    environment = {name: value for name, value in os.environ.items() if name not in options} | {"LC_ALL": "C"}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
