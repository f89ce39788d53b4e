"""A socket that the host has handed over. It tells the host what that would have seen, had it carried the bytes."""

import contextlib
import errno
import functools
import os
import select
import socket
from collections.abc import Callable

HANDOVER_DESCRIPTOR = 4
READ_BYTES = 256 * 1024


@functools.cache
def _handover() -> socket.socket:
    return socket.socket(fileno=HANDOVER_DESCRIPTOR)


def receive_socket() -> int | None:
    """The host sent it before saying so. It is missing if the process had no descriptor left to receive it in."""
    return next(iter(socket.recv_fds(_handover(), 1, 1)[1]), None)


class DirectSocket:
    def __init__(self, descriptor: int, notify: Callable[..., None], on_data: Callable[[memoryview], None]) -> None:
        self.descriptor = descriptor
        self.unsent = memoryview(b"")
        self._notify = notify
        self._on_data = on_data
        self._awaits_reply = False
        self._ended = False
        self._failed = False

    def events(self, has_room: bool) -> int:
        if self._failed:
            return 0
        return select.POLLIN * (has_room and not self._ended) | select.POLLOUT * bool(self.unsent)

    def read(self) -> None:
        """Only the host knows whether it cut the connection, so the skill hears of an end through the host."""
        try:
            data = os.read(self.descriptor, READ_BYTES)
        except OSError as error:
            return self._fail(error)
        if data:
            return self._receive(data)
        self._ended = True
        self._notify("net.ended")

    def write(self, data: bytes, call: int | None) -> None:
        self._awaits_reply = True
        self._notify("net.sent", call=call)
        self.unsent = memoryview(data)
        self.flush()

    def flush(self) -> None:
        try:
            self.unsent = self.unsent[os.write(self.descriptor, self.unsent) :]
        except BlockingIOError:
            pass
        except OSError as error:
            # A server that refuses an upload often says why before it hangs up.
            with contextlib.suppress(OSError):
                while data := os.read(self.descriptor, READ_BYTES):
                    self._receive(data)
            self._fail(error)

    def _receive(self, data: bytes) -> None:
        if self._awaits_reply:
            self._awaits_reply = False
            self._notify("net.heard")
        self._on_data(memoryview(data))

    def _fail(self, error: OSError) -> None:
        if not isinstance(error, BlockingIOError):
            self._failed = True
            self._notify("net.ended", code=errno.errorcode.get(error.errno or 0, "ECONNABORTED"))
