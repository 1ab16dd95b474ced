"""Integrators of y' = rates(y). Each returns the states that it passed through after `start`."""

import math
from collections.abc import Callable, Sequence

State = Sequence[float]
Rates = Callable[[State], State]

_TOLERANCE = 1e-8  # relative error of one step
_SMALL = 1e-4  # states below this are held to an absolute error instead


def runge_kutta(rates: Rates, start: State, hours: float, longest_step: float) -> list[State]:
    """For systems that are not stiff. Importing SciPy would cost several times as much as the rest of the run.

    Each step is taken whole and in two halves, and the difference sets the next step's length.
    """
    left, step, state, path = hours, longest_step, start, []
    while left > 0:
        step = min(step, longest_step, left)
        whole = _fourth_order(rates, state, step)
        halves = _fourth_order(rates, _fourth_order(rates, state, step / 2), step / 2)
        error = max(abs(a - b) / (abs(a) + _SMALL) for a, b in zip(halves, whole, strict=True)) / _TOLERANCE
        if not math.isfinite(error):
            raise ArithmeticError("the state is no longer finite")
        if error <= 1:
            state, left = halves, left - step
            path.append(state)
        step *= min(4, max(0.1, 0.9 / (error**0.2 or 0.1)))
    return path


def _fourth_order(rates: Rates, state: State, step: float) -> State:
    k1 = rates(state)
    k2 = rates(_moved(state, k1, step / 2))
    k3 = rates(_moved(state, k2, step / 2))
    k4 = rates(_moved(state, k3, step))
    return _moved(state, [a + 2 * (b + c) + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], step / 6)


def _moved(state: State, slope: State, step: float) -> State:
    return [y + step * k for y, k in zip(state, slope, strict=True)]


def stiff(rates: Rates, start: State, hours: float) -> list[State]:
    from scipy.integrate import solve_ivp

    solution = solve_ivp(lambda _, y: rates(y.tolist()), (0, hours), start, method="LSODA", rtol=1e-9, atol=1e-12)
    if not solution.success:
        raise ArithmeticError(solution.message)  # a fault of the integrator, not of the design
    return list(solution.y.T[1:].tolist())
