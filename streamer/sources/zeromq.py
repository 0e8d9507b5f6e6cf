"""Audio from a ZeroMQ socket, with headers or raw."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

import zmq

from streamer.core.baton import BATON
from streamer.core.blocks import Block, Receiver, new_run
from streamer.core.limits import MAX_MESSAGE_BYTES
from streamer.transport.sockets import Network
from streamer.transport.wire import BadMessageError, RawDecoder, decode

# Up to here a message is read, and counted as oversized. Beyond it, libzmq cuts the sender off.
_HARD_LIMIT_BYTES = 8 * MAX_MESSAGE_BYTES
# A short queue holds a fast sender back, where a long one would hide a backlog.
_OPTIONS = {"maxmsgsize": _HARD_LIMIT_BYTES, "rcvhwm": 64}
_BURST = 256


class ZeroMQSource:
    """Connects to `endpoint`, or with `listen` binds it. `raw` reads bare samples."""

    def __init__(
        self,
        network: Network,
        endpoint: str,
        *,
        listen: bool,
        raw: RawDecoder | None = None,
        server_key: Path | None = None,
    ) -> None:
        self._raw = raw
        self._decode: Callable[[Sequence[bytes]], Block | None] = raw or decode
        if listen:
            self._link = network.watch(network.bind(zmq.SUB, endpoint, **_OPTIONS))
        else:
            self._link = network.connect(zmq.SUB, endpoint, server_key, **_OPTIONS)
        self._socket = self._link.socket

    def run(self, receiver: Receiver, stop: Event) -> None:
        """Deliver blocks until `stop` is set."""
        poller = zmq.Poller()
        poller.register(self._socket, zmq.POLLIN)
        poller.register(self._link.monitor, zmq.POLLIN)
        self._socket.subscribe(b"" if self._raw else b"audio/")
        while not stop.is_set():
            ready = dict(poller.poll(200))
            with BATON.held():
                drained = self._socket not in ready or self._receive(receiver)
            if (drained or not self._raw) and self._link.read_news() and self._raw:
                self._raw.restart(new_run())  # bare samples have no index to show what was missed
            if self._link.redial():
                receiver.reject("protocol")

    def _receive(self, receiver: Receiver) -> bool:
        """Take a burst of messages, and say whether that was all of them."""
        for _ in range(_BURST):
            try:
                block = self._read_block()
            except zmq.Again:
                return True
            except BadMessageError as error:
                receiver.reject(error.args[0])
            else:
                if block is not None:
                    receiver.put(block)
        return False

    def _read_block(self) -> Block | None:
        # A frame knows whether more follow. Asking the socket, as `recv_multipart` does, is slower.
        first = part = self._socket.recv(zmq.NOBLOCK, copy=False)
        parts = [part.bytes]
        while part.more:
            part = self._socket.recv(copy=False)
            parts.append(part.bytes)
        block = self._decode(parts)
        if block is not None and block.run is None:  # nothing else tells two such senders apart
            return replace(block, link=int(first.get(zmq.SRCFD)))
        return block
