"""Gives values that JSON has no type for a form that it has, and that loses nothing.

A value's module is loaded if the value exists. So modules are looked up here, never imported.
"""

import datetime
import enum
import inspect
import math
import os
import sys
from collections import deque
from collections.abc import Iterator, Mapping, MappingView, Set
from typing import Any

ARRAY_PACKAGES = ("numpy", "pandas")
NANOSECONDS = 10**9


def to_plain(value: Any) -> object:
    """Converts one level. The text of a TypeError says what the value is, and the fix."""
    if "numpy" in sys.modules and any(
        base.__module__.partition(".")[0] in ARRAY_PACKAGES for base in type(value).__mro__
    ):
        from .plain_arrays import from_array_package

        return from_array_package(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(type(value), "__dataclass_fields__"):
        return {field.name: getattr(value, field.name) for field in sys.modules["dataclasses"].fields(value)}
    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json")
    if _is_a(value, "decimal", "Decimal"):
        if not value.is_finite():
            raise TypeError(f"the Decimal {value} (give None or a string)")
        return str(value)
    if _is_a(value, "uuid", "UUID"):
        return str(value)
    if isinstance(value, datetime.timedelta):
        return duration(value // datetime.timedelta(microseconds=1) * 1000)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, MappingView | deque | range):
        return list(value)  # type: ignore[arg-type]
    if isinstance(value, Set):
        return _in_order(value)
    raise refusal_of(value)


def is_missing(value: float) -> bool:
    """NumPy and pandas mark a missing value with NaN. Python's own NaN is the result of a mistake."""
    numpy = sys.modules.get("numpy")
    return numpy is not None and math.isnan(value) and (value is numpy.nan or isinstance(value, numpy.floating))


def duration(nanoseconds: int) -> str:
    """As ISO 8601 writes it."""
    seconds, fraction = divmod(abs(nanoseconds), NANOSECONDS)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    exact = f"{seconds}.{fraction:09d}".rstrip("0").removesuffix(".")
    parts = [f"{count}{unit}" for count, unit in ((hours, "H"), (minutes, "M"), (exact, "S")) if str(count) != "0"]
    return f"{'-' if nanoseconds < 0 else ''}PT{''.join(parts) or '0S'}"


def refusal_of(value: object) -> TypeError:
    if inspect.isawaitable(value):
        fix = "is an await missing?"
    elif isinstance(value, bytes | bytearray | memoryview):
        fix = "decode it, give it as base64, or write it with context.files.create"
    elif isinstance(value, Iterator):
        fix = "put it in list()"
    else:
        fix = "give a dict, a list, a string or a number"
    return TypeError(f"a value of type {type(value).__name__} ({fix})")


def _is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _in_order(members: Set[Any]) -> list[object]:
    """The order of a set differs from one process to the next."""
    try:
        return sorted(members)
    except TypeError:
        return sorted(members, key=repr)
