import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import leadline
from leadline import NewTrial, errors
from leadline.v1 import candidate_pb2
from leadline_services.runtime.server import Server
from tests.support.calls import refused, spec, until, values
from tests.support.servers import ServerProcess
from tests.support.simulations import loop_spec


def x_from(low, high, **more):
    return [{"name": "x", "min": low, "max": high, **more}]


def test_a_raised_bound_keeps_the_data_and_is_tried(client, name):
    campaign = client.create(spec(name, strategy="default"))
    campaign.add_many(NewTrial({"x": n / 19}, {"y": -((n / 19 - 1.5) ** 2)}) for n in range(20))
    campaign.suggest()
    assert campaign.update(parameters=x_from(0, 2)) == ["parameters.x.max from 1 to 2"]
    assert campaign.suggest()[0].parameters["x"] > 1
    assert (campaign.status().completed, campaign.revision) == (20, 2)
    assert [event.reason for event in campaign.events() if event.kind == "updated"] == ["parameters.x.max from 1 to 2"]


def test_results_out_of_bounds_teach_but_are_neither_suggested_nor_best(client, name):
    campaign = client.create(spec(name, strategy="default", parameters=x_from(30, 110, step=5)))
    campaign.add_many(NewTrial({"x": x}, {"y": x}) for x in (30, 40, 50, 120, 125, 130, 135))
    assert campaign.best().parameters == {"x": 50}
    assert campaign.predict([{"x": 130}])[0]["y"].mean == pytest.approx(130, abs=2)
    assert 90 <= campaign.suggest()[0].parameters["x"] <= 110
    campaign.update(parameters=x_from(30, 40, step=5))
    assert campaign.best().parameters == {"x": 40}


def test_a_removed_choice_is_retired_with_its_descriptors(client, name):
    def ligands(**sizes):
        described = [{"name": "size", "values": list(sizes.values())}]
        return spec(name, parameters=[{"name": "ligand", "choices": list(sizes), "descriptors": described}])

    campaign = client.create(ligands(a=1, b=2, unused=3))
    campaign.add_many([NewTrial({"ligand": "a"}, {"y": 9}), NewTrial({"ligand": "b"}, {"y": 1})])
    campaign.update(ligands(c=None, b=2))
    (stored,) = campaign.spec["parameters"]
    assert (stored["choices"], stored["retired"], stored["descriptors"][0]["values"]) == (
        ["c", "b"],
        ["a"],
        [None, 2, 1],
    )
    assert campaign.best().parameters == {"ligand": "b"}
    assert [trial.parameters for trial in campaign.suggest(3)] == [{"ligand": "c"}]
    assert client.create(ligands(c=None, b=2)).revision == 2
    assert campaign.update(ligands(c=None, b=2)) == []
    campaign.update(ligands(a=1, b=2, c=3))
    assert campaign.best().parameters == {"ligand": "a"}


def test_an_exhausted_campaign_goes_on_in_a_wider_space(client, name):
    campaign = client.create(spec(name, parameters=x_from(0, 1, step=1)))
    for trial in campaign.suggest(3):
        campaign.report(trial.id, {"y": 1})
    assert campaign.status().state == "finished"
    campaign.update(parameters=x_from(0, 2, step=1))
    assert (campaign.status().state, campaign.suggest()[0].parameters) == ("active", {"x": 2})


@pytest.mark.parametrize(
    ("changes", "kind", "field", "saying"),
    [
        ({"parameters": [{"name": "w", "values": [1]}]}, errors.FailedPrecondition, "parameters", "have 'x'"),
        (
            {"parameters": [*x_from(0, 1), {"name": "w", "values": [1]}]},
            errors.FailedPrecondition,
            "parameters[1]",
            "w",
        ),
        ({"parameters": [{"name": "x", "choices": ["a"]}]}, errors.FailedPrecondition, "parameters[0]", "numbers"),
        ({"parameters": x_from(1, 2, log=True)}, errors.FailedPrecondition, "parameters[0].log", "trial 1"),
        ({"results": None}, errors.FailedPrecondition, "results", "'z'"),
        ({"constraints": ["x > 1"]}, errors.InvalidArgument, "constraints", "no setting"),
        ({"name": "other"}, errors.InvalidArgument, "name", "cannot change"),
        ({"time_limit": 5}, errors.InvalidArgument, "simulator.time_limit", "closed loop"),
        ({"budget": 5, "revision": 2}, errors.FailedPrecondition, "revision", "is at 1"),
    ],
)
def test_a_refused_update_changes_nothing(api, campaign, changes, kind, field, saying):
    campaign.add({"x": 0}, {"y": 1, "z": 2})
    before = api.snapshot(campaign.name)
    with refused(kind, field, saying):
        campaign.update(**changes)
    assert api.snapshot(campaign.name) == before


def test_a_former_objective_becomes_a_result(campaign):
    campaign.add_many([NewTrial({"x": 0}, {"y": 2, "z": 1}), NewTrial({"x": 1}, {"y": 1, "z": 2})])
    assert campaign.best().id == 1
    campaign.update(objectives=[{"name": "z", "goal": "maximize"}], revision=1)
    assert (campaign.best().id, list(campaign.best().results), campaign.spec["results"]) == (2, ["z", "y"], ["y"])


def test_sending_back_a_spec_that_was_read_keeps_the_candidates_and_acts_once(api, client, name):
    client.create(spec(name, candidates=[{"x": 0.25}, {"x": 0.5}]))
    read = api.GetCampaign(campaign=name).campaign.spec
    assert not read.candidates.columns
    read.budget = 7
    first, again = (api.UpdateCampaign(campaign=name, spec=read, revision=1, request_id=name) for _ in range(2))
    assert first == again
    assert (first.campaign.candidate_count, first.campaign.revision, first.changes) == (
        2,
        2,
        ["budget from unset to 7"],
    )


def test_a_whole_spec_keeps_the_candidates_if_it_was_read_and_drops_them_if_it_has_none(client, name):
    campaign = client.create(spec(name, candidates=[{"x": 0.25}, {"x": 0.5}]))
    assert campaign.update(campaign.spec | {"budget": 9}) == ["budget from unset to 9"]
    assert client.create(campaign.spec).status().candidate_count == 2
    with refused(errors.InvalidArgument, "candidates", "is empty"):
        campaign.update(candidates=[])
    with refused(errors.InvalidArgument, "candidates", "is empty"):
        client.create(campaign.spec | {"name": f"{name}-copy"})
    assert campaign.update(spec(name, budget=9)) == ["candidates from 2 to 0 rows"]


def test_a_source_may_gain_a_family(api, name):
    data = {"columns": [{"name": column, "numbers": [0, 0.5, 1]} for column in "xy"]}
    first, second = ({"name": "old.csv", "family": family, "data": data} for family in "ab")
    api.CreateCampaign(spec=spec(name, families=[{"name": "a"}, {"name": "b"}], sources=[second]))
    updated = api.UpdateCampaign(campaign=name, spec={"sources": [first, second]})
    assert (updated.changes, len(updated.campaign.spec.sources)) == (["sources gains 'old.csv (a)'"], 2)


def test_creating_a_changed_campaign_says_what_differs(client, campaign):
    with refused(errors.AlreadyExists, "name", "parameters.x.max from 1 to 3; constraints gains 'x < 2'; apply"):
        client.create(spec(campaign.name, parameters=x_from(0, 3), constraints=["x < 2"]))


@pytest.fixture(scope="module")
def slow(tmp_path_factory, simulations):
    """A client of a server that suggests the upper bound, and the two events between which it computes."""
    asked, go_on = threading.Event(), threading.Event()

    class UpperBound:
        ProposeAmong = None  # only for families

        def Propose(self, request):
            asked.set()
            go_on.wait(30)
            return candidate_pb2.ProposeResponse(settings=[{"parameters": values(x=request.space.parameters[0].max)}])

        def ProposeAlternatives(self, request):
            return candidate_pb2.ProposeAlternativesResponse(settings=[{"parameters": values(x=0)}], utilities=[1])

    candidate = Server({candidate_pb2.DESCRIPTOR.services_by_name["CandidateService"]: UpperBound()})
    options = ("--candidate", candidate.address, "--simulation", simulations.address)
    with (
        ServerProcess(tmp_path_factory.mktemp("slow"), "coordinator", *options) as server,
        leadline.connect(server.address) as client,
    ):
        yield client, asked, go_on
    candidate.stop(0)


def update_meanwhile(campaign, asked, go_on, **changes):
    assert asked.wait(30)
    campaign.update(**changes)
    go_on.set()


def test_a_suggestion_for_an_older_definition_is_computed_again(slow, name):
    client, *events = slow
    for event in events:
        event.clear()
    campaign = client.create(spec(name))
    with ThreadPoolExecutor() as pool:
        suggested = pool.submit(campaign.suggest)
        update_meanwhile(campaign, *events, parameters=x_from(0, 0.5))
        assert suggested.result()[0].parameters == {"x": 0.5}


def test_a_loop_that_gains_an_expert_runs_nothing_more_unasked(slow, name):
    client, *events = slow
    for event in events:
        event.clear()
    campaign = client.create(loop_spec(name))
    update_meanwhile(campaign, *events, expert={})
    until(lambda: campaign.trials() or campaign.status().reason)
    assert (campaign.trials(), campaign.status().reason) == ([], "offer 1 needs a choice")
