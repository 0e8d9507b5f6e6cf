"""Where an interrupted scan had got to."""

import base64
import json
import math
from contextlib import suppress
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from dsp.bands import BANDS
from dsp.grid import BINS
from nets.atomic import replacing
from nets.inference.calls import Handover
from nets.inference.events import EventTracker
from nets.inference.window import Strip, Window


class Hit(BaseModel):
    """A `Window` that an open event holds."""

    channel: int
    start_s: float
    end_s: float
    scores: dict[str, float]
    spectra: list[list[float]]
    band: str
    strip: tuple[float, str, list[float]] | None  # with its levels in Base64

    @classmethod
    def of(cls, window: Window) -> "Hit":
        strip = None
        if window.strip:
            after_s, levels, noise = window.strip
            strip = (after_s, base64.b64encode(levels.tobytes()).decode(), noise.tolist())
        return cls(
            channel=window.channel,
            start_s=window.start_s,
            end_s=window.end_s,
            scores=window.scores,
            spectra=window.spectra.tolist(),
            band=window.band.name,
            strip=strip,
        )

    def window(self) -> Window:
        strip = None
        if self.strip:
            after_s, text, noise = self.strip
            levels = np.frombuffer(base64.b64decode(text), np.uint8).reshape(-1, BINS)
            strip = Strip(after_s, levels, np.array(noise, np.float32))
        return Window(
            channel=self.channel,
            start_s=self.start_s,
            end_s=self.end_s,
            scores=self.scores,
            spectra=np.array(self.spectra, np.float32),
            band=BANDS[self.band],
            strip=strip,
        )


class OpenEvent(BaseModel):
    """All that an `EventTracker` remembers."""

    hits: list[Hit]
    hits_taken_over: list[Hit]
    taken_over_from_s: float = -math.inf
    beside: str | None = None

    @classmethod
    def of(cls, tracker: EventTracker) -> "OpenEvent":
        return cls(
            hits=[Hit.of(hit) for hit in tracker.hits],
            hits_taken_over=[Hit.of(hit) for hit in tracker.measurer.taken_over.hits],
            taken_over_from_s=tracker.measurer.taken_over.from_s,
            beside=tracker.beside,
        )

    def restore(self, tracker: EventTracker) -> None:
        tracker.hits = [hit.window() for hit in self.hits]
        earlier = [hit.window() for hit in self.hits_taken_over]
        tracker.measurer.taken_over = Handover(earlier, self.taken_over_from_s)
        tracker.beside = self.beside


class Checkpoint(BaseModel):
    """What a scan needs to go on after its first `shards`."""

    model_config = ConfigDict(extra="forbid")  # another version's is not resumed

    job: str  # a hash of the files and the options
    shards: int = 0
    events_bytes: int = 0  # of each table, as far as it was written
    scores_bytes: int = 0
    calls_bytes: int = 0
    open_events: list[OpenEvent] = []
    windows: int = 0
    events: int = 0
    faults: dict[str, str] = {}

    def save(self, path: Path) -> None:
        """Write it so that an interruption leaves the last one whole."""
        with replacing(path, "w") as file:
            json.dump(self.model_dump(), file)  # it can escape a file name that is not UTF-8

    @classmethod
    def load(cls, path: Path | None, job: str) -> "Checkpoint":
        """A fresh one, unless `path` holds one of the same job."""
        if path is not None:
            with suppress(OSError, ValueError):
                saved = cls.model_validate(json.loads(path.read_bytes()))
                if saved.job == job:
                    return saved
        return cls(job=job)
