"""The bowhead paper's test: 576 windows, half bowhead and half background, in ten random folds.

It is leaky: overlapping windows of one tape fall on both sides of each split.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.audio import corpus_folder
from dsp.cpu import CpuKernels
from nets.evaluation.intervals import share
from nets.evaluation.mixing import mix
from nets.evaluation.protocol import train_folds
from nets.scorer import Scorer
from nets.splits import with_folds
from nets.tracks import score_recording
from nets.training import Recipe
from streamer.datasets.folders import read_dataset

WINDOWS = 576


def cut_windows(rng, recordings, label):
    files = [each for each in recordings if each.label == label and each.seconds >= 2.5]
    seconds = np.array([each.seconds for each in files])
    for number, index in enumerate(rng.choice(len(files), WINDOWS // 2, p=seconds / seconds.sum())):
        file = files[index]
        audio = file.read(start_s := rng.uniform(0, file.seconds - 2.496), start_s + 2.496)

        def read(start_s, end_s, audio=audio, rate_hz=file.rate_hz):
            return audio[round(start_s * rate_hz) : round(end_s * rate_hz)]

        yield replace(file, name=f"{label} {number}", seconds=2.496, read=read, also_present=())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the ten models")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    options.out.mkdir(exist_ok=True)
    rng, corpus = np.random.default_rng(0), read_dataset(corpus_folder())
    windows = [
        each for label in ("bowhead", "background") for each in cut_windows(rng, corpus, label)
    ]
    windows = with_folds(windows, 10, by_group=False, seed=0)
    recipe = Recipe(rounds=options.rounds, simulate=False)
    models = train_folds(windows, recipe, options.out, CpuKernels(), lambda *_: None)

    right = {"as recorded": [], "mixed at 10 dB": []}
    for fold, model in enumerate(models):
        scorer, held = Scorer(model, CpuKernels()), [each for each in windows if each.fold == fold]
        beds = [each for each in held if each.is_background]
        for window in held:
            plain = mixed = score_recording(scorer, window)
            if not window.is_background:
                mixed = mix(rng, window, beds, 2.5).score(scorer, 10)
            for name, track in zip(right, (plain, mixed), strict=True):
                score = track.scores[len(track.scores) // 2, 0]
                right[name].append((score >= 0.5) != window.is_background)
    for name, outcomes in right.items():
        print(f"Accuracy at a score of 0.5, {name} (leaky):", share(outcomes))


if __name__ == "__main__":
    main()
