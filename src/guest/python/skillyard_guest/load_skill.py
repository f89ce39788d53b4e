"""Imports a skill's code."""

import importlib.util
import os
import site
import sys
from types import ModuleType

from .host_link import Fields

# Where the host links what requirements.txt names.
PACKAGES = ".site-packages"


def enter_snapshot(params: Fields) -> None:
    os.chdir(params["root"])
    if "scratch" in params:
        os.environ["TMPDIR"] = params["scratch"]
    # Packages take it for granted that this is set.
    os.environ.setdefault("PATH", "/usr/local/bin:/usr/bin:/bin")
    if params["folders"]:
        os.truncate = _truncate
    site.setquit()
    site.addsitedir(os.path.join(params["root"], PACKAGES))


def load_skill(root: str, entry: str) -> ModuleType:
    path = os.path.join(root, entry)
    sys.path[:0] = dict.fromkeys([os.path.dirname(path), root])
    name = os.path.basename(entry).removesuffix(".py")
    spec = importlib.util.spec_from_file_location(f"skill_{name}" if name in sys.modules else name, path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    if not callable(getattr(module, "execute", None)):
        raise Exception(f'{entry} has no function to run. Write "def execute(input, context):" at its top level.')
    return module


def _truncate(path: "int | str | bytes | os.PathLike[str] | os.PathLike[bytes]", length: int) -> None:
    """Older kernels cannot confine truncating by path, so the sandbox allows it only on an open file."""
    if isinstance(path, int):
        return os.ftruncate(path, length)
    with open(path, "r+b") as file:
        file.truncate(length)
