"""Serves work/functions.py with Python's FastMCP, on the transport that the argument names."""

import os
import socket
import sys
from typing import Any

import functions
import uvicorn
from fastmcp import FastMCP

server = FastMCP("functions")
server.tool(functions.echo)
server.tool(functions.rows)


@server.tool
def wrapper(url: str, city: str) -> dict[str, Any]:
    return functions.wrapper(url, city, os.environ["API_KEY"])


if sys.argv[1] == "stdio":
    server.run(show_banner=False, log_level="ERROR")
else:
    # asyncio turns off Nagle's algorithm only where a socket names its protocol.
    listener = socket.socket(proto=socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f"listening on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    config = uvicorn.Config(server.http_app(json_response=True), log_level="error")
    uvicorn.Server(config).run([listener])
