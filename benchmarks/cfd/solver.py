"""Builds the solver and runs it on input files, as its users do."""

import hashlib
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

ROOT = Path(__file__).parents[2]
SOURCE = ROOT / "solver_image"
CACHE = ROOT / ".cache" / "cfd"
ONE_THREAD = os.environ | {"OPENBLAS_NUM_THREADS": "1"}

Array = NDArray[np.float64]
Output = dict[str, Any]


def namelist(outline: Array | None, **groups: dict[str, Any]) -> str:
    """Time is counted in D/U unless a unit is given."""
    groups["time"] = {"unit": 1} | groups.get("time", {})
    if outline is not None:
        groups["outline"] = {"points": outline.ravel().tolist()}
    lines = [
        f"{group}%{name} = {json.dumps(value).strip('[]')}"
        for group, values in groups.items()
        for name, value in values.items()
    ]
    return "\n".join(["&case", *lines, "/", ""])


@dataclass(frozen=True)
class Solver:
    program: Path
    finished: Path | None = None  # a folder of runs that need not be repeated

    def run(self, outline: Array | None, **groups: dict[str, Any]) -> Output:
        """The solver's JSON, with its `peak_megabytes`, and the arrays of `fields.vtk` as `vtk` if it wrote one."""
        case = namelist(outline, **groups)
        if self.finished is None:
            return self._run(case)
        kept = self.finished / f"{_digest(case.encode())}.json"
        if not kept.exists():
            kept.with_suffix(".part").write_text(json.dumps(self._run(case)))
            kept.with_suffix(".part").rename(kept)
        return json.loads(kept.read_text())

    def _run(self, case: str) -> Output:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "case.nml").write_text(case)
            command = [self.program, "case.nml"]
            kilobytes = 0
            with subprocess.Popen(command, cwd=folder, env=ONE_THREAD, stdout=subprocess.PIPE, text=True) as process:
                for line in process.stdout:
                    output = json.loads(line)
                    # Not getrusage: a child's peak there starts from the size of its parent.
                    if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                        kilobytes = int(peak[1])
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            if (vtk := Path(folder, "fields.vtk")).exists():
                output["vtk"] = _read_vtk(vtk)
        return output | {"peak_megabytes": kilobytes / 1000}


def built(name: str = "deposition") -> Path:
    """The program, in a folder named after its source."""
    files = [SOURCE / "Makefile", *sorted(SOURCE.glob("src/*.f90"))]
    folder = CACHE / _digest(b"".join(file.read_bytes() for file in files))
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        subprocess.run(["make", "--silent", "-C", SOURCE, f"OUT={folder}", folder / name], check=True)
    return folder / name


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _read_vtk(path: Path) -> dict[str, list[float]]:
    heading = r"^(?:SCALARS |VECTORS )?(\w+) .*double.*\n(?:LOOKUP_TABLE.*\n)?"
    _, *parts = re.split(heading, path.read_text(), flags=re.MULTILINE)
    return {
        name: [float(word) for word in numbers.partition("CELL_DATA")[0].split()]
        for name, numbers in zip(parts[::2], parts[1::2], strict=True)
    }
