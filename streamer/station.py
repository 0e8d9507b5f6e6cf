"""Putting a station together, and running it."""

import gc
import math
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event, Thread

import zmq

from dsp.backend import Backend
from dsp.bands import Band
from nets.errors import UserError
from nets.inference.loading import load_scorer
from nets.inference.scorer import Scorer
from nets.model.card import Card
from nets.model.file import SHIPPED_BY_BAND
from streamer.audio.files import AudioFile
from streamer.core.baton import BATON
from streamer.core.clock import SystemClocks
from streamer.core.models import own_model
from streamer.core.names import channel_names
from streamer.core.rule import check_names
from streamer.core.settings import Hydrophone, Settings
from streamer.core.updates import Fault, NewModel, Sink
from streamer.core.workers import Workers, usable_cores
from streamer.live.announcer import Announcer
from streamer.live.inbox import Inbox
from streamer.live.loop import CHECK_EVERY_S, Loop
from streamer.live.record import LiveRecord
from streamer.live.reloader import Reloader, refusal
from streamer.outputs.alerts import Alerter, check_species
from streamer.outputs.catch_up import stored_page
from streamer.outputs.faults import FaultAlerter
from streamer.outputs.frames import FramePublisher
from streamer.outputs.http import serve_metrics
from streamer.outputs.metrics import Metrics
from streamer.outputs.outbox import Outbox
from streamer.outputs.publisher import Publisher
from streamer.outputs.services import alert_services
from streamer.outputs.systemd import Watchdog
from streamer.outputs.terminal import open_terminal
from streamer.outputs.verdicts import Verdicts
from streamer.sources.opening import open_sources
from streamer.store.database import locked
from streamer.store.last_model import keep_model, last_model
from streamer.store.lessons import ChosenModel
from streamer.transport.catch_up import ReplaySocket
from streamer.transport.messages import Composer
from streamer.transport.sockets import Network, bind_publisher, catch_up_endpoint

_MOST_THREADS = 4  # the Python between the kernels would keep more from running
_GATHER_S = 0.00015  # for each source: a turn waits for a batch, which halves the cost of a window
_LONGEST_GATHER_S = 0.04
_RETIRED_EVERY_S = 2.0
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # more than a crowd's audio in waiting


@dataclass(frozen=True)
class Controls:
    """How a running station is told to stop, or to load its model again."""

    stop: Event
    reload: Event
    model_path: Callable[[Band], Path | None]  # as the options and the station file now give it


def run_station(
    settings: Settings, controls: Controls, required_soundcards: Collection[str] = ()
) -> None:
    """Run until `stop` is set, the duration is over, or every source has ended."""
    with ExitStack() as stack:
        _Station(settings, required_soundcards, stack).run(controls)


def _calm_garbage_collector() -> None:
    """A full collection stops every thread, and would look through all of PyTorch each time."""
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


class _Station:
    """Opens first what a user can get wrong, so that the answer is quick. `stack` closes it all."""

    def __init__(
        self, settings: Settings, required_soundcards: Collection[str], stack: ExitStack
    ) -> None:
        self._settings = settings
        self._inputs = settings.inputs()
        self._is_live = any(spec.is_live for spec in self._inputs)
        for spec in self._inputs:
            if rate_hz := AudioFile(spec.file).rate_hz if spec.file else spec.rate:
                spec.check_rate(str(spec.file or spec.name), rate_hz)
        self._stack = stack
        self._clocks = SystemClocks()
        self._metrics = Metrics(self._clocks)
        self._network = stack.enter_context(Network(settings.security))
        socket = bind_publisher(self._network, settings.publish)
        stack.enter_context(serve_metrics(settings.metrics, self._metrics))
        self._sources = open_sources(self._inputs, self._network, required_soundcards)
        if settings.record_dir is not None:
            stack.enter_context(locked(settings.record_dir, despite_disk=self._is_live))
        bands = settings.bands_in_use
        self._chosen = {band: ChosenModel(settings.record_dir, band.name) for band in bands}
        self._cards: dict[Band, Card] = {}
        self._refusals: dict[Band, Fault] = {}
        scorers = [self._first_scorer(band) for band in bands]
        models = [NewModel(each.model.name, each.model.card) for each in scorers]
        self._backend: Backend = "cuda" if scorers[0].kernels.name == "cuda" else "cpu"

        composer = Composer(settings.station)
        self._sinks: list[Sink] = [Publisher(socket, composer), self._metrics]
        self._jobs: list[Callable[[Event], None]] = []  # each to have a thread
        self._outbox: Outbox | None = None
        self._record = self._open_record(models)
        self._metrics.describe(settings.station, self._backend, settings.record_dir)
        for model in models:
            self._metrics.handle(model)

        title = f"{settings.station}: publishing on {socket.getsockopt_string(zmq.LAST_ENDPOINT)}"
        terminal = stack.enter_context(open_terminal(f"{title}, metrics on {settings.metrics}"))
        self._frames = FramePublisher(socket, composer)
        self._sinks += [terminal, self._frames]
        self._inbox = Inbox(self._clocks, self._metrics.reject)
        self._loop = Loop(
            settings=settings,
            inbox=self._inbox,
            scorers=scorers,
            announcer=Announcer(composer, self._record, self._inbox.awake.set),
            sinks=self._sinks,
            on_stage=self._metrics.stage,
            is_watched=self._frames.is_watched,
            other_faults=self._outbox.faults if self._outbox else list,
        )
        self._loop.deliver(self._refusals.values())

    def run(self, controls: Controls) -> None:
        stop = controls.stop
        watchdog = Watchdog()
        reloader = Reloader(
            controls.reload,
            self._chosen,
            lambda band: self._prepare(
                band, self._chosen[band].path(controls.model_path(band)), self._backend
            ),
        )
        _calm_garbage_collector()
        workers = self._stack.enter_context(Workers(stop))
        if self._record is not None:
            self._loop.deliver(self._record.close_interrupted())
        for job in (*self._jobs, reloader.run):
            workers.start(job)
        threads = self._start_sources(workers)
        end = time.monotonic() + (self._settings.duration or math.inf)
        try:
            while (
                not stop.is_set() and time.monotonic() < end and any(map(Thread.is_alive, threads))
            ):
                self._inbox.awake.wait(CHECK_EVERY_S)
                self._inbox.awake.clear()
                began = time.perf_counter()
                with BATON.held():
                    self._loop.turn()
                self._metrics.turned(time.perf_counter() - began)
                watchdog.feed()
                self._frames.read_subscriptions()
                for band, outcome in reloader.take():
                    self._change_model(band, outcome)
                gather_s = min(_GATHER_S * len(self._inbox.feeds), _LONGEST_GATHER_S)
                left_s = began + gather_s - time.perf_counter()
                if left_s > 0.001:
                    time.sleep(left_s)
        finally:
            self._inbox.close()
            workers.join()
        self._loop.finish()

    def _first_scorer(self, band: Band) -> Scorer:
        """A live station whose model is refused starts on the last one that ran, if it can."""
        settings, chosen = self._settings, self._chosen[band]
        try:
            return self._prepare(band, chosen.path(own_model(settings, band)), settings.backend)
        except Exception as error:  # a model is code, and can fail in any way
            if self._is_live and (path := last_model(settings.data_folder, band)):
                with suppress(UserError):
                    scorer = self._prepare(band, path, settings.backend)
                    fault = refusal(error, f"Starting on {scorer.model.name} instead.")
                    chosen.note(refusal=str(fault.text))
                    self._refusals[band] = fault
                    return scorer
            raise

    def _prepare(self, band: Band, model_path: Path | None, backend: Backend) -> Scorer:
        threads = min(usable_cores(), _MOST_THREADS)
        scorer = load_scorer(model_path, backend, band=band, threads=threads)
        cards = self._cards | {band: scorer.model.card}
        for spec in self._inputs:
            if len(cards) == len(self._chosen):  # a name may be that of a band still to be loaded
                check_names(cards.values(), spec)
        scorer.warm_up()
        scorer.on_stage, scorer.while_computing = self._metrics.stage, BATON.lent
        if self._is_live:
            path = model_path or SHIPPED_BY_BAND[band]
            keep_model(self._settings.data_folder, band, path, scorer.model.name)
        self._chosen[band].note(model=scorer.model.name)
        self._cards = cards
        return scorer

    def _change_model(self, band: Band, outcome: Scorer | Fault) -> None:
        if isinstance(outcome, Fault):
            self._refusals[band] = outcome
            self._loop.deliver([outcome])
        else:
            self._loop.use(outcome)
            if self._refusals.pop(band, None) and not self._refusals:
                self._loop.deliver([Fault("model", "", None)])

    def _open_record(self, models: Sequence[NewModel]) -> LiveRecord | None:
        settings, keep = self._settings, self._stack.enter_context
        folder = settings.record_dir
        if folder is None:
            return None
        services = alert_services(settings.alerts)
        check_species(settings, *(model.card for model in models))
        record = keep(closing(LiveRecord(folder, settings, models, self._clocks.wall())))
        self._sinks.append(record)
        endpoint = settings.replay or catch_up_endpoint(settings.publish)
        answer = partial(stored_page, settings.station, folder, record.sequence)
        self._jobs.append(ReplaySocket(self._network, endpoint, answer).run)
        self._jobs.append(partial(self._follow_retirements, record))
        if services and self._is_live:
            store = record.writer.alerts
            self._outbox = keep(closing(Outbox(services, store)))
            alerter = Alerter(settings, store, self._outbox, self._clocks)
            faults = FaultAlerter(settings, record.told_faults, alerter.post, self._clocks)
            self._sinks += [alerter, faults]
            self._jobs.append(Verdicts(store, alerter, self._clocks.wall).run)
        return record

    def _follow_retirements(self, record: LiveRecord, stop: Event) -> None:
        while not stop.wait(_RETIRED_EVERY_S):
            with suppress(UserError):  # the writer raises the alarm for a failing disk
                for name in record.known.take_retired():
                    self._loop.roster.retire(name)

    def _start_sources(self, workers: Workers) -> Sequence[Thread]:
        # Every listed name is claimed before a socket can bring one like it.
        receivers = [self._inbox.receiver(*map(self._expect, specs)) for _, specs in self._sources]
        if self._record is not None:
            self._loop.roster.recall(self._record.known.all(), receivers)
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
