"""The fast harmonic wavelet transform (HWT), and the modulo-N reduction that comes before it.

Each function works along the last axis, for any number of signals at once.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from dsp.grid import Array

REDUCED = 4096


def reduce_modulo(samples: ArrayLike, size: int = REDUCED) -> Array:
    """Wrap a signal of any length around `size` samples, adding as it goes.

    The DFT of the result is the whole signal's spectrum at the frequencies k / `size`.
    """
    signal = np.asarray(samples) * np.float32(1)  # integers would overflow
    padded = np.pad(signal, [(0, 0)] * (signal.ndim - 1) + [(0, -signal.shape[-1] % size)])
    return padded.reshape(*signal.shape[:-1], -1, size).sum(axis=-2)


def hwt(samples: ArrayLike) -> Array:
    """The N/2 + 1 coefficients of a real signal of N = 2ⁿ samples. The rest are their conjugates.

    The first is the mean and the last the Nyquist term. Coefficient 2ʲ + k is level j, an octave
    from 2ʲ cycles up, at k / 2ʲ of the way through the signal.
    """
    signal = np.asarray(samples)
    size = signal.shape[-1]
    if size < 2 or size.bit_count() != 1:
        raise ValueError(f"The HWT needs a power of two, not {size} samples. Use reduce_modulo.")
    coefficients = fft.rfft(signal, norm="forward")
    for octave in _octaves(size):
        coefficients[..., octave] = fft.ifft(coefficients[..., octave], norm="forward")
    return coefficients


def inverse_hwt(coefficients: ArrayLike) -> Array:
    spectrum = np.array(coefficients, complex)
    for octave in _octaves(2 * (spectrum.shape[-1] - 1)):
        spectrum[..., octave] = fft.fft(spectrum[..., octave], norm="forward")
    return fft.irfft(spectrum, norm="forward")


def hwt_power(coefficients: Array) -> Array:
    """What each coefficient adds to the signal's mean square."""
    power = abs(coefficients) ** 2
    for octave in _octaves(2 * (power.shape[-1] - 1)):
        power[..., octave] *= 2 / octave.start
    return power


def _octaves(size: int) -> Iterator[slice]:
    return (slice(2**level, 2 ** (level + 1)) for level in range(size.bit_length() - 2))
