"""Choosing σ at each column, and mixing the planes by it."""

import numpy as np
from numba import uint64

from dsp.backends.cpu.jit import inner, kernel
from dsp.backends.kernels import ADAPT, ENTROPY_BIAS, SMOOTHER
from dsp.grid import BINS, ENTROPY_REACH, LEAD, TILE, Floats
from dsp.wavelets import SIGMAS

f32 = np.float32
_SIGMAS = np.array(SIGMAS, f32)


@kernel
def moments(planes: Floats, floor: Floats, sums: Floats) -> None:
    first, higher = np.empty(TILE, f32), np.empty(TILE, f32)
    for row, tile, sigma in np.ndindex(planes.shape[:3]):
        plane = planes[row, tile, sigma]
        first[:] = higher[:] = 0
        for k in range(BINS):
            gain = f32(1) / floor[row, tile, k]
            for column in range(plane.shape[1]):
                whitened = plane[k, column] * gain + f32(ENTROPY_BIAS)
                first[column] += whitened
                higher[column] += whitened * whitened * np.sqrt(whitened)
        for column in range(TILE):
            sums[row, sigma, 0, 2 * LEAD + tile * TILE + column] = first[column]
            sums[row, sigma, 1, 2 * LEAD + tile * TILE + column] = higher[column]


@kernel
def track(sums: Floats, fixed: int, sigma: Floats, weights: Floats) -> None:
    weights[:] = 0
    for row in range(len(sums)):
        best = _best_sigmas(sums[row], fixed)
        for time in range(sigma.shape[1]):
            smoothed = f32(0)
            for tap in range(len(SMOOTHER)):
                smoothed += SMOOTHER[tap] * best[time + tap]
            smoothed = min(max(smoothed, _SIGMAS[0]), _SIGMAS[-1])
            above = 1
            while _SIGMAS[above] < smoothed:
                above += 1
            share = (smoothed - _SIGMAS[above - 1]) / (_SIGMAS[above] - _SIGMAS[above - 1])
            sigma[row, time] = smoothed
            weights[row, above - 1, time], weights[row, above, time] = f32(1) - share, share


@inner
def _best_sigmas(sums: Floats, fixed: int) -> Floats:
    """The σ of least local Rényi entropy, which is the logarithm of the concentration, negated."""
    times = sums.shape[2] - 2 * ENTROPY_REACH
    best, most = np.full(times, _SIGMAS[max(fixed, 0)], f32), np.zeros(times, f32)
    if fixed != ADAPT:
        return best
    for sigma in range(len(sums)):
        first, higher = np.zeros(times, f32), np.zeros(times, f32)
        for shift in range(2 * ENTROPY_REACH + 1):
            for time in range(times):
                first[time] += sums[sigma, 0, uint64(time + shift)]
                higher[time] += sums[sigma, 1, uint64(time + shift)]
        for time in range(times):
            concentration = higher[time] / (first[time] ** 2 * np.sqrt(first[time]) + f32(1e-30))
            if concentration > most[time]:
                best[time], most[time] = _SIGMAS[sigma], concentration
    return best


@kernel
def blend(planes: Floats, held: Floats, weights: Floats, power: Floats) -> None:
    power.ravel()[:] = 0
    for row, tile, sigma in np.ndindex(planes.shape[:3]):
        weight = weights[row, sigma, tile * TILE : (tile + 1) * TILE]
        if not weight.any():
            continue
        out, plane = power[row, tile], planes[row, tile, sigma]
        earlier = planes[row, tile - 1, sigma] if tile else held[row, sigma]
        skipped = uint64(earlier.shape[1] - LEAD)
        for k in range(BINS):
            for column in range(LEAD):
                out[k, column] += weight[column] * earlier[k, skipped + uint64(column)]
            for column in range(plane.shape[1] - LEAD):
                out[k, uint64(LEAD + column)] += weight[uint64(LEAD + column)] * plane[k, column]


@kernel
def delay(scalogram: Floats, held: Floats, blanking: bool, later: Floats, power: Floats) -> None:
    for row, tile in np.ndindex(scalogram.shape[:2]):
        earlier = scalogram[row, tile - 1] if tile else held[row]
        skipped = uint64(earlier.shape[1] - LEAD)
        for k in range(BINS):
            for column in range(LEAD):
                later[row, tile, k, column] = earlier[k, skipped + uint64(column)]
            for column in range(scalogram.shape[3] - LEAD):
                later[row, tile, k, uint64(LEAD + column)] = scalogram[row, tile, k, column]
    if blanking:
        squeezed, unsqueezed = power.ravel(), later.ravel()
        for cell in range(len(squeezed)):
            squeezed[cell] = squeezed[cell] if unsqueezed[cell] > 0 else f32(0)
