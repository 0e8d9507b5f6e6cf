"""Watching the record for calls that a person has just confirmed."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from threading import Event

from streamer.store.record import Record
from streamer.store.schema import open_for_reading
from streamer.store.writer import upsert

UNDO_S = 10.0  # a verdict that is taken back by then alerts nobody

_NEWS_S = 86_400.0  # an older call is history
_POLL_S = 1.0
_SUBJECT = "verdicts"
_CONFIRMED = """
    SELECT source, name, start, score, id FROM judged_events
    WHERE id IN (SELECT event_id FROM verdicts WHERE time > ?1 AND time <= ?2)
    AND judged <= ?2 AND verdict = 'confirmed' AND origin = 'live' AND start > ?3 ORDER BY judged
"""

Tell = Callable[[str, str, float, float, str], None]  # source, species, start, score, id


class Confirmations:
    def __init__(self, record: Record, tell: Tell, wall: Callable[[], float]) -> None:
        self._record = record
        self._tell = tell
        self._wall = wall
        told = record.recall("SELECT time FROM cooldowns WHERE subject = ?", _SUBJECT)
        self._told_until = min(told[0][0], wall()) if told else 0.0

    def run(self, stop: Event) -> None:
        while not stop.wait(_POLL_S):
            with suppress(sqlite3.Error):  # the writer raises the alarm for a failing disk
                self.check()

    def check(self) -> None:
        now = self._wall()
        with closing(open_for_reading(self._record.folder)) as database:
            times = (max(self._told_until, now - _NEWS_S), now - UNDO_S, now - _NEWS_S)
            confirmed = database.execute(_CONFIRMED, times).fetchall()
        for call in confirmed:
            self._tell(*call)
        self._told_until = now - UNDO_S
        if confirmed:
            row = upsert("cooldowns", subject=_SUBJECT, time=self._told_until)
            self._record.writer.put(_SUBJECT, row, vital=True)
