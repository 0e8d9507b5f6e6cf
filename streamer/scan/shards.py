"""Chains, cut into shards that any worker can score alone, with the same result."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsp.bands import MAIN, Band
from dsp.floor import HISTORY
from dsp.grid import STEP, TILE
from nets.errors import UserError
from nets.inference.events import Event
from streamer.core.calls import PlacedCall, place_call
from streamer.core.names import channel_names
from streamer.scan.pieces import ArchiveFile, Chain, Piece

_SHARD_HOPS = 1250
_LOW_SHARD_HOPS = 470  # fewer of its long hops, so that one long file still fills several cores
LEAD_IN_HOPS = 8  # that hold the start of any event that is open
WARM_UP_HOPS = HISTORY + LEAD_IN_HOPS  # with all that a score remembers
_LOOK_AHEAD_S = 6  # a window, the transform's look-ahead, and the slowest resampler's


@dataclass(frozen=True)
class Shard:
    """It owns the windows that start from `start` to before `stop`, in samples of its chain."""

    source: str
    pieces: list[Piece]  # up to `read_to`, from where its events' earliest call may start
    read_from: int
    start: int
    stop: int
    read_to: int
    ends_chain: bool
    bands: tuple[Band, ...] = (MAIN,)  # to score it in. The first measures the sound levels

    @property
    def rate_hz(self) -> int:
        """The sample rate of its files."""
        return self.pieces[0].audio.rate_hz

    @property
    def channels(self) -> int:
        """How many channels its files have."""
        return self.pieces[0].audio.channels

    @property
    def dated(self) -> bool:
        """Whether its times are known to be UTC."""
        return self.pieces[0].dated

    @cached_property
    def sources(self) -> list[str]:
        """The name of each channel."""
        return channel_names(self.source, self.channels)

    @property
    def start_s(self) -> float:
        """Where it starts, in seconds into its chain."""
        return self.start / self.rate_hz

    @property
    def seconds(self) -> float:
        """How much audio it owns."""
        return (self.stop - self.start) / self.rate_hz

    def reach(self, band: Band) -> tuple[int, int]:
        """The samples that a band needs, from and to. The lowest needs all that are read."""
        warm_up, look_ahead = _margins(band, self.rate_hz)
        return max(self.read_from, self.start - warm_up), min(self.read_to, self.stop + look_ahead)

    def opened_files(self) -> list[ArchiveFile]:
        """Those of which it owns the first samples to be scanned."""
        owned = (piece for piece in self.pieces if self.start <= piece.position < self.stop)
        return [piece.file for piece in owned if piece.opens_file]

    def locate(self, chain_s: float) -> tuple[Piece, float]:
        """The piece that holds a time of the chain, and the seconds into that piece."""
        after = bisect_right(
            self.pieces, chain_s * self.rate_hz + 0.5, key=lambda each: each.position
        )
        piece = self.pieces[max(0, after - 1)]
        return piece, max(0.0, chain_s - piece.position / self.rate_hz)

    def time_of(self, chain_s: float) -> float:
        """What the recorder's clock said at a time of the chain, in Unix seconds."""
        piece, into_s = self.locate(chain_s)
        return piece.clock_s + into_s

    def place_calls(self, event: Event, start: float) -> Iterator[tuple[ArchiveFile, PlacedCall]]:
        """Each call of an event that begins at `start`, in the file where the call begins."""
        for call in event.calls:
            piece, into_s = self.locate(call.start_s)
            placed = place_call(
                call,
                start=start + call.start_s - event.start_s,
                offset_s=piece.offset_s + into_s,
                sensitivity_db=piece.file.deployment.sensitivity_db,
            )
            yield piece.file, placed

    def parts(self, start_s: float, end_s: float) -> Iterator[tuple[Piece, float, float]]:
        """Each piece that holds some of this time of the chain, and its seconds that do."""
        first = bisect_right(self.pieces, start_s * self.rate_hz, key=lambda each: each.end)
        for piece in islice(self.pieces, first, None):
            begins_s = piece.position / self.rate_hz
            if begins_s >= end_s:
                return
            from_s = max(0.0, start_s - begins_s)
            to_s = min(piece.seconds, end_s - begins_s)
            if to_s > from_s + 1e-6:
                yield piece, from_s, to_s

    def is_context(self, start_s: float, end_s: float) -> bool:
        """Whether this time of the chain lies wholly in what an earlier scan has heard."""
        return all(piece.is_context for piece, _, _ in self.parts(start_s, end_s))

    def read_channel(self, channel: int, start_s: float, end_s: float) -> NDArray[Any] | None:
        """The files' own `[sample]` between two times of the chain, up to any damage."""
        start, stop = round(start_s * self.rate_hz), round(end_s * self.rate_hz)
        blocks: list[NDArray[Any]] = []
        with suppress(UserError):  # the scan has already told of the damage
            for piece in self.pieces:
                if piece.position < stop and piece.end > start:
                    for block in piece.blocks(max(start, piece.position), min(stop, piece.end)):
                        blocks.append(block[:, channel - 1])
        if not blocks:
            return None
        return np.concatenate([block for block in blocks if block.dtype == blocks[0].dtype])


def shards_of(chain: Chain, bands: Sequence[Band] = (MAIN,)) -> Iterator[Shard]:
    """Shards of about 13 minutes, or 38 with the low band, or less for many channels, in order."""
    file, length = chain.pieces[0].audio, chain.pieces[-1].end
    lowest = bands[-1]  # whose hops are whole numbers of any other's
    hops = (_SHARD_HOPS if lowest == MAIN else _LOW_SHARD_HOPS) / math.ceil(file.channels / 4)
    size = _whole_samples(max(hops, 4 * WARM_UP_HOPS), lowest, file.rate_hz)
    warm_up, look_ahead = _margins(lowest, file.rate_hz)
    starts = range(0, max(1, length - 2 * look_ahead), size)
    for start in starts:
        stop = length if start == starts[-1] else start + size
        read_from, read_to = max(0, start - warm_up), min(length, stop + look_ahead)
        first = bisect_right(chain.pieces, read_from - warm_up, key=lambda piece: piece.end)
        last = bisect_left(chain.pieces, read_to, key=lambda piece: piece.position)
        yield Shard(
            source=chain.source,
            pieces=chain.pieces[first:last],
            read_from=read_from,
            start=start,
            stop=stop,
            read_to=read_to,
            ends_chain=stop == length,
            bands=tuple(bands),
        )


def _margins(band: Band, rate_hz: int) -> tuple[int, int]:
    """The samples that are read before a shard, and after it."""
    return _whole_samples(WARM_UP_HOPS, band, rate_hz), _LOOK_AHEAD_S * band.slowdown * rate_hz


def _whole_samples(hops: float, band: Band, rate_hz: int) -> int:
    """At least `hops`, and as many as end on a sample, so that the grid is the chain's."""
    hop = Fraction(TILE * STEP * rate_hz, band.rate_hz)
    return int(math.ceil(hops / hop.denominator) * hop.denominator * hop)
