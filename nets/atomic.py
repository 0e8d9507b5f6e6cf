"""Writing a file so that an interruption leaves the old one whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nets.errors import UserError


@contextmanager
def replacing(path: Path, mode: str = "wb", **options: Any) -> Iterator[IO[Any]]:
    """Open a stand-in for `path`, which takes its place only if the block succeeds."""
    if path.is_dir():
        raise UserError(f"Cannot write {path}: it is a folder. Name a file.")
    if path.exists() and not path.is_file():  # a device or a pipe must never be renamed over
        with path.open(mode, **options) as file:
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    try:
        file = partial.open(mode, **options)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Name another place.") from None
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
