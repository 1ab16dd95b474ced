"""What the benchmarks share. Peers import `optimiser` from their own venv, so this file imports no Leadline."""

import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
CACHE = ROOT / ".cache" / "benchmarks"


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder on the checkout's disk: /tmp may be in memory, where a durable write costs nothing."""
    CACHE.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(prefix="scratch-", dir=CACHE)
