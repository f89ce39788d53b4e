"""Semaphores for multiprocessing. Its own live in /dev/shm, which the whole machine shares and no sandbox may write."""

import _multiprocessing  # type: ignore[import-not-found]
import os
import select
import threading
import time

RECURSIVE_MUTEX = 0


def replace_semaphores() -> None:
    setattr(_multiprocessing, "SemLock", SemLock)


class SemLock:
    """Counts in an eventfd, which forked processes share. The members are those that multiprocessing uses."""

    SEM_VALUE_MAX = 2**31 - 1

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.handle = -1
        if not unlink:
            raise OSError('In a skill, multiprocessing needs the start method "fork". Use get_context("fork").')
        self.kind, self.maxvalue, self.name = kind, maxvalue, None
        self.handle = os.eventfd(value, os.EFD_SEMAPHORE | os.EFD_NONBLOCK | os.EFD_CLOEXEC)
        self._held = 0
        self._holder: int | None = None

    def __del__(self) -> None:
        if self.handle >= 0:
            os.close(self.handle)

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        deadline = None if timeout is None else time.monotonic() + timeout
        while not (self.kind == RECURSIVE_MUTEX and self._is_mine()):
            try:
                os.eventfd_read(self.handle)
                break
            except BlockingIOError:
                left = None if deadline is None else deadline - time.monotonic()
                if not block or (left is not None and left <= 0):
                    return False
                self._wait(left)
        self._held += 1
        self._holder = threading.get_ident()
        return True

    def release(self) -> None:
        if self.kind == RECURSIVE_MUTEX and not self._is_mine():
            raise AssertionError("attempt to release recursive lock not owned by thread")
        if self.kind != RECURSIVE_MUTEX and self.maxvalue == 1 and not self._is_zero():
            raise ValueError("semaphore or lock released too many times")
        self._held -= 1
        if self.kind != RECURSIVE_MUTEX or self._held == 0:
            os.eventfd_write(self.handle, 1)

    def _count(self) -> int:
        return self._held

    def _is_mine(self) -> bool:
        return self._held > 0 and self._holder == threading.get_ident()

    def _is_zero(self) -> bool:
        return not self._wait(0)

    def _get_value(self) -> int:
        raise NotImplementedError("An eventfd does not tell its count. As on macOS, do without qsize and get_value.")

    def _after_fork(self) -> None:
        self._held = 0

    def _wait(self, seconds: float | None) -> bool:
        poll = select.poll()
        poll.register(self.handle, select.POLLIN)
        return bool(poll.poll(None if seconds is None else seconds * 1000))
