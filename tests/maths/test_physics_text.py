"""Physics as text: its calculus against finite differences and exact values, and its refusals."""

import time

import numpy as np
import pytest

from leadline.errors import InvalidArgument
from leadline.v1 import physics_pb2, space_pb2
from leadline_services.physics import knowledge
from tests.support.calls import refused

SPACE = space_pb2.Space(
    parameters=[
        {"name": "x", "min": 0, "max": 3},
        {"name": "t", "min": 0.5, "max": 20, "log": True},
        {"name": "metal", "choices": ["tin", "lead"]},
    ]
)


def parse(*equations, **fields):
    return knowledge.parse(physics_pb2.Physics(equations=equations, **fields), SPACE, ["u", "v"], "physics")


def residual(text, x, t, metal=0):
    """For u = exp(x / 2) t^(3/2) (1 + metal), whose derivatives by the points' coordinates are multiples of itself."""
    known, rows = parse(text), np.array([[x, t, metal]], dtype=float)
    (statement,) = known.statements
    readings = [
        np.exp(at[:, 0] / 2)
        * at[:, 1] ** 1.5
        * (1 + at[:, 2])
        * np.prod(np.power([1.5, 1.5 * np.log(40), 1], probe.orders))
        for probe, at in zip(statement.probes, statement.places(known.space, rows), strict=True)
    ]
    return statement.value(known.space.variables(rows), readings)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("d(u, x) == 0", np.e * 8 / 2),
        ("d(u, t, t, t, t) == 0", np.e * 1.5 * 0.5 * -0.5 * -1.5 * 4**-2.5),
        ("d(u, x, t) == x", np.e / 2 * 3 - 2),
        ("d(t * d(u, t), t) <= 1", 1 - np.e * 2.25 * 2),
        ("at(d(u, x) + 2 * u, x == 0, t == 1) == pi", 2.5 - np.pi),
        ("at(u, t == t - 3) == at(u, metal == 'lead')", np.e - 16 * np.e),
        ("integral(u, x, 0, 2) == 0", 16 * (np.e - 1)),
        ("integral(u^2 / t, t, 1, t) == 0", np.e**2 * 21),
        ("d(integral(u, x, 0, x), x) == u", 0),
    ],
)
def test_operators_are_in_the_users_units(text, expected):
    assert residual(text, 2, 4) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    "inner", ["sqrt(u) * exp(-x)", "log(u) / log10(u + x)", "sin(u) + cos(x * u)", "tan(x)^2 * u", "tanh(u / 30)^x"]
)
def test_derivatives_agree_with_finite_differences(inner):
    change = residual(f"{inner} == 0", 2 + 1e-6, 4) - residual(f"{inner} == 0", 2 - 1e-6, 4)
    assert residual(f"d({inner}, x) == 0", 2, 4) == pytest.approx(change / 2e-6, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "linear"),
    [
        ("x^2 * d(u, x) / t == sin(x) - v", True),
        ("u * d(u, x) == 0", False),
        ("1 / u == 2", False),
        ("exp(u) == 2", False),
    ],
)
def test_linearity(text, linear):
    assert parse(text).statements[0].is_linear == linear


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("d(u, t) = 0", "at character 9"),
        ("d(u, t) == kapa * u", "kapa"),
        ("d(u, y) == 0", "parameter 'y'"),
        ("grad(u) == 0", "grad"),
        ("__import__('os') == u", "__import__"),
        ("d(u, x, x, x, t, t) == 0", "order 5"),
        ("d(d(u, x, x, x), x, x) == 0", "order 5"),
        ("d(u, metal) == 0", "category"),
        ("d(abs(u), x) == 0", "not smooth"),
        ("d(u) == 0", "d(u, x, x)"),
        ("at(u, 0) == 0", "at(u, x == 0)"),
        ("at(u, x == v) == 0", "by a result"),
        ("at(u, t == 0) == 0", "logarithmic"),
        ("integral(u, x) == 0", "two ends"),
        ("d(u, x)", "compare it"),
        ("u != 0", "=="),
        ("x == 1", "nothing about a result"),
        ("u == 0 or v == 0", "both sides"),
        ("x != 0 or u == 1", "at(u, x == 0)"),
        ("1e-320 * u == 1", "too large"),
        ("u - u == 1", "contradicts"),
        ("exp(" * 60 + "u" + ")" * 60 + " == 1", "nesting"),
        ("integral(integral(integral(u * x, x, 0, x), x, 0, x), t, 1, 2) == 1", "at most"),
        ("d(" + "sin(x * " * 20 + "u" + ")" * 20 + ", x, x, x, x) == 0", "at most"),
    ],
)
def test_a_bad_equation_is_refused_quickly(text, words):
    began = time.process_time()
    with refused(InvalidArgument, "physics.equations[1]", words):
        parse("v >= 0", text)
    assert time.process_time() - began < 5


@pytest.mark.parametrize(
    "equations",
    [
        ["at(u, x == 0) == 0", "at(2 * u, x == 0) == 1"],
        ["at(u, x == 0) == 1e-9", "at(u, x == 0, t == 1) == 2e-9"],
        ["u >= 0", "at(u, x == 3) == -t"],
        ["d(u, x) >= 1", "d(u, x) <= 0"],
        ["u + v == 1", "2 * u == 3 - 2 * v"],
    ],
)
def test_contradictory_conditions_are_refused(equations):
    with refused(InvalidArgument, "physics.equations[1]", "contradicts equations[0]"):
        parse(*equations)


@pytest.mark.parametrize("text", ["1.6e-19 * u == 1", "u / 6e23 >= x + 1", "1e100 * 1e100 * u == 1e100 * 1e100"])
def test_a_coefficient_of_any_size_is_no_contradiction(text):
    assert parse(text).results == ("u",)


def test_conditions_may_differ_where_they_meet_or_in_separate_parts():
    equations = ["at(u, x == 0) == 0", "at(u, t == 0.5) == 1", "0 <= u <= 1", "x < 1 or v == 1", "x >= 1 or v == 2"]
    assert [each.line for each in parse(*equations).statements] == [0, 1, 2, 2, 3, 4]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"unknowns": [{"name": "k", "min": 1}]}, "physics.unknowns[0]"),
        ({"unknowns": [{"name": "idle", "min": 0, "max": 1}]}, "physics.unknowns[0]"),
        ({"unknowns": [{"name": "x", "min": 0, "max": 1}]}, "physics.unknowns[0].name"),
        ({"constants": [{"name": "k", "text": "two"}]}, "physics.constants"),
        ({"method": "magic"}, "physics.method"),
    ],
)
def test_other_bad_fields_are_named(fields, field):
    with refused(InvalidArgument, field):
        parse("u >= 0", **fields)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("d(u, x) == sqrt(k) * u", (0, 3)),
        ("d(u, x) == log(-k) * u^2", (-4, 0)),
        ("u == x * sqrt(1 - k^2)", (-1, 1)),
        ("u == sqrt(k - x)", (0, 3)),
        ("u == 1 / (k + 4) + sin(k - 3) / (k - 3)", (-4, 3)),
        ("u == sqrt(k^2 - 1)", (-4, 3)),
    ],
)
def test_an_unknown_keeps_the_part_of_its_range_where_the_equations_are_defined(text, kept):
    (unknown,) = parse(text, unknowns=[{"name": "k", "min": -4, "max": 3}]).unknowns.parameters
    assert (unknown.low, unknown.high) == pytest.approx(kept, abs=0.02)


def test_an_equation_that_no_value_of_its_unknown_defines_is_refused():
    with refused(InvalidArgument, "physics.equations[1]", "unknowns' ranges"):
        parse("v >= 0", "u == sqrt(k)", unknowns=[{"name": "k", "min": -4, "max": -3}])
