"""From a site's verdicts and noise to a new model, and how it compares with the old."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import nn

from dsp.cpu import CpuKernels
from nets.adaptation.evidence import Ear, Evidence, Judged
from nets.adaptation.refitting import refit
from nets.architectures import ARCHITECTURES
from nets.errors import UserError
from nets.model import Rehearsal, load_detector, load_for_refitting, save_model
from nets.naming import Namer, species_shares
from nets.reader import Reader
from nets.training import Progress

MOST_RECALL_LOST = 0.03
MOST_NOISE_GAINED = 0.01

_AUDIO_S = 12_000  # that is transformed for variants of clips: about half a minute's work
_MOST_HEARINGS = 24
_FOLDS = 3
_KEPT_WINDOWS = 1000  # of the site's, for the next adaptation to rehearse


@dataclass(frozen=True)
class Change:
    """How many of some examples had something happen, with the old model and the new."""

    before: int
    after: int
    of: int

    @property
    def gain(self) -> float:
        return (self.after - self.before) / max(self.of, 1)


@dataclass(frozen=True)
class Comparison:
    held_out: bool  # whether each fit lacked the whole day of what it was judged on
    false: Change  # rejected events and stretches of noise that raise an event
    found: Change  # confirmed calls that do
    named: Change  # confirmed calls that get their species
    known_calls: Change  # windows from the model's file that pass the threshold
    known_noise: Change

    @property
    def fault(self) -> str | None:
        # One miss among a few confirmed calls is chance.
        lost_here = self.found.gain < -MOST_RECALL_LOST and self.found.before - self.found.after > 1
        if lost_here or self.known_calls.gain < -MOST_RECALL_LOST:
            return "would lose recall. Check that no real call was rejected, or is in the noise"
        if self.known_noise.gain > MOST_NOISE_GAINED:
            return "would raise false alarms. Check that no noise was confirmed as a call"
        return None


class Adaptation:
    def __init__(self, model_path: Path | None) -> None:
        self._model = load_detector(model_path)
        self._card = card = self._model.card
        if ARCHITECTURES[card.architecture].schedule is None:
            raise UserError(f"A {card.architecture} model cannot be adapted. Train it again.")
        self._network, self._known = load_for_refitting(model_path, card)
        self._old_head = self._network.head
        self._ear = Ear(self._network, Reader(card, CpuKernels()), card.species)

    def fit(self, judged: Sequence[Judged], progress: Progress) -> Comparison:
        evidence = self._hear(judged, progress)
        progress(0.9, "refitting")
        cut = len(self._known.calls) - (len(self._known.calls) - self._card.site_windows) // 3
        clear = self._ear.clear_calls(np.random.default_rng(0))
        simulated = Rehearsal(clear.half(), torch.ones(len(clear), dtype=torch.bool))
        rehearsed = self._known.pick(slice(cut)).followed_by(simulated)
        checked = self._known.pick(slice(cut, None))

        turns, by_day = _turns(evidence)
        outcomes = np.zeros((len(evidence), 2, 2), bool)  # [evidence, (old, new), (found, named)]
        for fold in {turn % _FOLDS for turn in turns}:
            rest = [e for e, turn in zip(evidence, turns, strict=True) if turn % _FOLDS != fold]
            head = refit(self._old_head, self._card, rest, rehearsed) if rest else self._old_head
            for i in np.flatnonzero(np.array(turns) % _FOLDS == fold):
                outcomes[i] = [self._outcome(h, evidence[i]) for h in (self._old_head, head)]

        self._network.head = refit(self._old_head, self._card, evidence, rehearsed)
        self._remember(evidence)
        calls = np.array([each.is_call for each in evidence])
        named = np.array([each.species is not None for each in evidence])
        # Against the head as it was trained, or small losses could add up over many adaptations.
        heads = (self._network.head.trained, self._network.head)
        passing = np.stack([self._passing(each, checked) for each in heads])
        return Comparison(
            by_day and not self._card.adapted_from,
            _change(outcomes[~calls, :, 0]),
            _change(outcomes[calls, :, 0]),
            _change(outcomes[named, :, 1]),
            _change(passing.T[checked.calls]),
            _change(passing.T[~checked.calls]),
        )

    def save(self, out: Path) -> None:
        card = self._card.model_copy(update={"adapted_from": self._model.name})
        save_model(out, self._network, card, self._known)

    def _hear(self, judged: Sequence[Judged], progress: Progress) -> list[Evidence]:
        clips_s = sum(each.take.seconds + 4 for each in judged if each.take.call_s)
        hearings = int(np.clip(_AUDIO_S // max(clips_s, 1), 1, _MOST_HEARINGS))
        rng, evidence = np.random.default_rng(0), []
        for done, each in enumerate(judged):
            progress(0.9 * done / len(judged), "listening")
            evidence += self._ear.hear(each, hearings, rng)
        return evidence

    def _remember(self, evidence: Sequence[Evidence]) -> None:
        """Put some of the site's windows, old and new, before those from training."""
        embeddings = torch.cat([each.hearings[0] for each in evidence]).half()
        calls = torch.tensor([each.is_call for each in evidence for _ in each.hearings[0]])
        site_windows = len(calls) + self._card.site_windows
        everything = Rehearsal(embeddings, calls).followed_by(self._known)
        kept = torch.randperm(site_windows)[:_KEPT_WINDOWS]
        self._known = everything.pick(kept).followed_by(everything.pick(slice(site_windows, None)))
        self._card = self._card.model_copy(update={"site_windows": len(kept)})

    @torch.no_grad()
    def _outcome(self, head: nn.Module, evidence: Evidence) -> tuple[bool, bool]:
        card = self._card
        scores = self._network.scores(head(evidence.hearings[0]))
        hits = [
            dict(zip(card.score_names, row, strict=True))
            for row in scores[scores[:, 0] >= card.threshold].tolist()
        ]
        if not hits or evidence.species is None:
            return bool(hits), False
        name = Namer(card).name(species_shares(hits, card.species))
        return True, name == card.species[evidence.species]

    @torch.no_grad()
    def _passing(self, head: nn.Module, windows: Rehearsal) -> torch.Tensor:
        return self._network.scores(head(windows.embeddings.float()))[:, 0] >= self._card.threshold


def _change(outcomes: np.typing.NDArray[np.bool_]) -> Change:
    """From `[example, (old, new)]`."""
    before, after = outcomes.sum(axis=0).tolist()
    return Change(before, after, len(outcomes))


def _turns(evidence: Sequence[Evidence]) -> tuple[list[int], bool]:
    """When each is held out: with its day, or alone if all of its kind are from one day."""
    days = defaultdict(set)
    for each in evidence:
        days[each.is_call, each.is_plain_noise].add(each.day)
    order = {kind: sorted(own) for kind, own in days.items() if len(own) > 1}
    counts = {kind: count() for kind in days}
    turns = [
        order[kind].index(each.day) if kind in order else next(counts[kind])
        for each in evidence
        for kind in [(each.is_call, each.is_plain_noise)]
    ]
    return turns, len(order) == len(days)
