"""From scenes to the network's pictures and targets, through the detector's own transform."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from dsp.frames import run_tiles
from dsp.frontend import FrontEnd
from dsp.grid import COLUMN_S, FIRST_COLUMN, RATE_HZ, STEP, WINDOW_S
from dsp.tiler import Tiler
from nets import network as net
from nets.card import Card
from nets.labels import ANY_WHALE, BACKGROUND, UNNAMED
from nets.scenes import SEGMENT, SEGMENT_S, Scene
from nets.takes import FRAME_S

STRIDE = 3  # steps between the windows of an example
UNKNOWN = -1

_PIXELS = SEGMENT // STEP // net.POOL
_STRIDE_PIXELS = STRIDE * net.STEP_PIXELS
_STARTS_S = np.arange(0, _PIXELS - net.WINDOW_PIXELS + 1, _STRIDE_PIXELS) * net.POOL * COLUMN_S
_ENOUGH_S = 0.35  # of a call inside a window
_DOUBT = 0.6  # weight of background that may hold other whales


class Examples(NamedTuple):
    pictures: Tensor  # [example, 2, bin, pixel], half precision
    present: Tensor  # [example, window, (whale, each other class)], 0 or 1
    weight: Tensor  # the same shape; 0 where nobody knows
    species: Tensor  # [example, window]: an index, one past the last for other whales, or UNKNOWN
    absent: Tensor  # [example, window]: the one species known not to be there, or UNKNOWN

    def pick(self, rows: Tensor) -> "Examples":
        return Examples(*(column[rows] for column in self))


def examples_of(scene: Scene, front_end: FrontEnd, card: Card, whales: Collection[str]) -> Examples:
    tiler = Tiler(RATE_HZ)
    tiler.push(scene.audio[:, None])
    tiler.finish()
    parts = [
        net.picture(*map(from_dlpack, (tiles.power, tiles.band_floor, tiles.broad_floor)))
        for tiles in run_tiles(front_end, tiler)
    ]
    segments, first = len(scene.audio) // SEGMENT, -FIRST_COLUMN // net.POOL
    whole = torch.cat(parts, dim=-1)[0, ..., first : first + segments * _PIXELS]
    pictures = whole.unflatten(2, (segments, _PIXELS)).permute(2, 0, 1, 3).half()

    starts_s = np.arange(segments)[:, None] * SEGMENT_S + _STARTS_S
    present = np.zeros((*starts_s.shape, 1 + len(card.others)), np.float32)
    weight = np.full_like(present, _DOUBT if scene.checked_for else 1)
    species = np.full(starts_s.shape, UNKNOWN)

    def head(label: str) -> int | None:
        if label in whales or label == ANY_WHALE:
            return 0
        return 1 + card.others.index(label) if label in card.others else None

    for sound in scene.sounds:
        label = sound.labels[0]
        touched = (starts_s < sound.end_s) & (starts_s + WINDOW_S > sound.start_s)
        for column in {head(each) for each in sound.labels} - {None}:
            weight[touched & (present[..., column] == 0), column] = 0
        if label == BACKGROUND or (column := head(label)) is None or not len(sound.active_s):
            continue
        first_frame, last_frame = np.searchsorted(sound.active_s, [starts_s, starts_s + WINDOW_S])
        enough = min(_ENOUGH_S / FRAME_S, 0.7 * len(sound.active_s))
        heard = last_frame - first_frame >= enough
        present[heard, column] = weight[heard, column] = 1
        if column == 0 and label not in UNNAMED:
            species[heard] = (*card.species, label).index(label)
    absent = np.full(starts_s.shape, UNKNOWN)
    if scene.checked_for in card.species:
        absent[(present[..., 0] == 0) & (weight[..., 0] > 0)] = card.species.index(
            scene.checked_for
        )
    targets = (
        torch.from_numpy(each).to(pictures.device) for each in (present, weight, species, absent)
    )
    return Examples(pictures, *targets)
