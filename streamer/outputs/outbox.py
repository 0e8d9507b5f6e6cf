"""Sending alerts through Apprise, from a stored outbox, until each has arrived."""

import hashlib
import logging
import time
import uuid
from collections import deque
from collections.abc import Sequence
from threading import Event, Thread
from typing import Any

from pydantic import SecretStr

from nets.errors import UserError
from streamer.store.record import Record
from streamer.store.writer import upsert

_LONGEST_PAUSE_S = 60.0
_MOST_WAITING = 1000  # for one target; beyond it the oldest are given up

log = logging.getLogger(__name__)


def alert_targets(urls: Sequence[SecretStr]) -> dict[str, Any]:
    """Apprise's notifiers, under keys that can be stored without giving a password away."""
    if not urls:
        return {}
    import apprise

    logging.getLogger("apprise").disabled = True  # its messages quote URLs
    targets = {}
    for number, secret in enumerate(urls, 1):
        url, notifier = secret.get_secret_value(), apprise.Apprise()
        if not notifier.add(url):
            raise UserError(
                f"Alert URL {number} is not one that Apprise knows. Check its spelling."
            )
        targets[hashlib.pbkdf2_hmac("sha256", url.encode(), b"outbox", 100_000).hex()] = notifier
    return targets


class Outbox:
    """Each target has a thread, so one that is unreachable delays no other."""

    def __init__(self, targets: dict[str, Any], record: Record) -> None:
        self._writer = record.writer
        self._closing = Event()
        self._waiting = {target: deque[tuple[str, str, str]]() for target in targets}
        self._posted = {target: Event() for target in targets}
        query = "SELECT target, id, title, body FROM outbox ORDER BY time"
        for target, alert_id, title, body in record.recall(query):
            if target in targets:
                self._waiting[target].append((alert_id, title, body))
        self._threads = [
            Thread(target=self._send, args=(number, *item), name="alerts", daemon=True)
            for number, item in enumerate(targets.items(), 1)
        ]
        for thread in self._threads:
            thread.start()

    def post(self, title: str, body: str) -> None:
        for target, waiting in self._waiting.items():
            alert_id = uuid.uuid4().hex
            row = upsert(
                "outbox", id=alert_id, target=target, time=time.time(), title=title, body=body
            )
            self._writer.put(("alert", alert_id), row, vital=True)
            waiting.append((alert_id, title, body))
            self._posted[target].set()
        self._writer.hurry()

    def close(self) -> None:
        self._closing.set()
        for posted in self._posted.values():
            posted.set()
        for thread in self._threads:
            thread.join(3)

    def _send(self, number: int, target: str, notifier: Any) -> None:
        waiting, posted, pause_s = self._waiting[target], self._posted[target], 1.0
        while waiting or not self._closing.is_set():
            if not waiting:
                posted.wait()
                posted.clear()
                continue
            alert_id, title, body = waiting[0]
            if len(waiting) > _MOST_WAITING or notifier.notify(body, title, body_format="text"):
                statement = ("DELETE FROM outbox WHERE id = ?", (alert_id,))
                self._writer.put(("alert", alert_id), statement, vital=True)
                self._writer.hurry()
                waiting.popleft()
                pause_s = 1.0
                continue
            if pause_s == 1.0:
                log.warning("Alert URL %d cannot be reached. Retrying until it can.", number)
            if self._closing.wait(pause_s):
                return
            pause_s = min(2 * pause_s, _LONGEST_PAUSE_S)
