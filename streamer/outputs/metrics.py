"""Prometheus metrics, and the health that `/healthz` and `/livez` tell of."""

import math
import shutil
from importlib.metadata import version
from pathlib import Path
from typing import get_args

import prometheus_client
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from dsp.bands import MAIN, Band
from nets.labels import UNIDENTIFIED
from streamer.core.blocks import Rejection
from streamer.core.clock import SystemClocks
from streamer.core.updates import (
    Alarm,
    Announcement,
    Fault,
    Gone,
    Lost,
    NewModel,
    Part,
    Scored,
    SecondOpinions,
    Status,
    Update,
)
from streamer.outputs.source_metrics import SourceFigures, SourceMetrics

_LATENCY_BUCKETS = (
    0.001,
    0.0025,
    0.005,
    0.0075,
    0.01,
    0.02,
    0.025,
    0.05,
    0.1,
    0.25,
    0.5,
    1,
    2.5,
    10,
)
_DELAY_BUCKETS = (0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.75, 1, 1.5, 2.5, 5, 10)
_STAGE_BUCKETS = (0.0001, 0.00025, 0.0005, *_LATENCY_BUCKETS)
_STALE_WINDOW_S = 60.0  # a backstop: an outage makes a source `down` far sooner
_STALE_LOOP_S = 15.0
_LOSSES = ("gap", "overrun", "shed", "down", "fragment")


class Metrics:
    """A sink that counts what the station does, in a registry of its own."""

    def __init__(self, clocks: SystemClocks) -> None:
        prometheus_client.disable_created_metrics()
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._clocks = clocks
        self._about: dict[str, str] = {}
        self._models: dict[Band, NewModel] = {}
        self._turned_at = -math.inf
        sources = SourceMetrics()
        registry.register(sources)
        self._figures = sources.figures

        def histogram(name: str, text: str, buckets: tuple[float, ...], *labels: str) -> Histogram:
            return Histogram(name, text, labels, "whale_stream", registry=registry, buckets=buckets)

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(name, text, labels, "whale_stream", registry=registry)

        def gauge(name: str, text: str, *labels: str) -> Gauge:
            return Gauge(name, text, labels, "whale_stream", registry=registry)

        self._latency = histogram(
            "window_latency_seconds",
            "From the arrival of a window's last needed sample to the publishing of its score.",
            _LATENCY_BUCKETS,
        )
        self._delay = histogram(
            "detection_delay_seconds",
            "From the end of the deciding window, as sound, to its detection message.",
            _DELAY_BUCKETS,
        )
        self._stages = histogram("stage_seconds", "Time of one batch.", _STAGE_BUCKETS, "stage")
        self._busy = counter("busy_seconds", "Time that the scoring loop spent working.")
        second_opinions = counter(
            "second_opinions", "Windows that wanted the model's second stage.", "outcome"
        )
        self._opinions_given = second_opinions.labels("given")
        self._opinions_skipped = second_opinions.labels("skipped")
        self._rejected = counter("rejected_messages", "Audio messages dropped.", "reason")
        for reason in get_args(Rejection):
            self._rejected.labels(reason)
        self._storage = gauge("storage_ok", "0 while a part of the record fails.", "part")
        self._fault = gauge("fault", "1 while a fault stands.", "kind", "source")
        self._disk_free = gauge("disk_free_bytes", "Free space under the record.", "path")
        self._reload = gauge("model_reload_ok", "0 while the chosen model is refused.")
        self._reload.set(1)
        self._build = gauge(
            "build_info", "What is running.", "station", "version", "model", "backend"
        )

    def describe(self, station: str, backend: str, folder: Path | None) -> None:
        """Say what is running, and which folder's disk to watch."""
        self._about = {"station": station, "version": version("whale-stream"), "backend": backend}
        if folder is not None:
            self._disk_free.labels(str(folder)).set_function(lambda: _free_bytes(folder))
            for part in get_args(Part):
                self._storage.labels(part).set(1)

    def expect(self, source: str) -> None:
        """Be unhealthy until this source is scored."""
        self._figures.setdefault(source, SourceFigures())

    def stage(self, stage: str, seconds: float) -> None:
        """Count the time that one batch spent in a stage."""
        self._stages.labels(stage).observe(seconds)
        self._turned_at = self._clocks.monotonic()

    def turned(self, busy_s: float = 0.0) -> None:
        """Note that the scoring loop has come round, after working for `busy_s`."""
        self._busy.inc(busy_s)
        self._turned_at = self._clocks.monotonic()

    def reject(self, reason: str) -> None:
        """Count an audio message that was dropped."""
        self._rejected.labels(reason).inc()

    def is_alive(self) -> bool:
        """Whether the scoring loop has come round lately."""
        return self._clocks.monotonic() - self._turned_at < _STALE_LOOP_S

    def unscored(self) -> list[str]:
        """What keeps the station from being healthy."""
        oldest = self._clocks.monotonic() - _STALE_WINDOW_S
        stale = [source for source, own in self._figures.copy().items() if own.scored_at < oldest]
        return stale if self._figures and self.is_alive() else ["any source"]

    def handle(self, update: Update) -> None:
        """Count an update."""
        match update:
            case Scored():
                own = self._figures[update.source]
                own.scored_at = self._clocks.monotonic()
                own.last_window_time = self._clocks.wall()
                own.level_dbfs = update.level_dbfs
                own.windows += 1
                self._latency.observe(own.scored_at - update.arrived)
            case Announcement(event=event) if not event.closed:
                if event.band == MAIN:  # the low band takes eight times as long, by its nature
                    self._delay.observe(self._clocks.monotonic() - event.sounded)
                if event.source in self._figures:  # it may have gone while its event waited
                    detections = self._figures[event.source].detections
                    detections[event.species] = detections.get(event.species, 0) + 1
            case SecondOpinions(given=given, skipped=skipped):
                self._opinions_given.inc(given)
                self._opinions_skipped.inc(skipped)
            case Status():
                self._set_status(update)
            case Lost(source=source, reason=reason, seconds=seconds):
                lost_s = self._figures[source].lost_s
                lost_s[reason] = lost_s.get(reason, 0.0) + seconds
            case Alarm(part=part, fault=fault):
                self._storage.labels(part).set(fault is None)
            case Fault(kind="model", text=text):
                self._reload.set(text is None)
            case Fault(kind=kind, source=source, text=None):
                self._fault.remove(kind, source)
            case Fault(kind=kind, source=source):
                self._fault.labels(kind, source).set(1)
            case NewModel(card=card) if self._about:
                self._models[card.band] = update
                self._build.clear()
                for model in self._models.values():
                    self._build.labels(model=model.name, **self._about).set(1)
            case Gone(source=source):
                self._figures.pop(source, None)

    def _set_status(self, status: Status) -> None:
        own = self._figures[status.source]
        own.backlog_s = status.backlog_s
        if not status.changed:
            return
        own.state = status.state
        if status.state == "down":
            own.scored_at = -math.inf
        # A counter must be seen at zero, or increase() misses its first count.
        for band in self._models.keys() & status.spec.listens_in:
            for species in (*self._models[band].card.species, UNIDENTIFIED):
                own.detections.setdefault(species, 0)
        for reason in _LOSSES:
            own.lost_s.setdefault(reason, 0.0)


def _free_bytes(folder: Path) -> float:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return 0
