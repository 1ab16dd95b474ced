import numpy as np
import pytest
import torch
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.indicators.hv import HV
from scipy.spatial.distance import pdist

from leadline.errors import InvalidArgument
from leadline.v1 import candidate_pb2, surrogate_pb2
from leadline_services import tables
from leadline_services.candidate import alternatives
from leadline_services.candidate.domain import Domain
from leadline_services.candidate.servicer import Candidate
from leadline_services.constraints import Constraints
from leadline_services.surrogate.servicer import Surrogate
from tests.support.calls import refused
from tests.support.maths import space_of

GOALS = [{"name": "y", "goal": "maximize"}]
MIXED = [
    {"name": "a", "min": 0, "max": 1},
    {"name": "b", "min": 0, "max": 1, "step": 0.05},
    {"name": "c", "choices": ["p", "q", "r"]},
]


def ranges(count):
    return [{"name": f"x{k}", "min": 0, "max": 1} for k in range(count)]


def offered(parameters, results, count=4, noise=0.0, seed=0, **fields):
    space, random = space_of(*parameters), np.random.default_rng(seed)
    rows = np.unique(space.quantiles(random.random((results, len(space)))), axis=0)
    y = np.sin(5 * rows).sum(axis=1) + noise * random.standard_normal(len(rows))
    known = {"space": {"parameters": parameters}, "objectives": GOALS}
    model = Surrogate().Fit(surrogate_pb2.FitRequest(data=tables.write(space, rows, {"y": y}), **known)).model
    problem = known | {"model": model, "count": count, "seed": seed} | fields
    answer = Candidate().ProposeAlternatives(candidate_pb2.ProposeAlternativesRequest(problem=problem))
    return space.rows([space.read(each.parameters, "") for each in answer.settings]), list(answer.utilities), rows


@pytest.mark.parametrize("seed", range(3))
def test_four_alternatives_land_on_four_similar_peaks(seed):
    peaks, heights = torch.tensor([0.1, 0.37, 0.6, 0.88]), torch.tensor([0.93, 1.0, 0.9, 0.96])

    def worth(points):
        return (heights.log() - ((points[:, 0] - peaks) / 0.05) ** 2).logsumexp(dim=1)

    constraints = Constraints.parse([], space_of(*ranges(1)), [])
    domain = Domain(constraints, np.empty((0, 1)), np.random.default_rng(seed), held=np.array([np.nan]))
    found = alternatives.alternatives(worth, domain, np.array([[0.5]]), np.array([0.15]), 4)
    assert found.rows[0, 0] == pytest.approx(0.37, abs=1e-3)
    np.testing.assert_allclose(np.sort(found.rows[:, 0]), peaks, atol=0.02)


@pytest.mark.parametrize("count", [2, 4])
def test_alternatives_around_one_sharp_peak_still_differ(count):
    constraints = Constraints.parse([], space_of(*ranges(2)), [])
    domain = Domain(constraints, np.empty((0, 2)), np.random.default_rng(0), held=np.full(2, np.nan))

    def worth(points):
        return -(((points[:, 0] - 0.4) / 0.002) ** 2).sum(dim=1)

    found = alternatives.alternatives(worth, domain, np.array([[0.4, 0.4]]), np.array([0.5, 0.5]), count)
    assert pdist(found.rows).min() > 0.02


def test_the_front_is_as_good_as_that_of_the_published_settings(monkeypatch):
    fronts, front = [], alternatives.TradeOff.front

    def both(self, algorithm, generations):
        fronts.append(front(self, NSGA2(100, n_offsprings=30), 150)[1])
        genes, losses = front(self, algorithm, generations)
        fronts.append(losses)
        return genes, losses

    monkeypatch.setattr(alternatives.TradeOff, "front", both)
    offered(ranges(8), 50)
    published, ours = (HV(ref_point=np.zeros(2))(losses) for losses in fronts)
    assert ours >= 0.98 * published


@pytest.mark.parametrize("results", [0, 2, 20])
def test_alternatives_are_new_distinct_and_allowed_on_a_mixed_constrained_space(results):
    rules = ["a + b <= 0.9", 'c != "p" or a >= 0.3']
    rows, utilities, known = offered(MIXED, results, count=5, noise=0.2, constraints=rules)
    space = space_of(*MIXED)
    assert len(np.unique(np.vstack([rows, known]), axis=0)) == 5 + len(known)
    assert (space.contains(rows) & Constraints.parse(rules, space, []).allow(rows)).all()
    assert utilities == sorted(utilities, reverse=True)
    assert utilities[0] == 1
    assert pdist(rows).min() > 0.04


def test_alternatives_keep_away_from_a_pending_optimum():
    first, _, _ = offered(ranges(2), 8)
    second, _, _ = offered(ranges(2), 8, pending=tables.write(space_of(*ranges(2)), first[:1]))
    assert np.linalg.norm(second - first[0], axis=1).min() > 0.03


@pytest.mark.parametrize("count", [1, 2, 12])
def test_a_small_grid_gives_what_it_has(count):
    rows, _, known = offered([each | {"step": 0.5} for each in ranges(2)], 7, count=count)
    assert len(np.unique(np.vstack([rows, known]), axis=0)) == len(rows) + len(known) == min(9, len(known) + count)


def test_too_many_are_refused():
    with refused(InvalidArgument, "problem.count"):
        offered(ranges(2), 5, count=13)
