"""The installed command under live ZeroMQ sources, with its record and clips on."""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from bench.audio import recordings
from tests.signals import as_int16
from tests.system.parts import Lab, Station, audio_socket, free_endpoint, send_audio

MESSAGE_S = 0.1


def p99_bucket_s(station, histogram):
    families = text_string_to_metric_families(station.get("/metrics")[1])
    name = f"whale_stream_{histogram}_bucket"
    buckets = [sample for family in families for sample in family.samples if sample.name == name]
    return next(each.labels["le"] for each in buckets if each.value >= 0.99 * buckets[-1].value)


def feed(publisher, sources, seconds, rate_hz):
    """Staggered sources, of which every tenth carries calls."""
    calls = as_int16(recordings("bowhead/*88006*", 120, rate_hz))
    quiet = as_int16(recordings("background/vliz*", 120, rate_hz))
    size, began = round(MESSAGE_S * rate_hz), time.monotonic()
    delays = np.random.default_rng(0).integers(0, 7, sources)
    for tick in range(round(seconds / MESSAGE_S)):
        for source in np.flatnonzero(delays <= tick).tolist():
            time.sleep(max(0, began + (tick + source / sources) * MESSAGE_S - time.monotonic()))
            audio = quiet if source % 10 else calls
            start, index = (
                (tick + 37 * source) * size % len(audio),
                (tick - int(delays[source])) * size,
            )
            send_audio(
                publisher,
                audio[start : start + size],
                f"h{source}",
                index=index,
                block=size,
                rate_hz=rate_hz,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sources", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--rate", type=int, default=10_000)
    parser.add_argument("--backend", default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Lab(Path(folder))) as lab:
        endpoint, began = free_endpoint(), time.monotonic()
        station = Station(lab, "--zmq-listen", endpoint, "--backend", options.backend).ready()
        print(f"Ready after {time.monotonic() - began:.1f} s")
        publisher = audio_socket(lab, endpoint, bind=False)
        cpu_before_s = station.metric("process_cpu_seconds_total")
        feed(publisher, options.sources, options.seconds, options.rate)
        cpu = (station.metric("process_cpu_seconds_total") - cpu_before_s) / options.seconds
        print(f"CPU: {cpu:.1%} of a core")
        print(f"Memory: {station.metric('process_resident_memory_bytes') / 1e6:.0f} MB")
        print(f"Audio lost: {station.metric('lost_audio_seconds_total'):.1f} s")
        for name in ("window_latency_seconds", "detection_delay_seconds"):
            count = station.metric(f"{name}_count")
            p99 = p99_bucket_s(station, name)
            mean_ms = 1000 * station.metric(f"{name}_sum") / max(count, 1)
            print(f"{name}: {count:.0f}, mean {mean_ms:.1f} ms, p99 under {p99} s")
        for stage in ("resample", "transform", "model", "publish"):
            cost_ms = 1000 * station.metric("stage_seconds_sum", stage=stage) / options.seconds
            print(f"  {stage}: {cost_ms / options.sources:.2f} ms a second of audio")


if __name__ == "__main__":
    main()
