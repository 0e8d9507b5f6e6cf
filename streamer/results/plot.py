"""A recording as the detector sees it."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from scipy.ndimage import median_filter

from dsp.cpu import CpuKernels
from dsp.frames import transform_rows
from dsp.frontend import FRONT_ENDS
from dsp.grid import FREQS_HZ, HOP_S, VOICES, Floats
from dsp.wavelets import SIGMAS
from nets.events import Event, find_events
from nets.naming import Namer
from nets.scorer import Scorer

_TITLES = {"aswt": "Adaptive SWT", "swt": "SWT, σ = 6", "stft": "STFT"}
_TICKS_HZ = (50, 100, 200, 500, 1000, 2000, 4000)
_MOST_PIXELS = 1500


class Plot:
    """`audio` starts `start_s` into its file. Only the part from `shown_s` on is drawn."""

    def __init__(self, audio: Floats, rate_hz: float, start_s: float, shown_s: float) -> None:
        self._audio = audio
        self._rate_hz = rate_hz
        self._start_s = start_s
        self._edges_s = (shown_s, start_s + len(audio) / rate_hz)

    def draw(
        self, title: str, scorer: Scorer, threshold: float, namer: Namer, *, compare: bool
    ) -> Figure:
        stream = scorer.open(self._rate_hz)
        windows = scorer.push(stream, self._audio[:, None]) + scorer.finish(stream)
        events = find_events(windows, threshold, namer)
        kinds = list(_TITLES)[: 3 if compare else 1]
        figure = Figure((12, 3 + 3.2 * len(kinds)), layout="constrained")
        figure.suptitle(title, parse_math=False)
        *planes, sigma, scores = figure.subplots(
            len(kinds) + 2, sharex=True, height_ratios=[3] * len(kinds) + [0.8, 1.4]
        )
        for axes, kind in zip(planes, kinds, strict=True):
            frames = transform_rows(
                FRONT_ENDS[kind](CpuKernels()), self._audio[None], self._rate_hz
            )
            self._plane(axes, frames.power[0], _TITLES[kind])
            if kind == "aswt":
                sigma.plot(self._start_s + frames.times_s, frames.sigma[0], linewidth=0.8)
                self._boxes(axes, events)
        sigma.set(ylabel="σ", ylim=(2, 13), yticks=SIGMAS[::2])

        centres_s = [self._start_s + (window.start_s + window.end_s) / 2 for window in windows]
        peaks = {name: max(window.scores[name] for window in windows) for name in windows[0].scores}
        for name in ["whale", *sorted(list(peaks)[1:], key=peaks.__getitem__, reverse=True)[:3]]:
            style = {"color": "black"} if name == "whale" else {"alpha": 0.7}
            scores.plot(
                centres_s, [window.scores[name] for window in windows], ".-", label=name, **style
            )
        scores.axhline(threshold, color="grey", linestyle=":", label="threshold")
        scores.set(xlabel="seconds", ylabel="score", ylim=(0, 1.03), xlim=self._edges_s)
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
        return figure

    def _plane(self, axes: Axes, power: Floats, title: str) -> None:
        """In dB above each bin's usual level, with columns averaged down to the picture's width."""
        pooled = -(-len(power) // _MOST_PIXELS)
        power = np.add.reduceat(power, np.arange(0, len(power), pooled))
        stretches = np.array_split(power, max(1, round(len(self._audio) / self._rate_hz / HOP_S)))
        usual = median_filter(
            np.median([each.mean(axis=0) for each in stretches], axis=0), VOICES + 1
        )
        above_db = 10 * np.log10(1e-3 + power / np.maximum(usual, 1e-6 * usual.max() + 1e-20))
        extent = (self._start_s, self._edges_s[1], -0.5, len(FREQS_HZ) - 0.5)
        axes.imshow(
            above_db.T, "magma", aspect="auto", origin="lower", extent=extent, vmin=0, vmax=25
        )
        axes.set_yticks([_bin(hz) for hz in _TICKS_HZ], [str(hz) for hz in _TICKS_HZ])
        axes.set(title=f"{title}, 0 to 25 dB above the noise", ylabel="Hz")

    def _boxes(self, axes: Axes, events: Sequence[Event]) -> None:
        for event in (each for each in events if self._start_s + each.end_s > self._edges_s[0]):
            left_s, low, high = (
                self._start_s + event.start_s,
                _bin(event.low_hz) - 3,
                _bin(event.high_hz) + 3,
            )
            size = (event.end_s - event.start_s, high - low)
            axes.add_patch(
                Rectangle((left_s, low), *size, fill=False, edgecolor="cyan", linewidth=0.8)
            )
            axes.text(
                max(left_s, self._edges_s[0]),
                low - 2,
                event.species,
                color="cyan",
                va="top",
                fontsize=9,
                clip_on=True,
            )


def _bin(hz: float) -> float:
    return float(VOICES * np.log2(hz / FREQS_HZ[0]))
