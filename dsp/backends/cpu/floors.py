"""The noise floors, the empty bands, and the planes measured against a floor."""

import numpy as np
from numba import uint64
from numpy.typing import NDArray

from dsp.backends.cpu import simd
from dsp.backends.cpu.jit import inner, kernel
from dsp.backends.cpu.simd import LANES
from dsp.empty_bands import CLIFF, LEAKAGE
from dsp.floor import DROWNING, DYNAMIC_RANGE, HISTORY, QUANTILE, SETTLED, SILENCE
from dsp.grid import BINS, MARGIN, POOL, STEP, TILE, TILE_FRAMES, VOICES, Floats
from dsp.wavelets import MAX_SHIFT

f32 = np.float32
_HALF_OCTAVE = VOICES // 2


@kernel
def levels(scalogram: Floats, level: Floats, history: Floats) -> None:
    columns = np.empty(TILE, f32)
    for row, tile in np.ndindex(scalogram.shape[:2]):
        columns[:] = 0
        for k in range(BINS):
            total = f32(0)
            for column in range(scalogram.shape[3]):
                total += scalogram[row, tile, k, column]
                columns[column] += scalogram[row, tile, k, column]
            level[row, tile, k] = total / f32(TILE)
        is_heard = columns.min() > SILENCE
        for k in range(BINS):
            kept = max(level[row, tile, k], f32(1e-30)) if is_heard else f32(0)
            history[row, HISTORY - 1 + tile, k] = kept


@kernel
def floors(
    spans: Floats, history: Floats, blanking: bool, spectra: Floats, scalogram: Floats
) -> None:
    for row, tile in np.ndindex(scalogram.shape[:2]):
        level, band = spectra[0, row, tile], spectra[1, row, tile]
        broad, for_entropy = spectra[2, row, tile], spectra[3, row, tile]
        quartile, tiles_heard = _lower_quartile(history[row, tile : tile + HISTORY])
        out_of_range = f32(DYNAMIC_RANGE) * level.max()
        for k in range(BINS):
            band[k] = max(quartile[k] if tiles_heard else level[k], out_of_range)
            band[k] = max(band[k], f32(SILENCE / BINS))
        median = _median_of_the_octave(band)
        for k in range(BINS):
            broad[k] = min(band[k], median[k])
            for_entropy[k] = band[k] if tiles_heard >= SETTLED else broad[k]
        if not blanking:
            continue

        leaked = max(out_of_range, f32(LEAKAGE) * _rumble(spans[row], tile))
        nearby_floor, nearby_level = _most_nearby(broad), _most_nearby(level)
        for k in range(BINS):
            is_past_an_edge = (
                band[k] < f32(CLIFF) * nearby_floor[k] and level[k] < f32(CLIFF) * nearby_level[k]
            )
            if is_past_an_edge or level[k] < leaked:
                for_entropy[k] = DROWNING
                scalogram[row, tile, k] = 0


@kernel
def ratios(plane: Floats, floor: Floats, gain: np.float32, layer: int, out: Floats) -> None:
    for row, tile in np.ndindex(plane.shape[:2]):
        for k in range(BINS):
            scale = gain / f32(POOL) / floor[row, tile, k]
            for frame in range(plane.shape[3] // POOL):
                pooled = plane[row, tile, k, POOL * frame] + plane[row, tile, k, POOL * frame + 1]
                out[row, layer, k, uint64(tile * TILE_FRAMES + frame)] = f32(1) + scale * pooled


@inner
def _lower_quartile(recent: Floats) -> tuple[Floats, int]:
    """Of each bin in the tiles of `recent[tile, bin]` that were heard, and their number."""
    starts, heard = np.empty(len(recent), np.int64), 0
    for tile in range(len(recent)):
        starts[heard] = tile * BINS
        heard += recent[tile, 0] != 0
    return _ranked(recent.ravel(), starts[:heard], int(QUANTILE * max(heard - 1, 0))), heard


@inner
def _median_of_the_octave(spectrum: Floats) -> Floats:
    reflected = np.empty(BINS + 2 * _HALF_OCTAVE, f32)
    for k in range(len(reflected)):
        reflected[k] = spectrum[BINS - 1 - abs(BINS - 1 - abs(k - _HALF_OCTAVE))]
    return _ranked(reflected, np.arange(2 * _HALF_OCTAVE + 1), _HALF_OCTAVE)


@inner
def _ranked(values: Floats, starts: NDArray[np.int64], rank: int) -> Floats:
    """Each bin's value of that rank, among the spectra that begin at `starts`.

    It is an insertion sort that keeps only the lowest, in many bins at once.
    """
    lowest = simd.aligned((rank + 1) * BINS)
    lowest[:] = np.finfo(f32).max
    for lane in range(0, BINS, LANES):
        for start in starts:
            carried = simd.load(values, start + lane)
            for place in range(lane, len(lowest), BINS):
                held, carried = simd.in_order(simd.load(lowest, place), carried)
                simd.store(lowest, place, held)
    return lowest[-BINS:]


@inner
def _most_nearby(spectrum: Floats) -> Floats:
    """The greatest value from which squeezing can reach each bin."""
    most = spectrum.copy()
    for shift in range(1, MAX_SHIFT + 1):
        for k in range(len(most) - shift):
            most[k] = max(most[k], spectrum[uint64(k + shift)])
        for k in range(len(most) - shift):
            most[uint64(k + shift)] = max(most[uint64(k + shift)], spectrum[k])
    return most


@inner
def _rumble(span: Floats, tile: int) -> np.float32:
    """A tile's power, below the band too, but without slow drift, which does not leak."""
    total = f32(0)
    for column in range(tile * TILE, (tile + 1) * TILE):
        total += (span[MARGIN + (column + 1) * STEP] - span[MARGIN + column * STEP]) ** 2
    return total / f32(TILE)
