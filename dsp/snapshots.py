"""The harmonic wavelet paper's front ends, which take a whole window at once.

Each takes `[window, sample]` at the transform's rate, gives `[window, time, feature]`, and is
blind to gain.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft, rfftfreq
from scipy.ndimage import uniform_filter1d

from dsp.grid import FREQS_HZ, RATE_HZ, Array
from dsp.harmonic import hwt, hwt_power, reduce_modulo

PATCH = (96, 64)  # frames of 10 ms, and mel bands

_STFT_FRAME = 256
# VGGish's frames of 25 ms and lines of 31.25 Hz, which it has at 16 kHz.
_MEL_FRAME, _MEL_HOP, _MEL_FFT = RATE_HZ // 40, RATE_HZ // 100, RATE_HZ * 512 // 16_000
_MEL_BAND_HZ = (125, 7500)
_MEL_RMS = 0.1 * 16_000 / RATE_HZ  # a frame has fewer samples here


def dft_snapshot(windows: Array) -> Array:
    return _unit(abs(rfft(reduce_modulo(_centred(windows))))[:, :-1])


def hwt_snapshot(windows: Array) -> Array:
    return _unit(np.sqrt(hwt_power(hwt(reduce_modulo(_centred(windows)))))[:, :-1])


def stft_snapshot(windows: Array) -> Array:
    frames = sliding_window_view(reduce_modulo(_centred(windows)), _STFT_FRAME, axis=-1)
    taper = np.hamming(_STFT_FRAME).astype(np.float32)
    return _unit(abs(rfft(frames[:, :: _STFT_FRAME // 2] * taper)).reshape(len(windows), -1))


def log_mel_patch(windows: Array) -> Array:
    """VGGish's input, from the loudest 0.96 s of each window. Bands above 5 kHz are empty."""
    frames = sliding_window_view(_centred(windows), _MEL_FRAME, axis=-1)[:, ::_MEL_HOP]
    patches = sliding_window_view(frames, PATCH[0], axis=1).transpose(0, 1, 3, 2)
    energy = sliding_window_view(frames.var(axis=-1), PATCH[0], axis=1).mean(axis=-1)
    loudest = patches[np.arange(len(windows)), energy.argmax(axis=1)]
    gain = _MEL_RMS / np.sqrt(energy.max(axis=1) + 1e-24)[:, None, None]
    taper = np.hanning(_MEL_FRAME + 1)[:-1].astype(np.float32)
    return np.log(abs(rfft(loudest * taper, _MEL_FFT)) @ _mel_triangles() * gain + 0.01)


SNAPSHOTS: dict[str, Callable[[Array], Array]] = {
    "dft": dft_snapshot,
    "hwt": hwt_snapshot,
    "stft": stft_snapshot,
    "logmel": log_mel_patch,
}


def _centred(windows: Array) -> Array:
    """Without what lies below the band, such as the held sample that fills out a short file."""
    return windows - uniform_filter1d(windows, round(RATE_HZ / FREQS_HZ[0]), mode="nearest")


def _unit(magnitudes: Array) -> Array:
    return (magnitudes / (np.linalg.norm(magnitudes, axis=-1, keepdims=True) + 1e-20))[:, None]


@cache
def _mel_triangles() -> Array:
    """`[Fourier line, band]`."""
    lines = np.log1p(rfftfreq(_MEL_FFT, 1 / RATE_HZ) / 700)[:, None]
    low, high = np.log1p(np.array(_MEL_BAND_HZ) / 700)
    edges, spacing = np.linspace(low, high, PATCH[1] + 2, retstep=True)
    return (1 - abs(lines - edges[1:-1]) / spacing).clip(0).astype(np.float32)
