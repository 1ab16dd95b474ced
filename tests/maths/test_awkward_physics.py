"""The hybrid model on awkward inputs, against exact solutions."""

import numpy as np
import pytest

from tests.maths.test_hybrid import error, fit, noisy
from tests.support.maths import ranges

X, EARLY, WHOLE = ranges("x"), np.linspace(0.05, 0.6, 8), np.linspace(0, 1, 11)


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_results_that_are_never_measured_get_their_size_from_the_equations(size):
    results = {"u": np.exp(-2 * EARLY), "B": EARLY * np.nan, "C": EARLY * np.nan}
    model = fit(X, EARLY, results, f"C == {size} * B", f"d(B, x) == {2 * size} * u", "at(B, x == 0) == 0")
    assert error(model, WHOLE, size**2 * (1 - np.exp(-2 * WHOLE)), "C") < 0.02 * size**2


def test_repeats_of_one_setting_do_not_contradict_a_slope():
    model = fit(X, np.full(8, 0.2), {"u": noisy(np.full(8, 100.0), 1e-3)}, "d(u, x) == 500")
    assert error(model, WHOLE, 500 * WHOLE) < 1


def test_the_physics_reaches_measurements_outside_the_ranges():
    model = fit(X, EARLY + 2, {"u": np.exp(-EARLY - 2)}, "d(u, x) == -k * u", unknowns=ranges("k", 0.1, 10))
    assert error(model, WHOLE, np.exp(-WHOLE)) < 0.02


@pytest.mark.parametrize("low", [0, -1000])
def test_an_unknown_is_found_near_the_0_in_a_wide_range(low):
    model = fit(X, EARLY, {"u": np.exp(-2 * EARLY)}, "d(u, x) == -k * u", unknowns=ranges("k", low, 1000))
    assert [each.value for each in model.findings.physics.constants] == pytest.approx([2], rel=0.02)


@pytest.mark.parametrize("low", [0.01, 0.2])
def test_an_unknown_bound_neither_caps_the_prediction_nor_is_contradicted(low):
    model = fit(X, EARLY, {"u": 2 * EARLY}, "u <= k", unknowns=ranges("k", low, 10))
    assert not model.findings.physics.equations[0].contradicted
    assert not model.findings.physics.constants
    assert error(model, WHOLE, 2 * WHOLE) < 0.05


@pytest.mark.parametrize(
    ("rate", "low", "high", "k"), [("sqrt(k)", -10, 10, 4), ("sqrt(k)", 0, 10, 4), ("log(-k)", -9, 20, -7.39)]
)
def test_an_unknown_is_found_where_part_of_its_range_is_undefined(rate, low, high, k):
    model = fit(X, EARLY, {"u": np.exp(-2 * EARLY)}, f"d(u, x) == -{rate} * u", unknowns=ranges("k", low, high))
    (found,) = model.findings.physics.constants
    assert found.value == pytest.approx(k, rel=0.02)
    assert found.lower <= found.value <= found.upper


@pytest.mark.parametrize(
    ("square", "names", "end"), [("k^2 - 25", "k", 6), ("k^2 - 1000", "k", 32), ("k - m", "km", 10)]
)
def test_unknowns_keep_out_of_a_gap_where_the_equation_is_undefined(square, names, end):
    unknowns = [each for name in names for each in ranges(name, -end, end)]
    model = fit(X, EARLY, {"u": np.exp(-2 * EARLY)}, f"d(u, x) == -sqrt({square}) * u", unknowns=unknowns)
    found = {each.name: each.value for each in model.findings.physics.constants}
    assert eval(square.replace("^", "**"), found) == pytest.approx(4, rel=0.02)
