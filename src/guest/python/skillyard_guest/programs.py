"""Prepares a guest that may start programs."""

import os
import sys
from importlib.machinery import ModuleSpec

from .host_link import CHANNEL_FD
from .load_skill import PACKAGES

# The guest must know as it boots, before it hears of its skill.
MAY_START_PROGRAMS = os.environ.pop("SKILLYARD_PROGRAMS", None) is not None


def allow_programs(root: str) -> None:
    os.set_inheritable(CHANNEL_FD, False)
    # A Python that the skill starts finds the skill's packages.
    os.environ["PYTHONPATH"] = os.path.join(root, PACKAGES)
    os.register_at_fork(after_in_child=_leave_channel)
    sys.meta_path.insert(0, _MultiprocessingWatcher())


def _leave_channel() -> None:
    """A copy of the guest must not speak to the host as the guest. What it prints reaches the log through its pipes."""
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    os.dup2(null := os.open(os.devnull, os.O_RDWR), CHANNEL_FD, inheritable=False)
    os.close(null)


class _MultiprocessingWatcher:
    """Importing multiprocessing takes long, so it is adapted only once the skill asks for it."""

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name == "multiprocessing.context":
            from .semaphores import replace_semaphores

            replace_semaphores()
        return None
