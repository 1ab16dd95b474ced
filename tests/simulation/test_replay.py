import math

import pytest

from leadline import errors
from leadline.v1 import simulation_pb2 as pb
from tests.simulation.service import results, simulator

MEASURED = {
    "": [0, 1, 2, 3, 4],
    "entry": [1, 2, 3, 4, 5],
    "ligand": ["XPhos", "SPhos", "XPhos", "XPhos", "PPh3"],
    "heat": [90, 90, 120, 90, 90],
    "cost, net": [1, math.nan, 3, math.nan, math.nan],
    "yield": [10, 20, 30, 15, math.nan],
}


def replay(columns=MEASURED, **settings):
    kinds = {name: "texts" if cells and isinstance(cells[0], str) else "numbers" for name, cells in columns.items()}
    return simulator("replay", {"columns": [{"name": n, kinds[n]: cells} for n, cells in columns.items()]}, **settings)


BOTH = replay(results='yield, "cost, net"', ignore="entry")


def test_columns_become_parameters_and_the_last_is_the_objective(simulation):
    description = simulation.describe(replay(ignore='entry, "cost, net"', goal="minimize"))
    parameters = [(p.name, list(p.choices), list(p.values)) for p in description.parameters]
    assert parameters == [("ligand", ["XPhos", "SPhos", "PPh3"], []), ("heat", [], [90, 120])]
    assert [(o.name, o.goal) for o in description.objectives] == [("yield", "minimize")]
    assert list(simulation.describe(BOTH).results) == ["cost, net"]


def test_repeats_are_averaged_and_a_blank_is_missing(simulation):
    assert results(simulation.run(BOTH, {"ligand": "XPhos", "heat": 90})) == {"yield": 12.5, "cost, net": 1}
    assert results(simulation.run(BOTH, {"ligand": "SPhos", "heat": 90})) == {"yield": 20}


@pytest.mark.parametrize("setting", [{"ligand": "SPhos", "heat": 120}, {"ligand": "PPh3", "heat": 90}])
def test_a_setting_that_was_not_measured_fails(simulation, setting):
    run = simulation.run(BOTH, setting)
    assert (run.state, run.reason) == (pb.RUN_STATE_FAILED, "the table has no measurement at this setting")


@pytest.mark.parametrize(
    ("message", "field", "words"),
    [
        (simulator("replay"), "simulator.table", "no rows"),
        (replay({"y": [1]}), "simulator.table", "at least one column"),
        (replay({"x": [1], "y": [1]}, ignore="x,y"), "simulator.table", "at least one column"),
        (replay({"x": [1, 2], "y": [1]}), "simulator.table", "lengths"),
        (replay({"x": [1], "note": ["ok"]}), "simulator.table.note", "simulator.settings.results"),
        (replay({"x": ["a", ""], "y": [1, 2]}), "simulator.table.x", "blank in row 2"),
        (replay({"x": [1], "y": [math.inf]}), "simulator.table.y", "finite"),
        (replay(), "simulator.table.cost, net", "blank in row 2"),
        (replay(results="yeild"), "simulator.settings.results", "did you mean 'yield'"),
        (replay(ignore="Entry"), "simulator.settings.ignore", "did you mean 'entry'"),
        (replay(ignore="cost, net", goal="max"), "simulator.settings.goal", "maximize"),
    ],
)
def test_an_unusable_table_is_refused(simulation, message, field, words):
    with pytest.raises(errors.InvalidArgument, match=words) as refusal:
        simulation.describe(message)
    assert refusal.value.field == field
