"""The transform and the whole detector against the published recipe, on one thread."""

import os

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[name] = "1"
os.environ["SSQ_PARALLEL"] = "0"

import time
from functools import partial

import numpy as np
import ssqueezepy
import torch
from torch import nn

from bench.audio import recordings
from dsp import adaptive_swt
from dsp.grid import FREQS_HZ
from dsp.wavelets import SIGMAS
from streamer import Detector


class Table3(nn.Module):
    """The bowhead paper's network, for its cost alone."""

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(1, 32, 5, padding=2), nn.ReLU(), nn.MaxPool2d(2))
        self.second = nn.Sequential(nn.Conv2d(32, 64, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2))
        self.lstm = nn.LSTM(64, 64, batch_first=True)
        self.dense = nn.Sequential(nn.Linear(64, 500), nn.ReLU(), nn.Linear(500, 200))

    def forward(self, picture):
        joined = self.second(self.first(picture)).repeat(1, 2, 1, 1)
        return self.dense(self.lstm(joined.reshape(1, 8192, 64))[0])


def ssq_pass(audio, sigma):
    """A job that makes one `ssq_cwt` pass over 2.5 s windows without overlap, at our scales."""
    wavelet = ssqueezepy.Wavelet(("morlet", {"mu": 2 * np.pi * sigma, "dtype": "float32"}))
    scales = (sigma * 10_000 / FREQS_HZ[::-1]).astype(np.float32)

    def job():
        for window in audio.reshape(-1, 25_000):
            ssqueezepy.ssq_cwt(window, wavelet, scales=scales, fs=10_000)

    return job


def detect(detector, audio, block):
    for start in range(0, len(audio), block):
        detector.push(audio[start : start + block])
    detector.flush()


def cost_ms(job, seconds):
    """CPU milliseconds a second of audio: the least of three runs, after one to warm up."""
    costs = []
    for _ in range(4):
        began = time.process_time()
        job()
        costs.append(time.process_time() - began)
    return 1000 * min(costs[1:]) / seconds


def main():
    audio, fast_audio = (recordings("humpback/*", 120, rate_hz) for rate_hz in (10_000, 48_000))
    passes = {sigma: cost_ms(ssq_pass(audio[:100_000], sigma), 10) for sigma in SIGMAS}
    with torch.inference_mode():
        network = cost_ms(partial(Table3(), torch.rand(1, 1, 256, 256)), 2.5)
    one_pass, recipe = passes[6.0], sum(passes.values()) + network
    print(f"{'ssq_cwt, σ = 6 (a column for every sample)':<50}{one_pass:8.2f} ms/s")
    print(f"{'Published recipe: five passes and Table 3':<50}{recipe:8.2f} ms/s")

    plain, fast = Detector(10_000, backend="cpu"), Detector(48_000, backend="cpu")
    for name, job, seconds, baseline in [
        ("adaptive_swt, 120 s", partial(adaptive_swt, audio, 10_000), 120, one_pass),
        ("adaptive_swt, 2.5 s", partial(adaptive_swt, audio[:25_000], 10_000), 2.5, one_pass),
        ("Detector, one block of 120 s", partial(detect, plain, audio, len(audio)), 120, recipe),
        ("Detector, blocks of 100 ms", partial(detect, plain, audio, 1000), 120, recipe),
        ("Detector, blocks of 1 ms", partial(detect, plain, audio[:300_000], 10), 30, recipe),
        (
            "Detector, 48 kHz, blocks of 10 s",
            partial(detect, fast, fast_audio, 480_000),
            120,
            recipe,
        ),
    ]:
        cost = cost_ms(job, seconds)
        print(f"{name:<50}{cost:8.2f} ms/s {baseline / cost:6.0f} times faster")


if __name__ == "__main__":
    main()
