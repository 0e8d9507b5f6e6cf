"""The installed command under live ZeroMQ sources, with its record and clips on."""

import argparse
import json
import os
import sys
import tempfile
import time
import urllib.request
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import zmq
from playwright.sync_api import sync_playwright
from prometheus_client.parser import text_string_to_metric_families

from bench.audio import recordings
from bench.harness.console import Console
from bench.harness.processes import COMMAND, Lab, Station, audio_socket, free_endpoint, program_path
from bench.harness.signals import as_int16
from dsp.grid import HOP_S

AUDIO_S = 120
SENDS_EVERY_S = 0.004
FIRST_WINDOW_S = 3.0  # after which a source has had one, or very nearly


class Scrape:
    """The station's metrics at one moment. A crowd's take seconds to parse."""

    def __init__(self, station):
        began = time.monotonic()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = opener.open(f"http://{station.metrics_address}/metrics").read().decode()
        self.seconds = time.monotonic() - began
        self._samples = defaultdict(list)
        for family in text_string_to_metric_families(text):
            for sample in family.samples:
                self._samples[sample.name.removeprefix("whale_stream_")].append(sample)

    def total(self, name, **labels):
        samples = self._samples[name]
        return sum(each.value for each in samples if labels.items() <= each.labels.items())

    def p99_under(self, histogram):
        buckets = self._samples[f"{histogram}_bucket"]
        return next(each.labels["le"] for each in buckets if each.value >= 0.99 * buckets[-1].value)


def clocks_s(station):
    """The time, and the CPU time of the station and of the sender."""
    fields = Path(f"/proc/{station.process.popen.pid}/stat").read_text().split()
    station_s = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return time.monotonic(), station_s, time.process_time()


def feed(publisher, quiet, calls, options):
    """Sources that are staggered over a whole hop, of which every tenth carries calls.

    It yields after each round of messages.
    """
    sources, message_s = options.sources, options.message_s
    size = round(message_s * options.rate)
    fields = {"v": 1, "run": "a", "rate_hz": options.rate, "channels": 1, "dtype": "int16"}
    header = json.dumps(fields)[:-1].encode() + b', "sample_index": %d}'
    topics = [b"audio/h%d/" % source for source in range(sources)]
    delays = np.random.default_rng(0).integers(0, round(HOP_S / message_s) + 1, sources).tolist()
    send, more = super(zmq.Socket, publisher).send, int(zmq.SNDMORE)  # past pyzmq's Python layer
    count, began = min(len(quiet), len(calls)) // size, time.monotonic()
    for tick in range(round(options.seconds / message_s)):
        if tick % count == 0:  # each lap differs, since an exact repeat is a stuck buffer
            laps = [each[: count * size] + tick // count % 100 for each in (quiet, calls)]
            of_quiet, of_calls = ([*map(bytes, lap.reshape(count, size))] for lap in laps)
        for source, delay in enumerate(delays):
            if (early_s := began + (tick + source / sources) * message_s - time.monotonic()) > 0:
                time.sleep(max(early_s, SENDS_EVERY_S))
            if tick >= delay:
                send(topics[source], more)
                send(header % ((tick - delay) * size), more)
                send((of_quiet if source % 10 else of_calls)[(tick + 37 * source) % count])
        yield


def open_browsers(stack, lab, station, count):
    console = Console(lab, station.folder, publish=station.endpoint)
    browser = stack.enter_context(sync_playwright()).chromium.launch(
        executable_path=program_path("chromium")
    )
    for _ in range(count):
        browser.new_page().goto(console.url)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--rate", type=int, default=10_000)
    parser.add_argument("--message-s", type=float, default=0.1, help="of audio in each message")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--stand-in", action="store_true", help="for the transform and networks")
    parser.add_argument("--quiet", action="store_true", help="no source carries calls")
    parser.add_argument("--browsers", type=int, default=0, help="that watch through a console")
    return parser.parse_args()


def main():
    options = parse_options()
    quiet = as_int16(recordings("background/vliz*", AUDIO_S, options.rate))
    calls = quiet
    if not options.quiet:
        calls = as_int16(recordings("bowhead/*88006*", AUDIO_S, options.rate))
    program = (sys.executable, "-m", "bench.stand_in") if options.stand_in else (COMMAND,)
    with ExitStack() as stack:
        lab = stack.enter_context(
            closing(Lab(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        )
        endpoint, began = free_endpoint(), time.monotonic()
        arguments = ("--zmq-listen", endpoint, "--backend", options.backend)
        station = Station(lab, *arguments, program=program).ready()
        print(f"Ready after {time.monotonic() - began:.1f} s", flush=True)
        if options.browsers:
            open_browsers(stack, lab, station, options.browsers)
        publisher = audio_socket(lab, endpoint, bind=False)
        began = time.monotonic()
        readings = np.array([clocks_s(station) for _ in feed(publisher, quiet, calls, options)])
        sent_s = time.monotonic() - began
        scrape = Scrape(station)
        clips = len(list(station.folder.glob("clips/*/*")))

    # Audio that waits in a socket shows in no latency, so check that it has all been scored.
    due = options.sources * (sent_s - FIRST_WINDOW_S) / HOP_S
    audio_s = options.sources * options.seconds
    print(f"Windows scored by the end: {scrape.total('windows_total') / due:.1%} of those due")
    # The last third, by when each source has been opened and has filled its ring.
    elapsed_s, station_s, sender_s = readings[-1] - readings[2 * len(readings) // 3]
    for name, share in (("Station", station_s / elapsed_s), ("Sender", sender_s / elapsed_s)):
        cost_ms = 1000 * share / options.sources
        print(f"{name}: {share:.1%} of a core, {cost_ms:.3f} ms a second of audio")
    print(f"Memory: {scrape.total('process_resident_memory_bytes') / 1e6:.0f} MB")
    print(f"Audio lost: {scrape.total('lost_audio_seconds_total'):.1f} s")
    print(f"Clips: {clips}")
    for outcome in ("given", "skipped"):
        share = scrape.total("second_opinions_total", outcome=outcome) / due
        print(f"Second opinions {outcome}: {share:.1%} of windows")
    print(f"/metrics answered in {scrape.seconds:.2f} s")
    for name in ("window_latency_seconds", "detection_delay_seconds"):
        count = scrape.total(f"{name}_count")
        mean_ms = 1000 * scrape.total(f"{name}_sum") / max(count, 1)
        print(f"{name}: {count:.0f}, mean {mean_ms:.1f} ms, p99 under {scrape.p99_under(name)} s")
    for stage in ("resample", "transform", "model", "publish"):
        cost_ms = 1000 * scrape.total("stage_seconds_sum", stage=stage) / audio_s
        print(f"  {stage}: {cost_ms:.2f} ms a second of audio")


if __name__ == "__main__":
    main()
