"""The transforms and the whole detector against their rivals, on one thread."""

import os

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[name] = "1"
os.environ["SSQ_PARALLEL"] = "0"

from collections import Counter
from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

from bench import rivals
from bench.audio import recordings, sea_with_calls
from bench.harness.signals import score_all
from bench.timing import cost_ms, side_by_side
from dsp import adaptive_swt, transform
from dsp.backends.cpu import CpuKernels
from dsp.frontend import FRONT_ENDS
from dsp.grid import STEP, TILE, WINDOW
from dsp.snapshots import SNAPSHOTS
from dsp.wavelets import SIGMAS
from nets.inference.scorer import Scorer
from nets.model.file import load_model
from streamer import Detector

# The rate, the seconds of audio, and the seconds in a block.
DETECTOR_CASES = [(10_000, 600, 600), (48_000, 600, 10), (10_000, 600, 0.1), (10_000, 120, 0.001)]


def show(name, cost, **baselines):
    ratios = "".join(f"{each / cost:7.0f} times {rival}" for rival, each in baselines.items())
    print(f"{name:<44}{cost:8.2f} ms/s{ratios}")


def detect(detector, audio, block):
    for start in range(0, len(audio), block):
        detector.push(audio[start : start + block])
    detector.flush()


def detector_job(samples, rate_hz, block_s):
    detector = Detector(rate_hz, backend="cpu")
    return partial(detect, detector, samples, round(block_s * rate_hz)), len(samples) / rate_hz


def against_rivals(song):
    recipe = {f"ssqueezepy, σ = {each:g}": rivals.ssq_pass(song[:100_000], each) for each in SIGMAS}
    recipe = {name: (job, 10) for name, job in recipe.items()}
    recipe["The paper's network"] = (rivals.table_3_window(), 2.5)
    plain = {"fCWT": (rivals.fcwt_pass(song[:100_000]), 10)} if find_spec("fcwt") else {}
    transforms = {
        f"adaptive_swt, {seconds} s": (
            partial(adaptive_swt, song[: round(seconds * 10_000)], 10_000),
            seconds,
        )
        for seconds in (2.5, 12, 120)
    }
    detectors = {
        f"Detector, {rate_hz} Hz, blocks of {block_s} s": detector_job(
            sea_with_calls(seconds, rate_hz), rate_hz, block_s
        )
        for rate_hz, seconds, block_s in DETECTOR_CASES
    }
    detectors["Detector, unbroken song"] = detector_job(song, 10_000, 120)

    costs = side_by_side(recipe | plain | transforms | detectors)
    recipe_cost = sum(costs[name] for name in recipe)
    for name in recipe | plain:
        show(name, costs[name])
    show("The published recipe", recipe_cost)
    baselines = {"ssqueezepy": costs["ssqueezepy, σ = 6"]} | {name: costs[name] for name in plain}
    for name in transforms:
        show(name, costs[name], **baselines)
    for name in detectors:
        show(name, costs[name], recipe=recipe_cost)


def front_ends(audio):
    windows = np.lib.stride_tricks.sliding_window_view(audio, WINDOW * STEP)[:: TILE * STEP]
    for kind in FRONT_ENDS:
        show(f"Front end {kind}", cost_ms(partial(transform, audio, 10_000, kind), 120))
    for kind, snapshot in SNAPSHOTS.items():
        show(f"Snapshot {kind}, at every hop", cost_ms(partial(snapshot, windows), 120))


def stages():
    scorer, seconds = Scorer(load_model(), CpuKernels()), Counter()
    scorer.warm_up()
    scorer.on_stage = lambda stage, spent_s: seconds.update({stage: spent_s})
    score_all(scorer, sea_with_calls(120))
    for stage, spent_s in seconds.items():
        show(f"Stage {stage}", 1000 * spent_s / 120)
    matrix = torch.rand(1000, 1000)
    print(
        f"A matrix product does {1000 / cost_ms(lambda: matrix @ matrix, 1):.0f} G multiply-adds/s"
    )


if __name__ == "__main__":
    song = recordings("humpback/*", 120)
    against_rivals(song)
    front_ends(song)
    stages()
