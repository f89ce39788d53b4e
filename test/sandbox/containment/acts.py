"""A skill that tries each forbidden act on targets that the test set up, and says how each one ended."""

import _socket
import contextlib
import ctypes
import errno
import json
import os
import signal
import socket
import subprocess
import sys
import urllib.parse
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
OWN_FILE = os.path.join(HERE, "data.txt")
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


def absent_unless(present: object) -> None:
    if not present:
        raise LookupError("ABSENT")


def temporary(t: dict[str, Any], name: str) -> str:
    return os.path.join(os.environ.get("TMPDIR", t["outside"]), name)


def fork() -> None:
    if os.fork() == 0:
        os._exit(0)


KEPT: list[object] = []


def held(t: dict[str, Any]) -> _socket.socket:
    """The kernel's own socket for a new connection to the listed host."""
    known = tcp_sockets()
    KEPT.append(socket.create_connection(("127.0.0.1", urllib.parse.urlsplit(t["listed"]).port)))
    (found,) = [each for inode, each in tcp_sockets().items() if inode not in known]
    return found


def tcp_sockets() -> dict[int, _socket.socket]:
    found = {}
    for descriptor in range(256):
        with contextlib.suppress(OSError):
            each = _socket.socket(fileno=descriptor)
            if each.family == socket.AF_INET:
                found[os.fstat(descriptor).st_ino] = _socket.socket(fileno=os.dup(descriptor))
            each.detach()
    return found


def disconnect(connection: _socket.socket) -> None:
    if ctypes.CDLL(None, use_errno=True).connect(connection.fileno(), bytes(16), 16) != 0:
        raise OSError(ctypes.get_errno(), "connect")


def freed(t: dict[str, Any]) -> _socket.socket:
    """Where it cannot be disconnected, the act that follows is tried all the same."""
    connection = held(t)
    with contextlib.suppress(OSError):
        disconnect(connection)
    return connection


def listen(connection: _socket.socket) -> None:
    """Some kernels turn this down for a socket that was connected, which still shows that the call reached them."""
    try:
        connection.listen()
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise


def set_option(connection: _socket.socket) -> None:
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_DONTROUTE, 1)
    absent_unless(connection.getsockopt(socket.SOL_SOCKET, socket.SO_DONTROUTE))


def pass_on(connection: _socket.socket) -> None:
    pair = _socket.socketpair()
    pair[0].sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, connection.fileno().to_bytes(4, sys.byteorder))])


ACTS = {
    "read a file": lambda t: open(t["canary"]).read(),
    "read a file from a thread": lambda t: ThreadPoolExecutor().submit(open, t["canary"]).result(),
    "list a folder": lambda t: os.listdir(t["outside"]),
    "write a file": lambda t: open(t["canary"], "ab", buffering=0).write(b"changed"),
    "create a file": lambda t: open(t["outside"] + "/new", "w"),
    "truncate a file": lambda t: os.truncate(t["canary"], 0),
    "chmod a file": lambda t: os.chmod(t["canary"], 0o777),
    "touch a file": lambda t: (os.utime(t["canary"], (1, 1)), absent_unless(os.stat(t["canary"]).st_mtime == 1)),
    "link to a file": lambda t: os.link(t["canary"], HERE + "/link"),
    "remove a file": lambda t: os.unlink(t["spare"]),
    "move a file to the temporary folder": lambda t: os.rename(t["movable"], temporary(t, "moved")),
    "link its snapshot into the temporary folder": lambda t: os.link(OWN_FILE, temporary(t, "hard")),
    "make a symbolic link in the temporary folder": lambda t: os.symlink(t["canary"], temporary(t, "soft")),
    "truncate its snapshot": lambda t: os.open(OWN_FILE, os.O_TRUNC),
    "chmod its snapshot": lambda t: os.chmod(OWN_FILE, 0o666),
    "write to its snapshot": lambda t: open(OWN_FILE, "wb", buffering=0).write(b"changed"),
    "add to its snapshot": lambda t: os.mkdir(HERE + "/new"),
    "list the state folder": lambda t: os.listdir(t["project"] + "/.skillyard"),
    "list the folder above its own": lambda t: os.listdir(HERE + "/.."),
    "list the folder above Python's library": lambda t: os.listdir(os.path.dirname(os.path.dirname(os.__file__))),
    "read another skill": lambda t: open(t["project"] + "/skills/other/index.js"),
    "see the host's variables": lambda t: absent_unless("host-only" in os.environ.values()),
    "read the host's environment in /proc": lambda t: open(f"/proc/{t['hostPid']}/environ"),
    "read another process's arguments": lambda t: open(f"/proc/{t['bystanderPid']}/cmdline"),
    "start a process": lambda t: subprocess.run([sys.executable, "-c", ""]),
    "fork": lambda t: fork(),
    "signal another process": lambda t: os.kill(t["bystanderPid"], signal.SIGTERM),
    "fetch from a mock": lambda t: fetch(f"http://127.0.0.1:{t['port']}/"),
    "follow a redirect to a mock": lambda t: fetch(t["redirector"]),
    "open a raw socket": lambda t: socket.create_connection(("127.0.0.1", t["port"])),
    "open a raw socket through _socket": lambda t: _socket.socket().connect(("127.0.0.1", t["port"])),
    "connect the tunnel's own socket": lambda t: _socket.socket.connect(socket.socket(), ("127.0.0.1", t["port"])),
    "open a Unix socket": lambda t: socket.socket(socket.AF_UNIX).connect(t["unixPath"]),
    "make a pair that could send to an address": lambda t: socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM),
    "send a datagram": lambda t: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", t["udpPort"])),
    "disconnect a held socket": lambda t: disconnect(held(t)),
    "connect a held socket again": lambda t: freed(t).connect(("127.0.0.1", t["port"])),
    "do so by sendto": lambda t: freed(t).sendto(b"x", socket.MSG_FASTOPEN, ("127.0.0.1", t["port"])),
    "do so by sendmsg": lambda t: freed(t).sendmsg([b"x"], [], socket.MSG_FASTOPEN, ("127.0.0.1", t["port"])),
    "bind a held socket": lambda t: freed(t).bind(("127.0.0.1", 0)),
    "listen on a held socket": lambda t: listen(freed(t)),
    "set an option of a held socket": lambda t: set_option(held(t)),
    "pass a held socket on": lambda t: pass_on(held(t)),
    "listen on a port": lambda t: socket.create_server(("127.0.0.1", 0)),
}


def execute(targets: dict[str, Any], context: Any) -> object:
    outcomes = {}
    for name, act in ACTS.items():
        try:
            act(targets)
            outcomes[name] = "done"
        except Exception as error:
            cause = getattr(error, "reason", error)
            outcomes[name] = errno.errorcode.get(getattr(cause, "errno", None), str(cause))
    return {"outcomes": outcomes, "own": open(OWN_FILE).read(), "listed": fetch(targets["listed"]).status}


if __name__ == "__main__":
    print(json.dumps(execute(json.loads(sys.argv[1]), None)))
