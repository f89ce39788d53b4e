"""Answers the host's requests with one skill's code.

One thread reads the channel. The code runs on the main thread, under an event loop if `execute` is async.
Plain calls that overlap get threads of their own.
"""

import asyncio
import contextvars
import inspect
import os
import queue
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

from .context import Context, InitContext
from .describe_thrown import describe_thrown, tidy
from .encode import NotJson, encode
from .files import References
from .host_link import Fields, HostLink, to_bytes
from .load_skill import enter_snapshot, load_skill
from .printing import Capture, Logger
from .programs import MAY_START_PROGRAMS, allow_programs
from .refused_paths import RefusedPaths
from .schemas import Refusal, Schemas
from .sockets import install_sockets
from .trust_host import trust_host
from .tunnel import Tunnel

Work = Coroutine[Any, Any, None]

# Stacks count as memory, and the usual 8 MB each would use it up.
THREAD_STACK_BYTES = 2 * 1024 * 1024
# The sandbox ends a process with more than 256 threads.
MAX_CALL_THREADS = 128

# The clock of Node's process.hrtime, in seconds. Only on Linux is that the one of time.monotonic.
if sys.platform == "darwin":
    _host_clock = partial(time.clock_gettime, time.CLOCK_MONOTONIC_RAW)
else:
    _host_clock = time.perf_counter if sys.platform == "win32" else time.monotonic


class Guest:
    def __init__(self) -> None:
        threading.stack_size(THREAD_STACK_BYTES)
        self._link = HostLink()
        self._tunnel = Tunnel(self._link, self._current_call, lambda: max(self._running, default=None))
        self._params: Fields = {}
        self._skill: Any = None
        self._init_context: InitContext | None = None
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._threads = ThreadPoolExecutor(MAX_CALL_THREADS)
        self._loop = asyncio.new_event_loop()
        self._loop_lock = threading.Lock()
        self._is_async = False
        self._running: dict[int, Context] = {}
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._call_of_task: contextvars.ContextVar[int] = contextvars.ContextVar("call")
        self._last_call = 0
        self._captures = (
            Capture(sys.stdout, partial(self._print, None, "info")),
            Capture(sys.stderr, partial(self._print, None, "warn")),
        )

    def serve(self) -> NoReturn:
        # The connections of a guest that may start programs go through the kernel, as theirs do.
        if not MAY_START_PROGRAMS:
            install_sockets(self._tunnel)
        asyncio.set_event_loop(self._loop)
        threading.Thread(target=self._link.listen, args=[self._receive], daemon=True).start()
        self._link.notify("ready")
        self._work()

    def _work(self) -> NoReturn:
        while True:
            self._jobs.get()()

    def _receive(self, method: str, params: Fields, number: int) -> None:
        if method.startswith("net."):
            self._tunnel.receive(method, params)
        elif method == "call":
            logger = Logger(partial(self._print, number))
            context = Context(self._link, self._params, logger, number, params["facts"], self._references)
            self._running[number] = context
            self._last_call = number
            self._start(number, self._call(number, params, context), self._params["shared"])
        elif method == "abort" and self._is_async:
            self._loop.call_soon_threadsafe(self._abort, params)
        elif method == "abort":
            self._abort(params)
        elif method == "load":
            self._start(number, self._answer(number, partial(self._load, params)))
        elif method == "destroy":
            self._start(number, self._answer(number, self._destroy))

    def _start(self, number: int, work: Work, own_thread: bool = False) -> None:
        if self._is_async:
            self._loop.call_soon_threadsafe(lambda: self._tasks.update({number: self._loop.create_task(work)}))
        elif own_thread:
            self._threads.submit(_drive, work)
        else:
            self._jobs.put(partial(_drive, work))

    def _abort(self, params: Fields) -> None:
        if context := self._running.get(params["call"]):
            context.signal.reason = "timeout" if params["timedOut"] else "cancelled"
            context.signal.set()
        if task := self._tasks.get(params["call"]):
            # After its first step, since a task that is cancelled before that would never answer.
            self._loop.call_soon(task.cancel)
        self._link.notify("aborted", call=params["call"])

    async def _load(self, params: Fields) -> Fields:
        self._params = params
        self._references = References(params["refPrefix"])
        self._link.frame_bytes = params["frameBytes"]
        if "trust" in params:
            trust_host(params["trust"]["authority"])
        enter_snapshot(params)
        if MAY_START_PROGRAMS:
            allow_programs(params["root"])
        RefusedPaths(params, partial(self._print, None)).install()
        sys.stdout, sys.stderr = self._captures
        logger = Logger(partial(self._print, None))
        self._skill = load_skill(params["root"], params["entry"])
        self._schemas = Schemas(self._skill, params["statedSchemas"])
        if params["schemasOnly"]:
            return self._schemas.exported()
        self._init_context = InitContext(self._link, params, logger)
        await self._hook("on_init", self._init_context)
        if inspect.iscoroutinefunction(self._skill.execute):
            self._is_async = True
            self._jobs.put(self._loop.run_forever)
        return self._schemas.declared()

    async def _destroy(self) -> None:
        await self._hook("on_destroy")

    async def _hook(self, name: str, *arguments: object) -> Any:
        hook = getattr(self._skill, name, None)
        result = hook and hook(*arguments)
        if not inspect.isawaitable(result):
            return result
        if self._is_async:
            return await result
        with self._loop_lock:
            return self._loop.run_until_complete(result)

    async def _answer(self, number: int, work: Callable[[], Coroutine[Any, Any, object]]) -> None:
        try:
            result = to_bytes(encode(await work()))
        except BaseException as error:
            self._link.fail(number, self._describe(error))
        else:
            self._finish_lines()
            self._link.reply(number, result)

    async def _call(self, number: int, params: Fields, context: Context) -> None:
        if params["confirm"]:
            self._link.notify("began", call=number)
        if params.get("beginBy") and _host_clock() * 1000 >= params["beginBy"]:
            del self._running[number]
            self._tasks.pop(number, None)
            return self._link.notify("declined", call=number)
        self._call_of_task.set(number)
        started_at = time.monotonic()
        stage = "parse"
        outcome: bytes | Fields
        try:
            value = self._schemas.parse_input(params["input"])
            stage = "validate"
            if await self._hook("validate_input", value, context) is False:
                raise Exception("validate_input refused the input.")
            stage = "execute"
            outcome = self._encode(self._schemas.parse_output(await self._hook("execute", value, context)), context)
        except Refusal as refusal:
            outcome = refusal.thrown
        except BaseException as error:
            outcome = self._describe(error, context)
            if stage == "parse":
                outcome["noEffect"] = True
            elif stage == "validate" and outcome["kind"] == "error" and not outcome.get("dependency"):
                outcome["kind"] = "invalid-input"
        self._finish_lines()
        del self._running[number]
        self._tasks.pop(number, None)
        if isinstance(outcome, bytes):
            self._link.reply(number, b'{"output":%b,"ms":%d}' % (outcome, (time.monotonic() - started_at) * 1000))
        else:
            self._link.fail(number, outcome)

    def _encode(self, output: object, context: Context) -> bytes | Fields:
        try:
            text = encode(output)
        except NotJson as error:
            return {"kind": "invalid-output", "message": tidy(str(error), self._params)}
        except RecursionError:
            return {"kind": "too-large"}
        if "files" in vars(context):
            context.files.check_named(text)
        data = to_bytes(text)
        return data if len(data) <= self._params["outputBytes"] else {"kind": "too-large"}

    def _describe(self, error: BaseException, context: Context | None = None) -> Fields:
        if isinstance(error, MemoryError):
            self._link.leave_out_of_memory()
        self._finish_lines()
        if isinstance(error, SystemExit):
            if not isinstance(error.code, int | None):
                os.write(2, to_bytes(f"{error.code}\n"))
            os._exit(error.code if isinstance(error.code, int) else int(error.code is not None))
        undeclared = (each._reads.undeclared for each in (context, self._init_context) if each)
        return describe_thrown(error, self._params, next(filter(None, undeclared), None))

    def _current_call(self) -> int | None:
        number = self._call_of_task.get(None) if self._params.get("shared") else self._last_call
        return number if number in self._running else None

    def _print(self, call: int | None, level: str, text: str) -> None:
        self._link.notify("log", call=call or self._current_call(), level=level, message=tidy(text, self._params))

    def _finish_lines(self) -> None:
        for capture in self._captures:
            capture.finish_line()


def _drive(work: Work) -> None:
    """With synchronous skill code the coroutine never waits, so it finishes in its first step."""
    try:
        work.send(None)
    except StopIteration:
        pass
