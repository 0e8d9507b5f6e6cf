"""The `whale-stream` command. Each subcommand imports its heavy libraries when it runs."""

import atexit
import gc
import logging
import os
import sys
from contextlib import suppress

from nets.errors import UserError


def main() -> None:
    """Run the command, and turn a user's mistake into one message."""
    # One BLAS thread: the products are small, and a pool's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Looking for garbage among the libraries' objects is a quarter of a short command's time.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
    from streamer.cli.app import app

    for package in ("dsp", "nets", "streamer"):
        logging.getLogger(package).addHandler(_Stderr())
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app(prog_name="whale-stream")
    except UserError as error:
        sys.exit(f"Error: {error}")


class _Stderr(logging.Handler):
    """Looks the stream up each time, so that messages go above a live display."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a log on a full disk must not stop whoever wrote to it
            print(self.format(record), file=sys.stderr)
