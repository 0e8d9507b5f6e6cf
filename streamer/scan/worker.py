"""Scoring one shard, in whichever process is given it."""

from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dsp.backend import Backend
from dsp.bands import Band
from dsp.frontend import BATCH_TILES
from dsp.levels import BandPowers, LevelMeter
from dsp.tiler import as_float32
from nets.errors import UserError
from nets.inference.loading import load_scorer
from nets.inference.scorer import Scorer, Stream
from nets.inference.sketch import SKETCH_FROM, sketched
from nets.inference.window import Window
from streamer.audio.files import HolesError
from streamer.audio.quality import Health
from streamer.core.updates import State
from streamer.scan.identity import id_of_file
from streamer.scan.shards import LEAD_IN_HOPS, Shard

_UNSCORED_S = 4  # in the main band, the most that is pushed past the last window's newest hop
_MOST_GATHERED = 1 << 23  # samples


class JobModel(NamedTuple):
    """One band's model, which every worker loads for itself."""

    band: Band
    path: Path | None  # none for the shipped one
    name: str


@dataclass(frozen=True)
class Job:
    """What a worker needs to score any shard of one scan."""

    models: tuple[JobModel, ...]
    backend: Backend
    judge_health: bool
    threshold: float | None = None  # from which calls are measured, if not the model's own


class Heard(NamedTuple):
    """A window, and the state of the audio in it."""

    window: Window  # timed from the start of the chain
    state: State
    last: bool  # before a break, or the end
    levels: BandPowers | None  # of the segments that end in it, for a record, in the first band


@dataclass
class Result:
    """A shard's windows in order, and the damage that was met in each file."""

    heard: list[Heard] = field(default_factory=list)
    faults: dict[Path, str] = field(default_factory=dict)
    file_ids: list[str] = field(default_factory=list)  # of its `opened_files`, for a record


def scorers_for(job: Job) -> dict[Band, Scorer]:
    """This thread's scorers for a job. They are loaded once."""
    thread = get_ident()  # a cluster's worker may have several
    return {model.band: _scorer(model, job.backend, thread) for model in job.models}


@cache
def _scorer(wanted: JobModel, backend: Backend, _thread: int) -> Scorer:
    scorer = load_scorer(wanted.path, backend, band=wanted.band)
    model = scorer.model
    if model.name != wanted.name:
        raise UserError(
            f"A worker has the model {model.name}, not {wanted.name}. Install the same."
        )
    return scorer


def score_shard(job: Job, shard: Shard) -> Result:
    """Score a shard, going around any damage in its files."""
    scorers = scorers_for(job)
    result = Result()
    runs: list[_Run] = []  # one for each band, of the same audio
    for piece in shard.pieces:
        position, stop = max(shard.read_from, piece.position), min(shard.read_to, piece.end)
        skip = shard.rate_hz
        while position < stop:
            try:
                for block in piece.blocks(position, stop):
                    runs = runs or [_Run(scorers[b], shard, position, job) for b in shard.bands]
                    for run in runs:
                        result.heard += run.push(block, position)
                    position += len(block)
                    skip = shard.rate_hz
                break
            except UserError as error:
                result.faults.setdefault(piece.file.location, str(error))
                if isinstance(error, HolesError):
                    break
                # Break the stream, and look for sound again in ever longer steps.
                for run in runs:
                    result.heard += run.finish()
                runs = []
                position += skip
                skip *= 2
    for run in runs:
        result.heard += run.finish() if shard.ends_chain else run.leave()
    start_s, stop_s = ((edge - 0.5) / shard.rate_hz for edge in (shard.start, shard.stop))
    result.heard = [each for each in result.heard if start_s <= each.window.start_s < stop_s]
    result.heard.sort(key=lambda each: each.window.start_s)
    if job.judge_health:
        result.file_ids = [id_of_file(file) for file in shard.opened_files()]
    return result


class _Run:
    """Unbroken audio that starts `first` samples into its chain, as one band hears it."""

    def __init__(self, scorer: Scorer, shard: Shard, first: int, job: Job) -> None:
        self._scorer, band = scorer, scorer.band
        needed_from, self._stop = shard.reach(band)
        self._first = first = max(first, needed_from)
        threshold = scorer.model.card.threshold_or(job.threshold)
        self._stream: Stream = scorer.open(shard.rate_hz, shard.channels, threshold)
        if job.judge_health:
            self._stream.detail_from = SKETCH_FROM
        # Earlier audio is only there for the noise floor, and needs no second opinion.
        self._looks_from = shard.start - first - LEAD_IN_HOPS * band.hop_s * shard.rate_hz
        self._rate_hz = shard.rate_hz
        self._offset_s = first / shard.rate_hz
        self._health = (
            [Health(band=band) for _ in range(shard.channels)] if job.judge_health else None
        )
        measures = job.judge_health and band == shard.bands[0]
        self._meter = LevelMeter(shard.rate_hz, shard.channels, first) if measures else None
        self._gathered: list[NDArray[Any]] = []
        # A block is a batch of the main band, and so only two tiles of the low one.
        batch = (BATCH_TILES["cpu"] - 1) * band.hop_s * shard.rate_hz
        self._enough = min(batch, _MOST_GATHERED / shard.channels) if band.slowdown > 1 else 0
        self._recent = np.empty((0, shard.channels), np.float32)

    def push(self, block: NDArray[Any], position: int) -> list[Heard]:
        """Take what it needs of a block that starts at `position` in the chain."""
        needed = block[max(0, self._first - position) : max(0, self._stop - position)]
        if len(needed):
            self._gathered.append(needed)
        return self._score() if sum(map(len, self._gathered)) > self._enough else []

    def finish(self) -> list[Heard]:
        """The windows up to a break, or to the end of the chain."""
        heard = self._score()
        windows = self._scorer.finish(self._stream)
        return heard + [self._heard(each, last=each.end_s == windows[-1].end_s) for each in windows]

    def leave(self) -> list[Heard]:
        """The windows so far, where the next shard goes on."""
        heard = self._score()
        self._scorer.discard(self._stream)
        return heard

    def _score(self) -> list[Heard]:
        blocks, self._gathered = self._gathered, []
        for block in blocks:
            self._stream.tiler.push(block)
            if self._meter:
                self._meter.push(block)
        if self._health and blocks:
            kept = _UNSCORED_S * self._scorer.band.slowdown * self._rate_hz
            # As floats, because one chain's files may differ in sample type.
            scaled = (as_float32(each) for each in blocks)
            self._recent = np.concatenate([self._recent[-kept:], *scaled])
        is_near = self._stream.tiler.frames >= self._looks_from
        scored = self._scorer.score([self._stream], may_look=lambda windows: is_near)
        return [self._heard(window, last=False) for _, windows in scored for window in windows]

    def _heard(self, window: Window, *, last: bool) -> Heard:
        window = sketched(window, self._scorer.model)
        state: State = "up"
        if self._health:
            first = self._stream.tiler.frames - len(self._recent)
            edges_s = (max(window.start_s, window.end_s - window.band.hop_s), window.end_s)
            start, stop = (round(edge_s * self._rate_hz) - first for edge_s in edges_s)
            newest = self._recent[start:stop, window.channel - 1]
            state = self._health[window.channel - 1].update(newest, window)
        shifted = replace(
            window, start_s=window.start_s + self._offset_s, end_s=window.end_s + self._offset_s
        )
        levels = self._meter.take(window.channel - 1, shifted.end_s) if self._meter else None
        return Heard(shifted, state, last, levels)
