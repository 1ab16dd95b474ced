import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from gest_api.vocs import VOCS, ContextualVariable, ContinuousVariable

from leadline.gest import LeadlineGenerator

ENSEMBLE = """
import sys
import numpy as np
from gest_api.vocs import VOCS
from libensemble import Ensemble
from libensemble.alloc_funcs.start_only_persistent import only_persistent_gens
from libensemble.specs import AllocSpecs, ExitCriteria, GenSpecs, LibeSpecs, SimSpecs
from leadline.gest import LeadlineGenerator

def simulate(point, **_):
    return {"f": point["scale"] * point["x"] ** 2 + len(point["kind"]), "c": point["x"]}

if __name__ == "__main__":
    vocs = VOCS(variables={"x": [-1, 1], "kind": {"a", "bb"}}, objectives={"f": "MINIMIZE"},
                constraints={"c": ["GREATER_THAN", -0.5]}, constants={"scale": 3.0})
    generator = LeadlineGenerator(vocs, server=sys.argv[1], name=sys.argv[2], strategy="random")
    history, _, flag = Ensemble(
        sim_specs=SimSpecs(simulator=simulate, vocs=vocs),
        gen_specs=GenSpecs(generator=generator, vocs=vocs, batch_size=2),
        alloc_specs=AllocSpecs(alloc_f=only_persistent_gens),
        exit_criteria=ExitCriteria(sim_max=6),
        libE_specs=LibeSpecs(comms="local", nworkers=2, final_gen_send=True),
    ).run()
    np.save("history.npy", history[history["sim_ended"]])
    sys.exit(flag)
"""


@pytest.fixture
def make(server, name):
    made = []

    def make(variables, outputs=None, **options):
        vocs = VOCS(variables=variables, **{"objectives": {"f": "MAXIMIZE"}, **(outputs or {})})
        made.append(LeadlineGenerator(vocs, server=server.address, name=name, strategy="random", **options))
        return made[-1]

    yield make
    for generator in made:
        generator.finalize()


def test_libensemble_runs_a_campaign(server, client, name):
    Path("ensemble.py").write_text(ENSEMBLE)
    subprocess.run([sys.executable, "ensemble.py", server.address, name], check=True, timeout=120)
    history, trials = np.load("history.npy"), client.campaign(name).trials("completed")
    assert len(trials) == 6
    assert {trial.id: trial.results["f"] for trial in trials} == dict(zip(history["_id"], history["f"], strict=True))
    for trial in trials:
        assert trial.results["f"] == pytest.approx(3 * trial.parameters["x"] ** 2 + len(trial.parameters["kind"]))


def test_each_kind_of_field_goes_there_and_back(make):
    variables = {"x": [0, 1], "n": ContinuousVariable(domain=[1, 9], dtype=int), "size": {2, 4}, "on": {True, False}}
    variables |= {"gas": {"Ar", "N2"}, "room": ContextualVariable(domain=[10, 30])}
    outputs = {"constraints": {"c 1": ["BOUNDS", 0, 1], "d": ["LESS_THAN", 0]}, "observables": {"note", "trace"}}
    generator = make(variables, {**outputs, "constants": {"k": 2}}, context={"room": 21.0})
    good, infeasible, failed = generator.suggest(3)
    assert [type(good[name]) for name in variables] == [float, int, int, bool, str, float]
    assert (good["room"], good["k"]) == (21, 2)
    measured = {"f": np.float64(1), "c 1": 0.5, "d": -1, "note": "fine", "trace": np.ones(3)}
    elsewhere = {**good, **measured, "x": 0.125, "_id": math.nan, "f": 0}
    points = [{**good, **measured, "room": 22.0}, {**infeasible, **measured, "f": 5, "c 1": 2}]
    points += [{**failed, "f": math.nan, "_id": None}, elsewhere, {**elsewhere, "k": 3, "f": 9}]
    with pytest.raises(ValueError, match="99"):
        generator.ingest([*points, {**good, **measured, "_id": 99}])
    assert generator.campaign.status().pending == 3
    generator.ingest(points)
    trials = generator.campaign.trials()
    assert [trial.state for trial in trials] == ["completed", "completed", "failed", "completed", "completed"]
    assert (trials[0].actual, trials[0].labels, trials[4].excluded) == ({"room": 22}, {"note": "fine"}, True)
    assert generator.campaign.best(measured_only=True).id == good["_id"]


def test_no_point_is_lost_to_a_shortfall_or_a_restart(make):
    generator = make({"x": {1, 2, 3}})
    with pytest.raises(ValueError, match="only 3 of 4"):
        generator.suggest(4)
    first, *rest = generator.suggest(3)
    generator.ingest([{**first, "f": 1}])
    assert make({"x": {1, 2, 3}}, resume=True).suggest(2) == rest


def test_what_cannot_be_optimised_is_refused(make):
    with pytest.raises(ValueError, match="explore"):
        make({"x": [0, 1]}, {"objectives": {"f": "EXPLORE"}})
    with pytest.raises(ValueError, match="finite domain"):
        make({"x": "CONTEXTUAL"})
