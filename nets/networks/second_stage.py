"""The larger network, which takes a *look* at the last 4.9 s wherever it is not plainly quiet.

Its trunk is ResNet-18 (He et al., 2016) without the last block, and starts from weights that were
learnt on photographs. Its strides leave one step for each tile.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from dsp.grid import LOOK_POOL, WINDOW_TILES
from nets.networks.base import count_logits

# Each block by its published name, with its channels and its strides in frequency and time.
_BLOCKS = {
    "layer1.0": (64, 64, (1, 1)),
    "layer1.1": (64, 64, (1, 1)),
    "layer2.0": (64, 128, (2, 2)),
    "layer2.1": (128, 128, (1, 1)),
    "layer3.0": (128, 256, (2, 2)),
    "layer3.1": (256, 256, (1, 1)),
    "layer4.0": (256, 512, (2, 1)),
}
_CHANNELS, _ROWS = 512, 4  # of the trunk's output
_SHAPES = 192
_BLOCK_REACH = 2  # steps that a block reads on each side


def pooled(features: Tensor) -> Tensor:
    """`[..., bin, frame]` with half as many of each, as the network reads them."""
    bins = features[..., 0::LOOK_POOL, :] + features[..., 1::LOOK_POOL, :]  # beats avg_pool2d
    return (bins[..., 0::LOOK_POOL] + bins[..., 1::LOOK_POOL]) / LOOK_POOL**2


class SecondStage(nn.Module):
    embedding_size = 2 * _SHAPES

    def __init__(self, species: int, others: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_normalised(3, 64, 7, (2, 2)), nn.MaxPool2d(3, 2, 1), nn.ReLU())
        self.blocks = nn.Sequential(*(_Block(*shape) for shape in _BLOCKS.values()))
        self.pitch = nn.Parameter(torch.zeros(_CHANNELS, _ROWS, 1))  # says where a shape was found
        self.shapes = nn.Sequential(*_normalised(_CHANNELS, _SHAPES, 1, (1, 1)), nn.ReLU())
        self.dropout = nn.Dropout(0.1)
        self.head: nn.Module = nn.Linear(self.embedding_size, count_logits(species, others))
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def embed(self, looks: Tensor) -> Tensor:
        """`[look, layer, bin, frame]` to `[look, window, embedding]`, a window for each tile.

        Training learns from them all.
        """
        return self._windows(self.blocks(self._stem(pooled(looks))))

    def embed_last(self, looks: Tensor) -> Tensor:
        """The `[look, embedding]` of the last window of each look, which is `pooled` already.

        That is all that detecting needs.
        """
        found = self._stem(looks)
        *earlier, last = self.blocks
        for block in earlier:
            found = block(found)
        found = last(found[..., -WINDOW_TILES - _BLOCK_REACH :])
        return self._windows(found[..., -WINDOW_TILES:])[:, 0]

    def _stem(self, looks: Tensor) -> Tensor:
        found: Tensor = self.stem(looks.contiguous(memory_format=torch.channels_last))
        return found

    def _windows(self, found: Tensor) -> Tensor:
        steps = self.shapes(found + self.pitch).permute(0, 3, 2, 1).amax(dim=2).float()
        windows = self.dropout(steps).unfold(1, WINDOW_TILES, 1)
        return torch.cat([windows.amax(dim=-1), windows.mean(dim=-1)], dim=-1)

    def load_published(self, weights: Mapping[str, Tensor]) -> None:
        """Take the trunk from ResNet-18's weights, as timm and torchvision name them."""
        layers = {"conv1": self.stem[0], "bn1": self.stem[1]}
        for name, block in zip(_BLOCKS, self.blocks, strict=True):
            assert isinstance(block, _Block)
            layers |= {f"{name}.{part}": layer for part, layer in block.published_layers().items()}
        for name, layer in layers.items():
            layer.load_state_dict({key: weights[f"{name}.{key}"] for key in layer.state_dict()})


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: tuple[int, int]) -> None:
        super().__init__()
        self.change = nn.Sequential(
            *_normalised(inputs, outputs, 3, stride),
            nn.ReLU(inplace=True),
            *_normalised(outputs, outputs, 3, (1, 1)),
        )
        self.shortcut = nn.Sequential()
        if inputs != outputs:
            self.shortcut.extend(_normalised(inputs, outputs, 1, stride))

    def forward(self, found: Tensor) -> Tensor:
        changed: Tensor = self.change(found)
        return changed.add_(self.shortcut(found)).relu_()

    def published_layers(self) -> dict[str, nn.Module]:
        conv1, bn1, _, conv2, bn2 = self.change
        shortcut = {f"downsample.{number}": layer for number, layer in enumerate(self.shortcut)}
        return {"conv1": conv1, "bn1": bn1, "conv2": conv2, "bn2": bn2} | shortcut


def _normalised(inputs: int, outputs: int, kernel: int, stride: tuple[int, int]) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs)]
