"""Prints what this interpreter needs from the machine. It runs unconfined, and loads only Python's own parts."""

import importlib
import json
import os
import sys
import warnings

warnings.simplefilter("ignore")
folders = [folder for folder in sys.path if os.path.isdir(folder)]
for folder in folders:
    for name in os.listdir(folder):
        if name.endswith(".so") and not name.startswith(("_test", "xx", "_xx", "_tkinter", "readline", "_curses")):
            try:
                importlib.import_module(name.partition(".")[0])
            except Exception:
                pass

if sys.platform == "linux":
    with open("/proc/self/maps") as maps:
        rows = [line.rstrip("\n").split(maxsplit=5) for line in maps]
    libraries = [row[5] for row in rows if len(row) == 6 and "x" in row[1]]
else:
    import ctypes

    loader = ctypes.CDLL(None)
    loader._dyld_get_image_name.restype = ctypes.c_char_p
    libraries = [os.fsdecode(loader._dyld_get_image_name(index)) for index in range(loader._dyld_image_count())]

print(json.dumps({"folders": folders, "libraries": sorted(filter(os.path.isfile, set(libraries)))}))
