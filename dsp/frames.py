"""Transforming a whole recording at once, through the streaming code."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dsp.backends.cpu import CpuKernels
from dsp.bands import MAIN, Band
from dsp.frontend import BATCH_TILES, FrontEnd, make_front_end
from dsp.grid import BINS, FIRST_COLUMN, TILE, Array, Floats, Tiles
from dsp.swt import SlidingSWT
from dsp.tiler import Tiler, as_frames


@dataclass(frozen=True)
class Frames:
    power: Floats  # [time, freq]; a column adds up to the signal's mean square at that time
    sigma: Floats  # [time]
    times_s: NDArray[np.float64]
    freqs_hz: NDArray[np.float64]


def adaptive_swt(samples: ArrayLike, rate_hz: float, *, sigma: float | None = None) -> Frames:
    """The adaptive synchrosqueezed wavelet transform of mono `samples`.

    Give `sigma`, one of `dsp.wavelets.SIGMAS`, for the plain SWT of that fixed width.
    """
    return _transform_mono(SlidingSWT(CpuKernels(), sigma=sigma), samples, rate_hz)


def transform(samples: ArrayLike, rate_hz: float, kind: str, band: Band = MAIN) -> Frames:
    """Mono `samples` through `aswt`, `aswt2` (second order), `swt` (σ = 6) or `stft`."""
    return _transform_mono(make_front_end(kind, CpuKernels()), samples, rate_hz, band)


def _transform_mono(
    front_end: FrontEnd, samples: ArrayLike, rate_hz: float, band: Band = MAIN
) -> Frames:
    frames = as_frames(samples)
    if frames.shape[1] != 1:
        raise ValueError(f"Give one channel, not samples of shape {frames.shape}.")
    rows = transform_rows(front_end, frames.T, rate_hz, band)
    return Frames(rows.power[0], rows.sigma[0], rows.times_s, rows.freqs_hz)


def transform_rows(
    front_end: FrontEnd, signals: NDArray[np.generic], rate_hz: float, band: Band = MAIN
) -> Frames:
    """Transform `signals[row, sample]`; `power` and `sigma` gain that leading axis."""
    tiler = Tiler(rate_hz, len(signals), band)
    tiler.push(signals.T)
    tiler.finish()
    power = np.empty((len(signals), BINS, tiler.ready, TILE), np.float32)  # time runs fastest
    sigma = np.empty((len(signals), tiler.ready, TILE), np.float32)
    for _, tiles in run_tiles(front_end, tiler):
        newest = slice(tiler.tiles_taken - tiles.power.shape[1], tiler.tiles_taken)
        power[:, :, newest] = front_end.kernels.to_host(tiles.power).swapaxes(1, 2)
        sigma[:, newest] = front_end.kernels.to_host(tiles.sigma)
    on_audio = np.s_[:, -FIRST_COLUMN : tiler.columns - FIRST_COLUMN]
    return Frames(
        power.reshape(len(signals), BINS, -1).swapaxes(1, 2)[on_audio],
        sigma.reshape(len(signals), -1)[on_audio],
        np.arange(tiler.columns, dtype=np.float64) * band.column_s,
        band.freqs_hz,
    )


def run_tiles(front_end: FrontEnd, tiler: Tiler) -> Iterator[tuple[Array, Tiles]]:
    """Every tile that `tiler` has ready, from a cold start, in batches with their spans."""
    xp = front_end.kernels.xp
    batch = max(1, BATCH_TILES[front_end.kernels.name] // tiler.channels)
    state = {
        name: xp.zeros((tiler.channels, *shape), np.float32)
        for name, shape in front_end.state_shapes.items()
    }
    while tiler.ready:
        spans = xp.asarray(tiler.take(min(tiler.ready, batch)))
        tiles, state = front_end.step(spans, state)
        yield spans, tiles
