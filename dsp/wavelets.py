"""Filter design: the Morlet bank and the decimator, shared by every back end."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from dsp.grid import FREQS_HZ, MARGIN, RATE_HZ, STEP, VOICES, Floats

SIGMAS = (3.0, 4.25, 6.0, 8.5, 12.0)
REFERENCE = SIGMAS.index(6.0)  # the paper's fixed σ; noise is measured with it
MAX_WIDTH_S = 0.06  # caps σ/f, and with it the look-ahead
REACH = 3.5  # standard deviations kept on each side of a wavelet
MAX_SHIFT = VOICES // 2  # a coefficient that points further than this is noise, and is dropped

_HALVINGS = 5
_TOP_OF_BAND = 0.33  # of a level's rate: leaves room for the skirts of the shortest wavelet
_HALF_BAND_REACH = 19


@dataclass(frozen=True)
class Level:
    """The wavelets that run on audio halved `depth` times, folded about their centres.

    With `even[n] = x[n] + x[-n]` and `odd[n] = x[n] - x[-n]`, the coefficient W and the term V
    that gives its frequency, f (1 + Im V/W), are four dot products:

        Re W, Im V = even @ taps[0]        Im W, Re V = odd @ taps[1]
    """

    depth: int
    first_bin: int
    taps: Floats  # [parity, all filters end to end, 2]
    bounds: NDArray[np.int32]  # [σ, voice, (start, stop)] into `taps`

    @property
    def bins(self) -> slice:
        return slice(self.first_bin, self.first_bin + self.bounds.shape[1])

    @property
    def step(self) -> int:
        return STEP >> self.depth

    @property
    def margin(self) -> int:
        return MARGIN >> self.depth

    @property
    def longest(self) -> int:
        return int(self.bounds[-1, 0, 1] - self.bounds[-1, 0, 0])


@cache
def filter_bank() -> tuple[Level, ...]:
    """Every bin's wavelets, each at the lowest rate that carries them."""
    depths = np.log2(_TOP_OF_BAND * RATE_HZ / FREQS_HZ).astype(int).clip(0, _HALVINGS)
    return tuple(_level(depth, np.flatnonzero(depths == depth)) for depth in range(_HALVINGS + 1))


@cache
def half_band() -> Floats:
    """Taps 1, 3, 5... of the decimator. Its centre is 0.5 and its other even taps are zero."""
    offsets = np.arange(-_HALF_BAND_REACH, _HALF_BAND_REACH + 1)
    taps = (np.sinc(offsets / 2) * np.kaiser(len(offsets), 6.6))[_HALF_BAND_REACH + 1 :: 2]
    unit_gain: Floats = (taps / (4 * taps.sum())).astype(np.float32)
    return unit_gain


def _level(depth: int, bins: NDArray[np.intp]) -> Level:
    rate_hz = RATE_HZ / 2**depth
    filters = [_morlet(FREQS_HZ[k], sigma, rate_hz) for sigma in SIGMAS for k in bins]
    edges = np.cumsum([0, *(taps.shape[1] for taps in filters)], dtype=np.int32)
    bounds = np.stack([edges[:-1], edges[1:]], axis=-1).reshape(len(SIGMAS), len(bins), 2)
    taps = np.ascontiguousarray(np.concatenate(filters, axis=1), dtype=np.float32)
    return Level(depth, int(bins[0]), taps, bounds)


def gaussian(freq_hz: float, sigma: float, rate_hz: float) -> tuple[NDArray[np.float64], float]:
    """A wavelet's envelope from its centre outwards, and its standard deviation in samples."""
    width_s = min(sigma / freq_hz, MAX_WIDTH_S)
    width = width_s * rate_hz
    offsets = np.arange(np.ceil(REACH * width) + 1)

    # With this gain the bins' powers add up to the signal's, so planes of any σ can be blended.
    bin_width_hz = freq_hz * np.log(2) / VOICES
    gain = np.sqrt(4 * np.sqrt(np.pi) * width_s * bin_width_hz) / (width * np.sqrt(2 * np.pi))
    return gain * np.exp(-0.5 * (offsets / width) ** 2), width


def _morlet(freq_hz: float, sigma: float, rate_hz: float) -> NDArray[np.float64]:
    envelope, width = gaussian(freq_hz, sigma, rate_hz)
    omega, offsets = 2 * np.pi * freq_hz / rate_hz, np.arange(len(envelope))
    envelope[0] /= 2  # folding counts the centre twice
    slope = envelope * offsets / (width**2 * omega)

    cos, sin = np.cos(omega * offsets), np.sin(omega * offsets)
    even = np.stack([envelope * cos, -slope * sin], axis=-1)
    odd = np.stack([-envelope * sin, slope * cos], axis=-1)
    even -= np.outer(envelope / envelope.sum(), even.sum(axis=0))  # deaf to a DC offset
    return np.stack([even, odd])
