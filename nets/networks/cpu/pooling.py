"""Pooling without the places of the maxima, which PyTorch finds even when nothing will learn."""

import numpy as np

from dsp.backends.cpu import simd
from dsp.backends.cpu.jit import kernel
from dsp.backends.cpu.simd import LANES
from dsp.grid import Floats
from nets.networks.cpu.dense import empty_output


@kernel
def max_pool(pictures: Floats) -> Floats:
    """The greatest of the 3 × 3 cells around every second one, or zero: a ReLU follows."""
    _, height, width, channels = pictures.shape
    out = empty_output(pictures, (2, 2), channels)
    for cell, (picture, row, column) in enumerate(np.ndindex(out.shape[:3])):
        for lane in range(0, channels, LANES):
            most = simd.zeros()
            for y in range(max(0, 2 * row - 1), min(height, 2 * row + 2)):
                for x in range(max(0, 2 * column - 1), min(width, 2 * column + 2)):
                    source = (picture * height + y) * width + x
                    _, most = simd.in_order(most, simd.load(pictures, source * channels + lane))
            simd.store(out, cell * channels + lane, most)
    return out
