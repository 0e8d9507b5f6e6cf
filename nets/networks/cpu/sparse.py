"""A convolution that skips zeros. Deep in a network, ReLUs leave three quarters of them."""

from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dsp.backends.cpu import simd
from dsp.backends.cpu.jit import inner, kernel
from dsp.backends.cpu.simd import LANES
from dsp.grid import Floats
from nets.networks.cpu.dense import empty_output

# A *panel* of weights joins so many inputs to so many outputs, and stays in the first cache.
_INPUTS, _OUTPUTS = 64, 4 * LANES
_CACHE_LINE = 16  # floats


class Sparse:
    """`weights` are `[output, input, row, column]`, and must divide into whole panels."""

    def __init__(self, weights: Floats, bias: Floats, stride: tuple[int, int]) -> None:
        outputs, inputs, size, _ = weights.shape
        split = weights.reshape(outputs // _OUTPUTS, -1, inputs // _INPUTS, _INPUTS, size, size)
        self._panels = simd.aligned_copy(split.transpose(0, 2, 4, 5, 3, 1))
        self._bias = bias
        self._stride = stride

    def __call__(self, pictures: Floats) -> Floats:
        return _convolve(pictures, self._panels, self._bias, self._stride)


class _Nonzero(NamedTuple):
    """The inputs that are not zero, in a list for each group of `_INPUTS` and each cell."""

    values: Floats
    places: NDArray[np.uint16]  # of their weights in a panel
    edges: NDArray[np.uint64]  # of the lists


@kernel
def _convolve(pictures: Floats, panels: Floats, bias: Floats, stride: tuple[int, int]) -> Floats:
    out = empty_output(pictures, stride, len(bias))
    sums = out.reshape(-1, len(bias))
    for cell, channel in np.ndindex(sums.shape):
        sums[cell, channel] = bias[channel]
    cells = pictures.reshape(-1, panels.shape[1], _INPUTS)
    values, places, edges = _nonzero(cells)
    sources = _sources(pictures, out, panels.shape[2], stride)
    pace = _INPUTS * _OUTPUTS // _CACHE_LINE // len(sums) + 1

    for bundle, group, down, across in np.ndindex(panels.shape[:4]):
        panel = panels[bundle, group, down, across]
        for cell in range(len(sums)):
            for line in range(cell * pace, (cell + 1) * pace):
                simd.prefetch(panel, panel.size + line * _CACHE_LINE)  # of the next panel
            source = sources[down, across, cell]
            if source < 0:
                continue
            at, own = cell * len(bias) + bundle * _OUTPUTS, group * len(cells) + source
            a, b = simd.load(sums, at), simd.load(sums, at + LANES)
            c, d = simd.load(sums, at + 2 * LANES), simd.load(sums, at + 3 * LANES)
            for i in range(edges[own], edges[own + 1]):
                a = simd.multiply_add(values[i], simd.load(panel, places[i]), a)
                b = simd.multiply_add(values[i], simd.load(panel, places[i] + LANES), b)
                c = simd.multiply_add(values[i], simd.load(panel, places[i] + 2 * LANES), c)
                d = simd.multiply_add(values[i], simd.load(panel, places[i] + 3 * LANES), d)
            for number, total in enumerate((a, b, c, d)):
                simd.store(sums, at + number * LANES, total)
    return out


@inner
def _nonzero(cells: Floats) -> _Nonzero:
    """Of `cells[cell, group, input]`."""
    values, places = np.empty(cells.size, np.float32), np.empty(cells.size, np.uint16)
    edges = np.empty(cells.size // _INPUTS + 1, np.uint64)
    edges[0] = count = uint64(0)
    for group, cell in np.ndindex(cells.shape[1], len(cells)):
        for channel in range(_INPUTS):
            value = cells[cell, group, channel]
            values[count], places[count] = value, channel * _OUTPUTS
            count += uint64(value != 0)  # a branch would be mispredicted half of the time
        edges[group * len(cells) + cell + 1] = count
    return _Nonzero(values, places, edges)


@inner
def _sources(
    pictures: Floats, out: Floats, size: int, stride: tuple[int, int]
) -> NDArray[np.int64]:
    """`[down, across, cell of out]`: the cell of `pictures` under that weight, or −1 in padding."""
    count, height, width, _ = pictures.shape
    sources = np.empty((size, size, count, out.shape[1], out.shape[2]), np.int64)
    for down, across, picture, row, column in np.ndindex(sources.shape):
        y, x = row * stride[0] + down - size // 2, column * stride[1] + across - size // 2
        is_inside = 0 <= y < height and 0 <= x < width
        cell = (picture * height + y) * width + x
        sources[down, across, picture, row, column] = cell if is_inside else -1
    return sources.reshape(size, size, -1)
