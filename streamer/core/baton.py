"""Making the threads that run the most Python take long turns at it.

NumPy and ZeroMQ let go of Python's own lock at each small call. Two such threads then wake each
other tens of thousands of times a second, which costs as much as their work. A thread that waits
for the baton sleeps through all that. The baton guards no data, so nobody waits long for it.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock, get_ident

_TURN_S = 0.01
_PATIENCE_S = 0.03  # after which a thread goes on without it


class Baton:
    """At most one thread holds it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._queue = Lock()  # held by the next in line, so that a holder cannot snatch it back
        self._holder: int | None = None
        self._since = 0.0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Run Python with it, if it is to be had."""
        self._take()
        try:
            yield
        finally:
            self.give()

    @contextmanager
    def lent(self) -> Iterator[None]:
        """Let others have it, while this thread waits or runs compiled code."""
        was_held = self.give()
        try:
            yield
        finally:
            if was_held:
                self._take()

    def offer(self) -> None:
        """Hand it on for a turn, if this one has been long and another thread is waiting."""
        if self._queue.locked() and time.monotonic() > self._since + _TURN_S and self.give():
            self._take()

    def give(self) -> bool:
        """Let go of it, and say whether this thread had it."""
        if self._holder != get_ident():
            return False
        self._holder = None
        self._lock.release()
        return True

    def _take(self) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        if self._queue.acquire(timeout=_PATIENCE_S):
            if self._lock.acquire(timeout=max(0.0, deadline - time.monotonic())):
                self._holder, self._since = get_ident(), time.monotonic()
            self._queue.release()


BATON = Baton()  # one for the process, as Python's lock is
