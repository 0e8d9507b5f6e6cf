"""Which ridges belong together: the pieces of a line, and its harmonics."""

import numpy as np

from dsp.backends.cpu.jit import inner, kernel
from dsp.calls.envelopes import LONGEST_GAP
from dsp.calls.ridges import Indices, Points
from dsp.grid import VOICES, Floats

SURE = 4.0  # the evidence of a ridge that can make a call by itself
PARALLEL = 1.2  # bins by which the distance between harmonics wavers

_LONGEST_STEP = 6  # bins between where it stops and where it goes on
_SHORTEST_HARMONIC = 8  # frames. Any two shorter ridges look parallel


def group_ridges(points: Points, least_evidence: float) -> list[Points]:
    """The groups that have so much evidence, and in any case that of the clearest ridge."""
    if not len(points.ridge):
        return []
    evidence = np.bincount(points.ridge, points.evidence).astype(np.float32)
    order = np.argsort(-evidence)
    groups = _group(points.frame, points.bin, points.bounds(), evidence, order)
    totals = np.bincount(groups[groups >= 0], evidence[groups >= 0])
    kept = sorted({int(groups[order[0]]), *np.flatnonzero(totals > least_evidence).tolist()})
    group_of_point = groups[points.ridge]
    return [points.only(group_of_point == group) for group in kept]


@kernel
def _group(
    frames: Indices, bins: Floats, bounds: Indices, evidence: Floats, order: Indices
) -> Indices:
    """Each ridge's group, or -1. Only sure ridges join two groups, or draw in other ridges."""
    groups = np.full(len(order), -1, np.intp)
    for rank in range(len(order)):
        ridge = order[rank]
        is_sure = evidence[ridge] >= SURE or rank == 0
        if is_sure:
            groups[ridge] = ridge
        own = bins[bounds[ridge] : bounds[ridge + 1]]
        for other in order[:rank]:
            if evidence[other] < SURE and other != order[0]:
                break
            lag = frames[bounds[ridge]] - frames[bounds[other]]
            if (
                not -len(own) - LONGEST_GAP
                <= lag
                <= bounds[other + 1] - bounds[other] + LONGEST_GAP
            ):
                continue
            if not _belong(own, bins[bounds[other] : bounds[other + 1]], lag, is_sure):
                continue
            if not is_sure:
                groups[ridge] = groups[other]
                break
            old = groups[ridge]
            for each in range(len(groups)):
                if groups[each] == old:
                    groups[each] = groups[other]
    return groups


@inner
def _belong(bins: Floats, others: Floats, lag: int, is_sure: bool) -> bool:
    """Whether two ridges near in time are of one sound. The first starts `lag` frames later."""
    if lag < 0:
        bins, others, lag = others, bins, -lag
    shared = min(len(bins), len(others) - lag)
    if shared < min(len(bins), len(others)) / 2:
        step = bins[0] - others[min(lag, len(others) - 1)]
        return bool(abs(step) <= _LONGEST_STEP + max(0, -shared) / 2)
    apart = wavering = 0.0
    for i in range(shared):
        apart += (bins[i] - others[lag + i]) / shared
    for i in range(shared):
        wavering += abs(bins[i] - others[lag + i] - apart) / shared
    if abs(apart) < VOICES / 3:
        return True
    times = 2 ** (abs(apart) / VOICES)
    if shared < _SHORTEST_HARMONIC:
        return False
    is_harmonic = (times < 2 and is_sure) or (
        abs(times / np.rint(times) - 1) < 0.04 and times < 3.5
    )
    return bool(is_harmonic and wavering < PARALLEL)
