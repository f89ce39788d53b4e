"""Turns what the code logs and prints into log lines here, where it is known which call printed."""

import io
import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TextIO

Print = Callable[[str, str], None]

MAX_UNFINISHED = 1024 * 1024


class Logger:
    def __init__(self, print_line: Print) -> None:
        self.debug = partial(_log, print_line, "debug")
        self.info = partial(_log, print_line, "info")
        self.warn = self.warning = partial(_log, print_line, "warn")
        self.error = partial(_log, print_line, "error")


class Capture(io.TextIOBase):
    """Buffers text until a line ends, since the host could not recognise and redact a secret that was split."""

    encoding = "utf-8"

    def __init__(self, real: TextIO, print_text: Callable[[str], None]) -> None:
        self.buffer = real.buffer
        self._print = print_text
        self._thread = threading.local()

    def fileno(self) -> int:
        return self.buffer.fileno()

    def writable(self) -> bool:
        return True

    def reconfigure(self, **_: object) -> None:
        """Does nothing: scripts call this to get UTF-8, which they already have."""

    def write(self, text: str) -> int:
        self._thread.text = getattr(self._thread, "text", "") + text
        if text.endswith("\n") or len(self._thread.text) > MAX_UNFINISHED:
            self.finish_line()
        return len(text)

    def finish_line(self) -> None:
        if text := getattr(self._thread, "text", ""):
            self._thread.text = ""
            self._print(text.removesuffix("\n"))


def _log(print_line: Print, level: str, message: object, *more: Any, **fields: object) -> None:
    """Takes arguments as the logging module does or, where they do not fit that, as print does."""
    try:
        parts = [str(message) % more if more else message]
    except (TypeError, ValueError):
        parts = [message, *more]
    print_line(level, " ".join([*map(str, parts), *(f"{name}={value}" for name, value in fields.items())]))
