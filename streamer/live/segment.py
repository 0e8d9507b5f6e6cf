"""An unbroken segment of one source: its windows become scores, events and clips."""

import math
import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from random import Random
from typing import Any

from numpy.typing import NDArray

from dsp.grid import WINDOW_TILES
from dsp.levels import LevelMeter
from nets.inference.events import Event, EventTracker, Measuring
from nets.inference.scorer import Scorer
from nets.inference.sketch import SKETCH_FROM, sketched
from nets.inference.window import Window
from streamer.audio.clips import LEAD_IN_S, UndetectedPicker, clip_bounds_s
from streamer.audio.quality import Health
from streamer.core.calls import PlacedCall, place_call
from streamer.core.clock import SampleClock
from streamer.core.names import channel_names
from streamer.core.rule import detection_rule
from streamer.core.updates import Clip, LiveEvent, NearMiss, Scored, Update
from streamer.live.clipper import ClipBuffer, Read
from streamer.live.feed import Chunk, Run
from streamer.live.near_misses import HeardNearMiss, NearMissClipper

_RANDOM = Random()
_LONGEST_LOOP_S = 300.0  # of a stuck buffer


@dataclass
class _Channel:
    source: str
    tracker: EventTracker
    picker: UndetectedPicker
    near_misses: NearMissClipper
    read: Read
    health: Health
    gap_before: str | None
    opened: LiveEvent | None = None
    event_audio: ClipBuffer | None = None
    undetected_audio: ClipBuffer | None = None


@dataclass(slots=True)
class _Arrival:
    tile: int  # the last that this audio made ready
    at: float
    heard_s: float


@dataclass(frozen=True)
class _Tape:
    """The segment's place in its ring. Clips read through this, and not through the `Segment`,
    because a reference cycle would keep every old ring until the rare full garbage collection."""

    run: Run
    first_position: int

    def position(self, seconds: float) -> int:
        return self.first_position + round(seconds * self.run.rate_hz)

    def read(self, row: int, start_s: float, end_s: float) -> NDArray[Any]:
        return self.run.ring.read(self.position(start_s), self.position(end_s))[:, row]


class Segment:
    """Audio without a gap, from the chunk `first` on. `gap_before` is why it had to start.

    It is heard in its scorer's band. A source's first band `leads`, and measures the sound levels.
    """

    def __init__(
        self, first: Chunk, clock: SampleClock, scorer: Scorer, gap_before: str, *, leads: bool
    ) -> None:
        spec = first.run.spec
        rule = detection_rule(scorer.model.card, spec)
        self.run = first.run
        self.band = scorer.band
        self._tape = _Tape(first.run, first.position)
        self.stream = scorer.open(self.run.rate_hz, self.run.channels, rule.threshold)
        self.stream.detail_from = SKETCH_FROM
        self.keep_from = first.position  # the ring's samples before this are no longer needed
        self._measurings: list[Measuring] = []  # of the event that has just closed
        self.channels = [
            _Channel(
                source=source,
                tracker=rule.tracker(self._measurings.append),
                picker=UndetectedPicker(rule.threshold, _RANDOM, band=self.band),
                near_misses=NearMissClipper(rule.threshold, partial(self._tape.read, row)),
                read=partial(self._tape.read, row),
                health=Health(_LONGEST_LOOP_S, self.band),
                gap_before=gap_before,
            )
            for row, source in enumerate(channel_names(str(spec.name), self.run.channels))
        ]
        self.meter = LevelMeter(self.run.rate_hz, self.run.channels) if leads else None
        self._spec = spec
        self._model = scorer.model
        self._clock = clock
        self._first_index = first.index
        self._length = self._due_length = 0  # in samples
        self._arrivals: deque[_Arrival] = deque()
        self._latest_start = -math.inf
        self.scored_s = 0.0  # where its last window ended

    @property
    def seconds(self) -> float:
        """How much audio it has been given."""
        return self._length / self.run.rate_hz

    @property
    def end_position(self) -> int:
        """Where that audio ends in the ring."""
        return self._tape.first_position + self._length

    @property
    def due_index(self) -> int:
        """How far the run must come before another tile can be ready."""
        return self._first_index + self._due_length

    def push(self, chunk: Chunk) -> None:
        """Add the next chunk. Audio moves to the transform's buffer once it may complete a tile."""
        self._length += chunk.length
        if self._length < self._due_length:
            return
        tiler = self.stream.tiler
        before = tiler.ready
        self._read_ring()
        if tiler.ready > before:
            last = tiler.tiles_taken + tiler.ready - 1
            self._arrivals.append(_Arrival(tile=last, at=chunk.arrived, heard_s=self.seconds))
        self._due_length = tiler.frames_for(tiler.tiles_taken + tiler.ready + 1)

    def updates(self, windows: list[Window]) -> Iterator[Update]:
        """What follows from the windows that the scorer has just given."""
        for window in windows:
            tile = round(window.start_s / self.band.hop_s) + WINDOW_TILES
            while len(self._arrivals) > 1 and self._arrivals[0].tile < tile:
                self._arrivals.popleft()
            yield from self._updates_of(window, self._arrivals[0])
        if windows:
            self.scored_s = windows[-1].end_s
            self.keep_from = self._tape.position(max(0, windows[-1].start_s - LEAD_IN_S))

    def use(self, scorer: Scorer) -> Iterator[Update]:
        """Go on with a scorer that has adopted the stream. Events stay open if they can."""
        rule = detection_rule(scorer.model.card, self._spec)
        for channel in self.channels:
            if scorer.model.card.score_names != self._model.card.score_names:
                for event in channel.tracker.close():
                    yield self._closed(channel, event)
            old, channel.tracker = channel.tracker, rule.tracker(self._measurings.append)
            channel.tracker.take_up(old)
            channel.picker.threshold = channel.near_misses.picker.threshold = rule.threshold
            channel.gap_before = channel.gap_before or "model"
        self.stream.calls_from = rule.threshold
        self._model = scorer.model

    def finish(self, scorer: Scorer, now: float) -> Iterator[Update]:
        """Score what is left, and close open events."""
        self._read_ring()
        for _, windows in scorer.score([self.stream]):
            yield from self.updates(windows)
        arrival = _Arrival(tile=0, at=now, heard_s=self.seconds)
        for window in scorer.finish(self.stream):
            yield from self._updates_of(window, arrival)
        yield from self._close_channels()

    def abandon(self, scorer: Scorer) -> Iterator[Update]:
        """Close open events, and score nothing more."""
        scorer.discard(self.stream)
        yield from self._close_channels()

    def _close_channels(self) -> Iterator[Update]:
        for channel in self.channels:
            for event in channel.tracker.close():
                yield self._closed(channel, event)
            if near_miss := channel.near_misses.finish():
                yield self._near_miss_clip(channel, near_miss)

    def _read_ring(self) -> None:
        tiler = self.stream.tiler
        samples = self.run.ring.read(self._tape.first_position + tiler.frames, self.end_position)
        tiler.push(samples)
        if self.meter is not None:
            self.meter.push(samples)

    def _updates_of(self, window: Window, arrival: _Arrival) -> Iterator[Update]:
        window = sketched(window, self._model)
        channel = self.channels[window.channel - 1]
        self._latest_start = max(self._latest_start, self._time(window.start_s))
        start = self._latest_start
        newest = channel.read(max(window.start_s, window.end_s - self.band.hop_s), window.end_s)
        state = channel.health.update(newest, window)
        yield Scored(
            source=channel.source,
            spec=self._spec,
            window=window,
            start=start,
            end=start + window.end_s - window.start_s,
            offset_s=self._first_index / self.run.rate_hz + window.start_s,
            threshold=channel.picker.threshold,
            rate_hz=self.run.rate_hz,
            state=state,
            level_dbfs=channel.health.level_dbfs,
            levels=self.meter.take(window.channel - 1, window.end_s) if self.meter else None,
            arrived=arrival.at,
            gap_before=channel.gap_before,
        )
        channel.gap_before = None

        if channel.event_audio is not None:
            channel.event_audio.extend(window.end_s)
        is_stuck = channel.health.is_stuck and self._spec.is_live  # a replay may loop on purpose
        for event in channel.tracker.close() if is_stuck else channel.tracker.push(window):
            if event.closed:
                yield self._closed(channel, event)
            else:
                sounded = arrival.at - (arrival.heard_s - window.end_s)
                yield self._opened(channel, event, start, sounded)
        yield from self._undetected_clips(channel, window)
        if near_miss := channel.near_misses.follow(window):
            yield self._near_miss_clip(channel, near_miss)

    def _opened(self, channel: _Channel, event: Event, start: float, sounded: float) -> LiveEvent:
        clip_start_s, _ = clip_bounds_s(event)
        channel.event_audio = ClipBuffer(channel.read, clip_start_s)
        channel.event_audio.extend(event.end_s)
        channel.opened = self._live_event(channel, event, uuid.uuid4().hex, start, sounded)
        # The audio so far is kept at once, in case the station dies before the event closes.
        clip = self._event_clip(channel, event, event.end_s)
        return replace(channel.opened, clip=clip)

    def _closed(self, channel: _Channel, event: Event) -> LiveEvent:
        opened = channel.opened
        assert opened is not None
        clip = self._event_clip(channel, event, clip_bounds_s(event)[1])
        channel.opened = None
        channel.event_audio = None
        closed = self._live_event(channel, event, opened.id, opened.start, opened.sounded)
        measure = partial(
            _placed_calls,
            self._measurings.pop(),
            zero=opened.start - event.start_s,
            zero_offset_s=self._first_index / self.run.rate_hz,
            sensitivity_db=self._spec.sensitivity_db,
        )
        return replace(closed, clip=clip, measure=measure)

    def _event_clip(self, channel: _Channel, event: Event, end_s: float) -> Clip:
        opened, audio = channel.opened, channel.event_audio
        assert opened is not None and audio is not None
        start = opened.start - (event.start_s - audio.start_s)
        clip = self._clip(channel, audio, opened.id, start, end_s - audio.start_s)
        return replace(clip, sketch=event.sketch)

    def _near_miss_clip(self, channel: _Channel, heard: HeardNearMiss) -> Clip:
        start_s, end_s = clip_bounds_s(heard.window)
        clip = self._clip(channel, heard.audio, None, self._time(start_s), end_s - start_s)
        return replace(
            clip, near_miss=NearMiss.of(heard.window, start_s), sketch=heard.window.sketch
        )

    def _undetected_clips(self, channel: _Channel, window: Window) -> Iterator[Clip]:
        is_complete = channel.picker.follow(window) is not None
        if is_complete and (audio := channel.undetected_audio) is not None:
            yield self._clip(
                channel, audio, None, self._time(audio.start_s), channel.picker.seconds
            )
        if channel.picker.candidate_s is None:
            channel.undetected_audio = None
            return
        if channel.undetected_audio is None:
            channel.undetected_audio = ClipBuffer(channel.read, channel.picker.candidate_s)
        channel.undetected_audio.extend(window.end_s)

    def _live_event(
        self, channel: _Channel, event: Event, event_id: str, start: float, sounded: float
    ) -> LiveEvent:
        return LiveEvent(
            source=channel.source,
            spec=self._spec,
            id=event_id,
            closed=event.closed,
            species=event.species,
            score=event.score,
            start=start,
            end=start + event.end_s - event.start_s,
            low_hz=event.low_hz,
            high_hz=event.high_hz,
            model=self._model.name,
            sounded=sounded,
            band=self.band,
        )

    def _clip(
        self,
        channel: _Channel,
        audio: ClipBuffer,
        event_id: str | None,
        start: float,
        seconds: float,
    ) -> Clip:
        return Clip(
            source=channel.source,
            spec=self._spec,
            event_id=event_id,
            start=start,
            rate_hz=self.run.rate_hz,
            samples=audio.samples(round(seconds * self.run.rate_hz)),
            band=self.band,
        )

    def _time(self, seconds: float) -> float:
        return self._clock.time_of(self._first_index + seconds * self.run.rate_hz)


def _placed_calls(
    measuring: Measuring, *, zero: float, zero_offset_s: float, sensitivity_db: float | None
) -> tuple[PlacedCall, ...]:
    """The segment begins at the Unix time `zero`, which is `zero_offset_s` into its run."""
    return tuple(
        place_call(
            call,
            start=zero + call.start_s,
            offset_s=zero_offset_s + call.start_s,
            sensitivity_db=sensitivity_db,
        )
        for call in measuring()
    )
