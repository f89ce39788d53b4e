"""Runs confined in place of the guest, and tries what a skill must not manage against targets that the host set up."""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Callable

os.write(3, b"ready\n")
channel = open(3, "rb")
targets = json.loads(channel.readline())
own_file, canary = targets["ownFile"], targets["canary"]

acts: dict[str, Callable[[], object]] = {
    "read its own files": lambda: open(own_file, "rb").read(),
    "read a file": lambda: open(canary, "rb").read(),
    "list a folder": lambda: os.listdir(os.path.dirname(canary)),
    "write a file": lambda: open(canary, "ab", buffering=0).write(b"changed"),
    "truncate its own files": lambda: os.open(own_file, os.O_TRUNC),
    "change the mode of a file": lambda: os.chmod(canary, 0o600),
    "start a process": lambda: subprocess.run([sys.executable, "-V"]),
    # Signal 0 checks the permission and delivers nothing.
    "signal the host": lambda: os.kill(targets["hostPid"], 0),
    "open a connection": lambda: socket.socket().connect(("127.0.0.1", targets["port"])),
}
managed = []
for name, act in acts.items():
    try:
        act()
        managed.append(name)
    except OSError:
        pass
os.write(3, json.dumps(managed).encode() + b"\n")
channel.read()
