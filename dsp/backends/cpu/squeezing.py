"""From audio to squeezed planes, which is most of the transform's work."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dsp.backends.cpu import simd
from dsp.backends.cpu.jit import inner, kernel
from dsp.backends.cpu.simd import LANES
from dsp.grid import BINS, TILE, VOICES, Floats
from dsp.wavelets import MAX_SHIFT, REFERENCE, filter_bank

f32 = np.float32
Ints = NDArray[np.int32]

_GROUP = 3  # wavelets that run together: their sums fill twelve of AVX2's sixteen registers
_BINS_PER_ATANH = f32(2 * VOICES / np.log(2))
_MAX_TANH = f32(np.tanh(MAX_SHIFT / _BINS_PER_ATANH))


class Grouped(NamedTuple):
    """A level's distinct wavelets, from short to long. Low bins have one for several σ."""

    taps: Floats  # [parity, all groups end to end, (wavelet of the group, 2)]
    edges: Ints  # of the groups, in `taps`
    bins: Ints  # [wavelet]
    wavelets: Ints  # [σ, voice]


@cache
def grouped(depth: int) -> Grouped:
    level = filter_bank()[depth]
    filters = [level.taps[:, start:stop] for start, stop in level.bounds.reshape(-1, 2)]
    keys = [(taps.shape[1], taps.tobytes()) for taps in filters]
    place = {key: number for number, key in enumerate(keys)}
    distinct = sorted(place)
    wavelet = {key: number for number, key in enumerate(distinct)}
    distinct += distinct[-1:] * (-len(distinct) % _GROUP)

    groups = np.array([place[key] for key in distinct]).reshape(-1, _GROUP)
    edges = np.cumsum([0, *(filters[group[-1]].shape[1] for group in groups)], dtype=np.int32)
    taps = np.zeros((2, edges[-1], _GROUP, 2), f32)
    for group, member in np.ndindex(groups.shape):
        own = filters[groups[group, member]]
        taps[:, edges[group] : edges[group] + own.shape[1], member] = own
    sigmas, voices = level.bounds.shape[:2]
    return Grouped(
        taps=taps.reshape(2, -1, 2 * _GROUP),
        edges=edges,
        bins=(level.first_bin + groups.ravel() % voices).astype(np.int32),
        wavelets=np.array([wavelet[key] for key in keys], np.int32).reshape(sigmas, voices),
    )


@kernel
def halve(signal: Floats, taps: Floats, halved: Floats) -> None:
    reach, length = len(taps), halved.shape[1]
    between = np.zeros(length + 2 * reach, f32)
    for row in range(len(signal)):
        samples, out, inner = signal[row], halved[row], between[reach:]
        for i in range(length):
            out[i] = f32(0.5) * samples[2 * i]
            inner[i] = samples[2 * i + 1]
        for k in range(reach):
            tap, after, before = taps[k], between[reach + k :], between[reach - k - 1 :]
            for i in range(length):
                out[i] += tap * (after[i] + before[i])


@kernel
def squeeze(
    signal: Floats,
    taps: Floats,
    edges: Ints,
    bins: Ints,
    wavelets: Ints,
    margin: int,
    step: int,
    planes: Floats,
    scalogram: Floats,
) -> None:
    longest = edges[-1] - edges[-2]
    reach = (longest + step - 1) // step  # columns
    phases = np.empty((step, TILE + 2 * reach), f32)
    folded = _aligned(longest)
    even, odd = _aligned(2 * len(bins)), _aligned(2 * len(bins))
    energy = _aligned(len(bins))
    cells = np.empty((len(bins), LANES), np.uint32)
    for row, tile in np.ndindex(planes.shape[:2]):
        _deal(signal[row, margin + (tile * TILE - reach) * step :], phases)
        for column in range(0, TILE, LANES):
            _fold(phases, reach + column, f32(1), folded)
            _multiply(taps[0], edges, folded, even)
            _fold(phases, reach + column, f32(-1), folded)
            _multiply(taps[1], edges, folded, odd)
            _locate(even, odd, bins, column, energy, cells)
            for wavelet in wavelets[REFERENCE]:
                line = scalogram[row, tile, bins[wavelet]]
                simd.store(line, column, simd.load(energy, wavelet * LANES))
            for sigma in range(len(wavelets)):
                _scatter(wavelets[sigma], energy, cells, planes[row, tile, sigma].ravel())


@inner
def _aligned(rows: int) -> Floats:
    return simd.aligned(rows * LANES).reshape(rows, LANES)


@inner
def _deal(samples: Floats, phases: Floats) -> None:
    """Lay out `phases[sample of a step, column]`, so that a frame's neighbours lie beside it."""
    step, columns = phases.shape
    for phase in range(step):
        for column in range(columns):
            phases[phase, column] = samples[uint64(column * step + phase)]


@inner
def _fold(phases: Floats, first_column: int, sign: np.float32, folded: Floats) -> None:
    """Add each frame's first half, reversed and times `sign`, to its second."""
    step, columns = phases.shape
    after = before = first_column
    phase = 0
    for offset in range(len(folded)):
        later = simd.load(phases, phase * columns + after)
        earlier = simd.load(phases, (step - phase if phase else 0) * columns + before)
        simd.store(folded, offset * LANES, simd.multiply_add(sign, earlier, later))
        if phase == 0:
            before -= 1
        phase += 1
        if phase == step:
            phase, after = 0, after + 1


@inner
def _multiply(taps: Floats, edges: Ints, folded: Floats, products: Floats) -> None:
    """The matrix product of a ragged filter bank with the folded frames."""
    for group in range(len(edges) - 1):
        w0 = v0 = w1 = v1 = w2 = v2 = simd.zeros()
        for offset in range(edges[group + 1] - edges[group]):
            frames, tap = simd.load(folded, offset * LANES), uint64(edges[group] + offset)
            w0 = simd.multiply_add(taps[tap, 0], frames, w0)
            v0 = simd.multiply_add(taps[tap, 1], frames, v0)
            w1 = simd.multiply_add(taps[tap, 2], frames, w1)
            v1 = simd.multiply_add(taps[tap, 3], frames, v1)
            w2 = simd.multiply_add(taps[tap, 4], frames, w2)
            v2 = simd.multiply_add(taps[tap, 5], frames, v2)
        for number, total in enumerate((w0, v0, w1, v1, w2, v2)):
            simd.store(products, (2 * _GROUP * group + number) * LANES, total)


@inner
def _locate(
    even: Floats, odd: Floats, bins: Ints, column: int, energy: Floats, cells: NDArray[np.uint32]
) -> None:
    """Each coefficient's energy and its cell in the plane, which is past the end if dropped."""
    for wavelet in range(len(bins)):
        own_bin = bins[wavelet]
        for lane in range(energy.shape[1]):
            w_re, v_im = even[2 * wavelet, lane], even[2 * wavelet + 1, lane]
            w_im, v_re = odd[2 * wavelet, lane], odd[2 * wavelet + 1, lane]
            power = w_re * w_re + w_im * w_im
            detune = v_im * w_re - v_re * w_im
            total = f32(2) * power + detune
            near = abs(detune) < _MAX_TANH * total
            # ln(1 + d) = 2 atanh(d / (2 + d)), whose series is short enough to beat a logarithm.
            z = (detune if near else f32(0)) / max(total, f32(1e-37))
            shift = _BINS_PER_ATANH * z * (f32(1) + z * z * (f32(1 / 3) + z * z * f32(1 / 5)))
            target = own_bin + np.int32(np.floor(shift + f32(0.5)))
            energy[wavelet, lane] = power
            cells[wavelet, lane] = target * TILE + column + lane if near else BINS * TILE


@inner
def _scatter(wavelets: Ints, energy: Floats, cells: NDArray[np.uint32], plane: Floats) -> None:
    for wavelet in wavelets:
        for lane in range(LANES):
            cell = cells[uint64(wavelet), lane]
            if cell < len(plane):
                plane[cell] += energy[uint64(wavelet), lane]
