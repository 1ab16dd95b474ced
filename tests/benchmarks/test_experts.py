import numpy as np
import pytest

from benchmarks.expert.cases import FUNCTIONS
from benchmarks.expert.experts import EXPERTS

OPTIONS = [{"x": x} for x in (2, 3, 0, 1)]


@pytest.mark.parametrize(
    ("expert", "shares"),
    [
        ("perfect", [0, 0, 1, 0]),
        ("adversarial", [0, 1, 0, 0]),
        ("trusting", [1, 0, 0, 0]),
        ("random", [1 / 4] * 4),
        ("right 50%", [1 / 6, 1 / 6, 1 / 2, 1 / 6]),
    ],
)
def test_a_simulated_expert_is_right_as_often_as_it_is_said_to_be(expert, shares):
    random = np.random.default_rng(0)
    picks = [EXPERTS[expert](OPTIONS, lambda option: option["x"], random) for _ in range(2000)]
    assert np.bincount(picks, minlength=4) / 2000 == pytest.approx(shares, abs=0.03)


def test_the_rules_of_thumb_prefer_a_steady_recipe_without_seeing_its_value():
    def recipe(feed, swing):
        return {f"feed_{n}": feed for n in range(1, 5)} | {
            f"temperature_{n}": 298 + swing * (-1) ** n for n in range(1, 5)
        }

    assert EXPERTS["rules of thumb"]([recipe(0, 0), recipe(0.05, 5), recipe(0.05, 0)], None, None) == 2


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_functions_value_is_its_regret(function):
    assert function(np.zeros(3)) == pytest.approx(0, abs=1e-12)
    assert min(map(function, np.random.default_rng(0).uniform(-1.7, 1.7, (200, 3)))) > 0
