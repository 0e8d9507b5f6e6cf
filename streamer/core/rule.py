"""What counts as an event on one input, once the model has filled in what the user left open."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from dsp.bands import LOW, MAIN
from nets.bands import LOW_SPECIES
from nets.errors import UserError
from nets.inference.events import EventTracker, Measuring
from nets.inference.species import SpeciesRule
from nets.labels import as_label
from nets.model.card import Card
from streamer.core.settings import Listening


@dataclass(frozen=True)
class DetectionRule:
    """The score that opens an event, and the whales that it may be named as."""

    threshold: float
    species: tuple[str, ...]
    naming: SpeciesRule

    def tracker(self, postpone: Callable[[Measuring], None] | None = None) -> EventTracker:
        """A new tracker of one channel's events."""
        return EventTracker(self.threshold, self.naming, postpone)


def detection_rule(card: Card, chosen: Listening) -> DetectionRule:
    """The user's choices, or else the model's own. Refuses a species that the model lacks.

    With the low band on, a species may be the other band's, so `check_names` does the refusing.
    """
    listed = [as_label(name) for name in chosen.species or card.species]
    if LOW in chosen.listens_in:
        listed = [name for name in listed if name in card.species]
        if card.band == LOW and not listed:  # asked for by name, beside a list for the main band
            listed = list(card.species)
    return DetectionRule(
        threshold=card.threshold_or(chosen.threshold),
        species=(*listed, *(name for name in card.new_species if name not in listed)),
        naming=SpeciesRule(card, listed),
    )


def check_names(cards: Iterable[Card], chosen: Listening) -> None:
    """Refuse a species that none of the models knows."""
    known = [*dict.fromkeys(name for card in cards for name in card.species)]
    if unknown := sorted({as_label(name) for name in chosen.species or ()} - set(known)):
        more = "" if LOW in chosen.listens_in else f" The low band adds {', '.join(LOW_SPECIES)}."
        if MAIN not in chosen.listens_in:
            more = " Other whales are heard in the main band, so ask for that too."
        raise UserError(
            f"Unknown species {', '.join(map(repr, unknown))}. "
            f"This model knows: {', '.join(known)}.{more}"
        )
