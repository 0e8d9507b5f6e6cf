"""An evaluation's headline figures, as text."""

from collections.abc import Iterator

from nets.evaluation.measures import Figures

TITLES = {
    "held_out": "Held out: tapes and sites that neither training nor calibration met",
    "leaky": "Leaky: the model met these tapes or sites, so this says little about new water",
}


def summarise(section: Figures) -> Iterator[str]:
    def row(name: str, *keys: str) -> Iterator[str]:
        values = []
        for condition in ("as_recorded", "mixed"):
            value = section[condition]
            for key in keys:
                value = value and value.get(key)
            values.append("-" if value is None else f"{value:.3f}")
        if values != ["-", "-"]:
            yield f"  {name:<52}{values[0]:>12}{values[1]:>12}"

    yield f"  {section['files']} files".ljust(54) + f"{'as recorded':>12}{'mixed':>12}"
    yield from row("Species per file, balanced accuracy", "species_per_file", "balanced_accuracy")
    yield from row("Species per file, AUC against the rest", "species_per_file", "auc", "mean")
    if not section["detects"]:
        return
    yield from row("Window AUC, mean over species", "window_auc", "mean")
    yield from row("Window AUC, pooled", "window_auc", "pooled")
    yield from row("Files with an event, mean over species", "files_with_event", "mean")
    for name in section["as_recorded"]["class_auc"]:
        yield from row(f"  {name}", "files_with_event", "by_species", name, "share")
    for name in section["as_recorded"]["files_with_event"]["other_classes"]:
        yield from row(
            f"  {name} (should be none)", "files_with_event", "other_classes", name, "share"
        )
    yield from row("Events given a species", "named_events", "named")
    yield from row("  and of those, the right one", "named_events", "right")
    for name in section["as_recorded"]["class_auc"]:
        yield from row(f"File AUC of the {name} score", "class_auc", name)
    for kind, rate in section["false_events"].items():
        if rate:
            yield f"  False events an hour, {kind}: {_rate(rate)}"
    for label, timed in section["timed"].items():
        found = f"{timed['found']['count']} of {timed['found']['of']} found"
        yield f"  Timed {label} calls: {found}; false an hour: {_rate(timed['false_events'])}"


def _rate(rate: Figures) -> str:
    low, high = rate["interval"]
    counted = f"{rate['count']} in {rate['hours']:.2f} h"
    return f"{rate['per_hour']:.1f} ({low:.1f} to {high:.1f}; {counted})"
