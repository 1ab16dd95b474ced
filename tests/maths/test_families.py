"""Thompson sampling among families, through the servicers."""

import numpy as np
import pytest
import torch

from leadline.errors import InvalidArgument
from leadline.v1 import candidate_pb2, surrogate_pb2
from leadline_services.candidate.servicer import Candidate
from leadline_services.models import gp
from leadline_services.models.interface import Observations
from leadline_services.surrogate.servicer import Surrogate
from tests.support.calls import refused
from tests.support.maths import space_of

GOALS = [{"name": "y", "goal": "maximize"}]


def family(size, results=0, lift=0.0, failures=0, **fields):
    """Its best value is `lift`, and typical ones are 1 below that."""
    space = {"parameters": [{"name": f"x{k}", "min": 0, "max": 1} for k in range(size)]}
    rows, failed = np.split(np.random.default_rng(size).random((results + failures, size)), [results])
    y = lift - 8 * ((rows - 0.3) ** 2).mean(axis=1)
    data, failed = ([{"name": f"x{k}", "numbers": each[:, k]} for k in range(size)] for each in (rows, failed))
    fit = surrogate_pb2.FitRequest(
        space=space,
        objectives=GOALS,
        data={"columns": [*data, {"name": "y", "numbers": y}]},
        failed={"columns": failed},
    )
    model = Surrogate().Fit(fit).model if results or failures else None
    return {"space": space, "objectives": GOALS, "model": model} | fields


def among(*families, count=4, **fields):
    return Candidate().ProposeAmong(candidate_pb2.ProposeAmongRequest(families=families, count=count, **fields))


def slots(*families, steps=10, **fields):
    picked = [index for step in range(steps) for index in among(*families, step=step, **fields).families]
    return np.bincount(picked, minlength=len(families)) / len(picked)


def test_draws_have_the_posteriors_mean_and_covariance():
    random = np.random.default_rng(0)
    space = space_of({"name": "a", "min": 0, "max": 1}, {"name": "c", "choices": ["p", "q"]})
    x = np.column_stack([random.random(14), random.integers(2, size=14)])
    known = Observations(space, x[:8], np.sin(9 * x[:8, 0]) + x[:8, 1], np.full(8, 0.2))
    posterior, at = gp.load(known, gp.fit(known, None, {})).believing(torch.from_numpy(x[8:9])), torch.from_numpy(x[9:])
    draws = np.hstack([posterior.draw(random, 500)(at).numpy() for _ in range(60)])
    exact = posterior.posterior(at)
    scale = float(exact.covariance_matrix.max())
    np.testing.assert_allclose(draws.mean(axis=1), exact.mean[:, 0], atol=0.03 * np.sqrt(scale))
    np.testing.assert_allclose(np.cov(draws), exact.covariance_matrix, atol=0.08 * scale)


def test_every_family_is_tried_before_any_is_tried_again():
    assert sorted(among(family(2), family(30), family(5, 6, lift=9), family(3), count=3).families) == [0, 1, 3]


@pytest.mark.parametrize("strategy", ["default", "thompson"])
def test_the_better_family_gets_most_slots_and_the_chance(strategy):
    families = family(2, 8), family(3, 8, lift=1)
    assert slots(*families, steps=3, strategy=strategy)[1] > 0.8
    chances = among(*families, count=0).chances
    assert chances[1] > 0.8
    assert sum(chances) == pytest.approx(1)


def test_a_wide_family_does_not_win_on_uncertainty():
    assert slots(family(3, 12), family(33, 12), steps=5)[1] < 0.25


def test_one_bad_result_does_not_starve_a_family():
    assert among(family(2, 25), family(3, 1, lift=0.2), count=0).chances[1] > 0.05


def test_even_a_hopeless_family_is_tried_again_as_the_campaign_grows():
    assert 1 in among(family(2, 30), family(3, 3, lift=-100), count=1).families
    assert 1 not in among(family(2, 30), family(3, 4, lift=-100), count=1).families


def test_a_family_that_keeps_failing_is_seldom_tried():
    assert slots(family(2, 3), family(3, failures=12), steps=5)[1] < 0.2


def test_an_exhausted_family_gives_its_slots_away_and_constraints_hold():
    tiny = {"space": {"parameters": [{"name": "k", "choices": ["a", "b"]}]}, "objectives": GOALS}
    answer = among(tiny, family(2, constraints=["x0 + x1 <= 0.3"]), count=9)
    assert np.bincount(answer.families).tolist() == [2, 7]
    sums = [sum(value.number for value in setting.parameters) for setting in answer.settings]
    assert max(sums) <= 0.3 + 1e-9
    assert len(among(tiny, tiny, count=9).settings) == 4


def test_random_search_shares_evenly_whatever_the_results():
    assert slots(family(2, 8), family(3, 8, lift=5), steps=50, strategy="random") == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_refusal_names_the_family():
    with refused(InvalidArgument, "families[1].constraints[0]"):
        among(family(2), family(2, constraints=["z < 1"]))
