"""Writes a sample of today's stored formats: `python -m tests.store.write_sample tests/store/samples/N`.

It is a store as SQL, its backup, and the calls that filled and read it, each with its answer.
"""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.json_format import MessageToDict

from leadline.defaults import DATABASE
from leadline.v1.campaign_pb2 import CAMPAIGN_STATE_FINISHED
from tests.support.calls import Api, named, spec, until, values
from tests.support.servers import ServerProcess

SIMULATOR = {
    "command": ["echo", json.dumps({"results": {"y": 1.5}, "history": [1, 1.5]})],
    "parameters": [{"name": "x", "min": 0, "max": 1}],
    "objectives": [{"name": "y", "goal": "minimize"}],
    "settings": {"cells": 100},
}


class Recorder(Api):
    """Gives each write an id, so that every call gets the same answer when it is sent again."""

    def __init__(self, server):
        super().__init__(server)
        self.calls = []

    def send(self, method, request, timeout):
        if hasattr(request, "request_id"):
            request.request_id = f"call-{len(self.calls) + 1:02}"
        answer = super().send(method, request, timeout)
        self.calls.append([method, MessageToDict(request), MessageToDict(answer)])
        return answer


def source_and_heir(api):
    api.CreateCampaign(spec=spec("old", candidates={"columns": [{"name": "x", "numbers": [0.25, 0.5]}]}))
    rows = [{"parameters": values(x=x), "results": named(y=x - x * x)} for x in (0, 0.25, 0.375, 0.625, 0.875, 1)]
    api.AddTrials(campaign="old", trials=rows)
    api.PauseCampaign(campaign="old", reason="no more stock")
    physics = {"equations": ["d(y, x, x) == -k"], "unknowns": [{"name": "k", "min": 0.1, "max": 10}]}
    api.CreateCampaign(spec=spec("lab", strategy="default", transfer_from=["old"], physics=physics, model="latent"))
    api.SuggestTrials(campaign="lab")
    api.ReportTrials(campaign="lab", reports=[{"trial_id": 1, "results": named(y=0.2)}])


def families(api):
    def routes(*ligands):
        ligand = {"name": "ligand", "choices": ligands, "descriptors": [{"name": "size", "values": [1, 2]}]}
        heat = {"name": "heat", "min": 30, "max": 110, "step": 5, "unit": "°C"}
        return [{"name": "cold", "parameters": [ligand]}, {"name": "hot", "parameters": [heat]}]

    here = {"campaign": "routes"}
    keys = {"strategy": "default", "seed": 7, "budget": 20, "constraints": ["x <= 0.875", "z <= 2"]}
    api.CreateCampaign(spec=spec("routes", families=routes("XPhos", "SPhos"), **keys))
    settings = [values(x=0.25, heat=50), values(x=0.5, heat=70), values(x=0.75, ligand="XPhos")]
    rows = [{"parameters": setting, "results": named(y=y, z=1)} for y, setting in enumerate(settings, 1)]
    api.AddTrials(trials=[*rows, {"parameters": values(x=0.125, heat=90)}], **here)
    api.SuggestTrials(count=3, labels=named(plate="P-17"), **here)
    reports = [
        {"trial_id": 4, "results": [{"name": "y", "value": 63, "sd": 0.5}], "actual": values(heat=91.5)},
        {"trial_id": 5, "state": "TRIAL_STATE_FAILED", "reason": "clogged"},
        {"trial_id": 6, "state": "TRIAL_STATE_LOST", "reason": "dropped tip"},
        {"trial_id": 7, "state": "TRIAL_STATE_ABANDONED"},
    ]
    api.ReportTrials(reports=reports, **here)
    api.ReportTrials(reports=[{"trial_id": 4, "results": named(y=6.3), "correction": True, "reason": "typo"}], **here)
    api.LabelTrials(trial_ids=[4], labels=named(well="Ü1"), **here)
    api.ExcludeTrials(trial_ids=[2], reason="wet solvent", **here)
    api.RepeatTrial(trial_id=2, **here)
    api.UpdateCampaign(spec={"families": routes("SPhos", "PPh3")}, **here)
    api.OfferAlternatives(count=2, **here)
    api.ChooseAlternative(offer_id=1, index=1, chooser="Ada", reason="cheaper", **here)
    api.OfferAlternatives(count=2, **here)


def closed_loop(api, unrecorded):
    simulator = {"name": "echo", "settings": values(cells=200)}
    loop = {"name": "loop", "strategy": "random", "simulator": simulator, "budget": 1, "checks": {"leaders": 1}}
    api.CreateCampaign(spec=loop)
    until(lambda: unrecorded.GetCampaign(campaign="loop").campaign.state == CAMPAIGN_STATE_FINISHED)


def write(sample):
    sample.mkdir()  # never over an earlier one
    with TemporaryDirectory() as folder:
        config = Path(folder, "server.json")
        config.write_text(json.dumps({"simulators": {"echo": SIMULATOR}}))
        with ServerProcess(folder, "coordinator", "--config", config) as server:
            api, unrecorded = Recorder(server), Api(server)
            unrecorded.CreateCampaign(spec=spec("gone"), request_id="gone")
            api.DeleteCampaign(campaign="gone")
            source_and_heir(api)
            families(api)
            closed_loop(api, unrecorded)
            for name in ("old", "lab", "routes", "loop"):
                for read in (api.GetCampaign, api.ListTrials, api.ListEvents, api.ListOffers):
                    read(campaign=name)
            api.GetTrial(campaign="loop", trial_id=1, with_details=True)
            (sample / "store.backup").write_bytes(unrecorded.GetBackup().backup)
        with closing(sqlite3.connect(Path(folder, DATABASE))) as store:
            (sample / "store.sql").write_text("".join(f"{line}\n" for line in store.iterdump()), "utf-8")
    (sample / "calls.jsonl").write_text("".join(f"{json.dumps(call)}\n" for call in api.calls))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
