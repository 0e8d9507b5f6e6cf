"""The CPU's own layers against PyTorch's."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from nets.model.file import Model, load_for_refitting, load_model
from nets.networks.cpu import cpu_twin
from nets.networks.cpu.dense import Dense
from nets.networks.cpu.pooling import max_pool
from nets.networks.cpu.sparse import Sparse
from nets.networks.cpu.winograd import Winograd
from nets.networks.second_stage import pooled

SEEDS = range(12)


def random_pictures(rng, channels):
    """Of any size, including less than a patch, and with any share of zeros."""
    shape = (rng.integers(1, 4), *rng.integers(1, 15, 2), channels)
    return (rng.normal(size=shape) * (rng.random(shape) < rng.choice([0, 0.2, 1]))).astype("f")


def by_pytorch(layer, pictures, *arguments):
    found = torch.from_numpy(pictures).permute(0, 3, 1, 2)
    return layer(found, *arguments).permute(0, 2, 3, 1).numpy()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", [Dense, Sparse, Winograd])
def test_a_convolution_equals_pytorchs(kind, seed):
    rng = np.random.default_rng(seed)
    size = 3 if kind is Winograd else int(rng.choice([1, 3, 7]))
    stride = (1, 1) if kind is Winograd else tuple(rng.integers(1, 3, 2).tolist())
    inputs = rng.choice([3, 64] if kind is Dense else [64, 128])
    weights = rng.normal(size=(rng.choice([128, 256]), inputs, size, size)).astype("f")
    bias, pictures = rng.normal(size=len(weights)).astype("f"), random_pictures(rng, inputs)
    layer = Winograd(weights, bias) if kind is Winograd else kind(weights, bias, stride)
    parameters = map(torch.from_numpy, (weights, bias))
    expected = by_pytorch(functional.conv2d, pictures, *parameters, stride, size // 2)
    np.testing.assert_allclose(layer(pictures), expected, atol=2e-5 * abs(expected).max())


@pytest.mark.parametrize("seed", SEEDS)
def test_pooling_equals_pytorchs_with_its_relu(seed):
    pictures = random_pictures(np.random.default_rng(seed), 64)
    expected = by_pytorch(functional.max_pool2d, pictures, 3, 2, 1).clip(0)
    np.testing.assert_array_equal(max_pool(pictures), expected)


def test_the_twin_of_the_shipped_second_stage_gives_its_embeddings_in_any_batch():
    network = load_model().second_stage
    looks = 3 * torch.rand(3, 3, 224, 256, generator=torch.Generator().manual_seed(0)) ** 4
    twin = cpu_twin(network)
    together = twin.embed_last(pooled(looks))
    torch.testing.assert_close(together, network.embed(looks)[:, -1], atol=1e-4, rtol=0)
    assert torch.equal(together[1:2], twin.embed_last(pooled(looks[1:2])))


def test_a_second_stage_that_can_still_learn_has_a_twin_and_is_left_as_it_was():
    card = load_model().card
    stages, _ = load_for_refitting(None, card)
    looks = torch.rand(1, 3, 224, 256, generator=torch.Generator().manual_seed(0))
    twin = Model("learning", card, stages.first, stages.second).second_stage_on(torch.device("cpu"))
    expected = stages.second.embed(looks)[:, -1]
    assert expected.requires_grad
    torch.testing.assert_close(twin.embed_last(pooled(looks)), expected, atol=1e-4, rtol=0)
