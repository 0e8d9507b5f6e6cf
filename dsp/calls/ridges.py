"""Ridges: the paths through a squeezed plane that stay above what lies around them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsp.backends.cpu.jit import inner, kernel
from dsp.calls.whitened import MEAN_NOISE, Whitened
from dsp.grid import BINS, FRAME_S, FREQS_HZ, Floats
from dsp.wavelets import MAX_WIDTH_S, REFERENCE, SIGMAS

Indices = NDArray[np.intp]

# Each bin's wavelet's standard deviation in time, in frames.
WIDTHS = np.minimum(SIGMAS[REFERENCE] / FREQS_HZ, MAX_WIDTH_S) / FRAME_S
HALF_WIDTH = 2  # bins on each side that hold a ridge's power

_QUIET = 0.7  # the mean logarithm in plain noise
_BIAS = 0.85  # what a cell must exceed its surroundings by, in logarithms, to count for a ridge
_JUMP_COSTS = np.array([0, 0.15, 0.45, 0.8, 1.15, 1.5], np.float32)  # by bins in a frame
_MOST_CREDIT = 2.5  # that a path carries into a gap, so that a loud call bridges no long one
_LEAST_EVIDENCE = 1.5
_CLEAR_GAIN = 0.8  # noise seldom passes it, so what does counts for more
_INDEPENDENCE = np.minimum(1, 0.6 / WIDTHS).astype(np.float32)  # of the noise from frame to frame


class Points(NamedTuple):
    """The points of some ridges: ridge after ridge, and along each a point for every frame."""

    ridge: Indices  # its number
    frame: Indices
    bin: Floats  # with its fraction
    ratio: Floats  # of its power, less the noise, to one bin's floor
    evidence: Floats  # that it is not noise, in which a whole ridge's seldom adds up to 3

    def only(self, chosen: NDArray[np.bool_] | slice) -> "Points":
        return Points._make(each[chosen] for each in self)

    def during(self, first: int, stop: int) -> "Points":
        return self.only((self.frame >= first) & (self.frame < stop))

    def beside(self, others: "Points") -> "Points":
        fields: Iterable[tuple[Any, Any]] = zip(self, others, strict=True)
        return Points._make(np.concatenate(pair) for pair in fields)

    def bounds(self) -> Indices:
        """Where each ridge starts among the points, and then where the last one stops."""
        goes_on = (self.ridge[1:] == self.ridge[:-1]) & (self.frame[1:] == self.frame[:-1] + 1)
        return np.flatnonzero(np.concatenate([[True], ~goes_on, [True]]))


def find_ridges(plane: Whitened) -> Points:
    """The ridges of a plane, the one with the loudest point first."""
    gains, before, after = np.empty((3, *plane.logs.shape), np.float32)
    np.maximum(plane.around, _QUIET, out=gains)
    np.subtract(plane.logs, gains, out=gains)
    gains -= _BIAS
    _accumulate(gains, 1, before)
    _accumulate(gains, -1, after)
    seeds = np.flatnonzero(gains > 0)
    seeds = seeds[before.ravel()[seeds] + after.ravel()[seeds] > 2 * _LEAST_EVIDENCE]
    seeds = seeds[np.argsort(-plane.logs.ravel()[seeds])]
    ridges, cells, evidence = _trace(gains, before, after, seeds)

    frames, bins = np.divmod(cells, BINS)
    near = (bins[:, None] + np.arange(-HALF_WIDTH, HALF_WIDTH + 1)).clip(0, BINS - 1)
    ratios = plane.ratio[frames[:, None], near]
    weights = ratios**2 + 1e-6
    return Points(
        ridge=ridges,
        frame=frames,
        bin=((weights * near).sum(axis=1) / weights.sum(axis=1)).astype(np.float32),
        ratio=np.maximum((ratios - MEAN_NOISE).sum(axis=1), 0.1),
        evidence=evidence,
    )


@kernel
def _accumulate(gains: Floats, step: int, sums: Floats) -> None:
    """The gain of the best path that reaches each cell, going forwards or else backwards."""
    reach, frames = len(_JUMP_COSTS) - 1, len(gains)
    last, best = np.zeros(BINS + 2 * reach, np.float32), np.empty(BINS, np.float32)
    for count in range(frames):
        frame = count if step > 0 else frames - 1 - count
        best[:] = 0
        for shift in range(2 * reach + 1):
            cost, shifted = _JUMP_COSTS[abs(shift - reach)], last[shift:]
            for k in range(BINS):
                best[k] = max(best[k], shifted[k] - cost)
        for k in range(BINS):
            last[reach + k] = gains[frame, k] + min(best[k], np.float32(_MOST_CREDIT))
            sums[frame, k] = last[reach + k]


@kernel
def _trace(
    gains: Floats, before: Floats, after: Floats, seeds: Indices
) -> tuple[Indices, Indices, Floats]:
    """Each point's ridge, its cell of the flattened plane and its evidence. None share a cell."""
    taken = np.zeros(gains.shape, np.bool_)
    path = np.empty(len(gains), np.intp)
    ridges, cells = np.empty(gains.size, np.intp), np.empty(gains.size, np.intp)
    evidence = np.empty(gains.size, np.float32)
    count = filled = 0
    for seed in seeds:
        frame, k = seed // BINS, seed % BINS
        if taken[frame, k]:
            continue
        path[frame] = k
        first = _follow(gains, before, taken, path, frame, -1)
        last = _follow(gains, after, taken, path, frame, 1)
        total = 0.0
        for frame in range(first, last + 1):
            k, point = path[frame], filled + frame - first
            gain = gains[frame, k]
            evidence[point] = (gain + 2 * max(0, gain - _CLEAR_GAIN)) * _INDEPENDENCE[k]
            total += evidence[point]
            taken[frame, max(0, k - HALF_WIDTH - 1) : k + HALF_WIDTH + 2] = True
            ridges[point], cells[point] = count, frame * BINS + k
        if total >= _LEAST_EVIDENCE and last - first >= 2:
            filled += last + 1 - first
            count += 1
    return ridges[:filled].copy(), cells[:filled], evidence[:filled].copy()


@inner
def _follow(
    gains: Floats,
    sums: Floats,
    taken: NDArray[np.bool_],
    path: Indices,
    frame: int,
    step: int,
) -> int:
    """Fill in `path` from `frame` on, for as long as that gains. Gives its last frame."""
    reach, end = len(_JUMP_COSTS) - 1, frame
    while 0 <= frame + step < len(gains):
        here, best, to = path[frame], 0.0, -1
        frame += step
        for k in range(max(0, here - reach), min(BINS, here + reach + 1)):
            worth = sums[frame, k] - _JUMP_COSTS[abs(k - here)]
            if worth > best:
                best, to = worth, k
        if to < 0 or taken[frame, to]:
            break
        path[frame] = to
        if gains[frame, to] > 0:
            end = frame
    return end
