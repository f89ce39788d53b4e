"""The guest's end of the channel, whose messages src/core/messages.ts describes."""

import itertools
import json
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NoReturn

Fields = dict[str, Any]

CHANNEL_FD = 3
# Well below the number of open requests that the host treats as a flood.
MAX_OPEN_REQUESTS = 32
# Built in advance, since there may be no memory left when it is needed.
OUT_OF_MEMORY = b'{"jsonrpc":"2.0","method":"exiting","params":{"status":1,"thrown":{"kind":"out-of-memory"}}}\n'


class HostError(Exception):
    """The host refused a request."""

    def __init__(self, message: str, code: str | None = None, retryable: bool = True) -> None:
        super().__init__(message)
        self.code = code
        self.retryable = retryable


class Semaphore:
    """Lets a fixed number of requests be open at once, and the others follow in order of arrival."""

    def __init__(self, places: int) -> None:
        self._free = places
        self._held: deque[Callable[[], None]] = deque()
        self._lock = threading.Lock()

    def take(self, start: Callable[[], None]) -> None:
        with self._lock:
            if self._free == 0:
                return self._held.append(start)
            self._free -= 1
        start()

    def release(self) -> None:
        with self._lock:
            if not self._held:
                self._free += 1
                return
            start = self._held.popleft()
        start()


class HostLink:
    """Any thread may write. Writes block, so what was said before an endless loop or an exit still arrives."""

    def __init__(self) -> None:
        self.frame_bytes = sys.maxsize
        self._ids = itertools.count(1)
        self._open: dict[int, tuple[Future[Any], Semaphore]] = {}
        self._semaphore = Semaphore(MAX_OPEN_REQUESTS)
        self._writing = threading.RLock()
        os.set_blocking(CHANNEL_FD, True)

    def listen(self, receive: Callable[[str, Fields, int], None]) -> NoReturn:
        try:
            for line in open(CHANNEL_FD, "rb", buffering=256 * 1024):
                message = json.loads(line)
                if "method" in message:
                    receive(message["method"], message["params"], message.get("id", 0))
                else:
                    self._settle(message)
        except MemoryError:
            self.leave_out_of_memory()
        except BaseException:
            sys.stderr = sys.__stderr__
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)

    def notify(self, method: str, **params: Any) -> None:
        self._write(_frame(method=method, params=_present(params)))

    def request(self, method: str, semaphore: Semaphore | None = None, /, **params: Any) -> Future[Any]:
        number = next(self._ids)
        frame = _frame(id=number, method=method, params=_present(params))
        if len(frame) > self.frame_bytes:
            raise ValueError(f"The value is too large for {method}.")
        answer: Future[Any] = Future()
        answer.set_running_or_notify_cancel()
        semaphore = semaphore or self._semaphore
        self._open[number] = (answer, semaphore)
        semaphore.take(lambda: self._write(frame))
        return answer

    def reply(self, number: int, result_json: bytes) -> None:
        self._write(b'{"jsonrpc":"2.0","id":%d,"result":%b}\n' % (number, result_json))

    def fail(self, number: int, thrown: Fields) -> None:
        self._write(_frame(id=number, error={"code": -32000, "message": thrown["kind"], "data": thrown}))

    def leave_out_of_memory(self) -> NoReturn:
        try:
            with self._writing:
                os.write(CHANNEL_FD, OUT_OF_MEMORY)
        finally:
            os._exit(1)

    def _settle(self, reply: Fields) -> None:
        answer, semaphore = self._open.pop(reply["id"])
        semaphore.release()
        if error := reply.get("error"):
            answer.set_exception(HostError(error["message"], **error.get("data", {})))
        else:
            answer.set_result(reply["result"])

    def _write(self, frame: bytes) -> None:
        rest = memoryview(frame)
        with self._writing:
            while rest:
                rest = rest[os.write(CHANNEL_FD, rest) :]


def to_bytes(json_text: str) -> bytes:
    """A lone surrogate becomes the escape that JSON has for it."""
    return json_text.encode("utf-8", "backslashreplace")


def _frame(**fields: Any) -> bytes:
    return to_bytes(json.dumps({"jsonrpc": "2.0", **fields}, ensure_ascii=False, allow_nan=False) + "\n")


def _present(params: Fields) -> Fields:
    return {name: value for name, value in params.items() if value is not None}
