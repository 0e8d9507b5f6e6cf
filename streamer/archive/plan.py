"""From files to chains: the unbroken streams that they make."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import UTC
from itertools import pairwise
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from nets.errors import UserError
from streamer.archive.audio import AudioFile
from streamer.archive.times import NameReader
from streamer.names import source_name

JOIN_S = 1.0

_BLOCK_S = 9.8304  # 16 hops: one batch of the transform
_BLOCK_SAMPLES = 1 << 22
_DATE_FOLDER = re.compile(r"[\d_. -]+")


@dataclass(frozen=True)
class Piece:
    """Frames `first` to `stop` of a file, which lie at `position` in their chain."""

    file: AudioFile
    location: Path  # absolute
    first: int
    stop: int
    clock_s: float | None = None  # of frame `first`, by the recorder's clock
    dated: bool = False  # whether that clock is known to be Unix time
    suffix: str = ""
    position: int = 0

    @property
    def end(self) -> int:
        return self.position + self.stop - self.first

    @property
    def seconds(self) -> float:
        return (self.stop - self.first) / self.file.rate_hz

    def blocks(self, start: int, stop: int) -> Iterator[NDArray[Any]]:
        """Frames `start` to `stop` of the chain."""
        file, shift = copy(self.file), self.first - self.position
        file.path = self.location  # a cluster's worker has another working folder
        size = min(round(_BLOCK_S * file.rate_hz), _BLOCK_SAMPLES // file.channels)
        return file.blocks(size, start + shift, stop + shift)


@dataclass(frozen=True)
class Chain:
    source: str
    pieces: list[Piece]


@dataclass
class Plan:
    chains: list[Chain] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    notes: dict[str, list[Path]] = field(default_factory=lambda: defaultdict(list))


@dataclass(frozen=True, order=True)
class _Recorder:
    site: Path
    prefix: str
    rate_hz: int
    channels: int
    dated: bool


def make_plan(paths: Iterable[Path], names: NameReader) -> Plan:
    """The plan does not depend on the order of `paths`."""
    plan, loose = Plan(), []
    recorders: dict[_Recorder, list[Piece]] = defaultdict(list)
    for location, path in sorted((path.parent.resolve() / path.name, path) for path in paths):
        try:
            file = AudioFile(path)
        except UserError as error:
            plan.faults.append(str(error))
            continue
        whole, stamp = Piece(file, location, 0, file.frames), names.read(path.name)
        if file.bursts:
            pieces = list(_bursts(whole))
        elif stamp is not None:
            clock_s = stamp.time.replace(tzinfo=stamp.time.tzinfo or UTC).timestamp()
            pieces = [replace(whole, clock_s=clock_s, dated=not stamp.doubt, suffix=stamp.suffix)]
        else:
            plan.notes["has no time in its name, so only offsets are given"].append(path)
            loose.append(Chain(source_name(path.stem), [whole]))
            continue
        if stamp is not None and stamp.doubt and not file.bursts:
            plan.notes[f"gets only offsets: its name {stamp.doubt}"].append(path)
        # Folders named for a day or a month divide one recorder's files, and do not name a site.
        site = next(each for each in location.parents if not _DATE_FOLDER.fullmatch(each.name))
        kind = (stamp.prefix if stamp else "", file.rate_hz, file.channels)
        recorders[_Recorder(site, *kind, all(piece.dated for piece in pieces))] += pieces

    for recorder, pieces in list(recorders.items()):
        if _suffixes_run_side_by_side(pieces):
            del recorders[recorder]
            for piece in pieces:
                recorders[
                    replace(recorder, prefix=f"{recorder.prefix}_{piece.suffix}".rstrip("_"))
                ].append(piece)
    sources = _source_names({(recorder.site, recorder.prefix) for recorder in recorders})
    for recorder, pieces in sorted(recorders.items()):
        source = sources[recorder.site, recorder.prefix]
        plan.chains += [Chain(source, joined) for joined in _join(pieces, plan)]
    plan.chains += loose
    return plan


def _suffixes_run_side_by_side(pieces: list[Piece]) -> bool:
    """`_CH1` and `_CH2` at the same time are two hydrophones, and neither repeats the other."""
    return any(
        a.suffix != b.suffix and (b.clock_s or 0) < (a.clock_s or 0) + a.seconds - JOIN_S
        for a, b in pairwise(sorted(pieces, key=lambda piece: piece.clock_s or 0))
    )


def _bursts(whole: Piece) -> Iterator[Piece]:
    bursts = [burst for burst in whole.file.bursts if 0 <= burst[0] < whole.stop]
    stops = [first for first, _ in bursts[1:]] + [whole.stop]
    for (first, time), stop in zip(bursts, stops, strict=False):
        if stop > first:
            yield replace(whole, first=first, stop=stop, clock_s=time.timestamp(), dated=True)


def _join(pieces: list[Piece], plan: Plan) -> Iterator[list[Piece]]:
    chain: list[Piece] = []
    for piece in sorted(pieces, key=lambda piece: (piece.clock_s, -piece.seconds)):
        assert piece.clock_s is not None
        gap_s = piece.clock_s - (chain[-1].clock_s or 0) - chain[-1].seconds if chain else 0.0
        if gap_s < -JOIN_S:
            plan.notes["overlaps an earlier file, and that time is scanned once"].append(
                piece.file.path
            )
            first = piece.first + round(-gap_s * piece.file.rate_hz)
            if first >= piece.stop:
                continue
            piece, gap_s = replace(piece, first=first, clock_s=piece.clock_s - gap_s), 0.0
        if chain and (gap_s > JOIN_S or piece.location.parent != chain[-1].location.parent):
            yield chain
            chain = []
        chain.append(replace(piece, position=chain[-1].end if chain else 0))
    yield from [chain] * bool(chain)


def _source_names(recorders: set[tuple[Path, str]]) -> dict[tuple[Path, str], str]:
    """The site's folder and the prefix, with as many more folders as it takes to tell two apart."""

    def name(site: Path, prefix: str, depth: int) -> str:
        return source_name("_".join(filter(None, [*site.parts[1:][-depth:], prefix]))[-64:])

    depths = dict.fromkeys(recorders, 1)
    for _ in range(8):
        counts = Counter(name(*recorder, depth) for recorder, depth in depths.items())
        depths = {each: depth + (counts[name(*each, depth)] > 1) for each, depth in depths.items()}
    return {recorder: name(*recorder, depth) for recorder, depth in depths.items()}
