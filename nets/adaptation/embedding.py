"""A site's audio as the model's heads see it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from dsp.backends.cpu import CpuKernels
from dsp.grid import (
    FRAME_S,
    HOP_S,
    LOOK_FRAMES,
    RATE_HZ,
    TILE_FRAMES,
    WINDOW_FRAMES,
    WINDOW_S,
    Floats,
)
from dsp.simulate.calls import log_uniform, tonal_call
from dsp.simulate.noises import sea
from nets.adaptation.naming import taught_name
from nets.data.excerpts import Excerpt
from nets.inference.extractors import make_extractor
from nets.inference.features import FIRST_FRAME
from nets.model.card import Card
from nets.model.file import frozen_cpu_twin
from nets.model.stages import Stages
from nets.networks.second_stage import pooled
from nets.training.embedding import first_embeddings
from nets.training.examples import examples_ending_at

_NOISE_WINDOWS = round(10 / HOP_S)
_LOOKS = 4  # in each ten seconds. A look is costly, and the likeliest windows settle a verdict
_SETTLING = 6 * RATE_HZ  # samples before a clip, so that the noise floor is not the call's own
_CLEAR_CALLS = 150
_SHORTEST_LEAD_IN = RATE_HZ // 2


@dataclass(frozen=True)
class ReviewedClip:
    """A clip with a verdict, whose `excerpt.call_s` is the event; or plain noise, without one."""

    excerpt: Excerpt
    is_call: bool
    day: str


@dataclass(frozen=True)
class EmbeddedClip:
    """One event, or ten seconds of noise."""

    # Each is `[window, embedding]`, as in a `Rehearsal`. The first is most like the station's.
    augmentations: list[Tensor]
    is_call: bool
    is_plain_noise: bool
    species: int | None
    day: str


class Embedder:
    """A lower band's audio is played faster here, so all seconds are the main band's."""

    def __init__(self, stages: Stages, card: Card) -> None:
        self._stages = stages
        self._second = None if stages.second is None else frozen_cpu_twin(stages.second)
        self._card = card
        self._extractor = make_extractor(card, CpuKernels())

    def embed_clip(
        self, reviewed: ReviewedClip, augmentations: int, rng: Generator
    ) -> list[EmbeddedClip]:
        """One for an event, which is heard in so many ways; or one for each 10 s of plain noise."""
        excerpt, slowdown = reviewed.excerpt, self._card.slowdown
        if excerpt.call_s is None:
            seconds = excerpt.seconds / slowdown
            stretches = self._embed(excerpt.audio(0, seconds, slowdown), 0, seconds)
            return [
                EmbeddedClip(
                    [each], is_call=False, is_plain_noise=True, species=None, day=reviewed.day
                )
                for each in stretches
            ]
        variants = _variants(excerpt, excerpt.call_s, slowdown, augmentations, rng)
        heard = [torch.cat(self._embed(*each)) for each in variants]
        name = taught_name(excerpt.label, self._card) if reviewed.is_call else None
        species = self._card.species.index(name) if name in self._card.species else None
        return [
            EmbeddedClip(
                heard, reviewed.is_call, is_plain_noise=False, species=species, day=reviewed.day
            )
        ]

    def clear_calls(self, rng: Generator) -> Tensor:
        """Simulated ones. Few calls in training were as clean as a squeak close by can be."""
        windows = []
        for _ in range(_CLEAR_CALLS):
            call = tonal_call(rng)
            audio = sea(rng, len(call) + 4 * RATE_HZ)
            audio[2 * RATE_HZ :][: len(call)] += call * log_uniform(rng, 0.5, 5) / call.std()
            windows += self._embed(audio, 0.7, len(audio) / RATE_HZ - 0.7)
        return torch.cat(windows)

    @torch.no_grad()
    def _embed(self, audio: Floats, start_s: float, end_s: float) -> list[Tensor]:
        """`[window, embedding]` for each ten seconds from `start_s` to `end_s`."""
        stages, features = self._stages, self._extractor.run_features(audio, RATE_HZ)
        start = min(FIRST_FRAME + round(start_s / FRAME_S), features.shape[-1] - WINDOW_FRAMES)
        end = max(FIRST_FRAME + round(end_s / FRAME_S), start + WINDOW_FRAMES)
        first = first_embeddings(stages, self._extractor, features[None, ..., start:end])[0]
        if self._second is None:
            return list(first.split(_NOISE_WINDOWS))

        whale, stretches = stages.first.head(first)[:, 0], []
        for windows in torch.arange(len(first)).split(_NOISE_WINDOWS):
            likeliest = windows[whale[windows].argsort(descending=True)[:_LOOKS]]
            ends = start + WINDOW_FRAMES + TILE_FRAMES * likeliest
            looks = examples_ending_at(features, ends.tolist())[..., -LOOK_FRAMES:]
            second = self._second.embed_last(pooled(looks.float()))
            stretches.append(torch.cat([first[likeliest], second], dim=-1))
        return stretches


def _variants(
    excerpt: Excerpt, call_s: tuple[float, float], slowdown: int, count: int, rng: Generator
) -> Iterator[tuple[Floats, float, float]]:
    """The clip, and then others like it: at another pitch, fainter, or after other sound."""
    for number in range(count):
        speed = slowdown * (log_uniform(rng, 1 / 1.12, 1.12) if number > 1 else 1.0)
        audio = excerpt.audio(0, excerpt.seconds / speed, speed)
        start_s, end_s = (edge_s / speed for edge_s in call_s)
        lead_in = audio[: int(start_s * RATE_HZ)]
        has_lead_in = len(lead_in) >= _SHORTEST_LEAD_IN
        if number > 1 and has_lead_in:
            noise = np.pad(lead_in[::-1], (0, len(audio)), "reflect")[: len(audio)]
            audio = audio + np.float32(rng.uniform(0, 1.5)) * noise
        settling = None
        if number % 3 == 1:
            settling = np.pad(audio, (_SETTLING, 0), "wrap")
        elif number % 3 == 0 and has_lead_in:
            settling = np.pad(lead_in, (_SETTLING, 0), "reflect")
        if settling is not None:
            audio = np.concatenate([settling[:_SETTLING], audio])
            start_s, end_s = start_s + _SETTLING / RATE_HZ, end_s + _SETTLING / RATE_HZ
        slack_s = rng.uniform(0, WINDOW_S / 4) if number else 0.0
        yield audio, max(0, start_s - slack_s), end_s + slack_s
