import torch

from leadline.v1.space_pb2 import Parameter
from leadline_services.models.kernel import Kernel, layout_of
from leadline_services.space import Space


def test_a_large_covariance_in_blocks_is_the_one_that_gradients_see():
    layout = layout_of(Space.parse([Parameter(name=name, min=0, max=1) for name in "xy"], "parameters"))
    kernel = Kernel(layout, torch.from_numpy(layout.prior_mean))
    points = torch.rand(301, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    in_blocks, whole = (kernel.forward(each, each) for each in (points, points.clone().requires_grad_()))
    torch.testing.assert_close(in_blocks, whole.detach(), rtol=1e-14, atol=0)
