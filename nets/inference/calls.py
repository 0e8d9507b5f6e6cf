"""The calls under an event's hits, in seconds and hertz."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from dsp.bands import Band
from dsp.calls.finding import MARGIN
from dsp.calls.measuring import Measures, measure_calls
from dsp.grid import VOICES
from nets.inference.strips import joined
from nets.inference.window import Window

_CONTEXT_FRAMES = 150  # before a call, which tell it from the echo of another


@dataclass(frozen=True)
class Call:
    """One sound of a whale, with its harmonics. Its times count as its event's do."""

    start_s: float
    end_s: float
    species: str  # its event's
    score: float  # the best `whale` score of the windows that hold its middle
    low_hz: float
    high_hz: float
    peak_hz: float
    start_hz: float | None  # of its contour, if it has one
    end_hz: float | None
    snr_db: float  # over the noise between `low_hz` and `high_hz`
    level_db: float  # its mean square less the noise, re full scale
    # Its lowest harmonic, at even steps from `start_s` to `end_s`. Empty if it has no ridge.
    contour_hz: tuple[float, ...] = field(repr=False)


Calls = tuple[Call, ...]


@dataclass(frozen=True)
class Handover:
    """What an event that was cut short leaves to the next: the calls from `from_s` on."""

    hits: Sequence[Window] = ()
    from_s: float = -math.inf


class CallMeasurer:
    """Measures one channel's events, which must come in order."""

    def __init__(self) -> None:
        self.taken_over = Handover()  # from the last one

    def measure(self, hits: Sequence[Window], species: str, bins: int, *, is_cut: bool) -> Calls:
        """An event's calls in the lowest `bins`. One across a cut goes, whole, to the next."""
        taken_over, self.taken_over = self.taken_over, Handover()
        heard = [*taken_over.hits, *hits]
        plane = joined(heard)
        if plane is None:
            return ()
        measured = measure_calls(plane.ratio, plane.noise, bins)
        calls = [_call(each, plane.start_s, heard, species) for each in measured]
        calls = [call for call in calls if _middle_s(call) >= taken_over.from_s]
        if not is_cut:
            return tuple(calls)
        self.taken_over = _handover(hits, calls)
        return tuple(call for call in calls if _middle_s(call) < self.taken_over.from_s)


def _handover(hits: Sequence[Window], calls: Sequence[Call]) -> Handover:
    frame_s, cut_s = hits[0].band.frame_s, hits[-1].end_s
    near_s = cut_s - MARGIN * frame_s  # a call that ends later may go on after the cut
    from_s = min([near_s, *(call.start_s for call in calls if call.end_s > near_s)])
    if from_s < hits[0].start_s:  # it has outlasted a whole event, and may never end
        from_s = cut_s
    context = [hit for hit in hits if hit.end_s > from_s - _CONTEXT_FRAMES * frame_s]
    return Handover(context, from_s)


def _call(measures: Measures, zero_s: float, hits: Sequence[Window], species: str) -> Call:
    band = hits[0].band
    start_s = max(hits[0].start_s, zero_s + measures.first * band.frame_s)
    end_s = min(hits[-1].end_s, zero_s + measures.stop * band.frame_s)
    middle_s = (start_s + end_s) / 2
    holding = (hit for hit in hits if hit.start_s <= middle_s <= hit.end_s)
    low_hz, high_hz, peak_hz = _hertz(
        band, [measures.low_bin, measures.high_bin, measures.peak_bin]
    )
    contour_hz = () if measures.contour is None else _hertz(band, measures.contour.tolist())
    return Call(
        start_s=start_s,
        end_s=end_s,
        species=species,
        score=max((hit.scores["whale"] for hit in holding), default=hits[-1].scores["whale"]),
        low_hz=low_hz,
        high_hz=high_hz,
        peak_hz=peak_hz,
        start_hz=contour_hz[0] if contour_hz else None,
        end_hz=contour_hz[-1] if contour_hz else None,
        snr_db=round(10 * math.log10(measures.power / measures.noise_power), 1),
        level_db=round(10 * math.log10(measures.power), 1),
        contour_hz=contour_hz,
    )


def _hertz(band: Band, bins: list[float]) -> tuple[float, ...]:
    decimals = 1 if band.slowdown == 1 else 2
    return tuple((band.freqs_hz[0] * np.exp2(np.array(bins) / VOICES)).round(decimals).tolist())


def _middle_s(call: Call) -> float:
    return (call.start_s + call.end_s) / 2
