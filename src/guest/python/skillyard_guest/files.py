"""The caller's files, as binary file objects. Each has one request open at a time."""

import base64
import io
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from .host_link import HostLink
from .waiting import outcome_of

CHUNK_BYTES = 48 * 1024

Send = Callable[..., Future[Any]]


class References:
    """The host takes the references of a process only in rising order."""

    def __init__(self, prefix: str) -> None:
        self.lock = threading.Lock()
        self._prefix = prefix
        self._numbers = itertools.count(1)

    def next(self) -> str:
        return f"{self._prefix}{next(self._numbers):08x}"


class CallFiles:
    def __init__(self, link: HostLink, call: int, references: References) -> None:
        self._send: Send = partial(link.request, call=call)
        self._references = references
        self._created: list[NewFile] = []

    def describe(self, ref: str) -> Any:
        return outcome_of(self._send("file.describe", ref=ref))

    def open(self, ref: str) -> io.BufferedReader:
        return io.BufferedReader(_Reader(self._send, self._send("file.open", ref=ref).result()), CHUNK_BYTES)

    def create(self, name: str | None = None, type: str | None = None) -> "NewFile":
        with self._references.lock:
            ref = self._references.next()
            stream = self._send("file.create", ref=ref, name=name, type=type).result()
        file = NewFile(_Writer(self._send, stream), CHUNK_BYTES)
        file.ref = ref
        self._created.append(file)
        return file

    def check_named(self, output_json: str) -> None:
        if any(file.ref in output_json and not file.raw.finished for file in self._created):
            error = Exception('The output names a file that was not finished. Write it in a "with" block.')
            setattr(error, "retryable", False)
            raise error


class NewFile(io.BufferedWriter):
    """`ref` names the file once it has been closed."""

    ref: str
    raw: "_Writer"

    def __exit__(self, kind: object, *_: object) -> None:
        self.raw.broken |= kind is not None
        self.close()

    def __del__(self) -> None:
        """The host drops a file that was left open."""


class _Stream(io.RawIOBase):
    def __init__(self, send: Send, stream: int) -> None:
        self._send: Callable[..., Any] = partial(send, stream=stream)
        self._ask: Callable[..., Any] = lambda method, **params: send(method, stream=stream, **params).result()

    def __del__(self) -> None:
        """The garbage collector may run on the thread that reads the host's answers, so it must not wait for one."""


class _Reader(_Stream):
    _rest = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._rest or base64.b64decode(self._ask("file.read") or "")
        size = min(len(data), len(buffer))
        buffer[:size], self._rest = data[:size], data[size:]
        if size == 0:
            self._release()
        return size

    def close(self) -> None:
        self._release()
        super().close()

    def _release(self) -> None:
        self._send("file.close")
        self._ask = self._send = lambda *_: None


class _Writer(_Stream):
    broken = False
    finished = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        chunk = bytes(data[:CHUNK_BYTES])
        try:
            self._ask("file.write", data=base64.b64encode(chunk).decode())
        except Exception:
            self.broken = True
            raise
        return len(chunk)

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        self._ask("file.close" if self.broken else "file.finish")
        self.finished = not self.broken
