"""Finding a soundcard by what the user typed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from nets.errors import UserError


class HopelessError(UserError):
    """A fault that waiting for the card will not mend."""


@dataclass(frozen=True)
class Card:
    index: int
    name: str
    host_api: str
    channels: int
    rate_hz: float

    @property
    def stable_name(self) -> str:
        """The name without ALSA's card number, which changes from boot to boot."""
        return re.sub(r"\s*\(hw:\d+,\d+\)$", "", self.name)

    def __str__(self) -> str:
        return f"{self.index}: {self.name} [{self.host_api}]"


def find_card(query: str, cards: Sequence[Card]) -> Card:
    """Match an index, a whole name or part of one. `hydrophone1` never finds `hydrophone10`."""
    wanted = query.strip().casefold()
    part = re.compile(re.escape(wanted) + r"(?!(?<=\d)\d)")
    if wanted.isdecimal():
        matches = [card for card in cards if card.index == int(wanted)]
    else:
        matches = [
            card for card in cards if wanted in (card.name.casefold(), card.stable_name.casefold())
        ] or [card for card in cards if part.search(card.name.casefold())]
    if len(matches) > 1:
        raise HopelessError(
            f"{query!r} matches several soundcards. Give more of it, or an index:{_lines(matches)}"
        )
    if not matches:
        remedy = f"Choose one of:{_lines(cards)}" if cards else "No input device is connected."
        raise UserError(f"No soundcard matches {query!r}. {remedy}")
    return matches[0]


def _lines(cards: Sequence[Card]) -> str:
    return "".join(f"\n  {card}" for card in cards)
