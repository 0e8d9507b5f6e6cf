"""The command, with the transform and the networks stood in for, as if a GPU did them in no time.

Audio is still resampled and cut into spans, and each window has scores and spectra. Every tenth
source has an event each minute, with its clip. Calls are not measured, and no near miss is kept.
"""

from unittest.mock import patch

import numpy as np

from dsp.backends.cpu import CpuKernels
from dsp.frontend import BATCH_TILES
from dsp.grid import BINS, WINDOW_TILES, tiles_in
from nets.inference.cascade import Opinion
from nets.inference.scorer import Scorer
from nets.inference.state_pool import StatePool
from nets.model.file import load_detector
from streamer.cli import main

EVENT_EVERY = 98  # windows
EVENT_WINDOWS = 4


class StandIn(Scorer):
    def __init__(self, model):
        super().__init__(model, CpuKernels())
        self._batch_tiles = BATCH_TILES["cuda"]
        self._state = StatePool(np, {})
        self._rng = np.random.default_rng(0)
        self._spectrum = np.geomspace(1e-6, 1e-9, BINS, dtype=np.float32)

    def _advance(self, batch, spans, may_look):
        tiles = tiles_in(spans.shape[1])
        done = batch.done[:, None] + np.arange(tiles)
        is_calling = (done + 7 * batch.rows[:, None]) % EVENT_EVERY < EVENT_WINDOWS
        is_hit = is_calling & (batch.rows[:, None] % 10 == 9)
        scores = self._rng.uniform(0, 0.02, (*done.shape, len(self.model.card.score_names)))
        scores[is_hit, :2] += 0.97
        opinions = [Opinion(each, None) for each in scores[done >= WINDOW_TILES].tolist()]
        spectra = np.tile(self._spectrum, (len(spans), tiles, 3, 1))
        return opinions, spectra, None

    def _last_windows(self, stream, seconds):
        return []


def load_stand_in(model_path, backend, *, band, threads):
    return StandIn(load_detector(model_path, band))


if __name__ == "__main__":
    with patch("streamer.station.load_scorer", load_stand_in):
        main()
