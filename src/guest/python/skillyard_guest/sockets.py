"""Leads the standard library's TCP sockets into the tunnel. This is a convenience: the kernel allows no other way."""

import asyncio
import concurrent.futures
import errno
import socket
import sys
from collections.abc import Callable
from typing import Any

from .tunnel import Tunnel

INTERNET = (socket.AF_INET, socket.AF_INET6)


def install_sockets(tunnel: Tunnel) -> None:
    _replace_connecting(tunnel)
    _replace_reading(tunnel)
    _replace_lookups(tunnel)


def _replace_connecting(tunnel: Tunnel) -> None:
    create = socket.socket.__init__
    plain = socket.SocketType

    def __init__(self: Any, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None) -> None:
        if fileno is None and family in (-1, *INTERNET) and type in (-1, socket.SOCK_STREAM):
            create(self, socket.AF_INET if family == -1 else family, socket.SOCK_STREAM, max(proto, 0), tunnel.open())
        else:
            create(self, family, type, proto, fileno)

    def dial(self: socket.socket, address: Any) -> concurrent.futures.Future[str | None]:
        connection = tunnel.find(self.fileno())
        if not connection:
            tunnel.raise_failure(self.fileno())
            raise PermissionError(errno.EPERM, "A skill can make only TCP connections")
        return tunnel.connect(connection, _text(address[0]), int(address[1]))

    def connect(self: socket.socket, address: Any) -> None:
        answer = dial(self, address)
        if not concurrent.futures.wait([answer], self.gettimeout() or None).done:
            raise TimeoutError("timed out")
        answer.result()

    def connect_ex(self: socket.socket, address: Any) -> int:
        try:
            connect(self, address)
        except OSError as error:
            return error.errno or errno.EAGAIN
        return 0

    async def sock_connect(_: object, sock: socket.socket, address: Any) -> None:
        await asyncio.wrap_future(dial(sock, address))

    def getpeername(self: socket.socket) -> Any:
        if self.family not in INTERNET:
            return plain.getpeername(self)
        connection = tunnel.find(self.fileno())
        if not connection or not connection.peer or not connection.connected.done():
            raise OSError(errno.ENOTCONN, "The socket is not connected")
        return (connection.connected.result() or connection.peer[0], connection.peer[1])

    def getsockname(self: socket.socket) -> Any:
        return ("0.0.0.0", 0) if self.family in INTERNET else plain.getsockname(self)

    def sendmsg(self: socket.socket, buffers: Any) -> int:
        """The sandbox has no sendmsg, which could pass descriptors. asyncio uses it only to join buffers."""
        return self.send(next(filter(len, buffers), b""))

    for method in (__init__, connect, connect_ex, getpeername, getsockname, sendmsg):
        setattr(socket.socket, method.__name__, method)
    setattr(asyncio.selector_events.BaseSelectorEventLoop, "sock_connect", sock_connect)


def _replace_reading(tunnel: Tunnel) -> None:
    def checked(read: Callable[..., Any]) -> Callable[..., Any]:
        def read_or_raise(self: socket.socket, *arguments: Any, **options: Any) -> Any:
            try:
                result = read(self, *arguments, **options)
            except ConnectionError:
                tunnel.raise_failure(self.fileno())
                raise
            if not result:
                tunnel.raise_failure(self.fileno())
            return result

        return read_or_raise

    readers: list[tuple[type, str]] = [(socket.socket, "recv"), (socket.socket, "recv_into")]
    # asyncio has imported it, if this Python has it.
    if ssl := sys.modules.get("ssl"):
        readers.append((ssl.SSLSocket, "read"))
    for owner, name in readers:
        setattr(owner, name, checked(getattr(owner, name)))


def _replace_lookups(tunnel: Tunnel) -> None:
    def getaddrinfo(host: Any, port: Any, family: int = 0, type: int = 0, proto: int = 0, flags: int = 0) -> list[Any]:
        name = _text(host or "localhost")
        number = int({"http": 80, "https": 443}.get(port, port) or 0)
        # With a port, a connection follows. It keeps the name, which the host checks and perhaps only a proxy knows.
        found = [name] if number else tunnel.lookup(name)
        kind = socket.SocketKind(type or socket.SOCK_STREAM)
        return [
            (INTERNET[":" in address], kind, proto or socket.IPPROTO_TCP, "", (address, number)) for address in found
        ]

    def gethostbyname(host: str) -> str:
        return min(tunnel.lookup(_text(host)), key=lambda address: ":" in address)

    for function in (getaddrinfo, gethostbyname):
        setattr(socket, function.__name__, function)


def _text(host: str | bytes) -> str:
    return host.decode() if isinstance(host, bytes) else host
