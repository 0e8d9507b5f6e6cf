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
_POLL_S = 2.0
_CONFIRMED = """
    SELECT source, name, start, score, id FROM {view}
    WHERE id IN (SELECT event_id FROM verdicts WHERE verdict = 'confirmed' AND time > ?1)
    AND verdict = 'confirmed' AND origin = 'live' AND start > ?1 AND judged <= ?2 ORDER BY judged
"""
_TOLD = "FROM cooldowns WHERE subject LIKE 'confirmed/%'"

Tell = Callable[[str, str, float, float, str], None]  # source, species, start, score, id


class Confirmations:
    def __init__(self, record: Record, tell: Tell, wall: Callable[[], float]) -> None:
        self._record = record
        self._tell = tell
        self._wall = wall
        self._told = {subject for (subject,) in record.recall(f"SELECT subject {_TOLD}")}
        record.writer.put(_TOLD, (f"DELETE {_TOLD} AND time < ?", (wall() - _NEWS_S,)))

    def run(self, stop: Event) -> None:
        while not stop.wait(_POLL_S):
            with suppress(sqlite3.Error):  # the writer raises the alarm for a failing disk
                self.check()

    def check(self) -> None:
        now = self._wall()
        with closing(open_for_reading(self._record.folder)) as database:
            for view in ("judged_events", "judged_samples"):
                query = _CONFIRMED.format(view=view)
                for call in database.execute(query, (now - _NEWS_S, now - UNDO_S)).fetchall():
                    if (subject := f"confirmed/{call[-1]}") not in self._told:
                        self._told.add(subject)
                        self._tell(*call)
                        row = upsert("cooldowns", subject=subject, time=now)
                        self._record.writer.put(subject, row, vital=True)
