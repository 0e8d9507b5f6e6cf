"""Labelled audio as training and evaluation see it, whatever files it came from."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from dsp.grid import Floats

BACKGROUND = "background"

_BACKGROUND_LABEL = re.compile(r"background|noise|ambient|negative|none|no_.*")
_PINNIPED_LABEL = re.compile(r"(^|_)(seals?|walrus|sea_lions?)($|_)")


def as_label(text: str) -> str:
    """One spelling for `Killer Whale`, `killer-whale` and `killer_whale`."""
    return re.sub(r"[\W_]+", "_", text.casefold().replace("'", "")).strip("_")


def is_background(label: str) -> bool:
    return bool(_BACKGROUND_LABEL.fullmatch(label))


def is_pinniped(label: str) -> bool:
    return bool(_PINNIPED_LABEL.search(label))


@dataclass(frozen=True)
class Call:
    start_s: float
    end_s: float
    label: str


@dataclass(frozen=True, eq=False)
class Recording:
    """With `labelled="timed"`, `calls` says where the sounds are and the rest is background."""

    name: str
    label: str
    group: str  # the tape or site: what has to stay on one side of a split
    rate_hz: float
    seconds: float
    read: Callable[[float, float], Floats] = field(repr=False)  # mono, from start_s to end_s
    labelled: Literal["file", "timed", "unchecked"] = "file"
    calls: tuple[Call, ...] = ()
    checked_for: str | None = None  # the one label that its background is known to be free of
    also_present: tuple[str, ...] = ()
    fold: int | None = None
    credit: str = ""

    @property
    def labels(self) -> set[str]:
        if self.labelled == "timed":
            return {BACKGROUND, *(_merged(call.label) for call in self.calls)}
        return {_merged(self.label)}

    @property
    def partial(self) -> bool:
        """Whether its background may hold whales of other kinds."""
        return self.checked_for is not None

    @property
    def is_background(self) -> bool:
        return self.labels == {BACKGROUND}


def _merged(label: str) -> str:
    return BACKGROUND if is_background(label) else label
