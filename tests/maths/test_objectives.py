import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from leadline.errors import InvalidArgument
from leadline.v1 import space_pb2
from leadline_services import objectives
from tests.support.calls import refused

SHAPES = st.tuples(st.integers(0, 14), st.integers(1, 3))
MERITS = arrays(float, SHAPES, elements=st.sampled_from([0, 1, 2, 3, -1, -2, 0.5, np.nan]), fill=st.nothing())


def beats(first, second):
    return (first >= second).all() and (first > second).any()


def complete(merits):
    return [at for at, row in enumerate(merits) if not np.isnan(row).any()]


@given(MERITS)
def test_the_front_is_the_earliest_of_each_unbeaten_row(merits):
    unbeaten = [at for at in complete(merits) if not any(beats(other, merits[at]) for other in merits)]
    earliest = [at for at in unbeaten if not (merits[:at] == merits[at]).all(axis=1).any()]
    front = objectives.front(merits)
    assert sorted(front) == earliest
    assert (np.diff(merits[front, 0]) <= 0).all()


@given(MERITS, st.integers(1, 8))
def test_no_row_that_is_left_out_beats_a_contender(merits, most):
    chosen = objectives.contenders(merits, most).tolist()
    assert chosen == sorted(set(chosen) & set(complete(merits)))
    assert len(chosen) == min(most, len(complete(merits)))
    assert not any(beats(merits[out], merits[at]) for out in set(complete(merits)) - set(chosen) for at in chosen)


@pytest.mark.parametrize(
    ("objective", "field"),
    [
        ({}, "goal"),
        ({"goal": "most"}, "goal"),
        ({"goal": "target"}, "target"),
        ({"goal": "minimize", "target": 0}, "target"),
        ({"target": np.nan}, "target"),
    ],
)
def test_an_unclear_goal_is_refused(objective, field):
    with refused(InvalidArgument, f"objectives[0].{field}"):
        objectives.parse([space_pb2.Objective(name="y", **objective)])
