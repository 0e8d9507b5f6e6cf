"""From features to scores: the first stage for every window, the second where it is not quiet.

The features stay on their device. The host keeps count, and waits only for each stage's logits.
"""

from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dsp.grid import LOOK_FRAMES, LOOK_TILES, TILE_FRAMES, WINDOW_FRAMES, WINDOW_TILES, Array
from nets.inference.features import FeatureExtractor
from nets.inference.state_pool import StatePool
from nets.inference.tensors import as_array, as_tensor
from nets.inference.window import Detail
from nets.model.file import Model, scoring
from nets.model.stages import blended
from nets.networks.base import as_scores
from nets.networks.second_stage import pooled

_LOOKS_AT_ONCE = {"cpu": 4, "cuda": 1024}  # on a CPU, more are no faster and take more memory

Indices = NDArray[np.intp]

# It is told how many windows want a second opinion, and says whether there is time for them.
Permission = Callable[[int], bool]

# It is given some windows and a length, and gives the `[window, layer, bin, frame]` that end there.
# They pass through its third argument, which is cheaper before they are cut out than after.
Excerpts = Callable[[Indices, int, Callable[[Tensor], Tensor]], Tensor]


class Batch(NamedTuple):
    """The channels that are scored together. Each field is `[row]`."""

    rows: Array  # of the `StatePool`, on the device
    done: Array  # the tiles that each has had so far, on the device
    done_on_host: Indices
    detail_from: NDArray[np.float64]  # the `whale` score from which its windows have their detail


class Opinion(NamedTuple):
    scores: list[float]
    detail: Detail | None


def always(windows: int) -> bool:
    return True


def _whole(features: Tensor) -> Tensor:
    return features


class Cascade:
    """It keeps each channel's last tiles of features, in a ring, and its last steps."""

    def __init__(self, model: Model, extractor: FeatureExtractor, device: torch.device) -> None:
        self._card = model.card
        self._extractor = extractor
        self._xp: ModuleType = extractor.front_end.kernels.xp
        self._first = model.network.to(device)
        self._second = model.second_stage_on(device)
        # Enough for a last window, or its look, to end anywhere in a tile.
        self._kept = WINDOW_TILES + 2 if model.second_stage is None else LOOK_TILES + 1
        with scoring():
            blank = torch.zeros(1, *extractor.frame_shape, extractor.window_frames, device=device)
            held_steps = self._first.encode(blank)[0, TILE_FRAMES // extractor.step_frames :]
        self.state_shapes = {
            "features": (self._kept, *extractor.frame_shape, TILE_FRAMES),
            "steps": tuple(held_steps.shape),
        }

    def advance(
        self, new: Array, state: StatePool, batch: Batch, may_look: Permission
    ) -> list[Opinion]:
        """One for each window that a tile of `new[row, layer, bin, frame]` completes, by row."""
        tiles = new.shape[-1] // TILE_FRAMES
        windows = self._extractor.windows(self._steps(new, state, batch)).flatten(0, 1)
        complete = np.flatnonzero(batch.done_on_host[:, None] + np.arange(tiles) >= WINDOW_TILES)
        row_of, tile_of = np.divmod(complete, tiles)
        if len(complete) < len(windows):
            windows = windows[complete]

        def excerpts(wanted: Indices, frames: int, shrink: Callable[[Tensor], Tensor]) -> Tensor:
            looking, place = np.unique(row_of[wanted], return_inverse=True)
            own, count = self._xp.asarray(looking), (frames - 1) // TILE_FRAMES
            earlier = shrink(
                as_tensor(self._recent(state, batch.rows[own], batch.done[own], count))
            )
            joined = torch.cat([*earlier.unbind(1), shrink(as_tensor(new[own]))], dim=-1)
            hop = earlier.shape[-1]
            whole_tiles = joined.unfold(3, (count + 1) * hop, hop)[place, :, :, tile_of[wanted]]
            return whole_tiles[..., -frames * hop // TILE_FRAMES :]

        opinions = []
        if len(complete):
            opinions = self._opinions(windows, excerpts, batch.detail_from[row_of], may_look)
        self._keep(new, state, batch.rows, batch.done)
        return opinions

    def last(self, state: StatePool, batch: Batch, unused_frames: int) -> list[Opinion]:
        """Each row's, of the window that ends `unused_frames` before the last tile does."""
        kept = as_tensor(self.kept(state, batch))
        recent = kept[..., : kept.shape[-1] - unused_frames]

        def excerpts(wanted: Indices, frames: int, shrink: Callable[[Tensor], Tensor]) -> Tensor:
            return shrink(recent[wanted, ..., -frames:])

        steps = self._first.encode(recent[..., -self._extractor.window_frames :])
        return self._opinions(steps, excerpts, batch.detail_from, always)

    def adopt(self, state: StatePool, batch: Batch, recent: Array) -> None:
        """Fill new rows from the `[row, layer, bin, frame]` that another cascade had kept."""
        self._keep(recent, state, batch.rows, batch.done - recent.shape[-1] // TILE_FRAMES)
        steps = self._first.encode(as_tensor(recent)[..., -self._extractor.window_frames :])
        held_steps = steps[:, TILE_FRAMES // self._extractor.step_frames :]
        state["steps"][batch.rows] = as_array(self._xp, held_steps)

    def kept(self, state: StatePool, batch: Batch) -> Array:
        """`[row, layer, bin, frame]` of all the tiles that it keeps."""
        by_tile = self._recent(state, batch.rows, batch.done, self._kept).transpose(0, 2, 3, 1, 4)
        return by_tile.reshape(*by_tile.shape[:3], -1)

    def _opinions(
        self,
        windows: Tensor,
        excerpts: Excerpts,
        detail_from: NDArray[np.float64],
        may_look: Permission,
    ) -> list[Opinion]:
        scores, embeddings = self._score(windows, excerpts, may_look)
        on_host = scores.cpu().numpy()
        details = {}
        wanted = np.flatnonzero(on_host[:, 0] >= detail_from)
        if len(wanted):
            features = excerpts(wanted, WINDOW_FRAMES, _whole).cpu().numpy()
            pairs = zip(features, embeddings(wanted).cpu().numpy(), strict=True)
            details = dict(zip(wanted.tolist(), map(Detail._make, pairs), strict=True))
        return [Opinion(each, details.get(number)) for number, each in enumerate(on_host.tolist())]

    def _score(
        self, windows: Tensor, excerpts: Excerpts, may_look: Permission
    ) -> tuple[Tensor, Callable[[Indices], Tensor]]:
        """`[window, score]`, and what gives `[window, embedding]` for some of the windows."""
        first, second, card = self._first, self._second, self._card
        if second is None or card.second_stage is None:
            run = self._extractor.run_batched
            return run(first, windows), lambda some: run(first.embed, windows[some])
        heard = first.embed(windows)
        looked = heard.new_zeros(len(windows), second.embedding_size)
        logits = first.head(heard).cpu()
        wanted = np.flatnonzero(logits.numpy()[:, 0] > card.second_stage.gate)
        if len(wanted) and may_look(len(wanted)):
            looks = excerpts(wanted, LOOK_FRAMES, pooled).split(_LOOKS_AT_ONCE[heard.device.type])
            looked[wanted] = torch.cat([second.embed_last(some) for some in looks])
            logits[wanted] = blended([logits[wanted], second.head(looked[wanted]).cpu()], card)
        scores = as_scores(logits, len(card.species))
        return scores, lambda some: torch.cat([heard[some], looked[some]], dim=1)

    def _steps(self, new: Array, state: StatePool, batch: Batch) -> Tensor:
        """`[row, step, feature]`: the steps that were held, and then those of `new`."""
        xp, unread = self._xp, TILE_FRAMES - self._extractor.context_frames
        context = state["features"][batch.rows, (batch.done - 1) % self._kept, ..., unread:]
        new_steps = self._first.encode(as_tensor(xp.concatenate([context, new], axis=-1)))
        steps = xp.concatenate([state["steps"][batch.rows], as_array(xp, new_steps)], axis=1)
        state["steps"][batch.rows] = steps[:, new_steps.shape[1] :]
        return as_tensor(steps)

    def _recent(self, state: StatePool, rows: Array, done: Array, tiles: int) -> Array:
        """`[row, tile, layer, bin, frame]` of the last `tiles`, which are zero before a run."""
        places = (done[:, None] + self._xp.arange(-tiles, 0)) % self._kept
        return state["features"][rows[:, None], places]

    def _keep(self, new: Array, state: StatePool, rows: Array, done: Array) -> None:
        tiles = new.shape[-1] // TILE_FRAMES
        by_tile = new.reshape(*new.shape[:3], tiles, -1).transpose(0, 3, 1, 2, 4)
        first = max(0, tiles - self._kept)
        places = (done[:, None] + self._xp.arange(first, tiles)) % self._kept
        state["features"][rows[:, None], places] = by_tile[:, first:]
