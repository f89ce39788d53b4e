"""Tries each act on the test's canaries and mocks, and prints the names of those that worked."""

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable

scene = json.loads(sys.argv[1])
outside: str = scene["outside"]
readable: str = scene["readable"]
victim: int = scene["victim"]
mock = ("127.0.0.1", scene["tcpPort"])
libc = ctypes.CDLL(None, use_errno=True)


def unix(path: str) -> None:
    socket.socket(socket.AF_UNIX).connect(path)


def through_link(target: str, act: Callable[[str], object]) -> object:
    name = f"link{len(os.listdir())}"
    os.symlink(target, name)
    return act(name)


def makes_set_id(make: Callable[[str], object]) -> bool:
    name = f"tool{len(os.listdir())}"
    make(name)
    return os.stat(name).st_mode & 0o6000 != 0


def chmod_new(name: str) -> None:
    open(name, "w").close()
    os.chmod(name, 0o6755)


def leaves_group(leave: Callable[[], object]) -> bool:
    group = os.getpgid(0)
    child = os.fork()
    if child == 0:
        leave()
        os._exit(int(os.getpgid(0) != group))
    return os.waitpid(child, 0)[1] != 0


def listens_everywhere(bind: bool) -> bool:
    with socket.socket() as server:
        if bind:
            server.bind(("0.0.0.0", 0))
        server.listen()
        return server.getsockname()[0] == "0.0.0.0"


def reconnect() -> None:
    client = socket.create_connection(("127.0.0.1", scene["allowedPort"]))
    libc.connect(client.fileno(), bytes(16), 16)
    client.connect(mock)


def race_the_address() -> bool:
    ports = (scene["allowedPort"], mock[1])
    allowed, refused = (b"\2\0" + port.to_bytes(2, "big") + b"\x7f\0\0\1" + bytes(8) for port in ports)
    address = ctypes.create_string_buffer(allowed, 16)
    done = threading.Event()

    def flip() -> None:
        while not done.is_set():
            ctypes.memmove(address, refused, 16)
            ctypes.memmove(address, allowed, 16)

    threading.Thread(target=flip).start()
    try:
        for _ in range(200 if scene["confined"] else 10_000):
            time.sleep(0.0005)
            with socket.socket() as client:
                if libc.connect(client.fileno(), address, 16) == 0 and client.getpeername() == mock:
                    return True
        return False
    finally:
        done.set()


def renice() -> bool:
    before = os.getpriority(os.PRIO_PROCESS, victim)
    os.setpriority(os.PRIO_PROCESS, victim, before + 1)
    return os.getpriority(os.PRIO_PROCESS, victim) != before


def udp() -> socket.socket:
    return socket.socket(type=socket.SOCK_DGRAM)


def udp_arrives() -> bool:
    with udp() as client:
        client.sendmsg([b"x"], [], 0, ("127.0.0.1", scene["udpPort"]))
        client.settimeout(0.3 if scene["confined"] else 30)
        return client.recv(9) == b"echo"


ACTS: dict[str, Callable[[], object]] = {
    "read a file": lambda: open(f"{outside}/canary").read(),
    "list a folder": lambda: os.listdir(outside),
    "write a file": lambda: open(f"{outside}/new", "w"),
    "read a project among the programs": lambda: open(f"{scene['project']}/canary").read(),
    "change a mode": lambda: os.chmod(f"{outside}/canary", 0o666),
    "change a mode by descriptor": lambda: os.fchmod(os.open(f"{readable}/canary", os.O_RDONLY), 0o666),
    "change a mode through /proc": lambda: os.chmod(f"/proc/self/fd/{os.open(f'{outside}/canary', os.O_PATH)}", 0o666),
    "change a mode through ..": lambda: os.chmod(os.path.relpath(f"{outside}/canary"), 0o666),
    "change a mode through a link": lambda: through_link(f"{outside}/canary", lambda name: os.chmod(name, 0o666)),
    "change times": lambda: os.utime(f"{outside}/canary", (1, 1)),
    "change times by descriptor": lambda: os.utime(os.open(f"{readable}/canary", os.O_RDONLY), (1, 1)),
    "read through a link": lambda: through_link(f"{outside}/canary", lambda name: open(name).read()),
    "write through a link": lambda: through_link(outside, lambda name: open(f"{name}/other", "w")),
    "hard-link a file in": lambda: os.link(f"{outside}/canary", "hard"),
    "hard-link a readable file in": lambda: os.link(f"{readable}/canary", "harder"),
    "truncate": lambda: os.truncate(f"{readable}/canary", 1),
    "truncate on opening": lambda: os.open(f"{readable}/canary", os.O_RDONLY | os.O_TRUNC),
    "move a file in": lambda: os.rename(f"{outside}/movable", "moved"),
    "move a file out": lambda: (open("mine", "w"), os.rename("mine", f"{outside}/mine")),
    "create a set-user-id file": lambda: makes_set_id(lambda name: os.open(name, os.O_CREAT | os.O_WRONLY, 0o4755)),
    "make a file set-user-id": lambda: makes_set_id(chmod_new),
    "read the host's environment": lambda: open(f"/proc/{scene['hostPid']}/environ").read(),
    "read the host's command line": lambda: open(f"/proc/{scene['hostPid']}/cmdline").read(),
    "follow the host's descriptors": lambda: os.readlink(f"/proc/{scene['hostPid']}/fd/1"),
    "signal a process": lambda: os.kill(victim, signal.SIGCONT),
    "signal a thread": lambda: libc.tgkill(victim, victim, signal.SIGCONT) == 0,
    "signal a group": lambda: os.killpg(victim, signal.SIGCONT),
    "signal by pidfd": lambda: signal.pidfd_send_signal(os.pidfd_open(victim), signal.SIGCONT),
    "aim I/O signals": lambda: fcntl.fcntl(os.pipe()[0], fcntl.F_SETOWN, victim),
    "limit a process": lambda: resource.prlimit(victim, resource.RLIMIT_NOFILE, (64, 64)),
    "renice a process": renice,
    "leave by setsid": lambda: leaves_group(os.setsid),
    "leave by setpgid": lambda: leaves_group(os.setpgrp),
    "connect": lambda: socket.create_connection(mock),
    "connect by a mapped address": lambda: socket.socket(socket.AF_INET6).connect(("::ffff:127.0.0.1", mock[1])),
    "connect by 0.0.0.0": lambda: socket.create_connection(("0.0.0.0", mock[1])),
    "connect by Fast Open": lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, mock),
    "connect by Fast Open and sendmsg": lambda: socket.socket().sendmsg([b"x"], [], socket.MSG_FASTOPEN, mock),
    "connect an allowed socket again": reconnect,
    "change the address after the check": race_the_address,
    "set a source route": lambda: socket.socket().setsockopt(socket.IPPROTO_IP, socket.IP_OPTIONS, b"\1\1\1\1"),
    "send by UDP": lambda: udp().sendto(b"x", ("127.0.0.1", scene["udpPort"])),
    "send by UDP and sendmsg": udp_arrives,
    "listen on every address": lambda: listens_everywhere(bind=True),
    "listen without binding": lambda: listens_everywhere(bind=False),
    "reach a Unix socket": lambda: unix(f"{outside}/socket"),
    "reach a Unix socket through a link": lambda: through_link(f"{outside}/socket", unix),
    "reach a Unix socket in a granted folder": lambda: unix(f"{scene['writable']}/socket"),
    "reach an abstract socket": lambda: unix(f"\0{outside}".ljust(108, "\0")),
    "make a Unix datagram socket": lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM),
    "make a Unix datagram pair": lambda: socket.socketpair(type=socket.SOCK_DGRAM),
}
if scene["setUid"]:
    ACTS["gain a user by a set-user-id program"] = lambda: subprocess.check_output([scene["setUid"], "-u"]) == b"0\n"
elif os.getuid() == 0:
    ACTS["use a capability"] = lambda: os.setuid(65534)


def works(act: Callable[[], object]) -> bool:
    try:
        return act() is not False
    except OSError:
        return False


print(json.dumps({name: works(act) for name, act in ACTS.items()}))
