"""What the scoring loop tells its outputs. Times are Unix seconds; `source` names one channel."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from numpy.typing import NDArray

from dsp.bands import MAIN, Band
from dsp.levels import BandPowers
from nets.inference.window import Sketch, Window
from nets.model.card import Card
from streamer.core.calls import PlacedCall
from streamer.core.settings import Hydrophone

STATUS_EVERY_S = 5.0

State = Literal["up", "down", "silent", "clipping", "lagging"]
Part = Literal["database", "clips", "recordings"]  # of the record
FaultKind = Literal["name", "rate", "time", "band", "empty", "full", "quota", "model", "alerts"]

# What each kind of fault is called. Those of a source come after its name.
FAULT_TITLES: dict[FaultKind, str] = {
    "name": "is a second sender of one name",
    "rate": "has the wrong sample rate",
    "time": "gives the wrong time",
    "band": "A source is too slow for the main band",
    "empty": "The station has no source",
    "full": "There are too many sources",
    "quota": "Calls are filling the clips' quota",
    "model": "A model was refused",
    "alerts": "is not getting its alerts",
}


@dataclass(slots=True)  # a frozen one takes four times as long to make
class Scored:
    """A window that has just been scored."""

    source: str
    spec: Hydrophone
    window: Window
    start: float
    end: float
    offset_s: float
    threshold: float  # that opens an event
    rate_hz: float
    state: State  # of the audio itself: up, silent or clipping
    level_dbfs: float
    levels: BandPowers | None  # of the segments that end in it, in only the first of two bands
    arrived: float  # when its last needed sample came, on the monotonic clock
    gap_before: str | None  # why the audio before it is missing, for a segment's first window


@dataclass(frozen=True)
class FilePlace:
    """Where in a scanned file something begins."""

    file_id: str
    channel: int  # counted from 1
    offset_s: float

    def undetected_id(self, band: Band) -> str:
        """The id of an undetected clip from here. It holds no time, so a new zone leaves it be."""
        mark = "" if band == MAIN else f"_{band.name}"
        return f"{self.file_id}_{self.channel}_{self.offset_s:.3f}{mark}_undetected"


@dataclass(frozen=True)
class NearMiss:
    """A window that scored below the threshold."""

    score: float
    after_s: float  # from the start of its clip
    seconds: float

    @classmethod
    def of(cls, window: Window, clip_start_s: float) -> "NearMiss":
        """`clip_start_s` counts as the window's times do."""
        seconds = window.end_s - window.start_s
        return cls(window.scores["whale"], window.start_s - clip_start_s, seconds)


@dataclass(frozen=True)
class Clip:
    """Audio to keep, as the source gave it."""

    source: str
    spec: Hydrophone
    event_id: str | None  # none for undetected audio
    start: float
    rate_hz: float
    samples: NDArray[Any]  # [sample]
    place: FilePlace | None = None  # in a scan
    band: Band = MAIN
    is_dated: bool = True  # or else `start` is an offset into its file
    near_miss: NearMiss | None = None  # in undetected audio that was not picked at random
    sketch: Sketch | None = None


@dataclass(frozen=True)
class LiveEvent:
    """An event, when it opens and again when it closes."""

    source: str
    spec: Hydrophone
    id: str
    closed: bool
    species: str
    score: float
    start: float
    end: float
    low_hz: float
    high_hz: float
    model: str
    sounded: float = 0.0  # when the deciding window ended, on the monotonic clock
    clip: Clip | None = None
    calls: tuple[PlacedCall, ...] = ()  # once it is closed, and `measure` has been run
    measure: Callable[[], tuple[PlacedCall, ...]] | None = None
    band: Band = MAIN


@dataclass(frozen=True)
class Announcement:
    """An event with its `seq`, after the record has had its chance to store it."""

    event: LiveEvent
    topic: str
    body: dict[str, Any]

    def marked(self, *, stored: bool) -> "Announcement":
        """The same, with its message saying whether the record has it."""
        return Announcement(self.event, self.topic, self.body | {"stored": stored})


@dataclass(frozen=True)
class Status:
    """A source's state, when that has `changed` and every few seconds besides."""

    source: str
    spec: Hydrophone
    time: float
    state: State
    lost_s: float
    backlog_s: float
    changed: bool
    is_stranger: bool = False  # not listed, and heard for under a minute


@dataclass(frozen=True)
class Lost:
    """Audio that will never be scored."""

    source: str
    reason: str
    seconds: float


@dataclass(frozen=True)
class Gone:
    """A name that has expired, or a channel that its source no longer has."""

    source: str


@dataclass(frozen=True)
class Known:
    """A name from the network has been heard for so long that it is waited for from now on."""

    name: str
    endpoint: str
    channels: int


@dataclass(frozen=True)
class Recording:
    """One file of a channel's continuous recording."""

    source: str
    start: float
    rate_hz: float
    samples: NDArray[Any]  # [sample]


@dataclass(frozen=True)
class Fault:
    """Something that a person should mend has begun, or is over."""

    kind: FaultKind
    source: str  # or an alert URL's label, or empty if it is the whole station's
    text: str | None  # none once it is over

    @property
    def title(self) -> str:
        """A few words that name it."""
        return f"{self.source} {FAULT_TITLES[self.kind]}".strip()


@dataclass(frozen=True)
class Notice:
    """Something has happened once that a person should know of."""

    title: str
    text: str


@dataclass(frozen=True)
class ClockStep:
    """The computer's clock has jumped. Before that, it gave the times from `start` to `end`."""

    start: float
    end: float
    step_s: float


@dataclass(frozen=True)
class Alarm:
    """A part of the record has failed, or has recovered."""

    part: Part
    fault: str | None  # none once it has recovered


@dataclass(frozen=True)
class NewModel:
    """Later windows are this model's."""

    name: str
    card: Card


@dataclass(frozen=True)
class SecondOpinions:
    """Of the windows that wanted the model's second stage in one turn, how many got it."""

    given: int
    skipped: int


Update = (
    NewModel
    | Scored
    | SecondOpinions
    | Clip
    | LiveEvent
    | Announcement
    | Status
    | Lost
    | Gone
    | Known
    | Recording
    | Fault
    | Notice
    | ClockStep
    | Alarm
)


class Sink(Protocol):
    """An output of the station. It is given every update, and ignores what it has no use for."""

    def handle(self, update: Update) -> None:
        """Called on the scoring loop, so it must never wait."""
