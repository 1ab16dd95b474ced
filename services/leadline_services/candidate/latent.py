"""The search, run in a model's latent space and decoded to allowed settings."""

import numpy as np
import torch
from torch import Tensor

from leadline_services.candidate.domain import Domain
from leadline_services.candidate.search import Box, Worth, rank, search
from leadline_services.constraints import Constraints
from leadline_services.models.interface import LatentSpace
from leadline_services.parameters import Array, Continuous
from leadline_services.space import Space

_DECODED = 16  # of the best latent points


def search_in(hidden: LatentSpace, worth: Worth, domain: Domain, anchors: Array, *, beyond: bool) -> Array:
    """Rows, best first. What it finds starts a search among all settings, if it is to look `beyond` the latent space
    or if grids, constraints or held values have moved it."""
    space, d, reach = domain.space, hidden.dimension, hidden.reach
    if domain.listed is not None:
        return rank(worth, domain, domain.listed)
    axes = Space(tuple(Continuous(str(at), -reach, reach, False) for at in range(d)))
    latent = Domain(Constraints.parse([], axes, []), np.empty((0, d)), domain.random, held=np.full(d, np.nan))

    def decoded_worth(points: Tensor) -> Tensor:
        return worth(hidden.decode((2 * points - 1) * reach))

    near = axes.to_points(hidden.encode(torch.from_numpy(anchors)).numpy()).clip(0, 1)
    found = search(decoded_worth, latent, near, Box.whole(d))[:_DECODED]
    rows = rank(worth, domain, domain.near(hidden.decode(torch.from_numpy(found)).numpy()))
    is_moved = space.discrete or domain.constraints.on_parameters or not np.isnan(domain.held).all()
    if not (beyond or is_moved) and domain.first_free(rows) is not None:
        return rows
    others = search(worth, domain, np.concatenate([space.to_points(rows[:1]), anchors]), Box.whole(len(space)))
    return np.concatenate([rank(worth, domain, np.concatenate([rows, others[:_DECODED]])), others])
