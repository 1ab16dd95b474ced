"""Points as vectors, such that distance means difference."""

import math
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from leadline_services.parameters import Array, Categorical
from leadline_services.space import Space

_WIDEST_CODE = 256
DESCRIBED_SHARE = 0.6  # of the squared distance between choices; the rest allows for what descriptors miss
_REACH = 3.5  # in ranges from the centre. Data further out count as this far, or they would swamp the trend.


class Encoding:
    """The numbers, centred on 0, and then a code for each choice. Two choices are about 1 apart."""

    def __init__(self, space: Space) -> None:
        self.categorical = space.categorical
        self._numbers = torch.from_numpy(np.flatnonzero(~space.categorical))
        self._codes = {at: _codes(p) for at, p in enumerate(space.parameters) if isinstance(p, Categorical)}
        self.numbers = len(self._numbers)
        # For each column of the encoding, the parameter that it comes from.
        widths = [codes.shape[1] for codes in self._codes.values()]
        self.owners = np.concatenate([self._numbers.numpy(), np.repeat(list(self._codes), widths)]).astype(int)

    def __call__(self, points: Tensor) -> tuple[Tensor, list[Tensor]]:
        numbers = points[..., self._numbers] if self._codes else points
        codes = [codes[points[..., at].long()] for at, codes in self._codes.items()]
        return (numbers - 0.5).clamp(-_REACH, _REACH), codes


@lru_cache(64)
def _codes(parameter: Categorical) -> Tensor:
    count = len(parameter.choices)
    if count <= _WIDEST_CODE:
        codes = np.eye(count)
    else:  # random directions are nearly orthogonal, and take less room
        codes = np.random.default_rng(0).choice([-1.0, 1.0], (count, _WIDEST_CODE)) / math.sqrt(_WIDEST_CODE)
    codes = (codes - codes.mean(axis=0)) / math.sqrt(2)
    described = _described(np.frombuffer(parameter.descriptors).reshape(-1, count).T)
    if described.size:
        mixed = np.hstack([math.sqrt(1 - DESCRIBED_SHARE) * codes, math.sqrt(DESCRIBED_SHARE) * described])
        directions, sizes, _ = np.linalg.svd(mixed, full_matrices=False)  # the same distances in fewer columns
        codes = (directions * sizes)[:, :_WIDEST_CODE]
    return torch.from_numpy(codes)


def _described(descriptors: Array) -> Array:
    """Descriptors [choices, k] as equally weighted columns in which two choices are 1 apart on average."""
    varying = descriptors[:, np.fmax.reduce(descriptors) > np.fmin.reduce(descriptors)]
    standard = np.nan_to_num((varying - np.nanmean(varying, axis=0)) / np.nanstd(varying, axis=0))
    return np.asarray(standard / np.sqrt(2 * (standard**2).sum() / max(len(standard) - 1, 1)))
