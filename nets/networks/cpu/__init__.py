"""The second stage's layers for the CPU, where they take about 60% of PyTorch's time.

They give the same numbers, to rounding. *Pictures* are contiguous, and are laid out as
`[picture, row, column, channel]`. Convolutions are square, have a bias, and are padded with zeros.
"""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from dsp.grid import Floats
from nets.networks.cpu.dense import Dense
from nets.networks.cpu.pooling import max_pool
from nets.networks.cpu.sparse import Sparse
from nets.networks.cpu.winograd import Winograd
from nets.networks.second_stage import SecondStage

# The wider a layer is, the more of its input is zero, and the fewer patches share its weights.
_SPARSE_FROM = 256  # output channels


class _Layer(nn.Module):
    def __init__(self, compute: Callable[[Floats], Floats]) -> None:
        super().__init__()
        self._compute = compute

    def forward(self, found: Tensor) -> Tensor:
        pictures = np.ascontiguousarray(found.numpy().transpose(0, 2, 3, 1))
        return torch.from_numpy(self._compute(pictures).transpose(0, 3, 1, 2))


def cpu_twin(network: SecondStage) -> SecondStage:
    """A copy of a frozen `network` that runs these layers."""
    # What `deepcopy` finds in its memo, it takes as the copy.
    twins = {}
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d):
            twins[id(layer)] = _Layer(_fastest(layer))
        elif isinstance(layer, nn.MaxPool2d):
            twins[id(layer)] = _Layer(max_pool)
    return copy.deepcopy(network, twins)


def _fastest(layer: nn.Conv2d) -> Dense | Sparse | Winograd:
    assert layer.bias is not None
    weights, bias = layer.weight.cpu().numpy(), layer.bias.cpu().numpy()
    stride = (layer.stride[0], layer.stride[1])
    if layer.out_channels >= _SPARSE_FROM:
        return Sparse(weights, bias, stride)
    if layer.kernel_size == (3, 3) and stride == (1, 1):
        return Winograd(weights, bias)
    return Dense(weights, bias, stride)
