import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.harness.report import Report
from benchmarks.harness.scores import (
    Estimate,
    experiments_to_reach,
    hypervolume,
    log_regret_ratio,
    share_of_budget,
    top_count,
)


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
    assert top_count(rows, share) == top


@pytest.mark.parametrize(("hits", "count"), [([0], 5), ([4], 5), ([5, 30], 10), ([49], 50), ([], math.inf)])
def test_experiments_are_counted_in_whole_plates(hits, count):
    curve = [float(index not in hits) for index in range(50)]
    assert experiments_to_reach(curve, 0.0, batch=5) == count


def test_random_search_needs_its_exact_expectation():
    generator = np.random.default_rng(0)
    enough = top_count(1728, 0.01) - 1
    runs = [generator.choice(1728, 50, replace=False) for _ in range(4000)]
    estimate = Estimate.of([min(experiments_to_reach(run, enough, batch=5), 55) for run in runs])
    # Each plate is paid for if all the earlier ones miss the top 18.
    exact = sum(5 * math.comb(1710, drawn) / math.comb(1728, drawn) for drawn in range(0, 55, 5))
    assert estimate.mean == pytest.approx(exact, abs=3 * estimate.error)


@pytest.mark.parametrize(
    ("ours", "theirs", "share"),
    [([9, 2, 1, 1], [9, 9, 9, 2], 0.5), ([9, 3, 3, 3], [9, 9, 9, 2], math.inf), ([1e-6] * 4, [9, 9, 9, 1e-9], 0.25)],
)
def test_share_is_when_the_peers_final_regret_is_first_reached(ours, theirs, share):
    assert share_of_budget(ours, theirs) == share


def test_regret_ratio_is_a_paired_geometric_mean_above_the_floor():
    ratio = log_regret_ratio([([1], [4]), ([30], [10]), ([0], [1e-5])])
    assert math.exp(ratio.mean) == pytest.approx(stats.gmean([0.25, 3, 0.1]))
    paired = stats.ttest_rel(np.log([1, 30, 1e-6]), np.log([4, 10, 1e-5]))
    assert ratio.mean / ratio.error == pytest.approx(paired.statistic)


@pytest.mark.parametrize("seed", range(5))
def test_hypervolume_counts_the_dominated_cells_of_a_grid(seed):
    points = np.random.default_rng(seed).integers(0, 12, (8, 2)).tolist()
    cells = sum(any(a <= x and b <= y for a, b in points) for x in range(10) for y in range(9))
    assert hypervolume(points, (10, 9)) == cells


@pytest.mark.parametrize(("verdicts", "status"), [([True, True], 0), ([False, True], 1), ([True, False], 1)])
def test_any_missed_target_fails_the_benchmark(verdicts, status, capsys):
    report = Report("method", "Figure")
    for met in verdicts:
        report.check("3", target="≥ 2", met=met)
    with pytest.raises(SystemExit) as ended:
        report.finish()
    assert ended.value.code == status
    assert capsys.readouterr().out.count("MISSED") == verdicts.count(False)
