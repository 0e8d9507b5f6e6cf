"""Audio in, scored windows out, for any number of streams at once. No clocks or files."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dsp.backends.kernels import Kernels
from dsp.calls import measuring
from dsp.frontend import BATCH_TILES
from dsp.grid import (
    BINS,
    FIRST_COLUMN,
    POOL,
    RATE_HZ,
    TILE,
    WINDOW,
    WINDOW_TILES,
    Array,
    Floats,
    Tiles,
)
from dsp.tiler import Tiler
from nets.errors import UserError
from nets.inference.cascade import Batch, Cascade, Opinion, Permission, always
from nets.inference.extractors import make_extractor
from nets.inference.state_pool import StatePool
from nets.inference.strips import StripCutter
from nets.inference.tensors import as_tensor
from nets.inference.window import Window
from nets.model.file import Model, scoring

_WORTH_A_THREAD = 4  # tiles
_PUSH_SAMPLES = 1 << 20  # bounds the copies that one huge block would cause


@dataclass(eq=False)
class Stream:
    """One unbroken run of audio. Push to its `tiler`, then let the scorer at it."""

    tiler: Tiler
    state_rows: list[int]
    cutter: StripCutter | None  # none if the model reads no spectrogram
    calls_from: float  # the `whale` score from which its windows carry their `strip`
    watched: bool = False  # its windows are to carry their `power`
    detail_from: float = math.inf  # the `whale` score from which they carry their `detail`
    latest_spectra: Floats | None = None
    latest_score: float = 0.0  # its highest `whale` score at the last hop


Scored = Iterator[tuple[Stream, list[Window]]]


def torch_device(kernels: Kernels) -> torch.device:
    return as_tensor(kernels.xp.zeros(1)).device


class Scorer:
    """With more `threads` than one, batches of different streams are scored side by side."""

    def __init__(self, model: Model, kernels: Kernels, threads: int = 1) -> None:
        self._threads = threads
        self._pool = ThreadPoolExecutor(threads, "scoring")  # it starts none until it is used
        self.model = model
        self.band = model.card.band
        self.kernels = kernels
        self.on_stage: Callable[[str, float], None] = lambda stage, seconds: None
        # Entered while the caller's thread runs, or waits for, compiled code.
        self.while_computing: Callable[[], AbstractContextManager[None]] = nullcontext
        self._extractor = make_extractor(model.card, kernels)
        self._cascade = Cascade(model, self._extractor, torch_device(kernels))
        self._batch_tiles = BATCH_TILES[kernels.name]
        shapes = {"levels": (WINDOW_TILES - 1, BINS), **self._extractor.front_end.state_shapes}
        self._state = StatePool(kernels.xp, shapes | self._cascade.state_shapes)

    def open(self, rate_hz: float, channels: int = 1, calls_from: float = math.inf) -> Stream:
        """Start a run. It holds state until `finish` or `discard`.

        For its events to have calls, give their threshold as `calls_from`.
        """
        tiler = Tiler(rate_hz, channels, self.band)
        cutter = StripCutter(channels) if self._extractor.gives_planes else None
        return Stream(tiler, self._state.claim(channels), cutter, calls_from)

    def push(self, stream: Stream, frames: NDArray[Any]) -> list[Window]:
        """Add `[frame, channel]` to one stream, and score what that completes."""
        windows = []
        size = max(1, _PUSH_SAMPLES // stream.tiler.channels)
        for start in range(0, len(frames), size):
            stream.tiler.push(frames[start : start + size])
            if stream.tiler.ready:
                windows += [window for _, scored in self.score([stream]) for window in scored]
        return windows

    def score(self, streams: Iterable[Stream], may_look: Permission = always) -> Scored:
        """Score every window that is due, in batches across streams, and in order within each.

        Where `may_look` refuses a batch, the first stage's scores stand alone.
        """
        due = [stream for stream in streams if stream.tiler.ready]
        while due:
            by_tiles = defaultdict(list)
            for stream in due:
                most = max(1, self._batch_tiles // stream.tiler.channels)
                by_tiles[min(stream.tiler.ready, most)].append(stream)
            for tiles, alike in by_tiles.items():
                yield from self._in_batches(alike, tiles, may_look)
            due = [stream for stream in due if stream.tiler.ready]

    def finish(self, stream: Stream) -> list[Window]:
        """End a stream. Its last window is aligned to its end, or filled out with silence."""
        tiler, windows = stream.tiler, []
        if tiler.frames:
            seconds = tiler.frames / tiler.rate_hz
            tiler.finish(at_least_columns=WINDOW)
            scored = [window for _, scored in self.score([stream]) for window in scored]
            windows = [window for window in scored if window.end_s < seconds - 1e-9]
            windows += self._last_windows(stream, seconds)
        self.discard(stream)
        return windows

    def discard(self, stream: Stream) -> None:
        self._state.release(stream.state_rows)
        stream.state_rows = []

    def adopt(self, stream: Stream, old: "Scorer") -> bool:
        """Take over a stream of `old`, with its noise floor and its recent features.

        If the two models read different features, this does nothing and returns False.
        """
        if self._reads() != old._reads():
            return False
        old_batch = old._batch([stream])
        recent = old._cascade.kept(old._state, old_batch)
        old_rows, stream.state_rows = stream.state_rows, self._state.claim(stream.tiler.channels)
        batch = self._batch([stream])
        for name in ("levels", *self._extractor.front_end.state_shapes):
            self._state[name][batch.rows] = old._state[name][old_batch.rows]
        with scoring():
            self._cascade.adopt(self._state, batch, recent)
        old._state.release(old_rows)
        return True

    def warm_up(self) -> None:
        """Compile and allocate now, so that the first real window is on time."""
        sweep = np.sin(2 * np.pi * (200 + 60 * np.arange(RATE_HZ) / RATE_HZ).cumsum() / RATE_HZ)
        call = np.pad(sweep, RATE_HZ)  # so that the second stage runs too
        stream = self.open(self.band.rate_hz)
        noise = np.random.default_rng(0).normal(0, 0.1, len(call))
        windows = self.push(stream, (call + noise)[:, None]) + self.finish(stream)
        if not all(0 <= score <= 1 for window in windows for score in window.scores.values()):
            raise UserError(f"The model {self.model.name} gives scores outside 0 to 1. Retrain it.")
        measuring.warm_up()

    def _reads(self) -> tuple[Any, ...]:
        card = self.model.card
        features = (card.features, card.layers, card.blanks_empty_bands)
        return self.kernels.name, type(self._extractor), self.band, *features

    def _in_batches(self, streams: list[Stream], tiles: int, may_look: Permission) -> Scored:
        rows = sum(stream.tiler.channels for stream in streams)
        fitting_the_cache = math.ceil(rows / max(1, self._batch_tiles // tiles))
        busy_threads = min(self._threads, rows * tiles // _WORTH_A_THREAD)
        # Streams with calls go together, so that the second stage's weights are fetched once.
        streams = sorted(streams, key=attrgetter("latest_score"), reverse=True)
        groups = list(_batches(streams, math.ceil(rows / max(fitting_the_cache, busy_threads))))
        each_of = self._pool.map if self._threads > 1 and len(groups) > 1 else map
        batches = [self._batch(group) for group in groups]
        spans = (self._spans(group, tiles) for group in groups)
        results = each_of(partial(self._advance, may_look=may_look), batches, spans)
        for group in groups:
            with self.while_computing():
                result = next(results)
            yield from self._share_out(group, *result)

    def _advance(
        self, batch: Batch, spans: Array, may_look: Permission
    ) -> tuple[list[Opinion], Floats, Array]:
        """All the work that is done on the device, or in a thread."""
        began = time.perf_counter()
        output = self._transform(spans, batch.rows)
        recent_spectra = self._spectra(output, batch.rows)
        features = self._extractor.features(spans, output)
        transformed = time.perf_counter()
        with scoring():
            opinions = self._cascade.advance(features, self._state, batch, may_look)
        spectra = self.kernels.to_host(recent_spectra)
        self.on_stage("transform", transformed - began)
        self.on_stage("model", time.perf_counter() - transformed)
        return opinions, spectra, output.power

    def _spans(self, streams: list[Stream], tiles: int) -> Array:
        return self.kernels.xp.asarray(np.concatenate([s.tiler.take(tiles) for s in streams]))

    def _share_out(
        self, streams: list[Stream], opinions: list[Opinion], spectra: Floats, power: Array
    ) -> Scored:
        """Each stream's windows, from what a batch gave. The arrays are `[row, tile, ...]`."""
        first_row, in_order = 0, iter(opinions)
        for stream in streams:
            own = slice(first_row, first_row + stream.tiler.channels)
            watched = self.kernels.to_host(power[own]) if stream.watched else None
            yield stream, self._windows(stream, in_order, spectra[own], watched)
            first_row = own.stop

    def _batch(self, streams: list[Stream]) -> Batch:
        channels = [(stream, row) for stream in streams for row in stream.state_rows]
        places = np.array([(row, stream.tiler.tiles_taken) for stream, row in channels]).T
        rows, done = self.kernels.xp.asarray(places)
        detail_from = np.array([min(each.detail_from, each.calls_from) for each, _ in channels])
        return Batch(rows, done, done_on_host=places[1], detail_from=detail_from)

    def _transform(self, spans: Array, rows: Array) -> Tiles:
        front_end = self._extractor.front_end
        state = {name: self._state[name][rows] for name in front_end.state_shapes}
        output, state = front_end.step(spans, state)
        for name, part in state.items():
            self._state[name][rows] = part
        return output

    def _spectra(self, output: Tiles, rows: Array) -> Array:
        """`Window.spectra` for each row and tile."""
        xp, tiles = self.kernels.xp, output.level.shape[1]
        recent = xp.concatenate([self._state["levels"][rows], output.level], axis=1)
        self._state["levels"][rows] = recent[:, tiles:]
        spectra = xp.empty((len(recent), tiles, 3, BINS), np.float32)
        spectra[:, :, 0] = sum(recent[:, i : i + tiles] for i in range(WINDOW_TILES)) / WINDOW_TILES
        spectra[:, :, 1], spectra[:, :, 2] = output.band_floor, output.broad_floor
        return spectra

    def _windows(
        self, stream: Stream, opinions: Iterator[Opinion], spectra: Floats, power: Floats | None
    ) -> list[Window]:
        """Those that the newest tiles complete. The arrays are `[channel, tile, ...]`."""
        channels, tiles = spectra.shape[:2]
        first_window = stream.tiler.tiles_taken - tiles - WINDOW_TILES
        stream.latest_spectra = spectra[:, -1].copy()
        if stream.cutter:
            stream.cutter.follow(spectra[:, :, 1:])
        places = product(range(channels), range(max(0, -first_window), tiles))
        windows = [
            Window(
                channel=row + 1,
                start_s=(first_window + tile) * self.band.hop_s,
                end_s=(first_window + tile) * self.band.hop_s + self.band.window_s,
                scores=self._named(opinion.scores),
                spectra=spectra[row, tile].copy(),
                power=None if power is None else power[row, tile],
                detail=opinion.detail,
                band=self.band,
            )
            for (row, tile), opinion in zip(places, opinions, strict=False)
        ]
        windows.sort(key=attrgetter("start_s"))
        stream.latest_score = max([each.scores["whale"] for each in windows[-channels:]], default=0)
        return _with_strips(stream, windows)

    def _last_windows(self, stream: Stream, seconds: float) -> list[Window]:
        tiler = stream.tiler
        unused_columns = tiler.tiles_taken * TILE + FIRST_COLUMN - max(tiler.columns, WINDOW)
        with scoring():
            opinions = self._cascade.last(
                self._state, self._batch([stream]), unused_columns // POOL
            )
        assert stream.latest_spectra is not None
        if stream.cutter:
            stream.cutter.forget()  # windows that ran past the end were dropped, with their strips
        windows = [
            Window(
                channel=row + 1,
                start_s=max(0.0, seconds - self.band.window_s),
                end_s=seconds,
                scores=self._named(opinions[row].scores),
                spectra=spectra,
                detail=opinions[row].detail,
                band=self.band,
            )
            for row, spectra in enumerate(stream.latest_spectra)
        ]
        return _with_strips(stream, windows)

    def _named(self, scores: list[float]) -> dict[str, float]:
        return dict(zip(self.model.card.score_names, scores, strict=True))


def _with_strips(stream: Stream, windows: list[Window]) -> list[Window]:
    """Hits gain their strips. The features stay only where the stream asked for them."""
    for number, window in enumerate(windows):
        score = window.scores["whale"]
        if window.detail and score >= stream.calls_from:
            strip = stream.cutter.cut(window, window.detail.features[0]) if stream.cutter else None
            detail = window.detail if score >= stream.detail_from else None
            windows[number] = replace(window, detail=detail, strip=strip)
    return windows


def _batches(streams: list[Stream], rows: int) -> Iterator[list[Stream]]:
    batch: list[Stream] = []
    filled = 0
    for stream in streams:
        if batch and filled + stream.tiler.channels > rows:
            yield batch
            batch, filled = [], 0
        batch.append(stream)
        filled += stream.tiler.channels
    yield batch
