"""`scan`, `export`, `report` and the console, on small and large archives."""

import os

os.environ["OMP_NUM_THREADS"] = "1"

import shutil
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from bench.audio import sea_with_calls
from bench.console import time_pages
from bench.timing import timed
from nets.model.file import load_model
from streamer import Detector
from streamer.store.database import open_for_writing

RATE_HZ = 48_000
REPEATS = 10
YEAR_S = 365 * 86_400


def write_audio(path, audio, repeats):
    with soundfile.SoundFile(path, "w", RATE_HZ, 1) as file:
        for _ in range(repeats):
            file.write(audio)


def scans(folder):
    audio = sea_with_calls(768, RATE_HZ)
    audio += np.random.default_rng(0).normal(0, 0.001, len(audio)).astype(np.float32)  # a full band
    detector = Detector(RATE_HZ, backend="cpu")

    def in_memory():
        began = time.perf_counter()
        detector.push(audio) + detector.flush()
        return time.perf_counter() - began, 0

    def scan(path, *options):
        shutil.rmtree(folder / "scanned", ignore_errors=True)
        return timed("scan", path, "--out", folder / "events.csv", "--backend", "cpu", *options)

    (folder / "small").mkdir()
    for number in range(1000):
        write_audio(folder / f"small/{number}.flac", audio[number * 30_000 :][: 2 * RATE_HZ], 1)
    print(f"A thousand two-second files: {scan(folder / 'small')[0]:.1f} s")
    flac, wav = (folder / f"MARS_20270101_000000.{suffix}" for suffix in ("flac", "wav"))
    for path in (flac, wav):
        write_audio(path, audio, REPEATS)
    long_scans = {
        "FLAC, one job": partial(scan, flac, "--jobs", 1),
        "FLAC, two jobs": partial(scan, flac, "--jobs", 2),
        "WAV, two jobs": partial(scan, wav, "--jobs", 2),
        "FLAC, two jobs, record": partial(
            scan, flac, "--jobs", 2, "--data-dir", folder / "scanned"
        ),
    }
    jobs = {"memory": in_memory, "start": partial(scan, folder / "small/0.flac"), **long_scans}
    # They take turns, and the best counts: a shared computer's speed drifts.
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(3)]
    best = {name: min(each[name] for each in rounds) for name in jobs}
    in_memory_s, start_s = REPEATS * best["memory"][0], best["start"][0]
    print(f"{REPEATS * 12.8:.0f} minutes in memory, on one core: {in_memory_s:.1f} s")
    print(f"Start-up, which is left out of the ratios: {start_s:.1f} s")
    for name in long_scans:
        seconds, peak_mb = best[name]
        ratio = in_memory_s / (seconds - start_s)
        print(f"{name}: {seconds:.1f} s, {peak_mb:.0f} MB, {ratio:.2f} times the in-memory rate")


def write_deployments(folder, files, suffix):
    """Ten recorders with half a second of audio every ten minutes, and their table."""
    rng = np.random.default_rng(0)
    for number in range(files):
        turn, recorder = divmod(number, 10)
        start = time.gmtime(1.7e9 + 600 * turn)
        path = folder / time.strftime(f"{recorder}/%Y/%m/%d/%Y%m%d_%H%M%S.{suffix}", start)
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, rng.integers(-99, 99, 4000, np.int16), 8000)
    rows = [f"{recorder},site{recorder},UTC" for recorder in range(10)]
    (folder / "sites.csv").write_text("\n".join(["folder,site,zone", *rows]))


def plans(folder):
    for files, suffix in [(500, "wav"), (5000, "wav"), (5000, "flac"), (50_000, "wav")]:
        write_deployments(sea := folder / f"{files}{suffix}", files, suffix)
        seconds, peak_mb = timed("scan", sea, "--deployments", sea / "sites.csv", "--dry-run")
        print(f"--dry-run on {files} {suffix} files: {seconds:.1f} s, {peak_mb:.0f} MB")


def fill_record(folder, events):
    """Three years of one hydrophone, with a summer outage, and calls mostly in winter."""
    rng, zero, model = np.random.default_rng(0), 1.7e9, load_model()
    starts = np.sort(
        zero + (rng.integers(0, 3, events) + rng.normal(0.15, 0.1, events) % 1) * YEAR_S
    )
    days = [zero + 86_400 * day for day in range(1095) if not 600 < day < 650]
    folder.mkdir()
    with closing(open_for_writing(folder)) as database, database:
        database.execute("PRAGMA cache_size = -1000000")
        database.execute("INSERT INTO models VALUES ('m', ?)", [model.card.model_dump_json()])
        database.execute(
            "INSERT INTO setups (id, station, model, threshold, species, rate_hz) "
            "VALUES ('s', 'hut', 'm', 0.9, 'bowhead', 48000)"
        )
        database.executemany(
            "INSERT INTO spans VALUES ('h', ?1, ?1 + 86400, 'up', 's', 'live', NULL, 'main')",
            zip(days),
        )
        database.executemany(
            "INSERT INTO events (id, source, start, end, species, score, low_hz, high_hz, station, "
            "model, origin, closed) VALUES (hex(randomblob(16)), 'h', ?1, ?1 + 4, 'bowhead', "
            "0.97 + abs(random() % 3000) / 1e5, 120.5, 480.1, 'hut', 'm', 'live', 1)",
            zip(starts.tolist()),
        )


def exports(folder):
    for events in (100_000, 1_000_000):
        print(f"A record of {events} events")
        fill_record(record := folder / str(events), events)
        where = ("--data-dir", record, "--out", folder / "out")
        for kind in ("csv", "jsonl", "raven", "audacity"):
            seconds, peak_mb = timed("export", *where, "--format", kind)
            print(f"  export as {kind}: {seconds:.1f} s, {peak_mb:.0f} MB")
        time_pages(record)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for part in (scans, plans, exports):
            if part.__name__ in sys.argv or len(sys.argv) == 1:
                part(Path(name))
