"""Calls as a Raven selection table or as Audacity labels, each on the sound that it is in."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import attrgetter
from pathlib import Path, PurePath
from typing import IO, NamedTuple

import soundfile

from nets.errors import UserError
from streamer.core.names import inert_cell, inert_path
from streamer.store.calls import StoredCall
from streamer.store.clips import clip_path, clip_start
from streamer.store.database import Database
from streamer.store.events import Box, boxes
from streamer.store.files import files_of
from streamer.store.selection import Selection

_RAVEN_COLUMNS = (
    "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)",
    "High Freq (Hz)", "Annotation", "Score", "Verdict", "Source", "Begin UTC", "Begin Path",
    "Begin File", "File Offset (s)", "Call Peak (Hz)", "Call Start (Hz)", "Call End (Hz)",
    "Call SNR (dB)", "Call Level (dB)", "Calibrated", "Note", "Reviewer", "Event ID",
)  # fmt: skip


class Sound(NamedTuple):
    """A scanned file or a station's clip, with the selected events' calls in it."""

    path: str  # empty for a clip that is gone
    seconds: float
    boxes: list[Box]


def read_sounds(
    database: Database, folder: Path, selection: Selection, note: Callable[[str], None]
) -> Iterator[Sound]:
    """Every file of the selected sources, whatever events are chosen, and then the clips."""
    for file in files_of(database, selection):
        yield Sound(file.path, file.seconds, list(boxes(database, selection, file.id)))
    with_clips = set()
    for own in _live_events(database, selection):
        if own[0].clip and (sound := _in_clip(folder, own)):
            with_clips.add(own[0].id)
            yield sound
    # The others are read again and not held, for years of a station leave very many.
    without_clips = 0
    for own in _live_events(database, selection):
        if own[0].id not in with_clips:
            without_clips += 1
            seconds = max(box.start + box.seconds for box in own) - own[0].start
            yield _from_zero("", seconds, own, own[0].start)
    if without_clips:
        note(f"{without_clips} event(s) have no clip. They come last, and name no sound.")


def _live_events(database: Database, selection: Selection) -> Iterator[list[Box]]:
    for _, of_event in groupby(boxes(database, selection, None), key=attrgetter("id")):
        yield list(of_event)


def _in_clip(folder: Path, own: list[Box]) -> Sound | None:
    try:
        path = clip_path(folder, own[0].clip)
        seconds = soundfile.info(path).duration
    except (UserError, soundfile.SoundFileError):
        return None
    return _from_zero(str(path), seconds, own, clip_start(path.name))


def _from_zero(path: str, seconds: float, own: list[Box], zero: float) -> Sound:
    """A sound that starts at the time `zero`. A call from the event before may start sooner."""
    placed = []
    for box in own:
        lost_s = max(0.0, zero - box.start)
        placed.append(
            box._replace(offset_s=box.start + lost_s - zero, seconds=box.seconds - lost_s)
        )
    return Sound(path, seconds, placed)


def write_raven(sounds: Iterator[Sound], file: IO[str]) -> None:
    """A table over the sounds laid end to end. Raven reads no quotes, so tabs only join cells."""
    print(*_RAVEN_COLUMNS, sep="\t", file=file)
    number, before_s = 0, 0.0
    for sound in sounds:
        path = "".join(letter if letter.isprintable() else "?" for letter in sound.path)
        for box in sound.boxes:
            number += 1
            begin_s = before_s + box.offset_s
            file.write(
                f"{number}\tSpectrogram 1\t{box.channel}\t{begin_s:.4f}\t"
                f"{begin_s + box.seconds:.4f}\t{box.low_hz}\t{box.high_hz}\t"
                f"{inert_cell(box.name)}\t{box.score:.5f}\t{box.verdict}\t"
                f"{inert_cell(box.source)}\t{box.start_utc}\t"
                f"{path}\t{inert_path(path.rpartition('/')[2])}\t{box.offset_s:.4f}\t"
                f"{_measures(box.call)}\t{inert_cell(box.note)}\t{inert_cell(box.reviewer)}\t"
                f"{box.id}/{box.verdicts}/{box.number}\n"
            )
        before_s += sound.seconds


def _measures(call: StoredCall | None) -> str:
    if call is None:
        return "\t" * 5
    return (
        f"{call.peak_hz}\t{call.start_hz or ''}\t{call.end_hz or ''}\t{call.snr_db}\t"
        f"{call.level_db}\t{'true' if call.calibrated else 'false'}"
    )


def write_audacity(sounds: Iterator[Sound], file: IO[str]) -> None:
    """One label track over the sounds laid end to end."""
    before_s = 0.0
    for sound in sounds:
        file.write(_labels(sound, before_s))
        before_s += sound.seconds


def audacity_files(sounds: Iterator[Sound]) -> Iterator[tuple[str, str]]:
    """The name and the text of a label track for each sound that has events.

    Sounds of one name get the folders that tell them apart.
    """
    found = [(PurePath(sound.path), sound) for sound in sounds if sound.path]
    endings = Counter(ending for path, _ in found for ending in _endings(path))
    for path, sound in found:
        if sound.boxes:
            ending = next((each for each in _endings(path) if endings[each] == 1), path.name)
            yield f"{ending}.labels.txt", _labels(sound, 0.0)


def _endings(path: PurePath) -> list[str]:
    """`x`, `north/x` and so on, for `/data/north/x.wav`."""
    parts = [part for part in path.with_suffix("").parts if part not in (path.anchor, "..")]
    return ["/".join(parts[first:]) for first in reversed(range(len(parts)))]


def _labels(sound: Sound, before_s: float) -> str:
    """Each label has a second line for its frequencies."""
    return "".join(
        f"{before_s + box.offset_s:.6f}\t{before_s + box.offset_s + box.seconds:.6f}\t"
        f"{inert_cell(box.name)}\n\\\t{box.low_hz:.6f}\t{box.high_hz:.6f}\n"
        for box in sound.boxes
    )
