"""MPEG-TS through FFmpeg, with as much of `SoundFile`'s interface as `AudioFile` needs."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from dsp.grid import Floats

_TIMESTAMP_SLACK_S = 0.015
_LONGEST_HOLE_S = 60.0  # a longer jump is a new clock, not lost audio


class TransportStream:
    """Lost packets become silence, so that what follows keeps its time."""

    subtype = "FLOAT"

    def __init__(self, path: Path) -> None:
        self._path = path
        self._position = 0
        _, first = next(self._decode(), (0, None))
        if first is None:
            raise ValueError("it holds no audio")
        self.samplerate, self.channels = first.sample_rate, first.layout.nb_channels
        self._pieces = self._samples()
        self._held = np.empty((0, self.channels), np.float32)

    @property
    def frames(self) -> int:
        """No header gives the length."""
        return sum(missing + frame.samples for missing, frame in self._decode())

    def seek(self, frame: int) -> None:
        """Forwards only."""
        while self._position < frame and len(self.read(min(frame - self._position, 1 << 20))):
            pass

    def read(self, frames: int, dtype: str = "float32", always_2d: bool = True) -> Floats:
        pieces, count = [self._held], len(self._held)
        while count < frames and (piece := next(self._pieces, None)) is not None:
            pieces.append(piece)
            count += len(piece)
        block, self._held = np.split(np.concatenate(pieces), [frames])
        self._position += len(block)
        return block

    def close(self) -> None:
        self._pieces = iter(())

    def _samples(self) -> Iterator[Floats]:
        to_floats = av.AudioResampler("flt")
        for missing, frame in self._decode():
            yield np.zeros((missing, self.channels), np.float32)
            yield np.asarray(to_floats.resample(frame)[0].to_ndarray(), np.float32).reshape(
                -1, self.channels
            )

    def _decode(self) -> Iterator[tuple[int, av.AudioFrame]]:
        """Each frame, after the number of samples that are missing before it."""
        with self._path.open("rb") as file, av.open(file, "r", "mpegts") as container:
            due_s = None
            for packet in container.demux(container.streams.audio[0]):
                try:
                    frames = packet.decode()
                except av.InvalidDataError:
                    continue
                for frame in frames:
                    late_s = 0.0 if due_s is None or frame.time is None else frame.time - due_s
                    hole = _TIMESTAMP_SLACK_S < late_s < _LONGEST_HOLE_S
                    yield round(late_s * frame.sample_rate) * hole, frame
                    due_s = frame.time and frame.time + frame.samples / frame.sample_rate
