"""Reading a recording, in its own sample type."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from numpy.typing import NDArray

from nets.errors import UserError
from streamer.limits import check_format

SUFFIXES = frozenset({".wav", ".flac", ".aif", ".aiff", ".ogg", ".opus", ".mp3", ".rf64", ".w64"})

_STREAMED_SIZE = 0x7FFF_0000  # programs that write to a pipe claim at least this
_TRAILER_BYTES = 1 << 16  # tags may follow the audio
_DTYPES = {"PCM_16": "int16", "PCM_24": "int32", "PCM_32": "int32"}


class AudioFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self.rate_hz: int = file.samplerate
            self.channels: int = file.channels
            self.frames: int = file.frames
            self._dtype = _DTYPES.get(file.subtype, "float32")
            self._header_fault = _header_fault(file.extra_info)
        if not self.frames:
            raise UserError(f"Cannot read {path}: its header says that it holds no audio.")
        check_format(str(path), self.rate_hz, self.channels, live=False)

    @property
    def seconds(self) -> float:
        return self.frames / self.rate_hz

    def blocks(self, frames: int) -> Iterator[NDArray[Any]]:
        """`[frame, channel]` blocks. A damaged file gives what it can, and then raises."""
        with self._open() as file:
            # Not `SoundFile.blocks`, which invents samples at the end of a cut MP3.
            while len(block := self._read(file, frames, self._dtype)):
                yield block
        if self._header_fault:
            raise UserError(
                f"{self.path} is damaged after {self.seconds:.1f} s: {self._header_fault}."
            )

    def read_channel(self, channel: int, start_s: float, end_s: float) -> NDArray[np.float32]:
        start = min(round(start_s * self.rate_hz), self.frames - 1)
        with self._open() as file:
            block = self._read(file, max(1, round(end_s * self.rate_hz) - start), "float32", start)
        return np.where(np.isfinite(block), block, 0)[:, channel - 1]

    def _open(self) -> soundfile.SoundFile:
        try:
            self.path.open("rb").close()  # libsndfile calls every such fault a "system error"
            return soundfile.SoundFile(os.fsencode(self.path))
        except OSError as error:
            raise UserError(f"Cannot read {self.path}: {error.strerror}.") from None
        except (soundfile.LibsndfileError, TypeError):
            raise UserError(
                f"Cannot read {self.path}: it is damaged, or not WAV, FLAC, AIFF, Ogg or MP3."
            ) from None

    def _read(
        self, file: soundfile.SoundFile, frames: int, dtype: str, start: int = 0
    ) -> NDArray[Any]:
        at_s = (start or file.tell()) / self.rate_hz
        try:
            if start:
                file.seek(start)
            block: NDArray[Any] = file.read(frames, dtype, always_2d=True)
        except soundfile.LibsndfileError as error:
            reason = error.error_string.rstrip(".")
            raise UserError(f"{self.path} is damaged after {at_s:.1f} s: {reason}.") from None
        return block


def _header_fault(log: str) -> str | None:
    """libsndfile reads a file of the wrong length without an error, and only logs it."""
    sizes = re.search(r"^Length : (\d+)\n(?:RIFF|FORM) : (\d+)", log, re.MULTILINE)
    actual, claimed = map(int, sizes.groups()) if sizes else (0, 0)
    if actual + 64 < claimed < _STREAMED_SIZE:
        return "it is shorter than its header says"
    return "its header covers only part of it" if actual > claimed + _TRAILER_BYTES else None


def find_audio(paths: Iterable[Path]) -> list[Path]:
    """The files given, and the recordings in the folders given, each once."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise UserError(f"Cannot read {path}: No such file or directory.")
        inside = [each for each in sorted(path.rglob("*")) if _is_recording(each)]
        if path.is_dir() and not inside:
            raise UserError(f"{path} holds no recordings ({', '.join(sorted(SUFFIXES))}).")
        for each in inside or [path]:
            found.setdefault(each.resolve(), each)
    return list(found.values())


def _is_recording(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
