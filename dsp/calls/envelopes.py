"""Where the calls in an envelope start and stop."""

import numpy as np
from numpy.typing import NDArray

from dsp.backends.cpu.jit import inner, kernel

Envelope = NDArray[np.float64]  # each frame's power, over one bin's noise floor

SHORTEST_PAUSE = 7  # frames. A shorter dip is the fading that echoes cause
LONGEST_GAP = 12  # frames for which a faint call may sink into the noise

_PAUSE = 10.0  # times by which the power falls and rises again between two calls
_TAIL = 60.0  # times below its peak at which a call has ended, and only echoes remain
_MURMUR = 6.0  # the power that noise alone usually gives a ridge
_LOUDEST_MURMUR = 20.0


@kernel
def bouts(envelope: Envelope, width: float) -> list[tuple[int, int]]:
    """Each call's first frame and its stop. A wavelet of `width` frames has blurred them."""
    reach = SHORTEST_PAUSE // 2
    closed = -_most_within(-_most_within(envelope, reach), reach) + _MURMUR
    found = []
    start = dip_at = silent = 0
    peak = dip = 0.0
    for frame in range(len(envelope) + 1):
        is_end = frame == len(envelope)
        silent = 0 if is_end or envelope[frame] > 0 else silent + 1
        has_risen = not is_end and min(peak, closed[frame]) > _PAUSE * dip
        if is_end or has_risen or silent > LONGEST_GAP:
            stop = dip_at + int(envelope[dip_at:frame].argmin()) if has_risen else frame
            if stop > start and envelope[start:stop].max() > 0:
                first, after = _trimmed(envelope[start:stop], width)
                found.append((start + first, start + after))
            start, peak = stop, 0.0
        if is_end:
            break
        if closed[frame] > peak:
            peak = dip = closed[frame]
        elif closed[frame] < dip:
            dip, dip_at = closed[frame], frame
    return found


@inner
def _trimmed(envelope: Envelope, width: float) -> tuple[int, int]:
    """The frames of one call, without its echoes, its blur or the noise at its ends."""
    loudest = int(envelope.argmax())
    least = min(envelope.sum() / (envelope > 0).sum() / 3, _LOUDEST_MURMUR)
    first = _end_above(envelope, least, loudest, -1)
    last = _end_above(envelope, least, loudest, 1)
    # An abrupt edge lies where the amplitude is half of what it is a little further in.
    edge, tail = _most_within(envelope, round(1.5 * width)) / 4, envelope[loudest] / _TAIL
    while envelope[first] < max(edge[first], tail):
        first += 1
    while envelope[last] < max(edge[last], tail):
        last -= 1
    return first, last + 1


@inner
def _end_above(envelope: Envelope, least: float, frame: int, step: int) -> int:
    """Going from `frame`, the last that is worth reaching: a ridge may wander on through noise."""
    end, worth = frame, 0.0
    while 0 <= frame + step < len(envelope):
        frame += step
        worth += np.log((envelope[frame] + _MURMUR) / (least + _MURMUR))
        if worth > 0:
            end, worth = frame, 0.0
    return end


@inner
def _most_within(envelope: Envelope, reach: int) -> Envelope:
    most = envelope.copy()
    for frame in range(len(envelope)):
        for other in range(max(0, frame - reach), min(len(envelope), frame + reach + 1)):
            most[frame] = max(most[frame], envelope[other])
    return most
