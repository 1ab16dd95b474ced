import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.harness.report import Report
from benchmarks.harness.scores import Estimate, experiments_to_reach, top_threshold


def test_estimate_agrees_with_scipy():
    samples = [5, 55, 20, 15, 30]
    estimate = Estimate.of(samples)
    assert (estimate.mean, estimate.error) == pytest.approx((25, stats.sem(samples)))


def test_difference_in_standard_errors_is_welchs_statistic():
    first, second = [5, 55, 20, 15, 30], [10, 10, 25, 5]
    gap = Estimate.of(first) - Estimate.of(second)
    assert gap.mean / gap.error == pytest.approx(stats.ttest_ind(first, second, equal_var=False).statistic)


@pytest.mark.parametrize(("rows", "share", "top"), [(1728, 0.01, 18), (100, 0.01, 1), (100, 0.07, 7), (30, 0.01, 1)])
def test_top_share_is_rounded_up_to_whole_rows(rows, share, top):
    scores = np.random.default_rng(0).permutation(rows).tolist()
    threshold = top_threshold(scores, share)
    assert sum(score >= threshold for score in scores) == top


@pytest.mark.parametrize(("hits", "count"), [([0], 5), ([4], 5), ([5, 30], 10), ([49], 50), ([], 55)])
def test_experiments_are_counted_in_whole_plates(hits, count):
    scores = [float(index in hits) for index in range(50)]
    assert experiments_to_reach(scores, 1.0, batch=5, budget=50) == count


def test_random_search_needs_its_exact_expectation():
    generator = np.random.default_rng(0)
    threshold = top_threshold(range(1728), 0.01)
    runs = [generator.choice(1728, 50, replace=False) for _ in range(4000)]
    estimate = Estimate.of([experiments_to_reach(run, threshold, batch=5, budget=50) for run in runs])
    # Each plate is paid for if all the earlier ones miss the top 18.
    exact = sum(5 * math.comb(1710, drawn) / math.comb(1728, drawn) for drawn in range(0, 55, 5))
    assert estimate.mean == pytest.approx(exact, abs=3 * estimate.error)


@pytest.mark.parametrize(("verdicts", "status"), [([True, True], 0), ([False, True], 1), ([True, False], 1)])
def test_any_missed_target_fails_the_benchmark(verdicts, status, capsys):
    report = Report("method", "Figure")
    for met in verdicts:
        report.check("3", target="≥ 2", met=met)
    with pytest.raises(SystemExit) as ended:
        report.finish()
    assert ended.value.code == status
    assert capsys.readouterr().out.count("MISSED") == verdicts.count(False)
