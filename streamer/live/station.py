"""Putting a station together, and running it."""

import math
import time
from collections.abc import Collection, Sequence
from contextlib import ExitStack, closing
from functools import partial
from threading import Event, Thread

import torch
import zmq

from nets.model import load_model
from nets.naming import Namer
from nets.scorer import Scorer, usable_kernels
from streamer.live.announcer import Announcer
from streamer.live.clock import SystemClocks
from streamer.live.inbox import Inbox
from streamer.live.loop import CHECK_EVERY_S, EXPIRY_S, Loop
from streamer.live.reports import Sink
from streamer.messages import Composer
from streamer.names import channel_names
from streamer.outputs.alerts import Alerter
from streamer.outputs.http import serve_metrics
from streamer.outputs.metrics import Metrics
from streamer.outputs.outbox import Outbox, alert_targets
from streamer.outputs.publisher import Publisher, bind_publisher
from streamer.outputs.terminal import open_terminal
from streamer.settings import Hydrophone, Settings
from streamer.sockets import Network, replay_endpoint
from streamer.sources.opening import open_sources
from streamer.store.record import Record, locked
from streamer.store.replay import ReplayServer
from streamer.workers import Workers


def run_station(settings: Settings, stop: Event, required_cards: Collection[str] = ()) -> None:
    """Run until `stop` is set, the duration is over, or every source has ended."""
    with ExitStack() as stack:
        _Station(settings, required_cards, stack).run(stop)


class _Station:
    """Opens first what a user can get wrong, so that the answer is quick. `stack` closes it all."""

    def __init__(
        self, settings: Settings, required_cards: Collection[str], stack: ExitStack
    ) -> None:
        self._settings = settings
        self._stack = stack
        self._clocks = SystemClocks()
        self._metrics = Metrics(self._clocks)
        self._network = stack.enter_context(Network(settings.security))
        socket = bind_publisher(self._network, settings.publish)
        stack.enter_context(serve_metrics(settings.metrics, self._metrics))
        self._sources = open_sources(settings.inputs(), self._network, required_cards)
        self._model = load_model(settings.model)
        for spec in settings.inputs():
            Namer(self._model.card, spec.species)

        composer = Composer(settings.station, self._model.name)
        self._sinks: list[Sink] = [Publisher(socket, composer), self._metrics]
        self._record, self._replay = self._open_record()
        scorer = self._warm_scorer()
        title = f"{settings.station}: publishing on {socket.getsockopt_string(zmq.LAST_ENDPOINT)}"
        self._sinks.append(
            stack.enter_context(open_terminal(f"{title}, metrics on {settings.metrics}"))
        )
        self._inbox = Inbox(self._clocks, self._metrics.reject)
        announcer = Announcer(composer, self._record, self._inbox.awake.set)
        expiry_s = max(EXPIRY_S, 2 * settings.alerts.down_after_s)  # not before its alert
        self._loop = Loop(
            self._inbox, scorer, announcer, self._sinks, self._metrics.stage, expiry_s
        )

    def run(self, stop: Event) -> None:
        workers = self._stack.enter_context(Workers(stop))
        if self._record is not None and self._replay is not None:
            self._loop.deliver(self._record.close_interrupted())
            workers.start(self._replay.run)
        threads = self._start_sources(workers)
        end = time.monotonic() + (self._settings.duration or math.inf)
        try:
            while (
                not stop.is_set() and time.monotonic() < end and any(map(Thread.is_alive, threads))
            ):
                self._inbox.awake.wait(CHECK_EVERY_S)
                self._inbox.awake.clear()
                self._loop.turn()
                self._metrics.turned()
        finally:
            self._inbox.close()
            workers.join()
        self._loop.finish()

    def _open_record(self) -> tuple[Record | None, ReplayServer | None]:
        settings, folder, keep = (
            self._settings,
            self._settings.record_dir,
            self._stack.enter_context,
        )
        if folder is None:
            return None, None
        targets = alert_targets(settings.alerts.urls)
        keep(locked(folder))
        replay = ReplayServer(
            self._network, settings.replay or replay_endpoint(settings.publish), folder
        )
        record = keep(closing(Record(folder, settings, self._model, self._clocks.wall())))
        self._sinks.append(record)
        if targets and any(spec.is_live for spec in settings.hydrophone):
            outbox = keep(closing(Outbox(targets, record)))
            self._sinks.append(Alerter(settings, record, outbox, self._clocks))
        return record, replay

    def _warm_scorer(self) -> Scorer:
        settings = self._settings
        torch.set_num_threads(1)  # batches are small, and a pool's idle threads spin
        scorer = Scorer(self._model, usable_kernels(settings.backend))
        scorer.warm_up()
        scorer.on_stage = self._metrics.stage
        self._metrics.describe(
            settings.station, self._model.name, scorer.kernels.name, settings.record_dir
        )
        return scorer

    def _start_sources(self, workers: Workers) -> Sequence[Thread]:
        # Every listed name is claimed before a socket can bring one like it.
        receivers = [self._inbox.receiver(*map(self._expect, specs)) for _, specs in self._sources]
        return [
            workers.start(partial(source.run, receiver), vital=specs[0].is_live)
            for (source, specs), receiver in zip(self._sources, receivers, strict=True)
        ]

    def _expect(self, spec: Hydrophone) -> Hydrophone:
        """Until a source is heard, take it to have the channels that it had last time."""
        if spec.name is None:
            return spec
        channels = spec.channels or (self._record.last_channels(spec.name) if self._record else 1)
        for source in channel_names(spec.name, channels):
            self._metrics.expect(source)
        return spec.model_copy(update={"channels": channels})
