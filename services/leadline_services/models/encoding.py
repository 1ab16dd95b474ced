"""Points as vectors, such that distance means difference."""

import numpy as np
import torch
from torch import Tensor

from leadline_services.choices import codes_of
from leadline_services.parameters import Categorical
from leadline_services.space import Space

_REACH = 3.5  # in ranges from the centre. Data further out count as this far, or they would swamp the trend.


class Encoding:
    """The numbers, centred on 0, and then a code for each choice. Two choices are about 1 apart."""

    def __init__(self, space: Space) -> None:
        self.categorical = space.categorical
        self._numbers = torch.from_numpy(np.flatnonzero(~space.categorical))
        self._codes = {
            at: torch.from_numpy(codes_of(p)) for at, p in enumerate(space.parameters) if isinstance(p, Categorical)
        }
        self.numbers = len(self._numbers)
        # For each column of the encoding, the parameter that it comes from.
        widths = [codes.shape[1] for codes in self._codes.values()]
        self.owners = np.concatenate([self._numbers.numpy(), np.repeat(list(self._codes), widths)]).astype(int)

    def __call__(self, points: Tensor, reach: float = _REACH) -> tuple[Tensor, list[Tensor]]:
        numbers = points[..., self._numbers] if self._codes else points
        codes = [codes[points[..., at].long()] for at, codes in self._codes.items()]
        return (numbers - 0.5).clamp(-reach, reach), codes

    def whole(self, points: Tensor, reach: float = _REACH) -> Tensor:
        """The same, side by side."""
        numbers, codes = self(points, reach)
        return torch.cat([numbers, *codes], dim=-1)

    def nearest(self, encoded: Tensor) -> Tensor:
        """The points within the bounds whose `whole` encodings are closest."""
        points = encoded.new_zeros((*encoded.shape[:-1], len(self.categorical)))
        points[..., self._numbers] = (encoded[..., : self.numbers] + 0.5).clamp(0, 1)
        for at, codes in self._codes.items():
            own = encoded[..., torch.from_numpy(self.owners == at)].detach()
            points[..., at] = (own @ codes.T - codes.square().sum(1) / 2).argmax(-1)
        return points
