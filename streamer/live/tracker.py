"""One source as the scoring loop sees it: gaps, outages, backlog and state."""

import math
from collections.abc import Iterator, Mapping

from dsp.bands import LOW, MAIN, Band
from nets.inference.scorer import Scorer
from streamer.audio.quality import LEAST_LOW_EFFORT_S
from streamer.core.clock import SampleClock, SystemClocks
from streamer.core.names import channel_names
from streamer.core.settings import Hydrophone
from streamer.core.updates import STATUS_EVERY_S, Fault, Gone, Lost, State, Status, Update
from streamer.live.feed import Chunk, Feed, Run
from streamer.live.recorder import Recorder
from streamer.live.segment import Segment

LAGGING_S = 1.0
MAX_BACKLOG_S = 8.0

_KEPT_BACKLOG_S = 4.0  # longer than a window, so that even an overloaded station scores some
_CATCH_UP_S = 0.3
_ONLY_FRAGMENTS_S = 10.0
_STRANGER_S = 60.0
# Fragments between gaps would each cost a whole window.
_SHORTEST_SEGMENT_S = {MAIN: 0.25, LOW: LEAST_LOW_EFFORT_S}


class SourceTracker:
    """Cuts a feed's audio into unbroken segments, and accounts for the time between them.

    Each of its bands has a segment of the same audio. The first gives the source its state.
    """

    def __init__(
        self, feed: Feed, scorers: Mapping[Band, Scorer], clocks: SystemClocks, *, records: bool
    ) -> None:
        self.feed = feed
        self.segments: list[Segment] = []
        self.held: list[Chunk] = []  # not drained yet, so it needs another turn
        self.waiting_since = math.inf  # when the live audio of this turn fell due
        self._scorers = dict(scorers)
        self._clocks = clocks
        self._sources = channel_names(feed.name, feed.spec.channels or 1)
        self._recorder = Recorder(feed.name) if records else None
        self._run: Run | None = None
        self._clock: SampleClock | None = None
        self._next_index = 0
        self._gap_reason = "stopped"
        self._down_since: float | None = None
        self._only_fragments_at = math.inf  # when it is down, if nothing longer comes first
        self._lost_s = 0.0
        self._backlog_s = 0.0
        self._lagging_until = -math.inf
        self._told: dict[str, tuple[State, float]] = {}

    def drain(self, *, finishing: bool = False, hurried: bool = False) -> Iterator[Update]:
        """Move what has arrived into the transform's buffer, ready to be scored.

        If it is `hurried` and has to shed, it sheds all since its last window, to start level.
        """
        now = self._clocks.monotonic()
        self.held += self.feed.take()
        self.waiting_since = math.inf
        if not self.held or (not finishing and self._may_be_catching_up(now)):
            return
        chunks, self.held = self.held, []
        due_since = next((chunk.arrived for chunk in chunks if chunk.is_due), now)
        self._backlog_s = now - due_since
        is_live = chunks[0].run.spec.is_live
        if is_live:
            self.waiting_since = due_since
        if is_live and self._backlog_s > LAGGING_S:
            self._lagging_until = now + STATUS_EVERY_S
        shedding = is_live and self._backlog_s > MAX_BACKLOG_S
        if shedding and hurried:
            yield from self.end_segment("shed", abandoning=True)
        for chunk in chunks:
            yield from self._meet(chunk, chunks)
            assert self._clock is not None
            if self._recorder is not None and chunk.run.spec.is_live:
                yield from self._recorder.add(chunk, self._clock)
            if shedding and (hurried or now - chunk.arrived > _KEPT_BACKLOG_S):
                yield from self.end_segment("shed")
                yield from self._lose("shed", chunk.length / chunk.run.rate_hz)
                self.feed.release(chunk.run, chunk.position + chunk.length)
                continue
            self.segments = self.segments or self._new_segments(chunk, self._clock)
            for segment in self.segments:
                segment.push(chunk)
            if self._only_fragments_at < math.inf and _is_long(self.segments[0]):
                self._only_fragments_at = math.inf
        if self.segments:
            self.segments[0].run.due_index = min([each.due_index for each in self.segments])

    def release(self) -> None:
        """Give back the part of the ring that no window or clip still needs."""
        if self.segments:
            run, keep_from = self.segments[0].run, min(each.keep_from for each in self.segments)
            if keep_from > run.ring.released:
                self.feed.release(run, keep_from)

    def owes_last_window(self, now: float) -> bool:
        """Whether the next `check` will find an outage, and score the end of a segment."""
        return self.feed.is_quiet(now) and any(map(_is_long, self.segments))

    def check(self, now: float) -> Iterator[Update]:
        """Notice an outage, and give the statuses that are due."""
        if self.feed.is_quiet(now) and not self.feed.is_due:
            if self.feed.has_backlog:  # the last of its audio, which completed no tile
                yield from self.drain()
            if self._down_since is None:
                self._down_since = self.feed.last_arrival
                self._backlog_s = 0.0
                yield from self.end_segment("down")
        for row, source in enumerate(self._sources):
            state = self._state(row, now)
            told, told_at = self._told.get(source, (None, -math.inf))
            if state and (state != told or now - told_at >= STATUS_EVERY_S):
                self._told[source] = (state, now)
                yield Status(
                    source=source,
                    spec=self._spec(),
                    time=self._clocks.wall(),
                    state=state,
                    lost_s=self._lost_s,
                    backlog_s=self._backlog_s,
                    changed=state != told,
                    is_stranger=self.feed.is_passing and self.feed.heard_s < _STRANGER_S,
                )

    def faults(self) -> Iterator[Fault]:
        """What is wrong with audio that arrives. A rate or a time stays wrong during an outage."""
        feed = self.feed
        if self._run is None or self._clock is None or not self._run.spec.is_live:
            return
        if feed.namesake and self._down_since is None:
            text = (
                f"Two senders call themselves {feed.namesake}. The first keeps that name, and the "
                f"second is heard as {feed.name}. Give each its own --name."
            )
            yield Fault("name", feed.name, text)
        if self._clock.pace is not None:
            rate_hz = self._run.rate_hz
            text = (
                f"It is meant to be {rate_hz:g} Hz, but about "
                f"{round(self._clock.pace * rate_hz, -2):g} samples arrive each second. The rate "
                "is wrong or samples are being lost, so calls may be missed."
            )
            yield Fault("rate", feed.name, text)
        if feed.dater.complaint:
            yield Fault("time", feed.name, feed.dater.complaint)

    def end_segment(self, reason: str, *, abandoning: bool = False) -> Iterator[Update]:
        """Finish the current segment. `reason` names the gap that follows."""
        if self._recorder is not None and reason not in ("shed", "model"):  # no audio is missing
            files = list(self._recorder.cut())
            if self.feed.heard_s >= _SHORTEST_SEGMENT_S[MAIN]:  # or each made-up name leaves one
                yield from files
        segments, self.segments = self.segments, []
        if not segments:
            return
        self._gap_reason = reason
        segments[0].run.due_index = 0
        for segment in segments:
            scorer, now = self._scorers[segment.band], self._clocks.monotonic()
            if abandoning:
                yield from segment.abandon(scorer)
                if segment is segments[0]:
                    yield from self._lose(reason, segment.seconds - segment.scored_s)
                continue
            if _is_long(segment) or reason in ("stopped", "model"):
                yield from segment.finish(scorer, now)
                continue
            scorer.discard(segment.stream)
            if segment is segments[0]:
                patience_s = max(_ONLY_FRAGMENTS_S, 3 * _SHORTEST_SEGMENT_S[segment.band])
                self._only_fragments_at = min(self._only_fragments_at, now + patience_s)
                yield from self._lose("fragment", segment.seconds)
        self.feed.release(segments[0].run, segments[0].end_position)

    def use(self, scorer: Scorer) -> Iterator[Update]:
        """The old model scores up to the last sample so far, and the new one goes on from there."""
        for segment in [each for each in self.segments if each.band == scorer.band]:
            if scorer.adopt(segment.stream, self._scorers[scorer.band]):
                yield from segment.use(scorer)
            else:
                yield from self.end_segment("model")
        self._scorers[scorer.band] = scorer

    def gone(self) -> list[Update]:
        """The updates that say that its channels are no more."""
        return [Gone(source) for source in self._sources]

    def _new_segments(self, first: Chunk, clock: SampleClock) -> list[Segment]:
        bands = first.run.spec.bands_at(first.run.rate_hz)
        return [
            Segment(first, clock, self._scorers[band], self._gap_reason, leads=band == bands[0])
            for band in bands
        ]

    def _spec(self) -> Hydrophone:
        """A replay speaks for a name while it plays, or if the name is nothing else."""
        is_awaited = not self.feed.is_passing or self.feed.heard_s > 0
        if self._run is None or (self._down_since is not None and is_awaited):
            return self.feed.spec
        return self._run.spec

    def _state(self, row: int, now: float) -> State | None:
        if self._down_since is not None or now > self._only_fragments_at:
            return "down"
        state = self.segments[0].channels[row].health.state if self.segments else None
        return "lagging" if now < self._lagging_until and state in ("up", None) else state

    def _may_be_catching_up(self, now: float) -> bool:
        """A stalled network delivers old audio first, and only the end of that burst is live."""
        first = self.held[0]
        resumed = self._down_since is not None and first.run is self._run
        return resumed and not first.timing.stated and now < first.arrived + _CATCH_UP_S

    def _meet(self, chunk: Chunk, burst: list[Chunk]) -> Iterator[Update]:
        """End the segment unless `chunk` continues it, in both samples and time."""
        run = chunk.run
        seconds = chunk.length / run.rate_hz
        same_run = run is self._run
        down_since, self._down_since = self._down_since, None
        if not same_run or self._clock is None:
            yield from self.end_segment("restart")
            sources = channel_names(self.feed.name, run.channels)
            for source in set(self._sources) - set(sources):
                self._told.pop(source, None)
                yield Gone(source)
            self._sources = sources
            if down_since is not None and self._run is not None:
                yield from self._lose("down", max(0.0, chunk.arrived - down_since - seconds))
            self._run = run
            self._clock = SampleClock(run.rate_hz, chunk.timing, chunk.arrived)
        elif self._clock.was_reset(chunk.timing):
            yield from self.end_segment("clock")
            self._clock.step(chunk.timing.origin_s, chunk.arrived)
        elif down_since is not None:
            origins_s = [each.timing.origin_s for each in burst if each.run is run]
            paused_s = self._clock.resume(min(origins_s), chunk.arrived)
            yield from self._lose("down", paused_s)
        if same_run and chunk.index > self._next_index:
            reason = "overrun" if chunk.after_overrun else "gap"
            yield from self.end_segment(reason)
            yield from self._lose(reason, (chunk.index - self._next_index) / run.rate_hz)
        self._next_index = chunk.index + chunk.length

        origin_s = self._clock.follow(chunk.timing, seconds, chunk.arrived, self.feed.burst_s)
        if origin_s is not None:
            # With no time of its own, audio that stays late has lost some samples uncounted.
            yield from self.end_segment("clock" if chunk.timing.stated else "gap")
            if not chunk.timing.stated:
                yield from self._lose("gap", origin_s - self._clock.origin_s)
            self._clock.step(origin_s, chunk.arrived)

    def _lose(self, reason: str, seconds: float) -> Iterator[Update]:
        self._lost_s += seconds
        for source in self._sources:
            yield Lost(source, reason, seconds)


def _is_long(segment: Segment) -> bool:
    return segment.seconds >= _SHORTEST_SEGMENT_S[segment.band]
