"""What is timed. `sample.py` describes the campaigns and files that are named here."""

import math
from dataclasses import dataclass
from typing import Any

from benchmarks.interfaces import calls
from benchmarks.interfaces.calls import Call, Fields
from benchmarks.interfaces.sample import NUMBERS, OBJECTIVES, SPACE, SPEC, Sample

# How many times its time and memory a case may take at ten times the size.
FLAT = 2  # it concerns one trial, one page or the totals
LINEAR = 15  # it reads every trial, or fits a model
SOLVING = 30  # it mostly factorises or inverts the covariance of all results, which has 100 times the entries
UNSIZED = None  # it has nothing to do with a campaign, and is timed once


@dataclass(frozen=True)
class Case:
    name: str
    growth: int | None
    call: Call


_POINT = "a=0.5 b=0.5 c=0.5 d=0.5 e=q"
_COMMANDS = {
    UNSIZED: [
        "secrets secrets",
        "schema",
        "sila --port 0",
        "simulators",
        "simulate park-ramirez stages=2 feed_1=0.3 feed_2=1",
        "shapes",
        "shape symmetric-nurbs",
    ],
    FLAT: [
        "serve --port 0",
        "create ../new.json",
        "list",
        "status lab",
        "pause lab",
        "resume pair",
        f"add lab {_POINT} y=1",
        "choose lab 1 1",
        "report lab 1 y=1",
        "fail lab 1",
        "lose lab 1",
        "abandon lab 1",
        "repeat lab 3",
        "label lab 3 plate=7",
        "correct lab 3 y=1",
        "exclude lab 3",
        "include lab 2",
        "show lab 3",
    ],
    LINEAR: [
        "init ../more.csv --minimize y --result z",
        "update ../changed.json",
        "delete lab --yes",
        "trials lab",
        "events lab",
        "import lab ../more.csv",
        "export lab all.csv",
        "backup all.backup",
        "restore ../old.backup",
        "tanks ../curve.csv",
        "run ../loop.json",
        "suggest lab",
        "alternatives lab -n 4",
        "best lab",
        "pareto pair",
        f"predict lab {_POINT}",
        "assess lab",
        "slices lab",
        "picture lab",
        "fit ../more.csv --result y --result z",
    ],
}

_LAB = {"campaign": "lab"}
_SETTING = {"parameters": [*({"name": name, "number": 0.5} for name in NUMBERS), {"name": "e", "text": "q"}]}
_RESULTS = [{"name": "y", "value": 1}]
_SIMULATOR = {"simulator": {"name": "park-ramirez", "settings": [{"name": "stages", "number": 1}]}}
_SIMULATION = _SIMULATOR | {"parameters": [{"name": "feed_1", "number": 0.3}]}
_SHAPE = {"shape": "symmetric-nurbs"}
_ANGLES = [math.tau * at / 100 for at in range(100)]
_ELLIPSE = {"x": [2 * math.cos(angle) for angle in _ANGLES], "y": [math.sin(angle) for angle in _ANGLES]}


def _problem(sample: Sample, count: int = 1) -> dict[str, Any]:
    return {"space": SPACE, "objectives": OBJECTIVES, "model": sample.model, "count": count}


def _training(sample: Sample) -> dict[str, Any]:
    halves = [{"name": f"half-{at}", "data": sample.table(slice(at, None, 2))} for at in range(2)]
    return {"space": SPACE, "sources": halves}


def _curves(sample: Sample) -> dict[str, Any]:
    values = [row["y"] for row in sample.rows]
    return {"curves": [{"trials": range(sample.size), "values": values, "best": sorted(values, reverse=True)}]}


_RPCS: dict[int | None, dict[str, Fields]] = {
    UNSIZED: {
        "coordinator.ListSimulators": {},
        "coordinator.Simulate": _SIMULATION,
        "coordinator.WatchSimulation": {"simulation": _SIMULATION},
        "coordinator.ListShapeFamilies": {},
        "coordinator.GetOutline": _SHAPE,
        "geometry.ListShapes": {},
        "geometry.BuildShape": _SHAPE,
        "geometry.MatchShape": _SHAPE | {"outline": _ELLIPSE},
        "simulation.GetCatalogue": {},
        "simulation.Describe": _SIMULATOR,
        "simulation.ListRuns": {},
    },
    FLAT: {
        "coordinator.CreateCampaign": {"spec": SPEC | {"name": "new"}},
        "coordinator.GetCampaign": _LAB,
        "coordinator.ListCampaigns": {},
        "coordinator.PauseCampaign": _LAB,
        "coordinator.ResumeCampaign": {"campaign": "pair"},
        "coordinator.AddTrials": _LAB | {"trials": [_SETTING | {"results": _RESULTS}]},
        "coordinator.ReportTrials": _LAB | {"reports": [{"trial_id": 1, "results": _RESULTS}]},
        "coordinator.RepeatTrial": _LAB | {"trial_id": 3},
        "coordinator.LabelTrials": _LAB | {"trial_ids": [3], "labels": [{"name": "plate", "value": "7"}]},
        "coordinator.ExcludeTrials": _LAB | {"trial_ids": [3]},
        "coordinator.GetTrial": _LAB | {"trial_id": 3},
        "coordinator.ListTrials": _LAB,
        "coordinator.ListEvents": _LAB,
        "coordinator.GetOffer": _LAB | {"offer_id": 1},
        "coordinator.ListOffers": _LAB,
        "coordinator.ChooseAlternative": _LAB | {"offer_id": 1, "index": 0},
    },
    LINEAR: {
        "coordinator.UpdateCampaign": _LAB | {"spec": {"budget": 10_000}},
        "coordinator.DeleteCampaign": _LAB,
        "coordinator.BackUpCampaigns": {},
        "coordinator.GetBackup": {},
        "coordinator.RestoreCampaigns": lambda sample: {"part": (sample.folder / "old.backup").read_bytes()},
        "coordinator.DrawPicture": _LAB | {"convergence": True},
        "coordinator.OfferAlternatives": _LAB,
        "coordinator.GetBest": _LAB,
        "coordinator.Predict": _LAB | {"settings": [_SETTING]},
        "coordinator.GetSlices": _LAB,
        "coordinator.FitTable": lambda sample: {"data": sample.table()},
        "surrogate.Fit": Sample.to_fit,
        "surrogate.Evaluate": lambda sample: {"model": sample.model, "settings": [_SETTING]},
        "surrogate.MetaTrain": _training,
        "surrogate.WatchMetaTrain": lambda sample: {"training": _training(sample)},
        "candidate.ProposeAlternatives": lambda sample: {"problem": _problem(sample, 4)},
        "simulation.Draw": _curves,
    },
    SOLVING: {
        "coordinator.SuggestTrials": _LAB,
        "coordinator.AssessModel": _LAB,
        "surrogate.Assess": lambda sample: {"model": sample.model},
        "candidate.Propose": _problem,
        "candidate.ProposeAmong": lambda sample: {"families": [_problem(sample)] * 2, "count": 1},
    },
}
_RUN = {"id": "timed"}
_RELEASE = calls.rpc("simulation.ReleaseRun", _RUN)
_START = calls.rpc("simulation.StartRun", _RUN | _SIMULATION, before=_RELEASE)
# Of each page, the text that appears last.
_PAGES = {
    FLAT: {"campaigns": "<table", "trial": "Trial 3", "results": "trials pending", "choose": "main-svg"},
    LINEAR: {"campaign": "main-svg", "model": "The model of"},
}

CASES = [
    *(
        Case(f"leadline {line.split()[0]}", growth, calls.command(line))
        for growth in _COMMANDS
        for line in _COMMANDS[growth]
    ),
    *(Case(name, growth, calls.rpc(name, fields)) for growth in _RPCS for name, fields in _RPCS[growth].items()),
    Case("coordinator.WatchEvents", FLAT, calls.rpc("coordinator.WatchEvents", _LAB, messages=100)),
    Case("simulation.StartRun", UNSIZED, _START),
    *(
        Case(name, UNSIZED, calls.rpc(name, _RUN, before=_START))
        for name in ("simulation.GetRun", "simulation.CancelRun", "simulation.ReleaseRun")
    ),
    Case("http call", FLAT, calls.http("v1/ListTrials", _LAB)),
    Case("http stream", LINEAR, calls.http("v1/BackUpCampaigns", {})),
    Case("http view pulse", FLAT, calls.http("views/pulse", _LAB)),
    Case("http view trials", FLAT, calls.http("views/trials", _LAB | {"pageSize": 100})),
    Case("http view progress", LINEAR, calls.http("views/progress", _LAB)),
    Case("http openapi", UNSIZED, calls.http("openapi.json")),
    Case("http plotly", UNSIZED, calls.http("plotly.js")),
    Case("http file", UNSIZED, calls.http("app.js")),
    *(Case(f"http {path}", FLAT, calls.http(path, on_metrics_port=True)) for path in ("metrics", "healthz", "readyz")),
    *(
        Case(f"page {name}", growth, calls.page(name, last))
        for growth in _PAGES
        for name, last in _PAGES[growth].items()
    ),
]
