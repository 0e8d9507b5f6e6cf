"""A plain convolution, as a matrix product that reads its patches where they lie."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dsp.backends.cpu import simd
from dsp.backends.cpu.jit import inner, kernel
from dsp.backends.cpu.simd import LANES, ROWS
from dsp.grid import Floats

Places = NDArray[np.int64]  # in a flattened array


class Dense:
    """`weights` are `[output, input, row, column]`. Outputs must be a multiple of `LANES`."""

    def __init__(self, weights: Floats, bias: Floats, stride: tuple[int, int]) -> None:
        outputs, _, size, _ = weights.shape
        by_panel = weights.reshape(-1, LANES, *weights.shape[1:]).transpose(0, 3, 4, 2, 1)
        self._panels = simd.aligned_copy(by_panel).reshape(outputs // LANES, size, -1, LANES)
        self._bias = bias
        self._stride = stride

    def __call__(self, pictures: Floats) -> Floats:
        return _convolve(pictures, self._panels, self._bias, self._stride)


@kernel
def _convolve(pictures: Floats, panels: Floats, bias: Floats, stride: tuple[int, int]) -> Floats:
    size, (_, height, width, inputs) = panels.shape[1], pictures.shape
    out = empty_output(pictures, stride, len(bias))
    source = padded(pictures, size // 2, height + size - 1, width + size - 1)
    taps = np.empty(panels.shape[:2], np.int64)  # each is a whole row of a patch
    for panel, row in np.ndindex(taps.shape):
        taps[panel, row] = row * source.shape[2] * inputs
    starts = corners(source, out.shape[1:3], stride)
    multiply(source.ravel(), starts, taps, panels, bias, out.ravel())
    return out


@inner
def empty_output(pictures: Floats, stride: tuple[int, int], channels: int) -> Floats:
    """Room for what a padded layer with this stride makes of `pictures`."""
    count, height, width, _ = pictures.shape
    rows, columns = -(-height // stride[0]), -(-width // stride[1])
    return simd.aligned(count * rows * columns * channels).reshape(count, rows, columns, channels)


@inner
def padded(pictures: Floats, margin: int, rows: int, columns: int) -> Floats:
    """Larger pictures of zeros, which hold these `margin` from the top and the left."""
    count, height, _, channels = pictures.shape
    out = simd.aligned(count * rows * columns * channels)
    out[:] = 0
    for picture, row in np.ndindex(count, height):
        line = pictures[picture, row].ravel()
        start = ((picture * rows + row + margin) * columns + margin) * channels
        for i in range(len(line)):
            out[uint64(start + i)] = line[i]
    return out.reshape(count, rows, columns, channels)


@inner
def corners(pictures: Floats, patches: tuple[int, ...], stride: tuple[int, int]) -> Places:
    """Where each patch begins, for so many `patches` down and across each picture."""
    count, rows, columns, channels = pictures.shape
    places = np.empty((count, patches[0], patches[1]), np.int64)
    for picture, row, column in np.ndindex(places.shape):
        cell = (picture * rows + row * stride[0]) * columns + column * stride[1]
        places[picture, row, column] = cell * channels
    return places.ravel()


@inner
def multiply(
    source: Floats, starts: Places, taps: Places, panels: Floats, bias: Floats, out: Floats
) -> None:
    """Fill `out[start, panel, lane]` from `panels[panel, tap, depth, lane]`.

    A panel's tap is multiplied by the run of `source` that begins at `start + taps[panel, tap]`.
    """
    count, depth, panel_size = len(panels), panels.shape[2], panels[0].size
    blocks = np.zeros((-(-len(starts) // ROWS), ROWS), np.int64)
    for row in range(len(starts)):
        blocks[row // ROWS, row % ROWS] = starts[row]
    pace = -(-LANES // len(blocks))
    for panel in range(count):
        # The weights overflow the caches, so the next panel is fetched while this one is used.
        ahead = (panel + 1) * panel_size
        for block in range(len(blocks)):
            own_starts, place = blocks[block], panel * panel_size
            sums = simd.block_of(simd.load(bias, panel * LANES))
            for tap in range(taps.shape[1]):
                for offset in range(taps[panel, tap], taps[panel, tap] + depth):
                    simd.prefetch(panels, ahead)
                    weights = simd.load(panels, place)
                    sums = simd.add_products(source, own_starts, offset, weights, sums)
                    place, ahead = place + LANES, ahead + pace
            for row in range(ROWS):
                if block * ROWS + row < len(starts):
                    simd.store(out, ((block * ROWS + row) * count + panel) * LANES, sums[row])
