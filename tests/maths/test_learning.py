"""What the surrogate learns from the data that labs have."""

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.stats import qmc

from leadline.errors import InvalidArgument
from leadline_services.models import fitted, viability
from tests.support.calls import refused
from tests.support.maths import Study, ranges, space_of

LINE = np.linspace(0, 1, 12)[:, None]


def test_a_stated_sd_says_how_far_to_trust_a_result():
    def prediction(sd):
        study = Study(ranges("x")).tell(LINE, result=LINE[:, 0]).tell([[0.5]], result=[3.0])
        study.sds = {"result": np.append(np.full(12, 0.01), sd)}
        return study.predict([[0.5]])[0]

    assert prediction(10) == pytest.approx(0.5, abs=0.02)
    assert prediction(0) == pytest.approx(3, abs=0.02)


def test_noise_is_learnt_and_intervals_cover():
    random = np.random.default_rng(0)
    x = random.random((120, 2))
    (assessment,) = Study(ranges("ab")).tell(x, result=10 * np.sin(4 * x[:, 0]) + random.normal(0, 2, 120)).assess()
    assert [assessment.noise, assessment.error] == pytest.approx([2, 2], rel=0.2)
    assert 0.9 <= assessment.coverage <= 0.99
    assert assessment.baseline_error > 2 * assessment.error


def test_importances_are_the_total_sobol_indices():
    x = 2 * qmc.Sobol(4, rng=0).random(64) - 1
    (assessment,) = Study(ranges("abcd", low=-1)).tell(x, result=2 * x[:, 0] + x[:, 1] + 3 * x[:, 1] * x[:, 2]).assess()
    effects = {"a": 4 / 3, "b": 1 / 3 + 1, "c": 1, "d": 0}  # a uniform on [-1, 1] has variance 1/3
    shares = {importance.parameter: importance.share for importance in assessment.importances}
    assert shares == pytest.approx({name: effect / sum(effects.values()) for name, effect in effects.items()}, abs=0.02)
    assert list(shares)[2:] == ["c", "d"]


def test_descriptors_predict_a_choice_that_was_never_tried():
    angles = np.array([100, 110, 120, 130, 140, 150, 160, 170, 168, 103])
    ligand = {"name": "ligand", "choices": list("ABCDEFGHIJ")}
    descriptors = [{"name": "angle", "values": angles}, {"name": "same", "values": [1] * 9 + [np.nan]}]
    rows = np.column_stack([np.arange(24) % 8, np.random.default_rng(0).random(24)])

    def advantage(parameter):
        study = Study([parameter, *ranges("x")]).tell(rows, result=angles[np.arange(24) % 8] + 10 * rows[:, 1])
        return -np.diff(study.predict([[8, 0.5], [9, 0.5]]))[0]

    assert advantage(ligand) == pytest.approx(0, abs=1e-6)
    assert advantage(ligand | {"descriptors": descriptors}) == pytest.approx(65, rel=0.3)


def test_a_missing_result_is_not_zero():
    study = Study(ranges("x")).tell(
        LINE, result=np.where(np.arange(12) % 3 == 1, np.nan, 50 + LINE[:, 0]), rare=[1] + [np.nan] * 11
    )
    np.testing.assert_allclose(study.predict(LINE), 50 + LINE[:, 0], atol=0.02)
    assert [(each.name, len(each.measured)) for each in study.assess()] == [("result", 8)]


def test_retired_choices_and_data_out_of_bounds_teach_but_are_not_proposed():
    study = Study([{"name": "c", "choices": ["p", "q"], "retired": ["old"]}, *ranges("t", 30, 110)])
    rows = np.array([[2, 40], [2, 70], [2, 100], [2, 130], [2, 150], [0, 120], [1, 120], [0, 140]])
    study.tell(rows, result=rows[:, 1] + 20 * (rows[:, 0] == 2))
    assert study.predict([[0, 70]])[0] == pytest.approx(70, abs=10)
    proposed = study.ask(4)
    assert study.space.contains(proposed).all()
    assert proposed[0, 1] == 110


def test_failures_leave_the_results_model_alone():
    study = Study(ranges("x")).tell(LINE[:8], result=np.sin(5 * LINE[:8, 0]))
    before = Study(ranges("x")).tell(study.rows, **study.results).fit()
    assert study.fail(LINE[8:]).fit().results == before.results


def test_viability_matches_rejection_sampling_of_its_prior():
    x, asked = np.array([[0.1], [0.3], [0.45], [0.6], [0.7], [0.9]]), np.array([[0.0], [0.4], [0.52], [0.65], [1.0]])
    outcomes = viability.outcomes(space_of(*ranges("x")), x[:3], x[3:])
    posterior, random = viability.load(outcomes, viability.fit(outcomes)), np.random.default_rng(0)
    prior = posterior.kernel(torch.from_numpy(np.vstack([x, asked]))).to_dense().numpy()
    works = random.multivariate_normal(np.zeros(11), prior + posterior.noise * np.eye(11), 300_000) > 0
    expected = works[(works[:, :6] == (outcomes.values > 0)).all(axis=1), 6:].mean(axis=0)
    mean, variance = posterior.moments(torch.from_numpy(asked))
    np.testing.assert_allclose(stats.norm.cdf(mean / (posterior.noise + variance).sqrt()), expected, atol=0.04)


@pytest.mark.parametrize(
    "damage", [lambda v: v[:-1], lambda v: [np.nan] * len(v), lambda v: [0] * len(v), lambda v: [1e300] * len(v)]
)
def test_damaged_weights_are_refused_or_give_numbers(damage):
    model = Study(ranges("x")).tell(LINE[:8], result=LINE[:8, 0]).fail(LINE[8:]).fit()
    refusals = []
    for weights in [*model.results[0].weights, *model.viability]:
        sound = list(weights.values)
        weights.values[:] = damage(sound)
        try:
            assert np.isfinite(fitted.load(model, "model").estimate(LINE)["result"]).all(), weights.name
        except InvalidArgument as refusal:
            refusals.append(refusal.field)
        weights.values[:] = sound
    assert set(refusals) <= {"model.results[0]", "model.viability"}


def test_viability_that_is_of_other_failures_is_refused():
    study = Study(ranges("x")).tell(LINE[:8], result=LINE[:8, 0]).fail(LINE[8:])
    model = study.fit()
    model.ClearField("failed")
    with refused(InvalidArgument, "model.viability", "as Fit returned it"):
        study.ask(model=model)
