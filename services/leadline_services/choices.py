"""Choices as vectors, such that two are about 1 apart, and less if their descriptors are alike."""

import math
from functools import lru_cache

import numpy as np

from leadline_services.parameters import Array, Categorical

_WIDEST_CODE = 256
_DESCRIBED_SHARE = 0.6  # of the squared distance between choices; the rest allows for what descriptors miss


@lru_cache(64)
def codes_of(parameter: Categorical) -> Array:
    """[choices, width], centred."""
    count = len(parameter.choices)
    if count <= _WIDEST_CODE:
        codes = np.eye(count)
    else:  # random directions are nearly orthogonal, and take less room
        codes = np.random.default_rng(0).choice([-1.0, 1.0], (count, _WIDEST_CODE)) / math.sqrt(_WIDEST_CODE)
    codes = (codes - codes.mean(axis=0)) / math.sqrt(2)
    described = _described(np.frombuffer(parameter.descriptors).reshape(-1, count).T)
    if described.size:
        mixed = np.hstack([math.sqrt(1 - _DESCRIBED_SHARE) * codes, math.sqrt(_DESCRIBED_SHARE) * described])
        directions, sizes, _ = np.linalg.svd(mixed, full_matrices=False)  # the same distances in fewer columns
        codes = (directions * sizes)[:, :_WIDEST_CODE]
    return np.asarray(codes)


def _described(descriptors: Array) -> Array:
    """Descriptors [choices, k] as equally weighted columns in which two choices are 1 apart on average."""
    varying = descriptors[:, np.fmax.reduce(descriptors) > np.fmin.reduce(descriptors)]
    standard = np.nan_to_num((varying - np.nanmean(varying, axis=0)) / np.nanstd(varying, axis=0))
    return np.asarray(standard / np.sqrt(2 * (standard**2).sum() / max(len(standard) - 1, 1)))
