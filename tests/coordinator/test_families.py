"""Families, shapes and checks, through the Python client."""

import pytest
import shapely

import leadline
from leadline import FailedPrecondition, InvalidArgument
from leadline.messages import read_values
from leadline.v1 import geometry_pb2
from leadline_services.geometry.servicer import SERVICE, Geometry
from leadline_services.runtime.server import Server
from tests.support.calls import refused, until
from tests.support.servers import ServerProcess
from tests.support.simulations import loop_spec

HOT = {"name": "hot", "parameters": [{"name": "heat", "min": 100, "max": 200}]}
COLD = {"name": "cold", "parameters": [{"name": "heat", "min": 0, "max": 20}]}
LIGHT = {"name": "light", "parameters": [{"name": "lamp", "choices": ["blue", "red"]}]}
BLOB = {"name": "blob", "shape": "radial-gp", "parameters": [{"name": "radius_1", "min": 0.6, "max": 0.7}]}


def routes(name, **changes):
    return {
        "name": name,
        "parameters": [{"name": "time", "min": 0, "max": 1}],
        "families": [HOT, COLD, LIGHT],
        "objectives": [{"name": "y", "goal": "maximize"}],
    } | changes


def play(campaign, rounds):
    for _ in range(rounds):
        for trial in campaign.suggest(2):
            campaign.report(trial.id, {"y": 5 * (trial.family == "cold") + trial.parameters["time"]})
    return [(trial.family, trial.parameters) for trial in campaign.trials()]


def test_the_better_family_gets_most_trials_and_each_keeps_its_constraints(client, name):
    campaign = client.create(routes(name, constraints=["heat * time <= 110"]))
    tried = play(campaign, 8)
    assert all(each.get("heat", 0) * each["time"] <= 110 + 1e-6 for _, each in tried)
    assert all((each["heat"] >= 100) == (family == "hot") for family, each in tried if family != "light")
    best, standings = campaign.best(), campaign.status().families
    assert (best.family, best.id) == ("cold", standings["cold"].best_trial_id)
    assert min(standings["cold"].share, standings["cold"].chance) > 0.5
    assert campaign.predict([best.parameters], family="cold")[0]["y"].mean == pytest.approx(best.results["y"], abs=0.2)
    assert campaign.assess()["y"].family == campaign.slices().family == "cold"
    assert {trial.family for trial in campaign.suggest(2, fixed={"heat": 150})} == {"hot"}


def test_remembered_fits_give_the_suggestions_of_a_restarted_server(client, name, candidate, tmp_path):
    expected, maths = play(client.create(routes(name)), 5), ServerProcess(tmp_path / "maths", "surrogate")
    other = ServerProcess(
        tmp_path / "data", "coordinator", "--surrogate", maths.address, "--candidate", candidate.address
    )
    with maths, other, leadline.connect(other.address) as second:
        play(second.create(routes(name)), 4)
        other.kill()
        other.start()
        assert play(second.campaign(name), 1) == expected


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"constraints": ["heat > 5 or lamp == 'red'"]}, "constraints[0]"),
        ({"candidates": [{"time": 0}]}, "candidates"),
        ({"parameters": [{"name": "time", "min": 0, "max": 1, "shared": True}]}, "parameters[0].shared"),
        ({"families": [HOT, HOT]}, "families[1].name"),
        ({"families": [HOT, COLD | {"constraints": ["heat > 50"]}]}, "families[1].constraints"),
        ({"families": [HOT | {"constraints": ["lamp > 1"]}]}, "families[0].constraints[0]"),
        ({"families": [BLOB | {"shape": "radial"}]}, "families[0].shape"),
        ({"families": [BLOB | {"parameters": HOT["parameters"]}]}, "families[0].parameters[0]"),
        ({"checks": {"leaders": 2}}, "checks"),
    ],
)
def test_a_bad_campaign_names_its_field(client, name, changes, field):
    with refused(InvalidArgument, field):
        client.create(routes(name, **changes))


def test_a_family_is_inferred_only_beyond_doubt_and_outlives_updates(client, name):
    campaign = client.create(routes(name, strategy="random"))
    assert campaign.add({"time": 0.5, "lamp": "red"}, {"y": 1}).family == "light"
    with refused(InvalidArgument, "family", "'hot', 'cold'"):
        campaign.add({"time": 0.5, "heat": 10}, {"y": 2})
    with refused(FailedPrecondition, "families"):
        campaign.update(families=[HOT, COLD])
    campaign.update(families=[BLOB, {"name": "light", "parameters": [{"name": "lamp", "choices": ["blue"]}]}])
    assert campaign.spec["families"][1]["parameters"][0]["retired"] == ["red"]
    (trial,) = campaign.suggest(family="blob")
    assert campaign.outline(trial.id, format="svg").text.startswith("<svg")


def test_a_plate_and_an_export_keep_the_family(client, name, tmp_path):
    first, second = (client.create(routes(name + end, strategy="random")) for end in "ab")
    (tmp_path / "old.csv").write_text("Family;time;heat;lamp;y\nHOT;0,5;110;;1\ncold;0,5;110;;1\n;0,5;;red;3\n")
    assert [trial.family for trial in first.import_csv(tmp_path / "old.csv").added] == ["hot", "cold", "light"]
    first.export_csv(tmp_path / "all.csv")
    assert first.import_csv(tmp_path / "all.csv").known == 3
    assert [trial.family for trial in second.import_csv(tmp_path / "all.csv").added] == ["hot", "cold", "light"]


class Choosy(Geometry):
    """Refuses every shape whose second radius is above `most`."""

    most = 1.0

    def BuildShape(self, request):
        if read_values(request.parameters)["radius_2"] > self.most:
            return geometry_pb2.BuildShapeResponse(invalid="too thin: so the test says")
        return super().BuildShape(request)


@pytest.fixture(scope="module")
def geometry():
    return Choosy()


@pytest.fixture(scope="module")
def looping(tmp_path_factory, simulations, candidate, geometry):
    shaper = Server({SERVICE: geometry})
    remotes = "--simulation", simulations.address, "--candidate", candidate.address, "--geometry", shaper.address
    running = ServerProcess(tmp_path_factory.mktemp("shapes"), "coordinator", *remotes)
    with running, leadline.connect(running.address) as connected:
        yield running, connected
    shaper.stop(0)


def test_invalid_shapes_are_free_and_the_checks_decide_across_a_restart(looping, simulations, geometry, name):
    (server, client), geometry.most = looping, 0.55
    checks = {"leaders": 2, "settings": {"mesh": "fine"}, "baseline": {"name": "disc", "settings": {"plain": 1}}}
    campaign = client.create(loop_spec(name, families=[BLOB], checks=checks))
    for value in (1, 4, 3, 2, 3.2, 3.5, 2.5):
        (run_id,) = until(lambda: simulations.running(campaign.uid))
        if value == 3.5:
            server.kill()
            server.start()
            assert (campaign.status().state, campaign.best().results) == ("active", {"y": 4})
        simulations.end(run_id, y=value)
    status, best = campaign.wait(30), campaign.best()
    assert (status.state, status.spent, status.completed) == ("finished", 4, 7)
    assert (best.results, best.check.results, best.baseline.results) == ({"y": 3}, {"y": 3.5}, {"y": 2.5})
    started = {int(id.split("-")[1]): run for id, run in simulations.started.items() if id.startswith(campaign.uid)}
    assert status.failed > 0
    assert all("too thin" in trial.reason and trial.id not in started for trial in campaign.trials("failed"))
    first, check, baseline = (started[trial.id] for trial in (best, best.check, best.baseline))
    assert list(first.outline.x) == list(check.outline.x) == campaign.outline(best.id).x
    assert list(read_values(first.parameters)) == ["x"]
    assert read_values(baseline.simulator.settings) == {"mesh": "fine", "plain": 1}
    assert not baseline.HasField("outline")


def test_twenty_invalid_shapes_in_a_row_pause_a_loop_and_reach_no_person(looping, geometry, name):
    (_, client), geometry.most = looping, 0
    status = client.create(loop_spec(name, families=[BLOB])).wait(30)
    assert (status.state, status.failed, status.spent) == ("paused", 20, 0)
    by_hand = client.create(routes(f"{name}-lab", families=[BLOB], strategy="random"))
    assert (offered := by_hand.suggest(3), offered.shortfall) == ([], "invalid")
    geometry.most = 0.7
    assert [trial.parameters["radius_2"] <= 0.7 for trial in by_hand.suggest(6)] == [True] * 6


def test_no_invalid_shape_is_offered_or_chosen(looping, geometry, name):
    (_, client), geometry.most = looping, 0.55
    campaign = client.create(routes(name, parameters=[], families=[BLOB], strategy="random"))
    for _ in range(3):
        offer = campaign.alternatives(6)
        assert not offer.stale
        assert all(option.family == "blob" and option.parameters["radius_2"] <= 0.55 for option in offer.options)
        with refused(InvalidArgument, "parameters", "invalid shape"):
            campaign.choose(offer.id, parameters=offer.options[0].parameters | {"radius_2": 0.6})
        assert campaign.choose(offer.id, 0).family == "blob"
    assert campaign.status().failed > 0
    assert campaign.status().spent == 3


def test_the_widest_family_is_handed_the_best_shape_once(client, name):
    shapes = [{"name": shape, "shape": shape} for shape in ("radial-gp", "jittered-nurbs")]
    campaign = client.create(routes(name, families=shapes))
    radii = {f"radius_{n}": 0.7 for n in range(2, 8)}
    leader = campaign.add({"time": 0.25, "radius_1": 0.95, **radii}, {"y": 1}, family="radial-gp")
    target = shapely.Polygon(zip(campaign.outline(leader.id).x, campaign.outline(leader.id).y, strict=True))
    campaign.suggest(20)
    redrawn, *others = campaign.suggest(5)
    outline = campaign.outline(redrawn.id)
    assert (redrawn.family, redrawn.parameters["time"], len(others)) == ("jittered-nurbs", 0.25, 4)
    assert target.symmetric_difference(shapely.Polygon(zip(outline.x, outline.y, strict=True))).area < 0.02
    assert redrawn.parameters not in [trial.parameters for trial in campaign.suggest(12)]


def test_families_compete_on_several_objectives(client, name):
    campaign = client.create(routes(name, objectives=[{"name": goal, "goal": "maximize"} for goal in "yz"]))
    for _ in range(10):
        for trial in campaign.suggest(2):
            time = trial.parameters["time"]
            y, z = {"hot": (5 + time, 0), "cold": (0, 5 + time), "light": (-5 - time, -5)}[trial.family]
            campaign.report(trial.id, {"y": y, "z": z + 0.1 * time})
    tried = [trial.family for trial in campaign.trials()]
    assert {leader.family for leader in campaign.pareto()} == {"hot", "cold"}
    assert tried.count("light") < min(tried.count("hot"), tried.count("cold"))
