"""A simulated instrument. Like a real one it works on while the scheduler is down, since its state is in files."""

import json
import math
import random
import time
from pathlib import Path

LIGANDS = {"XPhos": 1.0, "SPhos": 0.8, "PPh3": 0.45}
CLOGGED = ("left-1", "B3")  # the plate and the well of a mishap


def react(temperature, loading, concentration, ligand, noise):
    """A made-up coupling."""
    if concentration > 0.45:
        return {"error": "precipitate"}
    peak = math.exp(-(((temperature - 85) / 35) ** 2) - ((concentration - 0.2) / 0.25) ** 2)
    return {"yield": round(95 * LIGANDS[ligand] * peak * loading / (loading + 0.4) + noise, 2)}


class Instrument:
    def __init__(self, name, folder, seconds_per_well):
        self.name, self._folder, self._seconds = name, Path(folder, name), seconds_per_well
        self._folder.mkdir(parents=True, exist_ok=True)

    def has(self, barcode):
        return any(self._folder.glob(f"{barcode}.*.json"))

    def start(self, barcode, settings):
        """Runs a plate, given each well's setting. Starting it twice runs it twice."""
        chance, wells = random.Random(barcode), {}
        for turn, well in enumerate(chance.sample(sorted(settings), len(settings)), 1):
            reading = react(**settings[well], noise=chance.gauss(0, 1))
            wells[well] = {
                "setting": settings[well],
                "ready": time.time() + turn * self._seconds,
                "reading": {"error": "clogged tip"} if (barcode, well) == CLOGGED else reading,
            }
        draft = self._folder / "draft"
        draft.write_text(json.dumps(wells))
        draft.rename(self._folder / f"{barcode}.{time.time_ns()}.json")

    def readings(self, barcode):
        """Of the wells that have finished, which they do in no particular order."""
        wells = json.loads(max(self._folder.glob(f"{barcode}.*.json")).read_text())
        return {well: run["reading"] for well, run in wells.items() if run["ready"] <= time.time()}
