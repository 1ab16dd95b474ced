"""The simulator `coiled-reactor`, and the fit of tanks in series to a measured curve."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from typer.testing import CliRunner

from benchmarks.reactor import LIMITS, RIG, TOLERANCE, dispersion_ratio
from leadline import tanks
from leadline.cli.app import app
from leadline.errors import FailedPrecondition, InvalidArgument
from leadline_services.simulation.reactor.coil import Coil, solve
from tests.simulation.service import results, simulator

LAB = Coil(50, 2, 5, coil_radius=12.5, pitch=10, tube_diameter=5, length=840, schmidt=520, **RIG)
TIMES = np.linspace(0, 300, 121)
CURVE = 7 * stats.gamma.pdf(TIMES, 12, scale=80 / 12)


@pytest.mark.parametrize("name", LIMITS)
def test_an_exact_limit_is_reproduced(name):
    solved, exact = LIMITS[name]()
    assert solved == pytest.approx(exact, rel=TOLERANCE)


@pytest.mark.parametrize(("mixing", "ratio", "error"), [(1e3, 0.484, 0.005), (1e4, 0.248, 0.005), (1e5, 0.213, 0.06)])
def test_secondary_flow_cuts_dispersion_as_an_independent_solver_finds(mixing, ratio, error):
    """At the last, the tracer's layers are thinner than the basis resolves: docs/reactor.md states that error."""
    assert dispersion_ratio(mixing) == pytest.approx(ratio, rel=error)


def test_a_strong_pulsation_is_resolved():
    coil = replace(LAB, amplitude=8, frequency=4)
    assert solve(coil).results == pytest.approx(solve(coil, size=17).results, rel=0.02)


def test_the_fiercest_corner_is_stable():
    solved = solve(replace(LAB, amplitude=8, frequency=8, coil_radius=10, pitch=7.5, tube_diameter=7.5, lost_stroke=0))
    assert all(0 < value < math.inf for value in solved.results.values())
    assert solved.results["secondary_velocity"] < 2 * math.pi * 8 * 8  # the swing that drives it


def test_a_run_gives_what_is_described_and_a_curve_and_a_picture(simulation):
    reactor = simulator("coiled-reactor")
    run = simulation.run(reactor, {})
    given = results(run)
    assert set(given) == {"tanks", *simulation.describe(reactor).results}
    assert given == pytest.approx(solve(LAB).results, rel=1e-9)
    assert (given["residence_time"], given["flow_rate"]) == pytest.approx((84, 11.781), rel=1e-4)  # at 10 mm/s
    details = run.details
    line = json.loads(details)
    time, density = line["distribution"]["time"], line["distribution"]["density"]
    fitted = tanks.fit(time, density)
    assert (np.trapezoid(density, time), fitted.residence_time, fitted.tanks) == pytest.approx(
        (1, 84, given["tanks"]), rel=1e-3
    )
    assert b"Residence time distribution" in simulation.call("Draw", details=details, format="svg").picture
    line["fields"]["lead"].pop()
    with pytest.raises(FailedPrecondition):
        simulation.call("Draw", details=json.dumps(line))


def test_the_default_ends_do_not_swamp_a_small_tube(simulation):
    given = results(simulation.run(simulator("coiled-reactor", tube_diameter=2.5, length=75), {"amplitude": 0}))
    assert 0.8 * given["tube_tanks"] < given["tanks"] < given["tube_tanks"]


def test_a_tube_too_wide_for_the_pitch_is_refused(simulation):
    with pytest.raises(InvalidArgument, match=r"settings\.tube_diameter.*2\.5 to 7\.5"):
        simulation.describe(simulator("coiled-reactor", tube_diameter=8))


@pytest.mark.parametrize("count", [1, 2.5, 12, 400])
def test_the_fit_recovers_tanks_from_uneven_readings(count):
    times = 1200 * np.linspace(0, 1, 800) ** 2
    fitted = tanks.fit(times + 5, 3 + stats.gamma.pdf(times, count, scale=80 / count), injection=5, baseline=3)
    assert (fitted.tanks, fitted.tanks_least_squares, fitted.residence_time) == pytest.approx((count, count, 80), 2e-3)
    assert fitted.misfit < 1e-3


@pytest.mark.parametrize(
    ("times", "signal", "words"),
    [
        (TIMES[:45], CURVE[:45], "record until"),
        (TIMES, CURVE + 0.1, "give the baseline"),
        (TIMES[::-1], CURVE, "in order of time"),
        (TIMES, 0 * CURVE, "whole pulse"),
        (TIMES, CURVE * math.nan, "NaN"),
        (TIMES[1:], CURVE, "one for each"),
        ([], [], "whole pulse"),
    ],
)
def test_a_curve_that_would_mislead_is_refused(times, signal, words):
    with pytest.raises(InvalidArgument, match=words):
        tanks.fit(times, signal)


@pytest.mark.parametrize(
    ("header", "row", "mark", "options"),
    [
        ("seconds,c", "{t},{c}", ".", []),
        ("\ufeffRun 4\n\nConductivity;Time (s)", "{c};{t}", ",", []),
        ("inlet,outlet,time", "0,{c},{t}", ".", ["--signal", "Outlet"]),
        ("inlet,outlet,time", "0,{c},{t}", ".", []),
    ],
)
def test_the_command_reads_a_curve_or_asks_for_its_columns(tmp_path, header, row, mark, options):
    file = tmp_path / "curve.csv"
    rows = (row.format(t=t, c=f"{c:.6f}").replace(".", mark) for t, c in zip(TIMES, CURVE, strict=True))
    file.write_text("\n".join([header, *rows]), encoding="utf-8")
    answer = CliRunner().invoke(app, ["tanks", str(file), "--json", *options])
    if "inlet" in header and not options:
        assert answer.exit_code == 1
        assert "--signal" in answer.stderr
    else:
        assert json.loads(answer.stdout)["tanks"] == pytest.approx(12, rel=1e-3)
