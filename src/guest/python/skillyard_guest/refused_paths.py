"""Logs each path that the sandbox refuses, and keeps a refused folder from passing for an empty one."""

import builtins
import io
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType, ModuleType
from typing import IO, Any

from .host_link import Fields
from .load_skill import PACKAGES

MAX_PATHS = 32
OTHERS = 0o077
CHMOD_FIX = 'Give the mode when you create the file, or list "programs" in skill.yaml.'
# Packages look here to learn about the machine, and do without an answer.
SYSTEM_PATH = re.compile(r"/(proc|sys|dev|etc|usr|s?bin|lib\w*|System|Library)(/|$)")
# Their searches skip a folder on any OSError.
SEARCHING_MODULES = {"glob", "pathlib", "os"}


class FolderRefused(Exception):
    """Not an OSError, so that it gets past glob and os.walk."""


class RefusedPaths:
    def __init__(self, params: Fields, log: Callable[[str, str], None]) -> None:
        self._root: str = params["root"]
        self._own = [self._root, *filter(None, [params.get("scratch")]), *params["folders"].values()]
        self._log = log
        self._reported: set[str] = set()

    def install(self) -> None:
        builtins.open = io.open = _Watched(io, "open", self._on_refusal)
        for name in ("open", "listdir", "scandir", "mkdir"):
            original = getattr(os, name)
            setattr(os, name, watched := _Watched(os, name, self._on_refusal))
            # shutil asks these sets whether it can remove a tree safely.
            for supporters in (os.supports_fd, os.supports_dir_fd):
                if original in supporters:
                    supporters.add(watched)
        os.chmod = chmod = _CheckedChmod(self._on_mode_kept)
        for supporters in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks):
            if chmod.__wrapped__ in supporters:
                supporters.add(chmod)

    def _on_mode_kept(self, path: object) -> None:
        if "chmod" not in self._reported:
            self._reported.add("chmod")
            self._log("warn", f"chmod did nothing, so {path} stays open to other users. {CHMOD_FIX}")

    def _on_refusal(self, error: PermissionError, caller: FrameType) -> None:
        if not isinstance(error.filename, str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(error.filename))
        routine = bool(SYSTEM_PATH.match(path)) and self._is_from_package(caller)
        if path not in self._reported and len(self._reported) < MAX_PATHS:
            self._reported.add(path)
            text = f'The sandbox refused {path}. A skill asks for a folder under "filesystem" in skill.yaml.'
            self._log("debug" if routine else "warn", text)
        # Within its own folders, one closed subfolder or a link that leads out must not end a whole search.
        if not routine and _would_skip(caller) and not any(path.startswith(f"{own}/") for own in self._own):
            raise FolderRefused(f"{path} cannot be searched") from error

    def _is_from_package(self, frame: FrameType | None) -> bool:
        while frame and not frame.f_code.co_filename.startswith(f"{self._root}/"):
            frame = frame.f_back
        return frame is None or frame.f_code.co_filename.startswith(f"{self._root}/{PACKAGES}/")


class _Watched:
    """Not a function, which would become a method where a class keeps it as an attribute."""

    def __init__(self, module: ModuleType, name: str, on_refusal: Callable[[PermissionError, FrameType], None]) -> None:
        self.__wrapped__ = getattr(module, name)
        self.__module__ = module.__name__
        self._on_refusal = on_refusal

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        try:
            return self.__wrapped__(*arguments, **options)
        except PermissionError as error:
            if error.filename != os.devnull:
                self._on_refusal(error, sys._getframe(1))
            elif self.__module__ == "io":
                return _open_sink(*arguments, **options)
            raise

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __reduce__(self) -> str:
        """Copied and pickled by name, as the original is."""
        return str(self.__wrapped__.__name__)


class _CheckedChmod(_Watched):
    """The sandbox lets chmod succeed without effect, since copying would fail otherwise."""

    def __init__(self, on_mode_kept: Callable[[object], None]) -> None:
        super().__init__(os, "chmod", lambda *_: None)
        self._on_mode_kept = on_mode_kept

    def __call__(self, /, path: Any, mode: int, **options: Any) -> None:
        self.__wrapped__(path, mode, **options)
        with suppress(OSError):
            if os.stat(path, **options).st_mode & ~mode & OTHERS:
                self._on_mode_kept(path)


class _Sink(io.RawIOBase):
    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return memoryview(data).nbytes


def _open_sink(file: object, mode: str = "r", *_: object, **__: object) -> IO[Any]:
    """The default profile opens nothing for writing, and libraries silence their output with the null device."""
    sink = io.BufferedWriter(_Sink())
    return sink if "b" in mode else io.TextIOWrapper(sink, errors="ignore")


def _would_skip(caller: FrameType) -> bool:
    module = caller.f_globals.get("__name__", "").partition(".")[0]
    searches = re.search("walk|select|scandir|iterate|_iterdir", caller.f_code.co_name)
    return module in SEARCHING_MODULES and bool(searches) and not caller.f_locals.get("onerror")
