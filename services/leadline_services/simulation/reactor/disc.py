"""Galerkin bases on the tube's cross-section. The flow is symmetric about the coil's plane, so half the disc will do.

The angle is 0 on the side away from the coil's axis. Inner products are means over the disc.
"""

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.special import eval_jacobi

Array = NDArray[np.float64]


class Disc:
    """A grid on which the mean of any product of three basis functions is exact."""

    def __init__(self, size: int) -> None:
        self.size = size  # of angular orders, and of radial functions for each
        nodes, weights = legendre.leggauss(9 * size // 4 + 2)
        count = 3 * size // 2 + 1
        self.radii: Array = np.sqrt((nodes + 1) / 2)
        self.angles: Array = (np.arange(count) + 0.5) * np.pi / count
        self.weights: Array = weights / (2 * count)  # of one point at each radius
        self.axial = Basis(self, wall=1)
        self.stream = Basis(self, wall=2)
        self.tracer = Basis(self, wall=0)


class Basis:
    """Polynomials with the factor (1 - r^2)^wall, combined into the modes in which diffusion is a plain decay.

    With `wall` 0 or 1 they are even in the angle, orthonormal and of zero mean. With 2 they are stream functions:
    odd, with orthonormal velocities. Coefficients are [order, mode], and values on the grid are [radius, angle].
    """

    def __init__(self, disc: Disc, wall: int) -> None:
        self._disc, self._odd = disc, wall == 2
        self._orders = np.arange(disc.size) + self._odd
        m, r, degree = self._orders[:, None, None], disc.radii, 3 * disc.size + 2
        n = np.arange(disc.size)[:, None] + (m == 0)  # the one polynomial that has a mean is left out
        x = chebyshev.chebpts1(degree + 1)
        samples = x**m * (1 - x**2) ** wall * eval_jacobi(n, wall, m, 2 * x**2 - 1)
        series = samples @ np.linalg.inv(chebyshev.chebvander(x, degree)).T
        value, slope, bend = (
            chebyshev.chebder(series, k, axis=2) @ chebyshev.chebvander(r, degree - k).T for k in range(3)
        )
        turn, laplacian = m * value / r, bend + slope / r - m**2 * value / r**2
        self._waves = self._waves_at(disc.angles)
        self._turned = np.cos(m[:, 0] * disc.angles) if self._odd else -np.sin(m[:, 0] * disc.angles)

        def product(radial: NDArray[np.floating]) -> Array:
            return np.asarray(radial * disc.weights @ radial.mT * (self._waves**2).sum(axis=1)[:, None, None])

        gradients = product(slope) + product(turn)
        stiffness, mass = (product(laplacian), gradients) if self._odd else (gradients, product(value))
        rates, modes = zip(*map(eigh, stiffness, mass, strict=True), strict=True)
        self.decay: Array = np.array(rates)
        self._series, self._value, self._slope, self._turn, self._laplacian = (
            np.array(modes).mT @ radial for radial in (series, value, slope, turn, laplacian)
        )

    def _waves_at(self, angles: Array) -> Array:
        waves: Array = (np.sin if self._odd else np.cos)(np.outer(self._orders, angles))
        return waves

    def at(self, coefficients: Array, radii: Array, angles: Array) -> Array:
        radial = self._series @ chebyshev.chebvander(radii, self._series.shape[2] - 1).T
        return _synthesis(coefficients, radial, self._waves_at(angles))

    def values(self, coefficients: Array) -> Array:
        return _synthesis(coefficients, self._value, self._waves)

    def laplacian(self, coefficients: Array) -> Array:
        return _synthesis(coefficients, self._laplacian, self._waves)

    def curl(self, coefficients: Array) -> tuple[Array, Array]:
        """The radial and angular velocity of a stream function."""
        return _synthesis(coefficients, self._turn, self._turned), -_synthesis(coefficients, self._slope, self._waves)

    def project(self, values: Array) -> Array:
        return self._analysis(values, self._value, self._waves)

    def inflow(self, radial: Array, angular: Array) -> Array:
        """The projection of minus the divergence of a flux."""
        return self._analysis(radial, self._slope, self._waves) + self._analysis(angular, self._turn, self._turned)

    def advection(self, radial: Array, angular: Array) -> Array:
        """The matrix that takes flattened coefficients to the `inflow` of what this velocity carries."""
        size, matrix = self._disc.size, np.zeros((self.decay.size, self.decay.size))
        for velocity, tests, waves in (radial, self._slope, self._waves), (angular, self._turn, self._turned):
            coupling = (waves[:, None] * (velocity * self._disc.weights[:, None])) @ self._waves.T  # [m, radius, m']
            carried = coupling[..., None] * self._value.transpose(2, 0, 1)
            matrix += (tests @ carried.reshape(size, -1, size**2)).reshape(matrix.shape)
        return matrix

    def _analysis(self, values: Array, radial: Array, waves: Array) -> Array:
        coefficients: Array = radial @ (waves @ values.T * self._disc.weights)[..., None]
        return coefficients[..., 0]


def _synthesis(coefficients: Array, radial: Array, waves: Array) -> Array:
    values: Array = (coefficients[:, None] @ radial)[:, 0].T @ waves
    return values
