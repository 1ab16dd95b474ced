import math

import numpy as np
import pytest
import torch
from hypothesis import assume, given
from hypothesis import strategies as st

from leadline import limits
from leadline.errors import InvalidArgument
from leadline_services.constraints import Constraints
from leadline_services.expressions.evaluation import FUNCTIONS, Evaluator
from leadline_services.expressions.syntax import names, parse
from tests.support.calls import refused
from tests.support.maths import ranges, space_of

VARIABLES = {"a": 1.5, "b": -2.0, "c": 0.25}
PYTHON = {name: getattr(math, name, abs) for name in FUNCTIONS} | {"min": min, "max": max}
SPACE = space_of(
    *ranges(["a", "b", "flow rate"], high=10),
    {"name": "solvent", "choices": ["water", "THF", "it's"]},
    {"name": "wash", "choices": ["THF", "water"]},
)


def joined(parts, *signs):
    return st.tuples(parts, st.sampled_from(signs), parts).map(" ".join)


# Mostly without brackets, so that precedence and associativity are Python's too.
NUMBERS = st.recursive(
    st.sampled_from([*VARIABLES, "2.", ".5", "3e0", "1.25"]),
    lambda parts: st.one_of(
        joined(parts, "+", "-", "*", "/", "**"),
        st.builds("{}({})".format, st.sampled_from(["", "-", *FUNCTIONS]), parts),
        st.builds("{}({}, {})".format, st.sampled_from(["min", "max"]), parts, parts),
        parts.map("-{}".format),
    ),
    max_leaves=10,
)
EXACT = st.sampled_from([*VARIABLES, "a + b", "-2 * c", "1.5"])
SIGNS = ("<", "<=", ">", ">=", "==", "!=")
CONDITIONS = st.recursive(
    joined(EXACT, *SIGNS) | st.builds("{} < {}".format, EXACT, joined(EXACT, *SIGNS)),
    lambda parts: joined(parts, "and", "or") | parts.map("not {}".format) | parts.map("({})".format),
    max_leaves=6,
)


def value(text, library=np, variables=VARIABLES):
    arrays = {name: library.asarray([number], dtype=library.float64) for name, number in variables.items()}
    with np.errstate(all="ignore"):
        return Evaluator(arrays, library).value(parse(text, "text")).item()


def allowed(text, **changes):
    setting = {"a": 1, "b": 0, "flow rate": 3, "solvent": "water", "wash": "water"} | changes
    return Constraints.parse([text], SPACE, []).allow(SPACE.rows([setting])).item()


@given(NUMBERS | CONDITIONS)
def test_numpy_and_torch_agree_with_python(text):
    try:
        expected = eval(text, PYTHON | VARIABLES)
    except ArithmeticError, ValueError, TypeError:
        expected = None
    ours = value(text)
    assume(isinstance(expected, float | bool) and not ("**" in text and math.isnan(ours)))  # Python went complex
    assert [ours, value(text, torch)] == pytest.approx([float(expected)] * 2, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("8 / 4 / 2", 1),
        ("8 / 4 * 2", 4),
        ("1 - 2 - 3", -4),
        ("1 < 2 or 1 > 2 and 1 > 2", 1),
        ("not 1 > 2 and 1 > 2", 0),
        ("0.1 + 0.2 == 0.3", 1),
        ("0.1 + 0.2 > 0.3", 0),
        ("count(a, 0, b) + (c > 0)", 3),
        ("a in [1, 1.5]", 1),
        ("a not in [1, 1.5]", 0),
        ("log(0) < 0", 1),
        ("1 / 0 > 5", 1),
        ("1 / 0 == 5", 0),
        ("1 / 0 != 5", 1),
    ],
)
def test_values(text, expected):
    assert value(text) == value(text, torch) == expected


def test_any_name_can_be_written():
    tree = parse("yield + lambda + order + note + index + µ + `flow rate` + `and` + `a``b` + max(log, 1)", "")
    assert names(tree) == {"yield", "lambda", "order", "note", "index", "µ", "flow rate", "and", "a`b", "log"}


def test_choices_are_compared_by_name():
    assert allowed("solvent == wash and 'water' == solvent and `flow rate` > 2")
    assert not allowed("solvent == wash", solvent="THF")
    assert allowed("solvent in ['it''s', \"THF\"]", solvent="it's")


def test_what_is_undefined_holds_neither_way():
    assert not allowed("sqrt(b - a) < 1")
    assert not allowed("not sqrt(b - a) < 1")
    assert allowed("b == 0 or b / b < 2")


@pytest.mark.parametrize(
    ("text", "saying"),
    [
        ("a = 1", "character 3; compare with =="),
        ("a < 1 && b < 1", "character 7; write and"),
        ("a ≤ 1", "character 3; write <="),
        ("a < 0,5", "character 6; write decimals with a point"),
        ("2 a < 1", "character 3; an operator may be missing"),
        ("a < 1\nand b $ 2", "character 13"),
        ("solvent == 'water", "character 12; close the quote"),
        ("a < 1)", "character 6; no bracket is open"),
        ("(a < 1", "ends too soon"),
        ("", "ends too soon"),
        ("a < 1e999", "finite"),
        ("a + b", "needs a condition"),
        ("a < 1 and b", "needs a condition"),
        ("1 < 2", "only numbers"),
        ("aa < 1", "aa"),
        ("open(a) < 1", "open"),
        ("sqrt(a, b) < 1", "give it one"),
        ("solvent < 'THF'", "no order"),
        ("solvent == water", "in quotes"),
        ("solvent == 'oil'", "oil"),
        ("solvent + 1 < 2", "is a category"),
        ("'flow rate' < 2", "backticks"),
        ("pH == 7", "give a range"),
    ],
)
def test_a_refusal_says_where_and_why(text, saying):
    with refused(InvalidArgument, "constraints[1]", saying):
        Constraints.parse(["a < 5", text], SPACE, ["pH"])


def test_long_expressions_are_fine():
    assert allowed(" + ".join(["a"] * 1000) + " == 1000")
    assert allowed("*".join(["a"] * 1000) + " == 1")
    assert allowed("(" * 2000 + "a" + ")" * 2000 + " == 1")
    assert allowed("abs(" * (limits.EXPRESSION_DEPTH - 1) + "a" + ")" * (limits.EXPRESSION_DEPTH - 1) + " == 1")


@pytest.mark.parametrize(
    "text",
    [
        "(1+" * 1000 + "a" + ")" * 1000 + " < 1",
        "-" * 3000 + "a < 1",
        "not " * 1000 + "a < 1",
        "a^" * 2000 + "a < 1",
        "(0<" * 25 + "a" + "<1)" * 25,  # each level holds the one inside it twice
        "a" * (limits.EXPRESSION_LENGTH + 1),
    ],
    ids=lambda text: text[:6],
)
def test_deep_or_huge_expressions_are_refused(text):
    with refused(InvalidArgument, "constraints[0]"):
        allowed(text)
