"""Lets one context serve plain and async code."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any


def outcome_of(answer: Future[Any], read: Callable[[Any], Any] = lambda result: result) -> Any:
    """Under an event loop, something to await. Elsewhere the value itself, once it is there."""
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return read(answer.result())

    async def wait() -> Any:
        return read(await asyncio.wrap_future(answer))

    return loop.create_task(wait())
