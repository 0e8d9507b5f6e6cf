"""A 3 × 3 convolution with a quarter of the multiplications (Lavin and Gray, 2016).

A patch of 6 × 6 cells gives 4 × 4 outputs. Like a Fourier transform, `_ANALYSIS` turns the patch
into a *spectrum* in which convolving is one product at each point, and `_SYNTHESIS` turns it back.
"""

import numpy as np
from numpy.typing import NDArray

from dsp.backends.cpu import simd
from dsp.backends.cpu.jit import inner, kernel
from dsp.backends.cpu.simd import LANES
from dsp.grid import Floats
from nets.networks.cpu.dense import corners, empty_output, multiply, padded

_SIZE, _STEP = 6, 4
_POINTS = (0, 1, -1, 2, -0.5)  # and infinity; these keep rounding small
_PATCHES_AT_ONCE = 16  # their spectra stay in the second cache


def _powers(terms: int) -> NDArray[np.float32]:
    """`[point, term]`, which evaluates a polynomial at each point."""
    finite = np.vander(_POINTS, terms, increasing=True)
    return np.vstack([finite, np.eye(terms)[-1]], dtype=np.float32)


_ANALYSIS = np.linalg.inv(_powers(_SIZE)).T.copy()
_SYNTHESIS = _powers(_STEP).T.copy()


class Winograd:
    """`weights` are `[output, input, 3, 3]`. Both counts must be multiples of `LANES`."""

    def __init__(self, weights: Floats, bias: Floats) -> None:
        outputs, inputs = weights.shape[:2]
        spectra = np.kron(_powers(3), _powers(3)) @ weights.reshape(-1, 9).T
        by_panel = spectra.reshape(-1, LANES, inputs).transpose(0, 2, 1)
        self._panels = simd.aligned_copy(by_panel).reshape(-1, 1, inputs, LANES)
        self._bias = np.zeros((_SIZE, _SIZE, outputs), np.float32)
        self._bias[_POINTS.index(1), _POINTS.index(1)] = bias  # which reaches every output once

    def __call__(self, pictures: Floats) -> Floats:
        return _convolve(pictures, self._panels, self._bias)


@kernel
def _convolve(pictures: Floats, panels: Floats, bias: Floats) -> Floats:
    (_, height, width, inputs), outputs = pictures.shape, bias.shape[2]
    out = empty_output(pictures, (1, 1), outputs)
    down, across = -(-height // _STEP), -(-width // _STEP)
    source = padded(pictures, 1, down * _STEP + 2, across * _STEP + 2)
    patches = corners(source, (down, across), (_STEP, _STEP))
    spectra, products = _scratch(_PATCHES_AT_ONCE, inputs), _scratch(_PATCHES_AT_ONCE, outputs)
    half_in, half_out = _scratch(1, inputs)[0], _scratch(1, outputs)[0]
    starts = np.empty(_PATCHES_AT_ONCE, np.int64)
    taps = np.empty((len(panels), 1), np.int64)
    for each in range(len(starts)):
        starts[each] = each * spectra[0].size
    for panel in range(len(panels)):
        taps[panel, 0] = panel * LANES // outputs * inputs  # its own point of a spectrum

    for first in range(0, len(patches), _PATCHES_AT_ONCE):
        count = min(_PATCHES_AT_ONCE, len(patches) - first)
        for each in range(count):
            patch = source.ravel()[patches[first + each] :]
            _mix(_ANALYSIS, patch, source.shape[2] * inputs, _SIZE * inputs, half_in.ravel())
            for row in range(_SIZE):
                _mix(_ANALYSIS, half_in[row], inputs, inputs, spectra[each, row])
        multiply(spectra.ravel(), starts[:count], taps, panels, bias.ravel(), products.ravel())
        for each in range(count):
            line = _SIZE * outputs
            _mix(_SYNTHESIS, products[each].ravel(), line, line, half_out.ravel())
            picture, place = divmod(first + each, down * across)
            top, left = place // across * _STEP, place % across * _STEP
            for row in range(min(_STEP, height - top)):
                cells = out[picture, top + row, left:].ravel()
                _mix(_SYNTHESIS[: width - left], half_out[row], outputs, outputs, cells)
    return out


@inner
def _scratch(patches: int, channels: int) -> Floats:
    """`[patch, row, (column, channel)]`."""
    return simd.aligned(patches * _SIZE * _SIZE * channels).reshape(patches, _SIZE, -1)


@inner
def _mix(matrix: Floats, source: Floats, stride: int, length: int, target: Floats) -> None:
    """`matrix` times six runs of `length` floats, which begin `stride` apart in `source`."""
    for lane in range(0, length, LANES):
        for row in range(len(matrix)):
            total = simd.zeros()
            for run in range(_SIZE):
                values = simd.load(source, run * stride + lane)
                total = simd.multiply_add(matrix[row, run], values, total)
            simd.store(target, row * length + lane, total)
