"""The bands that the detector can listen in.

A lower band is the same transform on audio of a lower rate, as if a tape were played faster. So
what `dsp.grid` counts in samples, columns and tiles holds for every band, and only its seconds and
hertz are the main band's.
"""

from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dsp.grid import COLUMN_S, FRAME_S, FREQS_HZ, HOP_S, MIN_RATE_HZ, RATE_HZ, WINDOW_S


class Band(StrEnum):
    """The grid in true seconds and hertz. It equals its name, as in `event.band == "low"`."""

    main = "main"
    low = "low"

    @cached_property
    def slowdown(self) -> int:
        """Its times are so many times the grid's, and its frequencies so many times lower."""
        return 8 if self is LOW else 1

    @cached_property
    def min_rate_hz(self) -> int:
        """The slowest input that it takes."""
        return 100 if self is LOW else MIN_RATE_HZ

    @cached_property
    def rate_hz(self) -> int:
        """The rate that its audio is resampled to."""
        return RATE_HZ // self.slowdown

    @cached_property
    def column_s(self) -> float:
        return COLUMN_S * self.slowdown

    @cached_property
    def frame_s(self) -> float:
        return FRAME_S * self.slowdown

    @cached_property
    def hop_s(self) -> float:
        return HOP_S * self.slowdown

    @cached_property
    def window_s(self) -> float:
        return WINDOW_S * self.slowdown

    @property
    def freqs_hz(self) -> NDArray[np.float64]:
        """Each bin's centre."""
        return np.asarray(FREQS_HZ / self.slowdown, np.float64)


MAIN, LOW = Band.main, Band.low
BANDS = {band.name: band for band in Band}
