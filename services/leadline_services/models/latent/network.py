"""The network that the tasks share: inputs to a latent space and back, and from there to features.

A projection's encoder and decoder are linear. An autoencoder's add a hidden layer, and the inputs' squares.
"""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad, silu

from leadline_services.parameters import Array

_HIDDEN, _BENT, FEATURES = 32, 16, 24


def shapes(width: int, dimension: int, *, bent: bool) -> dict[str, tuple[int, int]]:
    """Of each layer's weights. One that is named for a hidden layer has a last row of biases."""
    layers = {
        "encoder": (width, dimension),
        "decoder": (dimension, width),
        "first": (dimension + 1, 2 * _HIDDEN),
        "second": (_HIDDEN + 1, 2 * (FEATURES - 1)),
    }
    bends = {
        "squares": (width, dimension),
        "encoding": (width + 1, _BENT),
        "encoded": (_BENT, dimension),
        "decoding": (dimension + 1, _BENT),
        "decoded": (_BENT, width),
    }
    return layers | bends if bent else layers


class Network:
    """Its inputs [..., width] are standardised."""

    def __init__(self, layers: Mapping[str, Tensor]) -> None:
        self.layers = dict(layers)
        self.width, self.dimension = layers["encoder"].shape
        self.is_bent = "encoding" in layers

    @staticmethod
    def new(width: int, dimension: int, random: np.random.Generator) -> Network:
        drawn = {name: _drawn(shape, random) for name, shape in shapes(width, dimension, bent=False).items()}
        return Network(drawn | {"encoder": drawn["encoder"] / 2})

    def bent(self, random: np.random.Generator) -> Network:
        """An autoencoder that starts out as this projection."""
        layers = shapes(self.width, self.dimension, bent=True)
        # The new hidden layers, "encoding" and "decoding", are random. Their outputs get weights of 0.
        added = {name: _drawn(shape, random) * name.endswith("ing") for name, shape in layers.items()}
        return Network(added | self.layers)

    def narrowed(self, kept: Tensor, back: Tensor) -> Network:
        """With z @ `kept` as its latent point, which `back` maps to the old one."""
        layers = {name: layer.detach() for name, layer in self.layers.items()}
        for name in {"encoder", "squares", "encoded"} & layers.keys():
            layers[name] = layers[name] @ kept
        for name in {"decoder", "first", "decoding"} & layers.keys():
            layers[name] = torch.cat([back @ layers[name][: self.dimension], layers[name][self.dimension :]])
        return Network(layers)

    def encode(self, inputs: Tensor) -> Tensor:
        latent = inputs @ self.layers["encoder"]
        if not self.is_bent:
            return latent
        hidden = self._layer("encoding", inputs).tanh()
        return latent + (inputs.square() - 1) @ self.layers["squares"] + hidden @ self.layers["encoded"]

    def decode(self, latent: Tensor) -> Tensor:
        inputs = latent @ self.layers["decoder"]
        return inputs + self._layer("decoding", latent).tanh() @ self.layers["decoded"] if self.is_bent else inputs

    def features(self, latent: Tensor) -> Tensor:
        """Gated layers (Shazeer, 2020) are better than tanh at the products that response surfaces are made of."""
        for name in ("first", "second"):
            gate, signal = self._layer(name, latent).chunk(2, dim=-1)
            latent = silu(gate) * signal
        return pad(latent, (0, 1), value=1.0)

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        return inputs @ self.layers[name][:-1] + self.layers[name][-1]

    def flat(self) -> dict[str, Array]:
        return {name: layer.detach().double().numpy().ravel() for name, layer in self.layers.items()}


def _drawn(shape: tuple[int, int], random: np.random.Generator) -> Tensor:
    return torch.from_numpy(random.standard_normal(shape) / math.sqrt(shape[0])).float()
