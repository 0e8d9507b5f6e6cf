"""A summary of scores and octave-band levels for each source and minute."""

import json
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from dsp.grid import BINS, FREQS_HZ, VOICES
from streamer.live.reports import Scored
from streamer.store.writer import Writer, upsert

_OCTAVES_HZ = FREQS_HZ.reshape(-1, VOICES)


@dataclass
class _Minute:
    first: Scored
    scores: list[list[float]] = field(default_factory=list)
    power: NDArray[np.float64] = field(default_factory=lambda: np.zeros(BINS))


class MinuteLog:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._open: dict[str, _Minute] = {}

    def heard(self, report: Scored) -> None:
        minute = self._open.get(report.source)
        if minute is None or minute.first.start // 60 != report.start // 60:
            self.flush(report.source)
            minute = self._open[report.source] = _Minute(report)
        minute.scores.append(list(report.window.scores.values()))
        minute.power += report.window.spectra[0]

    def close(self) -> None:
        for source in list(self._open):
            self.flush(source)

    def flush(self, source: str) -> None:
        """A row starts at its first window, so a minute split by a restart has two."""
        if (minute := self._open.pop(source, None)) is None:
            return
        first, scores = minute.first, np.array(minute.scores)
        power = minute.power.reshape(-1, VOICES).sum(axis=1) / len(scores)
        levels_db = 10 * np.log10(power + 1e-20) - (first.spec.sensitivity_db or 0)
        bands = {
            f"{octave[0]:.0f}-{octave[-1]:.0f}": round(level, 1)
            for octave, level in zip(_OCTAVES_HZ, levels_db.tolist(), strict=True)
            if octave[-1] <= 0.47 * first.rate_hz
        }
        peaks = dict(zip(first.window.scores, scores.max(axis=0).round(3).tolist(), strict=True))
        row = upsert(
            "minutes",
            source=source,
            start=first.start,
            windows=len(scores),
            mean_score=float(scores[:, 0].mean()),
            peak_scores=json.dumps(peaks),
            levels_db=json.dumps(bands),
            calibrated=first.spec.sensitivity_db is not None,
            replay=not first.spec.is_live,
        )
        self._writer.put(("minute", source, first.start), row)
