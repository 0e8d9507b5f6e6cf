import logging
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Annotated

import typer

from nets.errors import UserError
from streamer.cli import options as o
from streamer.cli.options import given, option

log = logging.getLogger(__name__)


def scan(
    paths: Annotated[list[Path], typer.Argument(help="Recordings, or folders of them.")],
    out: Annotated[Path | None, option("FILE", "Events, as CSV. Default: standard output.")] = None,
    scores: Annotated[Path | None, option("FILE", "Every window's scores, as CSV.")] = None,
    model: o.ModelPath = None,
    threshold: o.Threshold = None,
    species: o.Species = None,
    backend: o.BackendChoice = None,
) -> None:
    """Run the detector over recordings."""
    from streamer.archive.audio import SUFFIXES, find_audio
    from streamer.settings import Settings, validated

    choices = given(threshold=threshold, species=species, backend=backend and backend.value)
    settings = validated(Settings, choices)
    files = find_audio(paths)
    for table in (out, scores):
        if table is not None and table.suffix.lower() in SUFFIXES:
            raise UserError(f"{table} is named like a recording. Write the table to a .csv file.")
    if out is not None and scores is not None and out.resolve() == scores.resolve():
        raise UserError("--out and --scores name the same file. Give each its own.")

    import torch

    from nets.atomic import replacing
    from nets.model import load_model
    from nets.naming import Namer
    from nets.scorer import Scorer, usable_kernels
    from streamer.archive.scan import Scan
    from streamer.cli.progress import show_progress

    torch.set_num_threads(1)
    loaded = load_model(model)
    namer = Namer(loaded.card, settings.species)
    scorer = Scorer(loaded, usable_kernels(settings.backend))
    failures = 0
    with ExitStack() as stack:

        def table_file(path: Path) -> IO[str]:
            text = {"encoding": "utf-8", "errors": "surrogateescape", "newline": ""}
            return stack.enter_context(replacing(path, "w", **text))

        show = stack.enter_context(show_progress())
        job = Scan(
            scorer,
            loaded.card.threshold if threshold is None else threshold,
            namer,
            table_file(out) if out else sys.stdout,
            table_file(scores) if scores else None,
        )
        for done, path in enumerate(files):
            try:
                for share in job.add(path):
                    show((done + share) / len(files), path.name)
            except UserError as error:
                log.error("Error: %s", error)
                failures += 1
        if failures == len(files) and not job.windows_scored:
            raise typer.Exit(1)  # and leave any earlier tables as they were
    log.info(
        "%d event(s) in %d file(s), %d not read in full", job.events_found, len(files), failures
    )
    raise typer.Exit(1 if failures else 0)
