"""The papers' classification tasks, on the corpus, through `train` and the detector."""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.papers.sharpness import with_noise
from dsp.backends.cpu import CpuKernels
from dsp.grid import RATE_HZ, WINDOW_S
from nets.data.excerpts import Excerpt
from nets.data.splits import with_folds
from nets.evaluation.protocol import train_folds
from nets.inference.scored import pooled, score_recording
from nets.inference.scorer import Scorer
from nets.labels import BACKGROUND, as_label
from nets.model.file import load_model


def held(recording, audio, **changes):
    """A recording like `recording`, of `audio` in memory."""

    def read(start_s, end_s):
        return audio[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)]

    return replace(recording, read=read, rate_hz=RATE_HZ, seconds=len(audio) / RATE_HZ, **changes)


def samples(recording):
    return Excerpt(recording, recording.label, 0, recording.seconds).audio(0, recording.seconds)


def bowhead_windows(recordings):
    """Every whole window of bowhead, and as many of background, each as a file of its own."""
    size = round(WINDOW_S * RATE_HZ)

    def windows(chosen):
        for each in chosen:
            audio = samples(each)
            for start in range(0, len(audio) - size + 1, size):
                yield held(each, audio[start : start + size], name=f"{each.name} {start}")

    calls = list(windows(each for each in recordings if each.label == "bowhead"))
    quiet = list(windows(e for e in recordings if e.is_plain_background and e.rate_hz >= RATE_HZ))
    picked = np.random.default_rng(0).choice(len(quiet), len(calls), replace=False)
    return calls + [replace(quiet[i], label=BACKGROUND) for i in picked]


def killer_and_pilot(recordings, snr_db=100):
    chosen = [each for each in recordings if each.label in ("killer_whale", "pilot_whale")]
    return [held(each, with_noise(samples(each), snr_db, i)) for i, each in enumerate(chosen)]


def killer_groups(recordings):
    """Each tape or site with ten files or more, as a label."""
    killers = [each for each in recordings if each.label == "killer_whale"]
    files = Counter(each.group for each in killers)
    return [
        replace(each, label=as_label(each.group)) for each in killers if files[each.group] >= 10
    ]


def cross_validate(recordings, recipe, random_folds=None, only_fold=None):
    """Each tested file's label and pooled scores. Without `random_folds`, split by group."""
    recordings = with_folds(recordings, random_folds, by_group=not random_folds, seed=0)
    if only_fold is not None:
        recordings = [e if e.fold == only_fold else replace(e, fold=None) for e in recordings]
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for path in train_folds(recordings, recipe, Path(folder), CpuKernels(), lambda *_: None):
            scorer = Scorer(load_model(path), CpuKernels())
            card = scorer.model.card
            for each in recordings:
                if each.fold == card.held_out_fold:
                    scores = pooled(score_recording(scorer, each).scores, card).tolist()
                    results.append((each.label, dict(zip(card.score_names, scores, strict=True))))
    return results
