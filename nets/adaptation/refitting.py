"""Teaching each stage's head the site's sounds, while it rehearses what it knew."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from nets.adaptation.embedding import EmbeddedClip
from nets.model.card import Card
from nets.model.stages import Rehearsal, Stages
from nets.networks.base import Logits, split_logits
from nets.networks.site import SiteHead

_STEPS = 300
_RATE = 5e-3
_BAGS, _REHEARSED = 48, 384  # in a step
_NOISE_VALUES = 1 << 21
_WINDOWS = 8  # of a bag: those that scored highest
_CALL_MARGIN, _NOISE_MARGIN = 2.0, 3.0  # logits above and below the threshold
# In standard deviations. The next call will differ, and a wide berth for noise would cost calls.
_CALL_JITTER, _NOISE_JITTER, _KNOWN_JITTER = 1.0, 0.7, 0.3
_NAMING, _HOLD_NAMES, _HOLD_CLAIMS = 4.0, 0.5, 4.0
_HOLD_CALLS, _HOLD_NOISE = 12.0, 3.0  # a lost call is worse than a false event
_HOLD_EITHER_WAY = 0.05  # or every call, and whatever sounds like one, would drift upwards
_UNLIKELY, _MOST_CLAIMED = 0.4, 0.5  # a species' share of a known call, before and after


def refit(
    stages: Stages, card: Card, embedded: Sequence[EmbeddedClip], known: Rehearsal
) -> list[SiteHead]:
    """A new head for each stage.

    Each learns by itself, because the first must pass a call before the second can hear it, and
    stands alone under overload.
    """
    heads = []
    for stage, head in enumerate(stages.heads):
        clips = [
            replace(clip, augmentations=[stages.apart(each)[stage] for each in clip.augmentations])
            for clip in embedded
        ]
        rehearsal = Rehearsal(stages.apart(known.embeddings)[stage], known.calls)
        heads.append(_refit_head(head, card, clips, rehearsal))
    return heads


def _refit_head(
    head: nn.Module, card: Card, embedded: Sequence[EmbeddedClip], known: Rehearsal
) -> SiteHead:
    torch.manual_seed(0)
    rehearsed = known.embeddings.float()
    site = _correctable(head, rehearsed)
    threshold = torch.logit(torch.tensor(card.threshold), 1e-4)
    named = len(card.species)
    with torch.no_grad():
        bags = torch.stack([_strongest(site, heard) for e in embedded for heard in e.augmentations])
        peaks = site(bags[:, 0])[:, 0]
    owners = [each for each in embedded for _ in each.augmentations]
    is_call = torch.tensor([each.is_call for each in owners])
    species = torch.tensor([-1 if each.species is None else each.species for each in owners])
    # An hour of noise is mostly easy. Calls and noise that fools the model are drawn alike.
    fooling = torch.where(is_call, 0, torch.sigmoid(peaks - threshold + _CALL_MARGIN) + 0.01)
    odds = functional.normalize(fooling, 1, 0) + functional.normalize(is_call.float(), 1, 0)

    optimiser = torch.optim.AdamW(site.correction.parameters(), _RATE, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    spread = rehearsed.std(dim=0)
    jitter = torch.where(is_call, _CALL_JITTER, _NOISE_JITTER)[:, None, None] * spread
    noise = torch.randn(_NOISE_VALUES)
    for _ in range(_STEPS):
        drawn, rows = odds.multinomial(_BAGS, True), torch.randint(len(rehearsed), [_REHEARSED])
        windows = _shaken(bags[drawn], jitter[drawn], noise)
        logits = split_logits(site(windows.flatten(0, 1)).view(_BAGS, _WINDOWS, -1), named)
        margins = logits.whale.squeeze(-1) - threshold
        loss = _site_loss(margins, logits.names, is_call[drawn], species[drawn])
        near = _shaken(rehearsed[rows], _KNOWN_JITTER * spread, noise)
        now, before = split_logits(site(near), named), split_logits(head(near).detach(), named)
        loss += _forgetting(now, before, known.calls[rows])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return site


def _shaken(embeddings: Tensor, spread: Tensor, noise: Tensor) -> Tensor:
    """With a random run of `noise` added. Drawing it anew would be a quarter of a step's work."""
    first = int(torch.randint(len(noise) - embeddings.numel(), ()))
    return embeddings.addcmul(spread, noise[first : first + embeddings.numel()].view_as(embeddings))


def _correctable(head: nn.Module, rehearsed: Tensor) -> SiteHead:
    if isinstance(head, SiteHead):
        return copy.deepcopy(head)
    assert isinstance(head, nn.Linear)
    site = SiteHead(head)
    site.standardise(rehearsed)
    return site.eval()


def _strongest(head: SiteHead, windows: Tensor) -> Tensor:
    best_first = head(windows)[:, 0].argsort(descending=True)
    return windows[best_first[torch.arange(_WINDOWS) % len(windows)]]


def _site_loss(margins: Tensor, names: Tensor, is_call: Tensor, species: Tensor) -> Tensor:
    """No window of a false event may come near the threshold. A call needs only its best."""
    focus = margins.detach().softmax(dim=1)
    false = functional.softplus(margins + _NOISE_MARGIN).mean(dim=1)
    missed = (focus * functional.softplus(_CALL_MARGIN - margins)).sum(dim=1)
    wanted = species[:, None].expand_as(margins)
    misnamed = functional.cross_entropy(names.mT, wanted, ignore_index=-1, reduction="none")
    return (torch.where(is_call, missed, false) + _NAMING * misnamed.mean(dim=1)).mean()


def _forgetting(now: Logits, before: Logits, is_call: Tensor) -> Tensor:
    """Calls must not fall, nor noise rise, nor any species become sure of another's calls."""
    change = (now.whale - before.whale).squeeze(-1)
    worse = torch.where(is_call, -change, change).relu()
    shares, old_shares = now.names.softmax(dim=1), before.names.softmax(dim=1)
    drift = functional.kl_div(now.names.log_softmax(dim=1), old_shares, reduction="none")
    claimed = (shares.logit(1e-4) - torch.tensor(_MOST_CLAIMED).logit()).relu()
    renamed = _HOLD_NAMES * drift + _HOLD_CLAIMS * torch.where(old_shares < _UNLIKELY, claimed, 0)
    moved = torch.where(is_call, _HOLD_CALLS, _HOLD_NOISE) * worse.square()
    moved += _HOLD_EITHER_WAY * change.square()
    return (moved + torch.where(is_call, renamed.sum(dim=1), 0)).mean()
