"""Our figures beside the papers', as Markdown."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import accuracy_score, balanced_accuracy_score, roc_auc_score, roc_curve

from bench.papers.sharpness import KINDS, SNRS_DB

NAMES = {"stft": "STFT", "swt": "SWT, σ = 6", "aswt": "Adaptive SWT", "aswt2": "Second order"}
SCR_PAPER = {"stationary": (192.2, 274.8, 361.8), "non-stationary": (191.4, 265.6, 353.5)}
ENTROPY_PAPER = {
    "stationary": {"stft": (3.52, 5.35, 6.53, 7.82), "aswt": (2.56, 4.58, 5.95, 7.23)},
    "non-stationary": {"stft": (3.57, 5.42, 7.12, 8.22), "aswt": (2.69, 4.61, 6.30, 7.75)},
}
CLASSIFIERS = {
    "cnn-lstm": ("CNN-LSTM, ours", "92.85%"),
    "paper": ("CNN-LSTM of Table 3", "92.85%"),
    "cnn": ("CNN", "Lower"),
    "lstm": ("LSTM", "Lowest; under 90% at sea"),
    "knn": ("kNN", "87.64%"),
    "lda": ("LDA", "85.39%"),
    "parallel": ("CNN and LSTM in parallel", "Not tried"),
    "aswt2": ("CNN-LSTM, ours, on the second order", "Not tried"),
}
KNN_SNRS_DB = (100, 3, 0, -3)
KNN_PAPER = {
    "hwt": (91.2, 89.7, 88.3, 83.8),
    "stft": (90.3, 86.7, 84.2, 81.1),
    "dft": (91.0, 87.5, 81.7, 75.3),
}
SPLITS = ("random", "group")


def table(head, rows):
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def levels(snrs_db):
    return [f"{each} dB".replace("-", "−") for each in snrs_db]


def verdict(holds):
    return "holds here." if holds else "**does not hold here.**"


def guesses(results):
    def guess(scores):
        if len(scores) == 2:
            return "bowhead" if scores["whale"] >= 0.5 else "background"
        return max(list(scores)[1:], key=scores.get)

    return [label for label, _ in results], [guess(scores) for _, scores in results]


def accuracy(results):
    return 100 * accuracy_score(*guesses(results))


def balanced(results):
    return 100 * balanced_accuracy_score(*guesses(results))


def ranking(results, label):
    return [truth == label for truth, _ in results], [scores[label] for _, scores in results]


def auc(results, label="killer_whale"):
    return roc_auc_score(*ranking(results, label))


def sharpness(sorts):
    scr, entropy = [], []
    for sort, found in sorts.items():
        ours, theirs = found["scr"], SCR_PAPER[sort]
        cells = [f"{ours[k]:.0f} ({p})" for k, p in zip(KINDS, (*theirs, "none"), strict=True)]
        gain = f"{ours['aswt'] / ours['stft'] - 1:+.0%} ({theirs[2] / theirs[0] - 1:+.0%})"
        scr.append([f"{sort.capitalize()}, {found['calls']} calls", *cells, gain])
        for kind in ("stft", "aswt", "aswt2"):
            theirs = ENTROPY_PAPER[sort].get(kind, ["none"] * 4)
            cells = [f"{a:.2f} ({b})" for a, b in zip(found["entropy"][kind], theirs, strict=True)]
            entropy.append([f"{sort.capitalize()}, {NAMES[kind]}", *cells])

    def above(kind, other):
        return all(each["scr"][kind] > each["scr"][other] for each in sorts.values())

    lower = all(np.less(e["entropy"]["aswt"], e["entropy"]["stft"]).all() for e in sorts.values())
    return {
        "scr": table(["SCR", *NAMES.values(), "Adaptive over STFT"], scr),
        "above_stft": verdict(above("aswt", "stft")),
        "above_fixed": verdict(above("aswt", "swt")),
        "entropy": table(["Rényi entropy, with white noise", *levels(SNRS_DB)], entropy),
        "lower_entropy": verdict(lower),
    }


def bowheads(results):
    scores = {net: [balanced(results[f"{net} {s}"]) for s in SPLITS] for net in CLASSIFIERS}
    areas = {net: auc(results[f"{net} group"], "bowhead") for net in CLASSIFIERS}
    rows = [
        [*about, *(f"{each:.1f}%" for each in scores[net]), f"{areas[net]:.2f}"]
        for net, about in CLASSIFIERS.items()
    ]
    rivals = np.max([scores[net] for net in ("cnn", "lstm", "knn", "lda")], axis=0)
    at_random, by_group = map(verdict, scores["cnn-lstm"] > rivals)
    return {
        "windows": len(results["cnn random"]),
        "paper_windows": " and ".join(str(len(results[f"paper {split}"])) for split in SPLITS),
        "classifiers": table(["", "Paper", "Random, leaky", "By group", "AUC by group"], rows),
        "best_at_random": at_random,
        "best_by_group": by_group,
    }


def species(results):
    rows, means = [], {}
    for features, theirs in KNN_PAPER.items():
        rows.append([f"{features.upper()}, paper", *(f"{each}%" for each in theirs)])
        for split, title in zip(SPLITS, ("random, leaky", "by group"), strict=True):
            runs = [results[f"{features} {snr_db} {split}"] for snr_db in KNN_SNRS_DB]
            means[features, split] = np.mean([accuracy(each) for each in runs])
            cells = [f"{accuracy(each):.1f}%, {auc(each):.2f}" for each in runs]
            rows.append([f"{features.upper()}, {title}", *cells])
    best = [verdict(means["hwt", s] > max(means["stft", s], means["dft", s])) for s in SPLITS]
    labels = [label for label, _ in results["hwt 100 random"]]

    def vggish(title, theirs, name):
        run = results[name]
        area = "" if name == "groups" else f"{auc(run):.2f}"
        return [title, theirs, len(run), f"{accuracy(run):.1f}%", f"{balanced(run):.1f}%", area]

    groups = len({label for label, _ in results["groups"]})
    networks = [
        vggish("Species, random, leaky", "Not given", "vggish random"),
        vggish("Species, by group", "95%, AUC 0.99", "vggish group"),
        vggish(f"{groups} killer whale groups, random", "Over 60% for 22 of 26", "groups"),
    ]
    return {
        "files": len(labels),
        "killer_share": labels.count("killer_whale") / len(labels),
        "knn": table(["kNN: accuracy, AUC", *levels(KNN_SNRS_DB)], rows),
        "hwt_at_random": best[0],
        "hwt_by_group": best[1],
        "vggish": table(["VGGish", "Paper", "Files", "Accuracy", "Balanced", "AUC"], networks),
        "vggish_holds": verdict(accuracy(results["vggish group"]) >= 95),
    }


def render(results, **rounds):
    figures = sharpness(results["sharpness"]) | bowheads(results) | species(results)
    return Path(__file__).with_name("template.md").read_text().format(**figures, **rounds)


def draw_roc(results, path):
    figure = Figure((11, 5.6), layout="constrained")
    grid = figure.subplots(2, 4, sharex=True, sharey=True)
    for (row, column), axes in np.ndenumerate(grid):
        split, snr_db = SPLITS[row], KNN_SNRS_DB[column]
        for features in KNN_PAPER:
            false, true, _ = roc_curve(
                *ranking(results[f"{features} {snr_db} {split}"], "killer_whale")
            )
            axes.plot(false, true, label=features.upper())
        axes.plot([0, 1], [0, 1], ":", color="grey")
        axes.set_title(f"{snr_db} dB, {'by group' if row else 'random'}")
    figure.supxlabel("pilot whales taken for killer whales")
    figure.supylabel("killer whales found")
    grid[0, 0].legend()
    figure.savefig(path, dpi=80)
