"""From one channel's scored windows to events. Live runs, scans and evaluation all use this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dsp.bands import LOW, MAIN, Band
from nets.bands import bins_of_calls
from nets.inference.calls import CallMeasurer, Calls
from nets.inference.duets import own_shares, turn_at
from nets.inference.species import SpeciesRule
from nets.inference.window import Sketch, Window, pooled_sketch

LONGEST_EVENT_S = {MAIN: 30.0, LOW: 120.0}
_ABOVE_NOISE = 3.0  # a bin's level wanders up to about this many times its floor


@dataclass(frozen=True)
class Event:
    """A run of overlapping windows that reached the threshold. Times count as theirs do."""

    channel: int  # counted from 1
    start_s: float
    end_s: float
    species: str
    score: float
    shares: tuple[float, ...] = field(repr=False)  # see `own_shares`
    low_hz: float
    high_hz: float
    closed: bool
    band: Band = MAIN
    calls: Calls = ()  # once it is closed
    sketch: Sketch | None = field(default=None, repr=False, compare=False)  # likewise


Measuring = Callable[[], Calls]


class EventTracker:
    """One channel's events. They have calls if the windows' stream was opened for that.

    With `postpone` they have none. It is given the measuring of each, to be run later, in order.
    """

    def __init__(
        self,
        threshold: float,
        species_rule: SpeciesRule,
        postpone: Callable[[Measuring], None] | None = None,
    ) -> None:
        self._threshold = threshold
        self._species_rule = species_rule
        self._postpone = postpone
        self.hits: list[Window] = []  # of the event that is open
        self.measurer = CallMeasurer()
        self.beside: str | None = None  # a whale that has its own event, and sings on in this one

    def push(self, window: Window) -> Iterator[Event]:
        """Give the event that this window closes, and then the one that it opens, if any."""
        hit = window.scores["whale"] >= self._threshold
        if self.hits and window.start_s >= self.hits[-1].end_s:
            yield from self.close()
        if not hit:
            return
        if self.hits:
            yield from self._cut_before(window)
        self.hits.append(replace(window, power=None, detail=None))  # those two are large
        if len(self.hits) == 1:
            yield self._event(closed=False)

    def close(self) -> Iterator[Event]:
        """Give the event that is open, if any, because the audio has ended or broken."""
        if self.hits:
            yield self._closed(is_cut=False)

    def take_up(self, other: "EventTracker") -> None:
        """Go on with another tracker's open event."""
        self.hits, self.measurer, self.beside = other.hits, other.measurer, other.beside

    def _cut_before(self, window: Window) -> Iterator[Event]:
        """Give the open event if `window` cannot be part of it."""
        species = self._species_rule.species
        if window.band == LOW and (turn := turn_at(window, self.hits, species, self.beside)):
            self.beside = turn.before
            event, self.beside = self._closed(is_cut=True), turn.after
            yield event
        elif window.end_s - self.hits[0].start_s > LONGEST_EVENT_S[window.band]:
            yield self._closed(is_cut=True)

    def _closed(self, *, is_cut: bool) -> Event:
        event = self._event(closed=True)
        bins = self._bins(event.species)
        measuring = partial(self.measurer.measure, self.hits, event.species, bins, is_cut=is_cut)
        sketch, self.hits, self.beside = pooled_sketch(self.hits), [], None
        if self._postpone is None:
            return replace(event, calls=measuring(), sketch=sketch)
        self._postpone(measuring)
        return replace(event, sketch=sketch)

    def _event(self, *, closed: bool) -> Event:
        shares = own_shares(self.hits, self._species_rule.species, self.beside)
        name = self._species_rule.name(shares)
        return Event(
            self.hits[0].channel,
            self.hits[0].start_s,
            self.hits[-1].end_s,
            name,
            max(hit.scores["whale"] for hit in self.hits),
            tuple(shares.tolist()),
            *_band_hz(self.hits, self._bins(name)),
            closed,
            self.hits[0].band,
        )

    def _bins(self, name: str) -> int:
        """How many can hold an event of this name. An unidentified one may be of any species."""
        known = self._species_rule.species
        return bins_of_calls([name] if name in known else known, self.hits[0].band)


def find_events(
    windows: Iterable[Window], threshold: float, species_rule: SpeciesRule
) -> list[Event]:
    """The closed events of one channel's unbroken run."""
    tracker = EventTracker(threshold, species_rule)
    events = [event for window in windows for event in tracker.push(window) if event.closed]
    return [*events, *tracker.close()]


def _band_hz(windows: Sequence[Window], bins: int) -> tuple[float, float]:
    """The frequencies that bound 90% of the energy above the noise, in the lowest `bins`."""
    spectra = np.array([window.spectra[:, :bins] for window in windows], np.float64)
    level, floors = spectra[:, 0], spectra[:, 1:].mean(axis=0)
    # A steady call at a cold start is its own bin's floor, and shows only against its neighbours.
    for floor in floors:
        clarity = level.max(axis=0) / floor
        if clarity.max() > 2 * _ABOVE_NOISE:
            break
    # Without this gate, the ripple of loud low noise would outweigh a clear but weak high call.
    clear = clarity >= min(np.sqrt(_ABOVE_NOISE * clarity.max()), clarity.max())
    energy = np.cumsum(clear * ((level - floor).clip(0).sum(axis=0) + 1e-40))
    low, high = np.searchsorted(energy, [0.05 * energy[-1], 0.95 * energy[-1]])
    freqs_hz = windows[0].band.freqs_hz
    half_bin = np.sqrt(freqs_hz[1] / freqs_hz[0])
    return round(float(freqs_hz[low] / half_bin), 1), round(float(freqs_hz[high] * half_bin), 1)
