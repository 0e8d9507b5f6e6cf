"""Which recordings go where. A tape or site is never split unless someone asks for it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nets.errors import UserError
from nets.recording import BACKGROUND, Recording

_CALIBRATION_SHARE = 0.2  # at most, of any label's groups and of its time
_SCARCE_GROUPS = 5  # a call with fewer needs them all for training


def set_aside(recordings: Sequence[Recording], seed: int) -> set[str]:
    """The groups to calibrate thresholds on, and so not to train on."""
    seconds: dict[str, Counter[str]] = defaultdict(Counter)
    for recording in recordings:
        for label in recording.labels:
            seconds[label][recording.group] += round(recording.seconds + 0.5)
    chosen: set[str] = set()

    def affordable(group: str, label: str) -> bool:
        groups, held = seconds[label], (chosen | {group}) & seconds[label].keys()
        return group not in groups or (
            len(groups) >= _SCARCE_GROUPS
            and len(held) <= _CALIBRATION_SHARE * len(groups)
            and sum(groups[each] for each in held) <= _CALIBRATION_SHARE * groups.total()
        )

    # Weak labels elsewhere in a group do not make it fit to count false alarms on.
    usable = sorted({each.group for each in recordings if not each.partial})
    for group in np.random.default_rng(seed).permutation(usable).tolist():
        if all(affordable(group, label) for label in seconds):
            chosen.add(group)
    if not chosen & seconds[BACKGROUND].keys():
        chosen.add(_spare_background(seconds))
    return chosen


def _spare_background(seconds: dict[str, Counter[str]]) -> str:
    """With few groups: the smallest with background whose loss leaves every label another."""
    for group, _ in reversed(seconds[BACKGROUND].most_common()):
        if all(groups.keys() - {group} for groups in seconds.values()):
            return group
    raise UserError(
        "Too few examples of background: the threshold is set on a site or file that training "
        "does not hear, and none can be spared. Add background from another."
    )


def with_folds(
    recordings: Sequence[Recording], folds: int | None, *, by_group: bool, seed: int
) -> list[Recording]:
    """Keep a manifest's own folds if that is what is asked. Otherwise deal each label evenly."""
    if by_group and folds is None and all(each.fold is not None for each in recordings):
        return list(recordings)
    units: dict[str, list[Recording]] = defaultdict(list)
    for recording in recordings:
        units[recording.group if by_group else recording.name].append(recording)
    labels = {unit: set().union(*(each.labels for each in held)) for unit, held in units.items()}
    rarity = Counter(label for held in labels.values() for label in held)
    loads: list[Counter[str]] = [Counter() for _ in range(folds or 3)]
    dealt = []
    shuffled = np.random.default_rng(seed).permutation(sorted(units)).tolist()
    for unit in sorted(shuffled, key=lambda unit: min(rarity[label] for label in labels[unit])):
        rarest = min(sorted(labels[unit]), key=rarity.__getitem__)
        fold = min(range(len(loads)), key=lambda i: (loads[i][rarest], loads[i].total()))
        loads[fold].update(labels[unit])
        dealt += [replace(recording, fold=fold) for recording in units[unit]]
    return dealt
