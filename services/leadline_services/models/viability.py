"""Where designs work: a Gaussian process f, such that a design works with probability Φ(f / blur).

Expectation propagation (GPML, section 3.6) replaces each outcome by a noisy measurement of f, so the posterior is an
ordinary one. Its leave-one-out predictions choose among a few kernels.
"""

from itertools import product

import numpy as np
import torch
from scipy import special

from leadline_services.models.exact import ExactPosterior, factorise
from leadline_services.models.interface import Observations, Weights, vector
from leadline_services.models.kernel import AMPLITUDES, Kernel, Layout, layout_of
from leadline_services.models.warps import Warp
from leadline_services.objectives import Indices, thinned
from leadline_services.parameters import Array
from leadline_services.space import Space

# The amplitudes of a kernel, and its lengths as a multiple of the prior's.
_ANYWHERE = {"rough": 0.3, "slope": 0.3, "effect": 0.3}, 1.0
_SHAPES = (
    ({"rough": 0.1, "slope": 0.7, "effect": 0.5}, 1.0),  # beyond a plane, or with some choices
    ({"rough": 1.0, "slope": 0.5, "effect": 0.3, "curve": 0.3, "bowl": 0.3}, 1.5),  # beyond a curved edge
    ({"rough": 1.0, "slope": 0.2, "effect": 0.2}, 0.5),  # in pockets
)
# Each with its blur: an edge is soft in a lab, and sharp in a simulation.
_KERNELS = ((_ANYWHERE, 1.0), *product(_SHAPES, (0.15, 0.01)))
_ABSENT = 0.002  # the amplitude of a term that a kernel does not name
_MOST_EACH = 128  # of the settings that worked, and of those that failed
_SWEEPS, _DAMPING = 20, 0.5
_LEAST_PRECISION = 1e-8


def fit(outcomes: Observations) -> Weights:
    """`outcomes` have the value 1 where the design worked and -1 where it failed."""
    layout, labels = layout_of(outcomes.space), outcomes.values
    tried = np.stack([_hyperparameters(layout, *shape) for shape, _ in _KERNELS])
    noise = np.array([[blur**2] for _, blur in _KERNELS])
    kernel = Kernel(layout, torch.from_numpy(tried))
    embedded = kernel.embed(layout.features(torch.from_numpy(outcomes.points)))
    covariance = kernel.between(embedded, embedded)
    precision, shift = np.ones((len(tried), len(labels))), np.tile(labels, (len(tried), 1))
    for _ in range(_SWEEPS):
        inverse = torch.cholesky_inverse(factorise(covariance.clone(), torch.from_numpy(1 / precision))).numpy()
        targets, diagonal = shift / precision, inverse.diagonal(axis1=1, axis2=2)
        # What the others say of f at each point.
        mean = targets - (inverse @ targets[..., None])[..., 0] / diagonal
        variance = np.maximum(1 / diagonal - 1 / precision, 1e-9)
        spread = np.sqrt(noise + variance)
        z = labels * mean / spread
        ratio = np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2))  # φ / Φ
        curvature = ratio * (z + ratio) / spread**2
        wanted = np.maximum(curvature / (1 - variance * curvature), _LEAST_PRECISION)
        shift += _DAMPING * (wanted * mean + labels * ratio / spread * (1 + variance * wanted) - shift)
        precision += _DAMPING * (wanted - precision)
    best = int(special.log_ndtr(z).sum(axis=1).argmax())
    weights = {"hyperparameters": tried, "targets": shift / precision, "noises": 1 / precision, "noise": noise}
    return {name: each[best] for name, each in weights.items()}


def load(outcomes: Observations, weights: Weights) -> ExactPosterior:
    layout = layout_of(outcomes.space)
    hyperparameters = vector(weights, "hyperparameters", len(layout.prior_mean)).clip(-10, 10)
    targets, noises = (vector(weights, name, len(outcomes)) for name in ("targets", "noises"))
    kernel = Kernel(layout, torch.from_numpy(hyperparameters))
    (noise,) = np.abs(vector(weights, "noise", 1))
    known = kernel.at(torch.from_numpy(outcomes.points))
    return ExactPosterior(kernel, known, targets, np.abs(noises), float(noise), Warp())


def outcomes(space: Space, worked: Array, failed: Array) -> Observations:
    """Of many points, the latest and a sample of the rest."""
    good, bad = (points[_sample(len(points))] for points in (worked, failed))
    labels = np.repeat([1.0, -1.0], [len(good), len(bad)])
    return Observations(space, np.concatenate([good, bad]), labels, np.zeros(len(labels)))


def _sample(count: int) -> Indices:
    earlier, latest = np.split(np.arange(count), [max(count - _MOST_EACH // 2, 0)])
    return np.append(thinned(earlier, _MOST_EACH // 2), latest)


def _hyperparameters(layout: Layout, amplitudes: dict[str, float], stretch: float) -> Array:
    lengths = layout.prior_mean[: layout.parameters] + np.log(stretch)
    return np.append(lengths, np.log([amplitudes.get(name, _ABSENT) for name in AMPLITUDES]))
