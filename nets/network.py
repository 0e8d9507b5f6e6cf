"""The CNN-LSTM.

No convolution is padded in time, so a *step* of features depends on its own 36 columns alone and
serves every window that overlaps it. Only the LSTM runs once for each window.
"""

from typing import Final

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from dsp.grid import BINS, TILE, WINDOW

ARCHITECTURE = "cnn-lstm"

POOL = 2  # columns that make a pixel
TILE_PIXELS = TILE // POOL
WINDOW_PIXELS = WINDOW // POOL
STEP_PIXELS = 8
CONTEXT_PIXELS = 10  # that a step reads beyond its stride
WINDOW_STEPS = (WINDOW_PIXELS - CONTEXT_PIXELS) // STEP_PIXELS
TILE_STEPS = TILE_PIXELS // STEP_PIXELS
FEATURES = 128


def picture(power: Tensor, band_floor: Tensor, broad_floor: Tensor) -> Tensor:
    """The network's input, `[row, 2, bin, pixel]`, from the fields of `Tiles`.

    One layer shows what is new in each bin, and the other what stands out from its neighbours.
    Both are ratios, so neither a hydrophone's gain nor its response matters.
    """
    pooled = (power[..., 0::2] + power[..., 1::2]).transpose(1, 2)
    floors = torch.stack([band_floor, broad_floor], dim=1).transpose(2, 3)
    return torch.log(pooled.unsqueeze(1) * (0.25 / floors.unsqueeze(-1)) + 1).flatten(3)


class CnnLstm(nn.Module):
    """Logits: whale; then one for each of `species`, and one for other whales; then `others`."""

    window_steps: Final[int] = WINDOW_STEPS
    tile_steps: Final[int] = TILE_STEPS

    def __init__(self, species: int, others: int) -> None:
        super().__init__()
        self.species = species
        self.lower = nn.Sequential(
            *_convolution(2, 16, (4, 2), (2, 2)),
            *_convolution(16, 32, (3, 3), (2, 1)),
            *_convolution(32, 48, (3, 3), (2, 2)),
            *_convolution(48, 64, (3, 3), (2, 2)),
        )
        self.pitch = nn.Parameter(torch.zeros(64, BINS // 16, 1))  # says where a shape was found
        self.upper = nn.Sequential(*_convolution(64, FEATURES, (5, 1), (1, 1)))
        self.dropout = nn.Dropout(0.1)
        self.lstm = nn.LSTM(FEATURES, 64, batch_first=True)
        self.head = nn.Linear(64 + FEATURES, 2 + species + others)

    def encode(self, pictures: Tensor) -> Tensor:
        """`[row, step, feature]`."""
        shapes = self.lower(pictures.contiguous(memory_format=torch.channels_last))
        steps: Tensor = self.upper(shapes + self.pitch)
        return steps.permute(0, 3, 2, 1).amax(dim=2)

    def logits(self, steps: Tensor, stride: int) -> Tensor:
        """`[row, window, logit]` for the windows that start every `stride` steps."""
        windows = self.dropout(steps).unfold(1, self.window_steps, stride).transpose(2, 3)
        sequences = windows.flatten(0, 1)
        states, _ = self.lstm(sequences)
        logits: Tensor = self.head(torch.cat([states.amax(dim=1), sequences.mean(dim=1)], dim=1))
        return logits.view(windows.shape[0], windows.shape[1], -1)

    def scores(self, steps: Tensor, stride: int) -> Tensor:
        """`[row, window, score]`: whale, each species, each other class."""
        logits = self.logits(steps, stride)
        whale = logits[..., :1].sigmoid()
        shares = logits[..., 1 : self.species + 2].softmax(dim=-1)[..., :-1]
        return torch.cat([whale, whale * shares, logits[..., self.species + 2 :].sigmoid()], dim=-1)

    def forward(self, pictures: Tensor) -> Tensor:
        """The scores of a window every tile. TorchScript keeps every method that this calls."""
        return self.scores(self.encode(pictures), self.tile_steps)

    def fold_batch_norms(self) -> None:
        """Make an evaluating network faster, and unfit for further training."""
        for layers in (self.lower, self.upper):
            for i in range(0, len(layers), 3):
                convolution, norm = layers[i], layers[i + 1]
                assert isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
                layers[i], layers[i + 1] = fuse_conv_bn_eval(convolution, norm), nn.Identity()


def _convolution(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]
) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, ((kernel[0] - 1) // 2, 0), bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
