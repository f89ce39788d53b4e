"""Turns the code's values into JSON, and refuses those that would not arrive as they are."""

import datetime
import inspect
import json
import re
from typing import Any

MAX_SAFE_INTEGER = 2**53 - 1
LONG_NUMBER = re.compile(r"[:,\[]-?\d{16}|^-?\d{16}")


class NotJson(TypeError):
    retryable = False


def encode(value: object) -> str:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_plain)
    except (TypeError, ValueError) as error:
        raise NotJson(str(error)) from None
    if LONG_NUMBER.search(text):
        json.loads(text, parse_int=_check_integer)
    return text


def _check_integer(digits: str) -> None:
    if abs(int(digits)) > MAX_SAFE_INTEGER:
        raise NotJson(f"the integer {digits} would be rounded (give it as a string)")


def _plain(value: Any) -> object:
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if hasattr(type(value), "__dataclass_fields__"):
        import dataclasses

        return dataclasses.asdict(value)
    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json")
    hint = " (is an await missing?)" if inspect.isawaitable(value) else ""
    raise TypeError(f"a value of type {type(value).__name__}{hint}")
