"""Takes the place of a skill's code, and passes each call to an MCP server that runs in this process."""

import importlib.metadata
import itertools
import json
import os
import sys
import threading
from concurrent.futures import Future, wait
from typing import Any

from .context import Context, InitContext
from .host_link import Fields
from .printing import Logger

SIGNAL_CHECK_SECONDS = 0.02


class ServerSkill:
    def __init__(self, server: Fields, logger: Logger) -> None:
        self._server = server
        self._logger = logger
        self._package = importlib.metadata.distribution(server["name"])
        self._program = _choose_program(self._package, server)
        self._ids = itertools.count(1)
        self._open: dict[object, tuple[Future[Fields], Context | None]] = {}
        self._writing = threading.Lock()
        # Real descriptors, since servers wrap, poll and duplicate them.
        (server_in, requests), (replies, server_out) = os.pipe(), os.pipe()
        for end, standard in ((server_in, 0), (server_out, 1)):
            os.dup2(end, standard)
            os.close(end)
        sys.stdout = sys.__stdout__
        self._requests = open(requests, "wb")
        threading.Thread(target=self._listen, args=[replies], daemon=True).start()

    def run_server(self) -> Any:
        """Call this on the main thread, where a program expects to be. Gives its exit status."""
        os.environ.update(self._server["env"])
        sys.argv = [self._program.name, *self._server["args"]]
        return self._program.load()()

    def on_init(self, _: InitContext) -> None:
        self._request("initialize", self._server["handshake"])
        self._send(method="notifications/initialized")

    def execute(self, input: Fields | None, context: Context) -> Fields:
        """`input` holds the parameters of `tools/call`, or is None to list the tools."""
        if input is None:
            return {"version": self._package.version, "tools": self._list(context, {})}
        result = self._request("tools/call", input, context)
        if result.get("isError"):
            words = "\n".join(block["text"] for block in result.get("content", []) if "text" in block)
            raise Exception(words or "The tool failed, and did not say why.")
        return result

    def _list(self, context: Context, params: Fields) -> list[Any]:
        page = self._request("tools/list", params, context)
        cursor = page.get("nextCursor")
        return page["tools"] + (self._list(context, {"cursor": cursor}) if cursor else [])

    def _request(self, method: str, params: Fields, context: Context | None = None) -> Any:
        number = next(self._ids)
        answer: Future[Fields] = Future()
        self._open[number] = (answer, context)
        self._send(id=number, method=method, params={**params, "_meta": {"progressToken": number}} if context else params)
        try:
            while context and not wait([answer], SIGNAL_CHECK_SECONDS).done:
                if context.signal.aborted:
                    self._send(method="notifications/cancelled", params={"requestId": number})
                    # A server that is stuck does not answer, and then the host ends this process.
                    self._request("ping", {})
                    raise Exception("The call was stopped.")
            reply = answer.result()
        finally:
            self._open.pop(number, None)
        if "error" in reply:
            raise Exception(reply["error"]["message"])
        return reply["result"]

    def _listen(self, replies: int) -> None:
        for line in open(replies, encoding="utf-8", errors="replace"):
            try:
                self._receive(json.loads(line))
            except (ValueError, TypeError, KeyError, AttributeError):
                self._logger.info(line.rstrip("\n"))

    def _receive(self, message: Fields) -> None:
        method, params = message.get("method"), message.get("params", {})
        if message["jsonrpc"] and method is None:
            if waiting := self._open.pop(message["id"], None):
                waiting[0].set_result(message)
        elif method == "ping":
            self._send(id=message["id"], result={})
        elif "id" in message:
            self._send(id=message["id"], error={"code": -32601, "message": f"Skillyard does not offer {method}."})
        elif method == "notifications/message":
            self._logger.info(params["data"])
        elif method == "notifications/progress":
            if context := self._open.get(params["progressToken"], (None, None))[1]:
                context.progress(params["progress"], params.get("total"), params.get("message"))

    def _send(self, **message: object) -> None:
        with self._writing:
            self._requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self._requests.flush()


def _choose_program(package: importlib.metadata.Distribution, server: Fields) -> importlib.metadata.EntryPoint:
    programs = {point.name: point for point in package.entry_points.select(group="console_scripts")}
    name = server.get("command", next(iter(programs)) if len(programs) == 1 else server["name"])
    if name in programs:
        return programs[name]
    choice = f'Choose one of {", ".join(programs)} with "command".' if programs else "It is not a stdio server."
    raise Exception(f"{server['name']} has no program to start by that name. {choice}")
