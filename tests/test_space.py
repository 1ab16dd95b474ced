import itertools
import math
from decimal import Decimal

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from leadline.v1.space_pb2 import Parameter
from leadline_services import tables
from leadline_services.space import Space, to_values
from tests.support.history import allows


@st.composite
def typed_numbers(draw, least=-999):
    """Numbers as people type them, over many orders of magnitude."""
    return Decimal(draw(st.integers(least, 999))).scaleb(draw(st.integers(-5, 3)))


@st.composite
def parameters(draw, kinds=("continuous", "stepped", "listed", "categorical"), most=500):
    kind, log = draw(st.sampled_from(kinds)), draw(st.booleans())
    numbers = typed_numbers(1 if log else -999)
    if kind == "categorical":
        return {"choices": list("abcde"[: draw(st.integers(1, 5))])}
    if kind == "listed":
        return {"values": draw(st.lists(numbers.map(float), min_size=1, max_size=5, unique=True)), "log": log}
    low, step = draw(numbers), draw(typed_numbers(1))
    high = low + step * (draw(st.integers(1, most)) + draw(st.sampled_from([0, Decimal("0.6")])))
    return {"min": float(low), "max": float(high), "log": log} | ({"step": float(step)} if kind == "stepped" else {})


def declared(each, most=4):
    lists = st.lists(each, min_size=1, max_size=most)
    return lists.map(lambda drawn: [Parameter(name=f"p{at}", **fields) for at, fields in enumerate(drawn)])


def points(messages, low=0.0, high=1.0):
    return arrays(float, (6, len(messages)), elements=st.floats(low, high))


@settings(max_examples=150)
@given(declared(parameters()), st.data())
def test_any_point_becomes_a_setting_in_bounds_and_on_the_decimal_grid(messages, data):
    space = Space.parse(messages)
    for rows in (space.to_rows(data.draw(points(messages, -0.5, 1.5))), space.quantiles(data.draw(points(messages)))):
        assert space.contains(rows).all()
        for setting in space.settings(rows):
            assert all(allows(message, setting[message.name]) for message in messages)
            space.require_inside(setting, "setting")


@given(declared(parameters()), st.data())
def test_rows_survive_every_round_trip(messages, data):
    space = Space.parse(messages)
    rows = space.quantiles(data.draw(points(messages)))
    sent = [space.read(to_values(setting), "setting") for setting in space.settings(rows)]
    np.testing.assert_array_equal(space.rows(sent), rows)
    np.testing.assert_array_equal(tables.read(space, tables.write(space, rows), "table")[0], rows)
    again = space.to_rows(space.to_points(rows))
    np.testing.assert_array_equal(again[:, ~space.continuous], rows[:, ~space.continuous])
    np.testing.assert_allclose(space.to_points(again), space.to_points(rows), atol=1e-6)


@given(declared(parameters(["continuous"])))
def test_the_ends_of_the_unit_interval_are_exactly_the_bounds(messages):
    rows = Space.parse(messages).to_rows(np.array([[0.0], [1.0]]).repeat(len(messages), axis=1))
    assert rows.T.tolist() == [[message.min, message.max] for message in messages]


def levels(message):
    if not message.step:
        return message.choices or message.values
    low, high, step = (Decimal(repr(number)) for number in (message.min, message.max, message.step))
    return [float(low + step * at) for at in range(math.floor((high - low) / step) + 1)]


@settings(max_examples=150)
@given(declared(parameters(["stepped", "listed", "categorical"], most=6), most=3))
def test_the_grid_is_every_combination_of_levels_once(messages):
    space = Space.parse(messages)
    grid = space.grid()
    assert sorted(tuple(s.values()) for s in space.settings(grid)) == sorted(itertools.product(*map(levels, messages)))
    assert len(set(space.keys(grid))) == space.size


def test_a_fine_step_far_from_zero_reaches_the_upper_bound():
    for high, size in ((130.00001, 2), (130.00005, 6)):
        grid = Space.parse([Parameter(name="x", min=130, max=high, step=0.00001)]).grid()
        assert (len(grid), grid[-1, 0]) == (size, high)


def test_round_off_in_a_callers_number_is_forgiven_and_a_real_difference_is_not():
    space = Space.parse([Parameter(name="x", min=0, max=1, step=0.1)])
    assert space.read(to_values({"x": 0.1 + 0.2}), "setting") == {"x": 0.3}
    assert space.read(to_values({"x": 0.3001}), "setting") == {"x": 0.3001}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(typed_numbers(), st.integers(1, 999))
def test_a_bound_or_a_level_in_single_precision_stays_within_the_space(low, width):
    ends = [float(low), float(low + abs(low or 1) * width)]
    for parameter in (Parameter(name="x", min=ends[0], max=ends[1]), Parameter(name="x", values=ends)):
        space = Space.parse([parameter])
        for end in ends:
            read = space.read(to_values({"x": float(np.float32(end))}), "setting")
            assert space.contains(space.rows([read])).all()
            assert math.isclose(read["x"], end, rel_tol=1e-7)
        beyond = ends[1] + 1e-5 * (abs(ends[1]) + ends[1] - ends[0])
        assert space.read(to_values({"x": beyond}), "setting") == {"x": beyond}
