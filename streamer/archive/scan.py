"""The detector over recordings, written to CSV."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from nets.errors import UserError
from nets.events import Event, EventTracker
from nets.naming import Namer
from nets.scorer import Scorer
from nets.window import Window
from streamer.archive.audio import AudioFile

_PLACE_COLUMNS = ("file", "channel", "start_s", "end_s")
_EVENT_COLUMNS = (*_PLACE_COLUMNS, "start_utc", "end_utc", "species", "score", "low_hz", "high_hz")

_BLOCK_S = 10
_BLOCK_SAMPLES = 1 << 22


def file_windows(scorer: Scorer, file: AudioFile) -> Iterator[Window]:
    """A damaged file gives the windows of its readable part, and then raises."""
    stream = scorer.open(file.rate_hz, file.channels)
    try:
        for block in file.blocks(min(_BLOCK_S * file.rate_hz, _BLOCK_SAMPLES // file.channels)):
            yield from scorer.push(stream, block)
    except UserError:
        yield from scorer.finish(stream)
        raise
    yield from scorer.finish(stream)


@dataclass
class Scan:
    scorer: Scorer
    threshold: float
    namer: Namer
    events_file: IO[str]
    scores_file: IO[str] | None
    windows_scored: int = 0
    events_found: int = 0

    def __post_init__(self) -> None:
        self._events = csv.writer(self.events_file, lineterminator="\n")
        self._events.writerow(_EVENT_COLUMNS)
        self._scores = self.scores_file and csv.writer(self.scores_file, lineterminator="\n")
        if self._scores:
            self._scores.writerow([*_PLACE_COLUMNS, *self.scorer.model.card.score_names])

    def add(self, path: Path) -> Iterator[float]:
        """Scan one file, giving the share of it that is done as it goes."""
        file = AudioFile(path)
        trackers = [EventTracker(self.threshold, self.namer) for _ in range(file.channels)]
        events: list[Event] = []
        try:
            for window in file_windows(self.scorer, file):
                if self._scores:
                    scores = (f"{score:.5f}" for score in window.scores.values())
                    self._scores.writerow([*_place(path, window), *scores])
                events += trackers[window.channel - 1].push(window)
                self.windows_scored += 1
                yield window.end_s / file.seconds
        finally:
            events += [event for tracker in trackers for event in tracker.close()]
            for event in sorted(events, key=lambda event: (event.start_s, event.channel)):
                if event.closed:
                    found = (event.species, f"{event.score:.5f}", event.low_hz, event.high_hz)
                    self._events.writerow([*_place(path, event), "", "", *found])
                    self.events_found += 1


def _place(path: Path, part: Window | Event) -> list[Any]:
    # A spreadsheet runs a cell that starts with one of these. With ./ it names the same file.
    name = f"./{path}" if str(path).startswith(tuple("=+-@\t\r")) else path
    return [name, part.channel, f"{part.start_s:.4f}", f"{part.end_s:.4f}"]
