"""The optimisation loop: rounds of fresh scenes, each seeded by its number and checkpointed."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from nets.atomic import replacing
from nets.errors import UserError
from nets.examples import STRIDE, UNKNOWN, Examples
from nets.muon import Muon
from nets.network import CnnLstm

ROUND_SCENES = 208

_BATCH = 16
_PASSES = 4  # a scene costs about as much to make as to learn from twice
_HARDEST_SHARE = 0.8  # of a round's examples go on to each later pass
_PEAK_RATE = 1e-2
_WEIGHT_DECAY = 0.05
_NOISY_LABEL_POWER = 0.3
_FALSE_ALARM_WEIGHT = 1.5
_NAMING_WEIGHT = 0.8

MakeExamples = Callable[[np.random.Generator], Examples]

log = logging.getLogger(__name__)


class Fitting:
    """Trains `network` in place. A checkpoint resumes only the same `job`."""

    def __init__(
        self, network: CnnLstm, *, rounds: int, seed: int, checkpoint: Path, job: str
    ) -> None:
        self._network = network
        self._rounds = rounds
        self._seed = seed
        self._checkpoint = checkpoint
        self._job = job
        for layers in (network.lower, network.upper):
            layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        hidden = (network.lower, network.upper, network.lstm)
        matrices = [weight for part in hidden for weight in part.parameters() if weight.ndim > 1]
        rest = [weight for weight in network.parameters() if not any(weight is m for m in matrices)]
        self._optimisers = (
            Muon(matrices, _PEAK_RATE, _WEIGHT_DECAY),
            torch.optim.AdamW(rest, _PEAK_RATE, weight_decay=_WEIGHT_DECAY),
        )

    def run(self, make: MakeExamples) -> Iterator[tuple[int, float]]:
        """Give the number of each finished round, and its loss on scenes that were new."""
        first = self._resume()
        self._save(first)  # a place that cannot be written to should fail now
        self._network.train()
        for number in range(first, self._rounds):
            torch.manual_seed(self._seed * 1_000_003 + number)
            generators = np.random.default_rng([self._seed, number]).spawn(ROUND_SCENES)
            with ThreadPoolExecutor(torch.get_num_threads()) as pool:
                examples = Examples(*map(torch.cat, zip(*pool.map(make, generators), strict=True)))
            rate = _PEAK_RATE * min((number + 1) / 3, 1, (1 - number / self._rounds) / 0.6)
            loss = self._learn(examples, rate)
            self._save(number + 1)
            yield number + 1, loss
        self._network.eval()

    def _learn(self, examples: Examples, rate: float) -> float:
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = rate
        losses = torch.zeros(len(examples.pictures))
        rows, means = torch.arange(len(losses)), []
        for _ in range(_PASSES):
            shuffled = rows[torch.randperm(len(rows))]
            for batch in shuffled.tensor_split(max(1, len(rows) // _BATCH)):
                loss = _loss(self._network, examples.pick(batch))
                self._network.zero_grad()
                loss.mean().backward()
                torch.nn.utils.clip_grad_norm_(self._network.parameters(), 2.0)
                for optimiser in self._optimisers:
                    optimiser.step()
                losses[batch] = loss.detach().cpu()
            means.append(float(losses.mean()))
            rows = losses.argsort(descending=True)[: int(len(losses) * _HARDEST_SHARE)]
        return means[0]

    def _save(self, done: int) -> None:
        state = {"job": self._job, "done": done, "network": self._network.state_dict()}
        with replacing(self._checkpoint) as file:
            torch.save(
                state | {"optimisers": [each.state_dict() for each in self._optimisers]}, file
            )

    def _resume(self) -> int:
        if not self._checkpoint.exists():
            return 0
        try:
            saved = torch.load(self._checkpoint, "cpu", weights_only=True)
        except (RuntimeError, UnpicklingError, EOFError, OSError):
            raise UserError(f"{self._checkpoint} is damaged. Delete it to start again.") from None
        if saved["job"] != self._job:
            if not saved["done"]:
                return 0
            raise UserError(
                f"{self._checkpoint} is from a run with other data or options. "
                "Repeat that command to resume it, or delete the file."
            )
        self._network.load_state_dict(saved["network"])
        for optimiser, state in zip(self._optimisers, saved["optimisers"], strict=True):
            optimiser.load_state_dict(state)
        log.info("Resuming after round %d of %d.", saved["done"], self._rounds)
        return int(saved["done"])


def _loss(network: CnnLstm, batch: Examples) -> Tensor:
    """One number for each example."""
    pictures = batch.pictures.float().roll(int(torch.randint(-3, 4, ())), dims=2)
    logits = network.logits(network.encode(pictures), STRIDE)
    presence = torch.cat([logits[..., :1], logits[..., network.species + 2 :]], dim=-1)
    # Unlike -log p this is bounded, so a "call" that holds only hiss cannot dominate.
    missed = -torch.expm1(_NOISY_LABEL_POWER * functional.logsigmoid(presence)) / _NOISY_LABEL_POWER
    false = _FALSE_ALARM_WEIGHT * functional.softplus(presence)
    errors = batch.weight * torch.where(batch.present > 0, missed, false)
    species_logits = logits[..., 1 : network.species + 2]
    naming = functional.cross_entropy(
        species_logits.transpose(1, 2),
        batch.species,
        ignore_index=UNKNOWN,
        reduction="none",
        label_smoothing=0.05,
    )
    share = species_logits.softmax(dim=-1).gather(-1, batch.absent.clamp(0)[..., None])[..., 0]
    ruled_out = -torch.log(1 + 1e-6 - share * logits[..., 0].sigmoid()) * (batch.absent != UNKNOWN)
    total = errors[..., 0] + errors[..., 1:].sum(dim=-1) / 2 + _NAMING_WEIGHT * naming + ruled_out
    return total.mean(dim=1)
