"""How labels are spelt, and what they mean."""

import re
import unicodedata

BACKGROUND = "background"
ANY_WHALE = "whale"
UNIDENTIFIED = "unidentified"
UNNAMED = (ANY_WHALE, UNIDENTIFIED)  # labels of calls whose species nobody gave

_BACKGROUND_LABEL = re.compile(
    r"(.*_)?(backgrounds?|noises?|ambient|negatives?|silence)(_.*)?|none|no[nt]?_.*|no(call|whale)s?"
)
_PINNIPED_LABEL = re.compile(r"(^|_)(seals?|walrus(es)?|sea_?lions?)($|_)")


def as_label(text: str) -> str:
    """One spelling for `Killer Whale`, `killer-whale` and `killer_whale`."""
    plain = unicodedata.normalize("NFKC", text).casefold().replace("'", "")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


def as_labels(text: str | None) -> tuple[str, ...]:
    return tuple(filter(None, map(as_label, (text or "").split(","))))


def is_background(label: str) -> bool:
    return bool(_BACKGROUND_LABEL.fullmatch(label))


def is_pinniped(label: str) -> bool:
    return bool(_PINNIPED_LABEL.search(label))
