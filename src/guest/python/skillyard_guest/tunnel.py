"""Has the host make connections, by the messages of src/core/network-messages.ts.

The code holds one end of a socket pair, so that `ssl` and event loops have a real descriptor. A thread pumps the other,
to the host or to a socket that the host has handed over.
"""

import base64
import contextlib
import errno
import itertools
import os
import queue
import select
import socket
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from .direct_socket import DirectSocket, receive_socket
from .host_link import Fields, HostLink

WhichCall = Callable[[], int | None]

CHUNK_BYTES = 65_536
WINDOW_CHUNKS = 8
MAX_HOST_LENGTH = 1024
MAX_FAILURES_KEPT = 1024


class Connection:
    def __init__(self, key: int, end: socket.socket) -> None:
        self.key = key
        # The pump's end.
        self.end = end
        self.id: int | None = None
        self.peer: tuple[str, int] | None = None
        self.connected: Future[str | None] = Future()
        self.connected.set_running_or_notify_cancel()
        self.direct: DirectSocket | None = None
        self.credit = 0
        # None stands for the end of the stream.
        self.incoming: deque[memoryview | None] = deque()
        self.sent_end = False
        self.hung_up = False
        self.failed = False


class Tunnel:
    def __init__(self, link: HostLink, current_call: WhichCall, newest_call: WhichCall) -> None:
        self._link = link
        self._current_call = current_call
        self._newest_call = newest_call
        self._ids = itertools.count(1)
        self._by_key: dict[int, Connection] = {}
        self._by_id: dict[int, Connection] = {}
        self._failures: dict[int, Fields] = {}
        self._lookups: dict[int, Future[Fields]] = {}
        # Only the pump's thread changes a connection. Others leave it these.
        self._chores: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._bell, self._ringer = os.pipe()
        os.set_blocking(self._ringer, False)
        threading.Thread(target=self._pump, daemon=True).start()

    def open(self) -> int:
        """Gives the descriptor for a new socket."""
        near, far = socket.socketpair()
        far.setblocking(False)
        key = _key_of(near.fileno())
        self._by_key[key] = Connection(key, far)
        return near.detach()

    def find(self, descriptor: int) -> Connection | None:
        return self._by_key.get(_key_of(descriptor))

    def raise_failure(self, descriptor: int) -> None:
        """A connection that broke must not look like one that ended."""
        if self._failures and (failure := self._failures.get(_key_of(descriptor))):
            raise to_error(failure)

    def connect(self, connection: Connection, host: str, port: int) -> Future[str | None]:
        if not 0 <= port <= 65_535:
            raise OverflowError("connect(): port must be 0-65535.")
        self._leave(partial(self._dial, connection, host, port, self._current_call()))
        return connection.connected

    def lookup(self, host: str) -> list[str]:
        answer: Future[Fields] = Future()
        call = self._current_call()

        def ask() -> None:
            number = next(self._ids)
            self._lookups[number] = answer
            self._link.notify("net.lookup", id=number, host=host[:MAX_HOST_LENGTH], call=call)

        self._leave(ask)
        if error := answer.result().get("error"):
            raise to_error(error)
        return list(answer.result()["addresses"])

    def receive(self, method: str, params: Fields) -> None:
        self._leave(partial(self._handle, method, params))

    def _leave(self, chore: Callable[[], object]) -> None:
        self._chores.put(chore)
        try:
            os.write(self._ringer, b".")
        except BlockingIOError:
            pass

    def _dial(self, connection: Connection, host: str, port: int, call: int | None) -> None:
        if connection.id is not None or connection.key not in self._by_key:
            return
        connection.id = next(self._ids)
        connection.peer = (host, port)
        self._by_id[connection.id] = connection
        self._link.notify("net.connect", id=connection.id, host=host[:MAX_HOST_LENGTH], port=port, call=call)

    def _handle(self, method: str, params: Fields) -> None:
        if method == "net.ping":
            return self._link.notify("net.pong", token=params["token"])
        if method == "net.resolved":
            return self._lookups.pop(params["id"]).set_result(params)
        connection = self._by_id.get(params["id"])
        if params.get("direct") and not self._take_socket(connection):
            return
        if not connection:
            return
        if method == "net.connected":
            connection.credit = WINDOW_CHUNKS
            connection.connected.set_result(params.get("address"))
        elif method == "net.ack":
            connection.credit += 1
        elif method == "net.data":
            connection.incoming.append(memoryview(base64.b64decode(params["data"])))
        elif method == "net.end":
            connection.incoming.append(None)
        elif method == "net.closed":
            connection.failed = True
            self._failures[connection.key] = params["error"]
            if len(self._failures) > MAX_FAILURES_KEPT:
                del self._failures[next(iter(self._failures))]
            if not connection.connected.done():
                connection.connected.set_exception(to_error(params["error"]))
            elif connection.incoming:
                # Code that is blocked in a write would never come to read the rest.
                with contextlib.suppress(OSError):
                    connection.end.shutdown(socket.SHUT_RD)

    def _take_socket(self, connection: Connection | None) -> bool:
        descriptor = receive_socket()
        if connection and descriptor is not None:
            notify = partial(self._link.notify, id=connection.id)
            connection.direct = DirectSocket(descriptor, notify, connection.incoming.append)
            return True
        if connection:
            self._link.notify("net.ended", id=connection.id, code="EMFILE")
        elif descriptor is not None:
            os.close(descriptor)
        return False

    def _pump(self) -> None:
        try:
            while True:
                self._turn()
        except MemoryError:
            self._link.leave_out_of_memory()

    def _turn(self) -> None:
        poll = select.poll()
        poll.register(self._bell, select.POLLIN)
        watched: dict[int, Callable[[int], None]] = {}
        for connection in list(self._by_key.values()):
            if connection.failed and not connection.incoming:
                self._close(connection)
                continue
            direct = connection.direct
            if direct and not connection.failed and (wanted := direct.events(not connection.incoming)):
                watched[direct.descriptor] = partial(self._serve_direct, connection, direct, wanted)
                poll.register(direct.descriptor, wanted)
            has_room = not direct.unsent if direct else connection.credit > 0
            reads = has_room and not connection.sent_end and not connection.failed
            # One that hung up with data still to send waits for room.
            if reads or not connection.hung_up:
                watched[connection.end.fileno()] = partial(self._serve, connection)
                poll.register(connection.end, select.POLLIN * reads | select.POLLOUT * bool(connection.incoming))
        for descriptor, events in poll.poll():
            if descriptor in watched:
                watched[descriptor](events)
            else:
                os.read(self._bell, CHUNK_BYTES)
        while not self._chores.empty():
            self._chores.get()()

    def _serve(self, connection: Connection, events: int) -> None:
        if events & (select.POLLHUP | select.POLLERR):
            connection.hung_up = True
        if events & select.POLLIN:
            self._send(connection)
        if events & select.POLLOUT and connection.incoming:
            self._deliver(connection)
        if connection.hung_up and (connection.sent_end or connection.failed or not connection.connected.done()):
            self._close(connection)

    def _serve_direct(self, connection: Connection, direct: DirectSocket, wanted: int, _events: int) -> None:
        # It may have been closed earlier in this turn.
        if connection.key not in self._by_key:
            return
        if wanted & select.POLLIN:
            direct.read()
            if connection.incoming:
                self._deliver(connection)
        if wanted & select.POLLOUT:
            direct.flush()

    def _send(self, connection: Connection) -> None:
        try:
            data = os.read(connection.end.fileno(), CHUNK_BYTES)
        except ConnectionError:
            data = b""
        # The pump cannot tell who wrote. With no call named, a pooled connection would time out while it idles.
        if data and connection.direct:
            connection.direct.write(data, self._newest_call())
        elif data:
            connection.credit -= 1
            text = base64.b64encode(data).decode()
            self._link.notify("net.data", id=connection.id, data=text, call=self._newest_call())
        else:
            connection.sent_end = True
            self._link.notify("net.end", id=connection.id)

    def _deliver(self, connection: Connection) -> None:
        data = connection.incoming.popleft()
        try:
            if data is None:
                return connection.end.shutdown(socket.SHUT_WR)
            data = data[connection.end.send(data) :]
        except BlockingIOError:
            pass
        except OSError:
            # The code reads no more.
            if data is None:
                return
            data = data[:0]
        if data:
            connection.incoming.appendleft(data)
        elif not connection.direct:
            self._link.notify("net.ack", id=connection.id)

    def _close(self, connection: Connection) -> None:
        del self._by_key[connection.key]
        connection.end.close()
        if connection.direct:
            os.close(connection.direct.descriptor)
        if connection.id is not None:
            del self._by_id[connection.id]
            self._link.notify("net.close", id=connection.id)


def to_error(failure: Fields) -> OSError:
    code, message = failure["code"], failure["message"]
    error: OSError
    if code in ("ENOTFOUND", "EAI_AGAIN"):
        error = socket.gaierror(socket.EAI_NONAME if code == "ENOTFOUND" else socket.EAI_AGAIN, message)
    else:
        error = OSError(errno.EACCES if code == "NETWORK_DENIED" else getattr(errno, code, errno.ECONNABORTED), message)
    setattr(error, "code", code)
    return error


def _key_of(descriptor: int) -> int:
    """It stays the same when `ssl` or `dup` wraps the socket anew."""
    return os.fstat(descriptor).st_ino
