"""Starts the Python guest. The interpreter runs isolated, so this folder is on its path only while the guest loads."""

import gc
import marshal
import os
import sys
from importlib.machinery import FileFinder, SourceFileLoader
from types import CodeType

FOLDER = os.path.dirname(__file__)


def read_bytecode() -> dict[str, CodeType]:
    """What the host has compiled of the guest, by path. There is none at first, and none fits another Python."""
    version = sys.version.encode()
    try:
        with open(sys._xoptions.get("skillyard_bytecode", ""), "rb") as file:
            return marshal.loads(file.read()) if file.read(len(version)) == version else {}
    except OSError:
        return {}


class Loader(SourceFileLoader):
    codes = read_bytecode()

    def get_code(self, name: str) -> CodeType | None:
        return self.codes.pop(self.path, None) or super().get_code(name)


# Imports make almost no garbage, so looking for it only costs time.
gc.disable()
package = os.path.join(FOLDER, "skillyard_guest")
sys.path_importer_cache[package] = FileFinder(package, (Loader, [".py"]))
sys.path.insert(0, FOLDER)
from skillyard_guest.guest import Guest  # noqa: E402

del sys.path[0]
gc.freeze()
gc.enable()
Guest().serve()
