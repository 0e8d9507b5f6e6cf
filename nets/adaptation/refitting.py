"""Teaching a head the site's sounds, while it rehearses what it knew."""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from nets.adaptation.evidence import Evidence
from nets.card import Card
from nets.model import Rehearsal
from nets.networks.site import SiteHead

_STEPS = 400
_RATE = 3e-3
_BAGS, _REHEARSED = 48, 384  # in a step
_WINDOWS = 8  # of a bag: those that scored highest
_MARGIN = 2.0  # logits by which a call should clear the threshold
_JITTER = 0.35  # standard deviations: the next such sound will not be quite the same
_HOLD_SCORES, _HOLD_NAMES = 3.0, 3.0


def refit(head: nn.Module, card: Card, evidence: Sequence[Evidence], known: Rehearsal) -> SiteHead:
    torch.manual_seed(0)
    rehearsed = known.embeddings.float()
    site = _correctable(head, rehearsed)
    threshold = torch.logit(torch.tensor(card.threshold), 1e-4)
    names = slice(1, len(card.species) + 2)
    with torch.no_grad():
        before = site(rehearsed)
        bags = torch.stack([_strongest(site, heard) for e in evidence for heard in e.hearings])
        peaks = site(bags[:, 0])[:, 0]
    owners = [each for each in evidence for _ in each.hearings]
    is_call = torch.tensor([each.is_call for each in owners])
    species = torch.tensor([-1 if each.species is None else each.species for each in owners])
    # An hour of noise is mostly easy. Calls and noise that fools the model are drawn alike.
    fooling = ~is_call * (torch.sigmoid(peaks - threshold + _MARGIN) + 0.01)
    odds = functional.normalize(fooling, 1, 0) + functional.normalize(is_call.float(), 1, 0)

    optimiser = torch.optim.AdamW(site.correction.parameters(), _RATE, weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, _STEPS)
    spread = _JITTER * rehearsed.std(dim=0)
    for _ in range(_STEPS):
        drawn, rows = odds.multinomial(_BAGS, True), torch.randint(len(rehearsed), [_REHEARSED])
        windows = bags[drawn] + spread * torch.randn(_BAGS, *bags.shape[1:])
        logits = site(windows.flatten(0, 1)).view(_BAGS, _WINDOWS, -1)
        loss = _site_loss(
            logits[..., 0] - threshold, logits[..., names], is_call[drawn], species[drawn]
        )
        loss += _forgetting(site(rehearsed[rows]), before[rows], known.calls[rows], names)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return site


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
    false = functional.softplus(margins + 2 * _MARGIN).mean(dim=1)
    missed = (focus * functional.softplus(_MARGIN - margins)).sum(dim=1)
    wanted = species[:, None].expand_as(margins)
    misnamed = functional.cross_entropy(names.mT, wanted, ignore_index=-1, reduction="none")
    return (torch.where(is_call, missed, false) + (focus * misnamed).sum(dim=1)).mean()


def _forgetting(now: Tensor, before: Tensor, is_call: Tensor, names: slice) -> Tensor:
    """Calls must not fall, nor noise rise, nor names change."""
    change = now[:, 0] - before[:, 0]
    worse = torch.where(is_call, -change, change).relu()
    drift = functional.kl_div(
        now[:, names].log_softmax(dim=1), before[:, names].softmax(dim=1), reduction="none"
    )
    held = _HOLD_SCORES * (worse.square() + 0.02 * change.square())
    return (held + _HOLD_NAMES * is_call * drift.sum(dim=1)).mean()
