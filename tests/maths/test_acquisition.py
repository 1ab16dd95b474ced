import mpmath
import pytest
import torch

from leadline_services.candidate.gaussian import log_excess


@pytest.mark.parametrize("z", [-3e4, -700, -38, -5, -1, -1e-9, 0, 0.3, 4, 50, 1e7])
def test_log_excess_and_its_slopes_hold_far_into_the_tail(z):
    def exact(mean, sd):
        return mpmath.log(sd * mpmath.npdf(mean / sd) + mean * mpmath.ncdf(mean / sd))

    mean, sd = (torch.tensor([value], dtype=torch.float64, requires_grad=True) for value in (2 * z, 2.0))
    ours = log_excess(mean, sd)
    ours.backward()
    with mpmath.workdps(60):
        at = mpmath.mpf(2 * z), mpmath.mpf(2)
        expected = [float(mpmath.diff(exact, at, order)) for order in ((0, 0), (1, 0), (0, 1))]
    assert [ours.item(), mean.grad.item(), sd.grad.item()] == pytest.approx(expected, rel=1e-6, abs=1e-12)
