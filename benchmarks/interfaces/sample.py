"""The data folder and the files that every case begins from."""

import csv
import json
import math
import random
import time
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import grpc

import leadline
from benchmarks.harness.served import serving
from leadline.locations import DataFolder
from leadline.v1 import surrogate_pb2
from leadline.v1.surrogate_pb2_grpc import SurrogateServiceStub
from leadline_services.coordinator.store.books import Store

NUMBERS = ("a", "b", "c", "d")
CHOICES = ("p", "q", "r")
PARAMETERS = [*({"name": name, "min": 0, "max": 1} for name in NUMBERS), {"name": "e", "choices": CHOICES}]
SPACE = {"parameters": PARAMETERS}
OBJECTIVES = [{"name": "y", "goal": "minimize"}]
SPEC = {"name": "lab", "seed": 1, "parameters": PARAMETERS, "objectives": OBJECTIVES, "results": ["z"]}
_PAIR = SPEC | {"name": "pair", "objectives": [*OBJECTIVES, {"name": "z", "goal": "minimize"}], "results": []}
_LOOP = {"name": "loop", "seed": 1, "simulator": {"name": "park-ramirez", "settings": {"stages": 2}}, "budget": 1}


class Sample:
    """Three campaigns of `size` results each, and a fourth, `old`, in a backup.

    In `lab`, trial 1 is pending, 2 is excluded, 3 is completed, and offer 1 is open.
    `pair` has two objectives and is paused. `loop` is paused, with one simulation to go.
    """

    def __init__(self, folder: Path, size: int) -> None:
        self.folder, self.size, self._draw = folder, size, random.Random(size)
        self.rows = self._rows()
        folder.mkdir()
        self._write_files()
        with leadline.Client(DataFolder(folder / "data", drive_loops=False), None) as client:
            self._write_campaigns(client)
        _let_loops_rest(folder / "data")
        with (
            serving(folder / "services", "surrogate") as (listening, _),
            grpc.insecure_channel(listening["address"]) as to,
        ):
            self.model = SurrogateServiceStub(to).Fit(surrogate_pb2.FitRequest(**self.to_fit())).model

    def table(self, part: slice = slice(None)) -> dict[str, Any]:
        kinds = {name: "texts" if name == "e" else "numbers" for name in (*NUMBERS, "e", "y")}
        return {
            "columns": [{"name": name, kind: [row[name] for row in self.rows[part]]} for name, kind in kinds.items()]
        }

    def to_fit(self) -> dict[str, Any]:
        return {"space": SPACE, "data": self.table(), "objectives": OBJECTIVES}

    def _rows(self) -> list[dict[str, Any]]:
        rows = []
        for _ in range(self.size):
            point, choice = [self._draw.random() for _ in NUMBERS], self._draw.randrange(len(CHOICES))
            y, z = (
                math.dist(point, [best] * len(point)) ** 2 + self._draw.gauss(choice / 5, 0.05) for best in (0.3, 0.7)
            )
            rows.append(dict(zip(NUMBERS, point, strict=True)) | {"e": CHOICES[choice], "y": y, "z": z})
        return rows

    def _write_files(self) -> None:
        specs = {"new": SPEC | {"name": "new"}, "changed": SPEC | {"budget": 10_000}, "loop": _LOOP}
        for name, spec in specs.items():
            (self.folder / f"{name}.json").write_text(json.dumps(spec))
        times = [10 * at / self.size for at in range(self.size)]
        tables = {"more": self._rows(), "curve": [{"time": t, "signal": t**3 * math.exp(-2 * t)} for t in times]}
        for name, rows in tables.items():
            with (self.folder / f"{name}.csv").open("w", newline="") as file:
                csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])

    def _write_campaigns(self, client: leadline.Client) -> None:
        def trials() -> Iterable[leadline.NewTrial]:
            for row in self.rows:
                yield leadline.NewTrial({name: row[name] for name in (*NUMBERS, "e")}, {"y": row["y"], "z": row["z"]})

        client.create(SPEC | {"name": "old"}).add_many(trials())
        client.backup(self.folder / "old.backup")
        client.delete("old")
        lab = client.create(SPEC)
        lab.add(dict.fromkeys(NUMBERS, 0.9) | {"e": "p"})
        lab.add_many(trials())
        lab.exclude(2)
        lab.suggest(3)
        lab.alternatives()
        pair = client.create(_PAIR)
        pair.add_many(trials())
        pair.pause()
        loop = client.create(_LOOP)
        loop.pause()
        result = loop.spec["objectives"][0]["name"]
        loop.add_many(leadline.NewTrial({"feed_1": r["a"], "feed_2": r["b"]}, {result: -r["y"]}) for r in self.rows)


def _let_loops_rest(data: Path) -> None:
    """Or each new server would first look for their runs, beside the call that is timed."""
    with leadline.local(data) as client, closing(Store(data)) as store:
        client.simulators()
        while True:
            with store.read() as books:
                if not books.restless_loops():
                    return
            time.sleep(0.05)
