"""A scan's results, in the same record as a live station's. Scanning again replaces them."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import lru_cache, partial
from itertools import groupby, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nets.errors import UserError
from nets.events import Event
from nets.model import Model
from streamer.archive.audio import AudioFile
from streamer.archive.plan import JOIN_S, Piece, Plan
from streamer.archive.shards import Shard
from streamer.archive.worker import Heard
from streamer.live.clipper import LEAD_IN_S, SAMPLE_S, TAIL_S
from streamer.live.reports import Clip
from streamer.names import channel_names
from streamer.settings import Hydrophone, Settings
from streamer.store.clips import ClipStore
from streamer.store.effort import save_setup
from streamer.store.minutes import MinuteLog
from streamer.store.schema import naming_damage, open_for_reading, open_for_writing
from streamer.store.writer import Writer, upsert


class ScanRecord:
    """Hold `locked(folder)` for as long as this is open."""

    def __init__(self, folder: Path, settings: Settings, model: Model) -> None:
        with naming_damage(folder), closing(open_for_writing(folder)):
            pass
        self._folder = folder
        self._reader = open_for_reading(folder)
        self._settings = settings
        self._model = model
        self._spec = Hydrophone(file=folder, threshold=settings.threshold, species=settings.species)
        self._writer = Writer(partial(open_for_writing, folder))
        self._clips = ClipStore(folder, int(settings.clip_quota_gb * 1e9), self._writer)
        self._last_clip: Future[str | None] | None = None
        self._put(upsert("models", name=model.name, card=model.card.model_dump_json()))

    def check(self, plan: Plan) -> None:
        """Refuse to file one site's audio under the name of another that was heard at that time."""
        query = """SELECT path FROM spans JOIN files ON files.id = file_id WHERE spans.source = ?
            AND spans.start BETWEEN ?2 - 3600 AND ?3 AND end > ?2"""
        for chain in plan.chains:
            source = channel_names(chain.source, chain.pieces[0].file.channels)[0]
            for piece in (each for each in chain.pieces if each.dated):
                times = (
                    (piece.clock_s or 0) + JOIN_S,
                    (piece.clock_s or 0) + piece.seconds - JOIN_S,
                )
                for (path,) in self._reader.execute(query, (source, *times)).fetchall():
                    if Path(path).parent != piece.location.parent and not self.has(piece):
                        raise UserError(
                            f"The record has {path} as {chain.source}, at the time of "
                            f"{piece.file.path}. If this is another site, give it a --name."
                        )

    def has(self, piece: Piece) -> bool:
        query = "SELECT 1 FROM files WHERE id = ?"
        return bool(self._reader.execute(query, [_file_id(piece.file)]).fetchall())

    def add(self, shard: Shard, heard: Sequence[Heard], events: Sequence[Event]) -> None:
        sources = channel_names(shard.source, shard.channels)
        for piece in shard.pieces:
            if shard.start <= piece.position < shard.stop and piece.opens_file:
                self._add_file(shard, piece)
        if shard.pieces[0].dated:
            for channel, source in enumerate(sources, 1):
                own = [each for each in heard if each.window.channel == channel]
                self._add_effort(shard, source, own)
                self._add_sample(shard, source, own)
        for event in events:
            self._add_event(shard, sources[event.channel - 1], event)

    def sync(self) -> None:
        if self._last_clip is not None:
            self._last_clip.result()
        if fault := self._writer.flush() or self._clips.fault:
            raise UserError(f"Cannot write the record: {fault}. Mend that, then resume.")

    def close(self) -> None:
        self._clips.close()
        self._writer.close()
        self._reader.close()

    def _add_file(self, shard: Shard, piece: Piece) -> None:
        """Forget what an earlier scan said of this file, here or at another path."""
        file_id, path = _file_id(piece.file), _text(piece.location)
        rows, keys = "file_id IN (SELECT id FROM files WHERE id = ? OR path = ?)", (file_id, path)
        unreviewed = f"{rows} AND id NOT IN (SELECT event_id FROM verdicts)"
        for (clip,) in self._reader.execute(
            f"SELECT clip FROM events WHERE {unreviewed}", keys
        ).fetchall():
            if clip is not None:
                (self._folder / clip).unlink(missing_ok=True)
        for table, where in (("events", unreviewed), ("spans", rows), ("minutes", rows)):
            self._put((f"DELETE FROM {table} WHERE {where}", keys))
        unused = "NOT EXISTS (SELECT 1 FROM events WHERE file_id = files.id)"
        self._put((f"DELETE FROM files WHERE path = ? AND {unused}", (path,)))
        start = (piece.clock_s or 0) - piece.first / shard.rate_hz if piece.dated else None
        self._put(
            upsert(
                "files",
                id=file_id,
                path=path,
                source=shard.source,
                start=start,
                seconds=piece.file.seconds,
            )
        )

    def _add_effort(self, shard: Shard, source: str, heard: list[Heard]) -> None:
        setup = save_setup(
            self._writer, self._settings.station, self._model, self._spec, shard.rate_hz
        )
        for state, start_s, end_s in _runs(heard, shard.stop / shard.rate_hz):
            for piece in shard.pieces:
                into_s = np.clip(
                    np.subtract((start_s, end_s), piece.position / shard.rate_hz), 0, piece.seconds
                )
                start, end = ((piece.clock_s or 0) + into_s).tolist()
                if end > start + 1e-6:
                    row = {
                        "state": state,
                        "setup": setup,
                        "origin": "scan",
                        "file_id": _file_id(piece.file),
                    }
                    self._put(upsert("spans", source=source, start=start, end=end, **row))

        windows = (each.window for each in heard)
        for piece, same in groupby(windows, lambda window: shard.locate(window.start_s)[0]):
            minutes = MinuteLog(self._writer, _file_id(piece.file))
            for window in same:
                minutes.add(
                    source, window, _time(shard, window.start_s), shard.rate_hz, None, "scan"
                )
            minutes.close()

    def _add_event(self, shard: Shard, source: str, event: Event) -> None:
        piece, into_s = shard.locate(event.start_s)
        file_id, offset_s = _file_id(piece.file), piece.first / shard.rate_hz + into_s
        start = _time(shard, event.start_s) if piece.dated else offset_s
        place = {"source": source, "start": start, "end": start + event.end_s - event.start_s}
        place |= {"origin": "scan" if piece.dated else "undated"}
        row = {
            key: getattr(event, key) for key in ("species", "score", "low_hz", "high_hz", "channel")
        }
        row |= {"station": self._settings.station, "model": self._model.name, "closed": True}
        # From its place alone, so that a reviewed event is known again. Only its time may change.
        event_id = hashlib.sha256(f"{file_id} {event.channel} {offset_s:.3f}".encode()).hexdigest()[
            :32
        ]
        statement, values = upsert(
            "events", id=event_id, file_id=file_id, offset_s=offset_s, **place, **row
        )
        moved = ", ".join(f"{column} = excluded.{column}" for column in place)
        self._put((f"{statement} ON CONFLICT (id) DO UPDATE SET {moved}", values))
        if piece.dated:
            self._clip(
                shard,
                source,
                event.channel,
                event_id,
                event.start_s - LEAD_IN_S,
                event.end_s + TAIL_S,
            )

    def _add_sample(self, shard: Shard, source: str, heard: list[Heard]) -> None:
        """Ten seconds without an event, with the odds of one in ten minutes."""
        rng = np.random.default_rng(abs(round(_time(shard, shard.start / shard.rate_hz))))
        threshold = (
            self._model.card.threshold if self._spec.threshold is None else self._spec.threshold
        )
        for _ in range(int(shard.seconds / 600 + rng.random()) if len(heard) > 20 else 0):
            stretch = [each.window for each in heard[rng.integers(len(heard) - 20) :][:21]]
            if all(window.scores["whale"] < threshold for window in stretch):
                start_s = stretch[4].start_s
                self._clip(shard, source, stretch[0].channel, None, start_s, start_s + SAMPLE_S)

    def _clip(
        self,
        shard: Shard,
        source: str,
        channel: int,
        event_id: str | None,
        start_s: float,
        end_s: float,
    ) -> None:
        start, stop = (
            max(shard.read_from, round(start_s * shard.rate_hz)),
            round(end_s * shard.rate_hz),
        )
        parts: list[NDArray[Any]] = []
        with suppress(UserError):  # the scan has reported the damage, and the clip ends there
            for piece in shard.pieces if self._settings.clip_quota_gb else ():
                if piece.position < stop and piece.end > start:
                    for block in piece.blocks(max(start, piece.position), min(stop, piece.end)):
                        parts.append(block[:, channel - 1])
        parts = [part for part in parts if part.dtype == parts[0].dtype]
        if parts:
            if self._last_clip is not None:
                self._last_clip.result()  # unlike a station, a scan can wait for the disk
            time = _time(shard, start / shard.rate_hz)
            clip = Clip(source, self._spec, event_id, time, shard.rate_hz, np.concatenate(parts))
            self._last_clip = self._clips.write(clip)

    def _put(self, statement: tuple[str, tuple[Any, ...]]) -> None:
        self._writer.put(object(), statement, vital=True)


def _runs(heard: list[Heard], stop_s: float) -> Iterator[tuple[str, float, float]]:
    """Stretches of one state. A state is judged on a window's end, and so changes there."""
    start_s = None
    for each, following in zip_longest(heard, heard[1:]):
        start_s = each.window.start_s if start_s is None else start_s
        if each.last or following is None or following.state != each.state:
            end_s = each.window.end_s if each.last else min(each.window.end_s, stop_s)
            if end_s > start_s:
                yield each.state, start_s, end_s
            start_s = None if each.last else end_s


def _time(shard: Shard, chain_s: float) -> float:
    piece, into_s = shard.locate(chain_s)
    return (piece.clock_s or 0) + into_s


@lru_cache(maxsize=4096)
def _file_id(file: AudioFile) -> str:
    """From its name and content, so that an archive can be moved."""
    return hashlib.sha256(os.fsencode(file.path.name + file.fingerprint())).hexdigest()[:16]


def _text(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
