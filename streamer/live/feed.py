"""One source's audio between its capture thread and the scoring loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from threading import Condition, Lock
from typing import Any

from numpy.typing import NDArray

from dsp.bands import LOW, MAIN
from streamer.core.baton import BATON
from streamer.core.blocks import Block, Rejection
from streamer.core.clock import SystemClocks, Timing
from streamer.core.settings import Hydrophone
from streamer.live.dating import Dater
from streamer.live.ring import Ring
from streamer.live.senders import Senders

# The lead-in and windows in progress take up to 7 s, or 41 s in the low band. The rest is backlog.
RING_S = {MAIN: 18, LOW: 54}

_PIECE_S = 2.0  # a long block is written in pieces, so that it need not fit the ring
_LONGEST_REST_S = 0.7  # of audio that completes no tile; a little over a hop
_LEAST_PATIENCE_S = 3.0
_BURST_AGE_S = 2.0
_RESTART_JUMP_S = 5.0
_LONGEST_JUMP_S = 3600.0  # beyond the time that has passed
_MAX_CHUNKS = 20_000


@dataclass(eq=False)
class Run:
    """Audio in one format, with one count of samples."""

    id: str | None
    spec: Hydrophone  # its feed's, marked as a replay if the sender says that it is one
    rate_hz: float
    channels: int
    ring: Ring
    next_index: int
    due_index: int = 0  # the scoring loop has no use for less audio than this


@dataclass(slots=True)
class Chunk:
    """Audio that waits in a ring to be scored."""

    run: Run
    index: int  # of its first sample in the run
    position: int  # of its first sample in the ring
    length: int  # in samples
    arrived: float  # on the monotonic clock
    timing: Timing
    after_overrun: bool
    is_due: bool = False  # or else it was left to wait for more


def ring_bytes(block: Block, spec: Hydrophone) -> int:
    """The size of the ring that a run of such blocks needs."""
    return _ring_length(block, spec) * block.samples[:1].nbytes


def _ring_length(block: Block, spec: Hydrophone) -> int:
    return math.ceil(RING_S[spec.listens_in[-1]] * block.rate_hz)


class Feed:
    """A source's thread puts blocks in, and the scoring loop takes chunks out.

    It falls due, and wakes the loop, only when its audio may complete a tile, or breaks off.
    """

    def __init__(
        self, spec: Hydrophone, owner: object, clocks: SystemClocks, wake: Callable[[], None]
    ) -> None:
        self.spec = spec
        self.owner = owner  # the one source that may write under this name
        self.name = str(spec.name)
        self.is_listed = True  # in the station file, rather than learnt from the network
        self.is_known = False  # learnt, and heard for long enough to be waited for
        self.namesake: str | None = None  # the name that its sender asked for, if that was taken
        self.senders = Senders()
        self.dater = Dater(clocks)
        self.heard_s = 0.0  # of live audio
        self.channels = 0  # this and `ring_bytes` are what the inbox has set aside for it
        self.ring_bytes = 0
        self.run: Run | None = None
        self.last_arrival = clocks.monotonic()
        self.burst_s = 0.0  # the length of its recent blocks
        self.is_due = False
        self.closed = False
        self._clocks = clocks
        self._wake = wake
        self._chunks: list[Chunk] = []
        self._lock = Lock()
        self._room = Condition(self._lock)
        self._due_since = 0.0
        self._overran = False

    @property
    def is_passing(self) -> bool:
        """Whether it is forgotten if it falls quiet."""
        return not (self.is_listed or self.is_known)

    @property
    def patience_s(self) -> float:
        """How long it may be quiet before it is down."""
        return _LEAST_PATIENCE_S + 2 * min(self.burst_s, 30.0)

    @property
    def has_backlog(self) -> bool:
        """Whether any audio waits to be taken."""
        return bool(self._chunks)

    def is_quiet(self, now: float) -> bool:
        """Whether it has brought nothing for so long that it is down."""
        quiet_s = now - self.last_arrival
        return quiet_s > _LEAST_PATIENCE_S and quiet_s > self.patience_s  # the first is quick

    def starts_run(self, block: Block, now: float) -> bool:
        """Whether a block cannot belong to the current run."""
        run = self.run
        if run is None or (run.id, run.rate_hz) != (block.run, block.rate_hz):
            return True
        if (run.channels, run.ring.buffer.dtype) != (block.samples.shape[1], block.samples.dtype):
            return True
        if block.sample_index == run.next_index:
            return False
        ahead_s = (block.sample_index - run.next_index) / run.rate_hz
        went_back = block.sample_index == 0 or ahead_s < -_RESTART_JUMP_S
        # Going by the index after a silence keeps one corrupt index from deafening a run for good.
        by_index = block.run is None or self.is_quiet(now)
        return ahead_s > now - self.last_arrival + _LONGEST_JUMP_S or (went_back and by_index)

    def put(self, block: Block, now: float, *, starts_run: bool) -> Rejection | None:
        """Copy a block that came `now` into the ring. Returns the reason if it is dropped."""
        if starts_run:
            self._start_run(block)
        run, end_index = self.run, block.end_index
        assert run is not None
        if end_index <= run.next_index:
            return "duplicate" if end_index == run.next_index else "late"

        seconds, is_live = len(block.samples) / run.rate_hz, run.spec.is_live
        self.last_arrival = now
        self.burst_s = max(seconds, 0.9 * self.burst_s)
        if is_live:
            self.heard_s += seconds
        timing = self.dater.timing(block, now, is_live=is_live)
        if seconds <= _PIECE_S and block.sample_index >= run.next_index:
            self._write(run, block.samples, block.sample_index, timing)
        else:
            size = int(_PIECE_S * run.rate_hz)
            for index in range(max(block.sample_index, run.next_index), end_index, size):
                piece = block.samples[index - block.sample_index :][:size]
                self._write(run, piece, index, timing)
        run.next_index = end_index
        return None

    def take(self) -> list[Chunk]:
        """The chunks that have come since the last time. Their audio stays in the ring."""
        with self._lock:
            chunks, self._chunks = self._chunks, []
            self.is_due = False
        return chunks

    def release(self, run: Run, position: int) -> None:
        """Let a run's ring overwrite what lies before `position`."""
        with self._lock:
            run.ring.released = max(run.ring.released, position)
            self._room.notify()

    def _start_run(self, block: Block) -> None:
        channels = block.samples.shape[1]
        ring = Ring(_ring_length(block, self.spec), channels, block.samples.dtype)
        self.run = Run(
            id=block.run,
            spec=self.spec.as_replay() if block.replay else self.spec,
            rate_hz=block.rate_hz,
            channels=channels,
            ring=ring,
            next_index=block.sample_index,
        )

    def _write(self, run: Run, samples: NDArray[Any], index: int, timing: Timing) -> None:
        length = len(samples)
        with self._lock:
            while (is_full := run.ring.free < length) and self._worth_waiting(run):
                BATON.give()
                self._room.wait(0.05)
                self.last_arrival = self._clocks.monotonic()
            if is_full or len(self._chunks) >= _MAX_CHUNKS:
                self._overran = True
                return
            chunk = self._chunk_for(run, index, timing)
            chunk.length += length
            run.ring.write(samples)
            self._overran = False
            chunk.is_due = (
                self.is_due
                or index + length >= run.due_index
                or index > run.next_index
                or chunk.arrived > self._chunks[0].arrived + _LONGEST_REST_S
            )
            if self.is_due or not chunk.is_due:
                return
            self.is_due, self._due_since = True, self.last_arrival
        self._wake()

    def _chunk_for(self, run: Run, index: int, timing: Timing) -> Chunk:
        """The last one, if this audio came together with it, or else a new and empty one."""
        now = self.last_arrival
        if self._chunks:
            last = self._chunks[-1]
            if (
                now - last.arrived < 0.001
                and (last.run, last.index + last.length) == (run, index)
                and abs(timing.origin_s - last.timing.origin_s) < 0.01
            ):
                return last
        chunk = Chunk(
            run=run,
            index=index,
            position=run.ring.written,
            length=0,
            arrived=now,
            timing=timing,
            after_overrun=self._overran,
        )
        self._chunks.append(chunk)
        return chunk

    def _worth_waiting(self, run: Run) -> bool:
        """A burst fills the ring at once and drains as fast. A slow scorer is not waited for."""
        fresh = self._clocks.monotonic() - self._due_since < _BURST_AGE_S
        return not self.closed and (fresh or not run.spec.is_live)
