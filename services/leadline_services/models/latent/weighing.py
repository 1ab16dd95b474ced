"""Weighs the sources by how well they rank the target's results."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from leadline_services.parameters import Array

_RELATED, _VARIETY = 0.5, 0.2  # the usual Kendall's tau of a source that helps, and how much that varies
_BACKWARDS = 0.1  # the prior odds that a source ranks in reverse


@dataclass(frozen=True)
class Weighing:
    agreements: Array  # [sources]: Kendall's tau
    weights: Array  # [sources]: the chance that it is the one to follow, less that of following it in reverse
    log_odds: float  # that the ranks add for some source being related, against none

    @staticmethod
    def of(predictions: Array, values: Array) -> Weighing:
        """`predictions` are [n, sources]. Each tau is taken as Gaussian, with its variance under no relation."""
        (first, second), n = np.triu_indices(len(values), 1), len(values)
        orders = np.sign(values[first] - values[second])
        agreements = orders @ np.sign(predictions[first] - predictions[second]) / max(np.count_nonzero(orders), 1)
        precision = 1 / (_VARIETY**2 + 2 * (2 * n + 5) / (9 * n * (n - 1))) if orders.any() else 0
        prior_logs = np.log([[1.0], [_BACKWARDS]])
        logs = precision * _RELATED * (np.array([agreements, -agreements]) - _RELATED / 2) + prior_logs
        total = float(logsumexp(logs))
        forwards, backwards = np.exp(logs - total)
        return Weighing(agreements, forwards - backwards, total - np.log(len(agreements) * (1 + _BACKWARDS)))
