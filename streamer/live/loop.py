"""The scoring loop's turn. Threads and clocks are its caller's, so tests can drive a day of it."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from dsp.levels import measure_together
from nets.inference.scorer import Scorer, Stream
from streamer.core.baton import BATON
from streamer.core.names import utc_text
from streamer.core.settings import Settings
from streamer.core.updates import (
    ClockStep,
    Fault,
    FaultKind,
    LiveEvent,
    NewModel,
    Notice,
    Sink,
    Update,
)
from streamer.live.announcer import Announcer
from streamer.live.feed import Feed
from streamer.live.inbox import Inbox
from streamer.live.overload import SecondOpinionBudget
from streamer.live.roster import Roster
from streamer.live.segment import Segment
from streamer.live.tracker import SourceTracker

CHECK_EVERY_S = 0.25

_MOST_ENDINGS = 32  # in one check: each scores a last window, and a crowd may leave at once
# Last windows for a whole crowd that is shedding would make the next turn shed too, for ever.
_UNHURRIED_S = 0.2
_FAULTS_EVERY_S = 1.0
_NOTABLE_STEP_S = 1.5  # of the computer's clock; a leap second is not worth an alert


class Loop:
    """Takes audio from the inbox, scores it, and gives the updates to every sink."""

    def __init__(
        self,
        settings: Settings,
        inbox: Inbox,
        scorers: Iterable[Scorer],
        announcer: Announcer,
        sinks: Sequence[Sink],
        on_stage: Callable[[str, float], None],
        is_watched: Callable[[str], bool] = lambda source: False,
        other_faults: Callable[[], Iterable[Fault]] = list,
    ) -> None:
        self.roster = Roster(inbox, settings)
        self._inbox = inbox
        self._scorers = {scorer.band: scorer for scorer in scorers}
        self._announcer = announcer
        self._sinks = sinks
        self._on_stage = on_stage
        self._records = settings.recording_quota_gb > 0
        self._is_watched = is_watched
        self._other_faults = other_faults
        self._trackers: dict[Feed, SourceTracker] = {}
        self._holding: set[SourceTracker] = set()
        self._check_at = 0.0
        self._faults_at = 0.0
        self._faults: set[tuple[FaultKind, str]] = set()  # those that stand, with their sources
        self._clock_setting_s = inbox.clocks.setting_s()
        self._clock_steady_since = inbox.clocks.wall()

    def turn(self, *, finishing: bool = False) -> None:
        """Score all that has arrived, in batches across sources, and hand on the updates."""
        feeds = list(self._inbox.feeds.values()) if finishing else self._inbox.take_due()
        due = {self._tracker(feed) for feed in feeds} | self._holding
        if due:
            began = time.perf_counter()
            for tracker in due:
                hurried = time.perf_counter() > began + _UNHURRIED_S
                self.deliver(tracker.drain(finishing=finishing, hurried=hurried))
            self._on_stage("resample", time.perf_counter() - began)
        self._holding = {tracker for tracker in due if tracker.held}
        oldest = min((each.waiting_since for each in due), default=math.inf)
        budget = SecondOpinionBudget(oldest, self._inbox.clocks.monotonic)
        for band, scorer in self._scorers.items():
            segments = {s.stream: s for each in due for s in each.segments if s.band == band}
            self._score(scorer, segments, budget)
        self.deliver(budget.updates())
        for tracker in due:
            tracker.release()
        now = self._inbox.clocks.monotonic()
        if now >= self._check_at:
            self._check_at = now + CHECK_EVERY_S
            self._check(now)
        if now >= self._faults_at:
            self._faults_at = now + _FAULTS_EVERY_S
            self._check_faults(now)
            self._check_clock(now)
        self.deliver(self._announcer.announce())

    def use(self, scorer: Scorer) -> None:
        """Go on with another model, in its band."""
        for tracker in self._trackers.values():
            self.deliver(tracker.use(scorer))
        self._scorers[scorer.band] = scorer
        self.deliver([NewModel(scorer.model.name, scorer.model.card)])

    def finish(self) -> None:
        """Score what is left, and close every open event."""
        self.turn(finishing=True)
        for tracker in self._trackers.values():
            self.deliver(tracker.end_segment("stopped"))
        self.deliver(self._announcer.announce(finishing=True))

    def deliver(self, updates: Iterable[Update]) -> None:
        """Hand updates to the sinks. An event goes to the announcer first."""
        BATON.offer()
        for update in updates:
            if isinstance(update, LiveEvent):
                self._announcer.add(update)
            else:
                for sink in self._sinks:
                    sink.handle(update)

    def _score(
        self, scorer: Scorer, segments: Mapping[Stream, Segment], budget: SecondOpinionBudget
    ) -> None:
        ready = [stream for stream in segments if stream.tiler.ready]
        if not ready:
            return
        for stream in ready:
            stream.watched = any(self._is_watched(c.source) for c in segments[stream].channels)
        began = time.perf_counter()
        measure_together(meter for stream in ready if (meter := segments[stream].meter))
        publishing_s = time.perf_counter() - began
        for stream, windows in scorer.score(ready, budget.allows):
            began = time.perf_counter()
            self.deliver(segments[stream].updates(windows))
            publishing_s += time.perf_counter() - began
        self._on_stage("publish", publishing_s)

    def _tracker(self, feed: Feed) -> SourceTracker:
        if feed not in self._trackers:
            clocks = self._inbox.clocks
            self._trackers[feed] = SourceTracker(feed, self._scorers, clocks, records=self._records)
        return self._trackers[feed]

    def _check(self, now: float) -> None:
        endings = 0
        for feed in list(self._inbox.feeds.values()):
            tracker = self._tracker(feed)
            if tracker.owes_last_window(now):
                endings += 1
                if endings > _MOST_ENDINGS:
                    continue
            self.deliver(tracker.check(now))
            if self.roster.expires(feed, now):
                self.deliver(self._trackers.pop(feed).gone())

    def _check_faults(self, now: float) -> None:
        faults = [*self.roster.faults(now), *self._other_faults()]
        for feed, tracker in self._trackers.items():
            faults += tracker.faults()
            self.deliver(self.roster.promotions(feed))
        before, self._faults = self._faults, {(each.kind, each.source) for each in faults}
        self.deliver(each for each in faults if (each.kind, each.source) not in before)
        self.deliver(Fault(kind, source, None) for kind, source in before - self._faults)

    def _check_clock(self, now: float) -> None:
        setting_s = self._inbox.clocks.setting_s()
        step_s, self._clock_setting_s = setting_s - self._clock_setting_s, setting_s
        if abs(step_s) <= _NOTABLE_STEP_S:
            return
        step = ClockStep(self._clock_steady_since, now + setting_s - step_s, step_s)
        self._clock_steady_since = now + setting_s
        text = (
            f"It moved by {step_s:+,.0f} s, to {utc_text(now + setting_s, 'seconds')}. If it is "
            f"right now, the times in the record from {utc_text(step.start, 'seconds')} to "
            f"{utc_text(step.end, 'seconds')} may be out by that much."
        )
        self.deliver([step, Notice("The computer's clock has jumped", text)])
