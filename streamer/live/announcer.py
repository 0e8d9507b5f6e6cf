"""Measuring and numbering events, and giving the record its chance before each is published."""

import itertools
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace

from streamer.core.baton import BATON
from streamer.core.updates import Announcement, LiveEvent, Update
from streamer.live.record import LiveRecord
from streamer.transport.messages import Composer

# When a chorus ends a crowd's events together, their calls are measured a little in each turn.
_MEASURING_S = 0.005
_LONGEST_WAIT_S = 5.0  # of an event, for its calls and its clip, without holding up the loop


@dataclass
class _Waiting:
    event: LiveEvent
    clip: Future[str | None] | None
    since: float

    @property
    def is_overdue(self) -> bool:
        return time.monotonic() >= self.since + _LONGEST_WAIT_S


class Announcer:
    """Turns events into announcements. `wake` is called when a waiting one can go out."""

    def __init__(
        self, composer: Composer, record: LiveRecord | None, wake: Callable[[], None]
    ) -> None:
        self._composer = composer
        self._record = record
        self._wake = wake
        self._next_seq = itertools.count(1).__next__ if record is None else record.sequence.next
        self._waiting: list[_Waiting] = []

    def add(self, event: LiveEvent) -> None:
        """Queue an event, and start writing its clip if it has one."""
        clip = None
        if self._record is not None and event.clip is not None and self._keeps(event):
            written = self._record.writer.clips.write(event.clip, is_final=event.closed)
            if event.closed:  # a detection does not wait
                clip = written
                clip.add_done_callback(lambda _: self._wake())
        self._waiting.append(_Waiting(replace(event, clip=None), clip, time.monotonic()))

    def announce(self, *, finishing: bool = False) -> Iterator[Update]:
        """The events that can go out now, each source's in order, and any news of the disk."""
        self._measure(all_of_them=finishing)
        if finishing:
            wait([each.clip for each in self._waiting if each.clip is not None], _LONGEST_WAIT_S)
        ready = []
        waiting = []
        held = set()  # sources whose earlier event is still waiting
        for each in self._waiting:
            if finishing or (self._is_ready(each) and each.event.source not in held):
                clip = each.clip.result() if each.clip is not None and each.clip.done() else None
                topic, body = self._composer.event(each.event, self._next_seq(), clip)
                ready.append(Announcement(each.event, topic, body))
            else:
                waiting.append(each)
                held.add(each.event.source)
        self._waiting = waiting

        kept = [each for each in ready if self._keeps(each.event)]
        stored = False
        if self._record is not None and kept:
            with BATON.lent():
                stored = self._record.store(kept)
        for announcement in ready:
            yield announcement.marked(stored=stored and self._keeps(announcement.event))
        if self._record is not None:
            yield from self._record.news()

    def _measure(self, *, all_of_them: bool) -> None:
        began = time.monotonic()
        for each in self._waiting:
            if each.event.measure is None:
                continue
            if time.monotonic() > began + _MEASURING_S and not (all_of_them or each.is_overdue):
                self._wake()
                return
            each.event = replace(each.event, calls=each.event.measure(), measure=None)

    def _is_ready(self, waiting: _Waiting) -> bool:
        if waiting.event.measure is not None:
            return False
        if waiting.clip is None or waiting.clip.done() or waiting.is_overdue:
            return True
        assert self._record is not None
        return self._record.writer.queue.fault is not None  # a failing disk is not waited for

    def _keeps(self, event: LiveEvent) -> bool:
        return self._record is not None and self._record.keeps(event.spec)
