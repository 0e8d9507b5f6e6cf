"""`scan`, `export` and `report`, as commands, on small and large archives."""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import json
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import soundfile

from bench.audio import recordings
from nets.model import load_model
from streamer import Detector
from streamer.store.schema import open_for_writing
from tests.system.parts import COMMAND

RATE_HZ = 48_000
YEAR_S = 365 * 86_400


def timed(*arguments):
    """Seconds and peak MB, from a small parent, because a child inherits its parent's peak."""
    spy = "import resource as r, subprocess as s, sys\n"
    spy += "s.run(sys.argv[1:], check=True, capture_output=True)\n"
    spy += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    began = time.perf_counter()
    peak_kb = subprocess.check_output([sys.executable, "-c", spy, COMMAND, *map(str, arguments)])
    return time.perf_counter() - began, int(peak_kb) / 1000


def write_flac(path, audio, repeats):
    with soundfile.SoundFile(path, "w", RATE_HZ, 1) as file:
        for _ in range(repeats):
            file.write(audio)


def scans(folder):
    audio = recordings("background/vliz*", 768, RATE_HZ)
    audio += np.random.default_rng(0).normal(0, 0.001, len(audio)).astype(np.float32)  # a full band
    detector = Detector(RATE_HZ, backend="cpu")
    for _ in range(2):
        began = time.perf_counter()
        detector.push(audio) + detector.flush()
    in_memory = 768 / (time.perf_counter() - began)
    print(f"Detector in memory: {in_memory:.0f} times real time")

    def scan(path, *options):
        return timed("scan", path, "--out", folder / "events.csv", "--backend", "cpu", *options)

    (folder / "small").mkdir()
    for number in range(1000):
        write_flac(folder / f"small/{number}.flac", audio[number * 30_000 :][: 2 * RATE_HZ], 1)
    start_s, _ = scan(folder / "small/0.flac", "--jobs", 1)
    print(f"Start-up, which is left out of the speeds: {start_s:.1f} s")
    print(f"A thousand two-second files: {scan(folder / 'small')[0]:.1f} s")
    for repeats, options in [
        (1, "1"),
        (10, "1"),
        (10, "2"),
        (10, f"2 --data-dir {folder}/scanned"),
    ]:
        if not (path := folder / f"MARS_20270101_0000{repeats:02}.flac").exists():
            write_flac(path, audio, repeats)
        seconds, peak_mb = scan(path, "--jobs", *options.split())
        work_s = seconds - start_s
        speed = 768 * repeats / work_s
        name = f"{12.8 * repeats:.0f} minutes, --jobs {options.split('/')[0]}"
        print(f"{name}: {work_s:.1f} s, {peak_mb:.0f} MB, {speed / in_memory:.2f} of in-memory")


def fill_record(folder, events=1_000_000):
    """Three years of one hydrophone, with a summer outage, and calls mostly in winter."""
    rng, zero, model = np.random.default_rng(0), 1.7e9, load_model()
    starts = np.sort(
        zero + (rng.integers(0, 3, events) + rng.normal(0.15, 0.1, events) % 1) * YEAR_S
    )
    days = [zero + 86_400 * day for day in range(1095) if not 600 < day < 650]
    levels = [
        json.dumps({f"{36 << n}-{70 << n}": -60 - 3 * n + 5 * np.sin(day / 5e6) for n in range(7)})
        for day in days
    ]
    folder.mkdir()
    with closing(open_for_writing(folder)) as database, database:
        database.execute("INSERT INTO models VALUES ('m', ?)", [model.card.model_dump_json()])
        database.execute(
            "INSERT INTO setups VALUES ('s', 'hut', 'm', 0.9, 'bowhead', 48000, 0, 0, 0, NULL)"
        )
        database.executemany(
            "INSERT INTO spans VALUES ('h', ?1, ?1 + 86400, 'up', 's', 'live', NULL)", zip(days)
        )
        database.executemany(
            "INSERT INTO minutes VALUES ('h', ?, 98, 0.1, '{}', ?, 0, 'live', NULL)",
            (
                (day + 60 * minute, level)
                for day, level in zip(days, levels, strict=True)
                for minute in range(1440)
            ),
        )
        database.executemany(
            "INSERT INTO events (id, source, start, end, species, score, low_hz, high_hz, station, "
            "model, origin, closed) VALUES (hex(randomblob(16)), 'h', ?1, ?1 + 4, 'bowhead', "
            "0.97123, 120.5, 480.1, 'hut', 'm', 'live', 1)",
            zip(starts.tolist()),
        )


def exports(folder):
    fill_record(folder / "data")
    where = ("--data-dir", folder / "data", "--out", folder / "out")
    for kind in ("csv", "jsonl", "raven", "audacity", "hourly", "daily"):
        seconds, peak_mb = timed("export", *where, "--format", kind, "--organization", "X")
        print(f"A million events, export as {kind}: {seconds:.1f} s, {peak_mb:.0f} MB")
    print("A million events, report: {:.1f} s, {:.0f} MB".format(*timed("report", *where)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in (scans, exports):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(name))
