"""Putting a station together, and running it."""

import math
import time
from collections.abc import Collection
from contextlib import ExitStack, closing
from functools import partial
from threading import Event

import torch
import zmq

from nets.model import Model, load_model
from nets.naming import Namer
from nets.scorer import Scorer, usable_kernels
from streamer.live.announcer import Announcer
from streamer.live.clock import SystemClocks
from streamer.live.inbox import Inbox
from streamer.live.loop import CHECK_EVERY_S, Loop
from streamer.live.reports import Sink
from streamer.messages import Composer
from streamer.names import channel_names
from streamer.outputs.alerts import Alerter
from streamer.outputs.http import serve_metrics
from streamer.outputs.metrics import Metrics
from streamer.outputs.outbox import Outbox, alert_targets
from streamer.outputs.publisher import Publisher, bind_publisher
from streamer.outputs.terminal import open_terminal
from streamer.settings import Settings
from streamer.sockets import Network, replay_endpoint
from streamer.sources.opening import open_sources
from streamer.store.record import Record, locked
from streamer.store.replay import ReplayServer
from streamer.workers import Workers


def run_station(settings: Settings, stop: Event, required_cards: Collection[str] = ()) -> None:
    """Run until `stop` is set, the duration is over, or every source has ended."""
    clocks, inputs, folder = SystemClocks(), settings.inputs(), settings.record_dir
    metrics = Metrics(clocks)
    with ExitStack() as stack:
        # What a user can get wrong comes first, so that the answer is quick.
        network = stack.enter_context(Network(settings.security))
        socket = bind_publisher(network, settings.publish)
        stack.enter_context(serve_metrics(settings.metrics, metrics))
        sources = open_sources(inputs, network, required_cards)
        model = load_model(settings.model)
        for spec in inputs:
            Namer(model.card, spec.species)
        composer = Composer(settings.station, model.name)
        sinks: list[Sink] = [Publisher(socket, composer), metrics]

        record = replay = None
        if folder is not None:
            stack.enter_context(locked(folder))
            endpoint = settings.replay or replay_endpoint(settings.publish)
            replay = ReplayServer(network, endpoint, folder)
            record = stack.enter_context(closing(Record(folder, settings, model)))
            sinks.append(record)
            if any(spec.is_live for spec in inputs) and settings.alerts.urls:
                outbox = Outbox(alert_targets(settings.alerts.urls), record)
                sinks.append(
                    Alerter(settings, record, stack.enter_context(closing(outbox)), clocks)
                )

        scorer = _warm_scorer(model, settings, metrics)
        metrics.describe(settings.station, model.name, scorer.kernels.name, folder)
        for spec in inputs:
            for source in channel_names(spec.name, spec.channels or 1) if spec.name else ():
                metrics.expect(source)
        title = f"{settings.station}: publishing on {socket.getsockopt_string(zmq.LAST_ENDPOINT)}"
        sinks.append(stack.enter_context(open_terminal(f"{title}, metrics on {settings.metrics}")))
        inbox = Inbox(clocks, metrics.reject)
        announcer = Announcer(composer, record, inbox.awake.set)
        loop = Loop(inbox, scorer, announcer, sinks, metrics.stage)

        workers = stack.enter_context(Workers(stop))
        if record is not None and replay is not None:
            loop.deliver(record.close_interrupted())
            workers.start(replay.run)
        receivers = [inbox.receiver(*specs) for _, specs in sources]
        threads = [
            workers.start(partial(source.run, receiver), vital=specs[0].is_live)
            for (source, specs), receiver in zip(sources, receivers, strict=True)
        ]
        end = time.monotonic() + (settings.duration or math.inf)
        try:
            while (
                not stop.is_set() and time.monotonic() < end and any(t.is_alive() for t in threads)
            ):
                inbox.awake.wait(CHECK_EVERY_S)
                inbox.awake.clear()
                loop.turn()
                metrics.turned()
        finally:
            inbox.close()
            workers.join()
        loop.finish()


def _warm_scorer(model: Model, settings: Settings, metrics: Metrics) -> Scorer:
    torch.set_num_threads(1)  # batches are small, and a pool's idle threads spin
    scorer = Scorer(model, usable_kernels(settings.backend))
    scorer.warm_up()
    scorer.on_stage = metrics.stage
    return scorer
