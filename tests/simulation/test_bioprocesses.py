"""The bioprocesses against values from a separate implementation, and against another integrator."""

import math
import random
import statistics
import sys

import pytest
from scipy.integrate import solve_ivp

from leadline_services.simulation.bioprocesses.light_nitrate import LightNitrate
from leadline_services.simulation.bioprocesses.park_ramirez import ParkRamirez
from leadline_services.simulation.bioprocesses.penicillin import Penicillin
from tests.simulation.service import results, simulator


def staged(**profiles):
    return {f"{name}_{n}": value for name, values in profiles.items() for n, value in enumerate(values, 1)}


def near(value, absolute=0):
    return pytest.approx(value, rel=1e-5, abs=absolute)


@pytest.mark.parametrize(
    ("message", "parameters", "expected"),
    [
        (simulator("park-ramirez", stages=1), staged(feed=[0.5]), {"protein": near(28.11937)}),
        (simulator("park-ramirez", stages=1000), staged(feed=[0.5] * 1000), {"protein": near(28.11937)}),
        (simulator("park-ramirez"), staged(feed=[0.2102, 0.5432, 1.471, 0.7124, 0.8796]), {"protein": near(31.516163)}),
        (
            simulator("park-ramirez", stages=10),
            staged(feed=[0.17453, 0.28531, 0.45333, 0.65566, 1.43578, 2, 0.0551, 0.76797, 0.77502, 0.98725]),
            {"protein": near(32.114841)},
        ),
        (
            simulator("light-nitrate", variant="unconstrained", stages=3),
            staged(light=[200] * 3, feed=[20] * 3),
            {"biomass": near(9.050207), "nitrate": near(88.67034), "product": near(0.09364353)},
        ),
        (
            simulator("light-nitrate", variant="unconstrained"),
            staged(light=[262.1, 237.6, 155.3, 109.0], feed=[40] * 4),
            {"product": near(0.164009)},
        ),
        (  # This optimum lies on its constraints, so the rounding of the recipe shows.
            simulator("light-nitrate"),
            staged(light=[279.4, 270.5, 139.4, 128.0], feed=[19.67, 27.89, 40, 40]),
            {"product": near(0.178525, 1e-5), "peak_product_ratio": near(0.011, 1e-5)},
        ),
        (
            simulator("penicillin", stages=1),
            staged(feed=[0.04], temperature=[298]),
            {"biomass": near(13.8921), "glucose": near(0.0025, 5e-5), "titre": near(1.5699, 5e-5)}
            | {"volume": near(92.1186), "penicillin": near(144.618)},
        ),
        (
            simulator("penicillin"),
            staged(feed=[0.1] * 4, temperature=[293, 293, 293, 294.51]),
            {"penicillin": near(362.578)},
        ),
        (
            simulator("penicillin", variant="glucose-cost"),
            staged(feed=[0.2, 0.2, 0, 0.2], temperature=[293, 293, 297.34, 297.60]),
            {"profit": near(346.003)},
        ),
    ],
)
def test_check_values(simulation, message, parameters, expected):
    measured = results(simulation.run(message, parameters))
    assert {name: measured[name] for name in expected} == expected


def test_the_nitrate_peak_is_found_between_the_four_hourly_checks_of_the_known_optimum(simulation):
    light, feed = [279.4, 270.5, 139.4, 128.0], [19.67, 27.89, 40, 40]
    process = LightNitrate("constrained")
    state, nitrate = process.start, []
    for hour in range(240):
        state = process.advance(state, 1, {"light": light[hour // 60], "feed": feed[hour // 60]})[-1]
        nitrate.append(state[1])
    assert max(nitrate[3::4]) == near(800, 0.3)
    measured = results(simulation.run(simulator("light-nitrate"), staged(light=light, feed=feed)))
    assert measured["peak_nitrate"] == near(max(nitrate), 0.1)
    assert measured["nitrate"] <= 150


def test_noise_is_fixed_by_the_seed_and_has_the_stated_size(simulation):
    noisy = simulator("park-ramirez", stages=1, noise=0.05)
    values = [results(simulation.run(noisy, {"feed_1": 0.5}, seed))["protein"] for seed in (1, *range(-6, 6))]
    assert values[0] == values[8]
    assert len(set(values)) == 12
    assert 0.025 < math.sqrt(statistics.fmean((value / 28.11937 - 1) ** 2 for value in values[1:])) < 0.1


def reference(method):
    def integrate(rates, start, hours, *_):
        solution = solve_ivp(lambda _, y: rates(y.tolist()), (0, hours), start, method=method, rtol=1e-9, atol=1e-12)
        assert solution.success
        return solution.y.T[1:].tolist()

    return integrate


@pytest.mark.parametrize(
    ("process", "integrator", "method", "recipes"),
    [
        (ParkRamirez(""), "runge_kutta", "DOP853", 20),
        (LightNitrate("constrained"), "runge_kutta", "DOP853", 10),
        (LightNitrate("unconstrained"), "runge_kutta", "DOP853", 10),
        (Penicillin("glucose-cost"), "stiff", "BDF", 4),
    ],
)
def test_another_integrator_agrees_on_corners_and_inside_the_box(monkeypatch, process, integrator, method, recipes):
    generator = random.Random(0)
    for _ in range(recipes):
        recipe = [
            {
                n: generator.choice([low, high, generator.uniform(low, high)])
                for n, (low, high, _) in process.controls.items()
            }
            for _ in range(generator.choice([1, 4, 7]))
        ]
        measured = process.simulate(recipe)
        with monkeypatch.context() as patch:
            patch.setattr(sys.modules[type(process).__module__], integrator, reference(method))
            expected = process.simulate(recipe)
        for name in process.results:
            if not name.startswith("peak"):  # the reference samples the path too coarsely for those
                assert measured[name] == near(expected[name], 1e-7), recipe
