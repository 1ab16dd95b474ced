"""Meta-training and the latent model, through the servicers."""

import threading
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

from benchmarks.harness.curves import drive
from benchmarks.problems.hidden import Family
from benchmarks.transfer.direct import Direct, meta_train
from leadline.errors import FailedPrecondition, InvalidArgument
from leadline.v1 import candidate_pb2, surrogate_pb2
from leadline_services import tables, turns
from leadline_services.candidate.servicer import Candidate
from leadline_services.models import fitted
from leadline_services.models.latent.ablr import Heads
from leadline_services.models.latent.weighing import Weighing
from leadline_services.surrogate.servicer import Surrogate
from tests.support.calls import refused
from tests.support.maths import ranges, space_of

FAMILY = Family("quadratic", 12, dimension=2, seed=3)
PROBLEM = FAMILY.problem(0, 10)


@pytest.fixture(scope="module")
def prior(one_thread):
    return meta_train(PROBLEM.campaign, FAMILY.sources(8, 60))


def informed(prior, count, function):
    run, rows = Direct(PROBLEM.campaign, prior), np.random.default_rng(0).uniform(-1, 1, (count, 12))
    run.add(run.space.settings(rows), [{"y": float(function(row))} for row in rows])
    return run


def test_a_head_is_the_gaussian_process_with_the_feature_kernel():
    random, counts, (alphas, betas) = np.random.default_rng(0), [9, 3], np.array([[0.5, 4], [200, 7]])
    features, values, asked = random.normal(size=(2, 9, 5)), random.normal(size=(2, 9)), random.normal(size=(2, 4, 5))
    features[1, 3:], values[1, 3:] = 0, 0
    heads = Heads(*map(torch.tensor, (features, values, counts, np.log([alphas, betas]))))
    for task, (n, alpha, beta) in enumerate(zip(counts, alphas, betas, strict=True)):
        known, y, there = features[task, :n], values[task, :n], asked[task]
        covariance, across = known @ known.T / alpha + np.eye(n) / beta, there @ known.T / alpha
        variance = np.diag(there @ there.T / alpha - across @ np.linalg.solve(covariance, across.T))
        np.testing.assert_allclose(
            there @ heads.weights()[task].numpy(), across @ np.linalg.solve(covariance, y), atol=1e-8
        )
        np.testing.assert_allclose(heads.variance(torch.tensor(asked))[task], variance, atol=1e-8)
        assert heads.misfit()[task] == pytest.approx(-stats.multivariate_normal(cov=covariance).logpdf(y), abs=1e-8)


def test_the_hidden_directions_are_found_and_reported(prior):
    (report,), hidden = prior.reports, np.linalg.qr(FAMILY.hidden(np.eye(12)))[0]
    assert (report.method, len(report.directions), report.error < 0.1) == ("projection", 2, True)
    for direction in report.directions:
        shown = np.zeros(12)
        shown[[int(each.parameter[1:]) for each in direction.loadings]] = [each.weight for each in direction.loadings]
        assert np.linalg.norm(shown @ hidden) > 0.88


def test_an_autoencoder_follows_a_bend_that_a_projection_cannot():
    sources = replace(FAMILY, linear=False).sources(8, 100)
    projection, chosen = (meta_train(PROBLEM.campaign, sources, method).reports[0] for method in ("projection", ""))
    assert chosen.method == "autoencoder"
    assert chosen.error < 0.6 * projection.error


def test_ten_trials_with_the_prior_beat_ten_without_by_far(prior):
    warm, cold = (drive(Direct(PROBLEM.campaign, given), PROBLEM)[-1] for given in (prior, None))
    assert warm < cold / 20


def test_two_small_sources_still_point_the_first_trial_the_right_way():
    campaign = PROBLEM.campaign | {"parameters": ranges(["x0", "x1"])}
    rows = np.random.default_rng(0).random((2, 9, 2))
    prior = meta_train(
        campaign, [(x, scale * ((x - [0.8, 0.2]) ** 2).sum(axis=1)) for x, scale in zip(rows, (1, 900), strict=True)]
    )
    assert prior.reports[0].method == "ensemble"
    run = Direct(campaign, prior)
    assert list(run.ask(1)[0].values()) == pytest.approx([0.8, 0.2], abs=0.21)
    assert not fitted.load(run.fit(), "").estimate(rows[0])  # it has no units yet


def test_agreement_is_kendalls_tau_and_decides_the_weights():
    random = np.random.default_rng(0)
    values = random.normal(size=12)
    predictions = np.column_stack([values + random.normal(0, 0.3, 12), random.normal(size=12), -values])
    weighing = Weighing.of(predictions, values)
    assert weighing.agreements == pytest.approx([stats.kendalltau(each, values)[0] for each in predictions.T])
    assert weighing.weights[0] > 10 * abs(weighing.weights[1])
    assert weighing.weights[2] < 0


def test_unrelated_sources_are_set_aside_for_the_default_model(prior):
    warm, cold = (informed(given, 25, lambda x: x[5] - x[7] ** 2) for given in (prior, None))
    assert warm.fit().findings.transfer[0].set_aside
    assert warm.ask(2) == cold.ask(2)


def test_reversed_sources_are_followed_backwards(prior):
    (report,) = informed(prior, 10, lambda x: -FAMILY.task(0)(x)).fit().findings.transfer
    assert not report.set_aside
    assert sum(each.weight for each in report.sources) < -0.9


def test_the_posterior_agrees_with_its_draws_and_predicts_in_the_users_units(prior):
    task, asked, random = FAMILY.task(0), np.random.default_rng(1).uniform(-1, 1, (5, 12)), np.random.default_rng(2)
    model = fitted.load(informed(prior, 12, lambda x: 500 + task(x)).fit(), "")
    np.testing.assert_allclose(model.estimate(asked)["y"].median, 500 + task(asked), atol=0.1 * np.ptp(task(asked)))
    posterior, at = model.posteriors["y"], torch.from_numpy((asked + 1) / 2)
    draws, exact = np.hstack([posterior.draw(random, 200)(at) for _ in range(30)]), posterior.posterior(at)
    scale = float(exact.covariance_matrix.max())
    np.testing.assert_allclose(draws.mean(axis=1), exact.mean[:, 0], atol=0.1 * np.sqrt(scale))
    np.testing.assert_allclose(np.cov(draws), exact.covariance_matrix, atol=0.2 * scale)


@pytest.mark.parametrize("strategy", ["default", "thompson"])
def test_latent_points_decode_to_allowed_settings(strategy):
    parameters = [
        *ranges("abc"),
        {"name": "d", "min": 0, "max": 1, "step": 0.1},
        {"name": "e", "choices": ["p", "q", "r"]},
    ]
    space, campaign = space_of(*parameters), PROBLEM.campaign | {"parameters": parameters}
    rows = space.quantiles(np.random.default_rng(0).random((120, 5)))
    prior = meta_train(campaign, [(rows, -rows[:, [0, 1, 3]].sum(axis=1) - (rows[:, 4] == 1))], "projection")
    model = Direct(campaign, prior).fit()
    request = candidate_pb2.ProposeRequest(
        space=model.space,
        objectives=campaign["objectives"],
        model=model,
        count=5,
        constraints=["a + d <= 1.2"],
        strategy=strategy,
    )
    found = space.rows([space.read(each.parameters, "") for each in Candidate().Propose(request).settings])
    assert len(np.unique(found, axis=0)) == 5
    assert (space.contains(found) & (found[:, 0] + found[:, 3] <= 1.2 + 1e-9)).all()
    assert (np.median(found[:, 4]), np.median(found[:, 1]) > 0.6) == (1, True)


def test_a_prior_for_another_space_and_a_bad_source_are_refused(prior):
    with refused(FailedPrecondition, "prior", "MetaTrain again"):
        Direct(FAMILY.problem(0, 1).campaign | {"parameters": ranges([f"x{k}" for k in range(12)])}, prior).fit()
    with refused(InvalidArgument, "sources[0].data", "two rows"):
        meta_train(PROBLEM.campaign, FAMILY.sources(1, 1))


def test_training_reports_its_progress_and_lets_other_work_in():
    space, ((x, y),) = space_of(*PROBLEM.campaign["parameters"]), FAMILY.sources(1, 70)
    source = {"name": "one", "data": tables.write(space, x, {"y": y})}
    training = {"space": {"parameters": PROBLEM.campaign["parameters"]}, "sources": [source]}
    seen, others = [], []

    def other():
        with turns.take():
            others.append(len(seen))

    for message in Surrogate().WatchMetaTrain(surrogate_pb2.WatchMetaTrainRequest(training=training)):
        seen.append(message.progress)
        if len(seen) == 3:
            threading.Thread(target=other).start()
    assert (seen == sorted(seen), seen[0], seen[-1], len(message.prior.results)) == (True, 0, 1, 1)
    assert others[0] < len(seen) / 2


@pytest.mark.parametrize("values", [[1.0, 2.0], [3.0, 3.0]])
def test_a_network_trains_on_fewer_rows_than_directions(values):
    rows = np.random.default_rng(0).uniform(-1, 1, (2, 12))
    run = Direct(PROBLEM.campaign, meta_train(PROBLEM.campaign, [(rows, np.array(values))], "projection"))
    assert run.space.contains(run.space.rows(run.ask(2))).tolist() == [True, True]
