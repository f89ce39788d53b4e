"""Turns the code's values into JSON, and refuses those that would not arrive as they are."""

import json
import math
import re

from .plain import is_missing, to_plain

MAX_SAFE_INTEGER = 2**53 - 1
MAX_KEY_SHOWN = 60
LONG_NUMBER = re.compile(r"[:,\[]-?\d{16}")
# The encoder writes 1 and "1" as the same key, and a reader would keep only one of them.
CONVERTED_KEY = re.compile(r',"(?:-?\d[\d.e+-]*|true|false|null)":')
ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=to_plain)


class NotJson(TypeError):
    retryable = False


class _Refusal(Exception):
    """Gathers its path on the way out, so that values which pass pay nothing for it."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.steps: list[str] = []


def encode(value: object, name: str = "output") -> str:
    """An error calls the value `name`."""
    try:
        text = ENCODER.encode(value)
        if LONG_NUMBER.search(text) or text[-1].isdigit():
            json.loads(text, parse_int=lambda digits: _check_integer(int(digits)))
        if CONVERTED_KEY.search(text):
            json.loads(text, object_pairs_hook=_check_distinct)
        return text
    except (TypeError, ValueError, _Refusal):
        # The encoder offers no hook for keys or floats, and does not say where it stopped.
        pass
    try:
        return ENCODER.encode(_rebuild(value, set()))
    except _Refusal as refusal:
        raise NotJson(f"{name}{''.join(reversed(refusal.steps))} {refusal.reason}") from None


def _rebuild(value: object, parents: set[int]) -> object:
    """A copy that holds only what JSON does."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, int):
        return _check_integer(value)
    if isinstance(value, float):
        return _check_float(value)
    if id(value) in parents:
        raise _Refusal("contains itself (give an id in place of the inner one)")
    parents.add(id(value))
    copy: object
    if isinstance(value, dict):
        copy = _rebuild_fields(value, parents)
    elif isinstance(value, list | tuple):
        copy = [_rebuild_member(index, item, parents) for index, item in enumerate(value)]
    else:
        copy = _rebuild(_convert(value), parents)
    parents.remove(id(value))
    return copy


def _rebuild_fields(fields: dict[object, object], parents: set[int]) -> dict[str, object]:
    copy: dict[str, object] = {}
    for key, item in fields.items():
        text = _key_text(key)
        if text in copy:
            raise _Refusal(f'has two keys that both become "{text[:MAX_KEY_SHOWN]}" (rename one)')
        copy[text] = _rebuild_member(text, item, parents)
    return copy


def _rebuild_member(key: int | str, item: object, parents: set[int]) -> object:
    try:
        return _rebuild(item, parents)
    except _Refusal as refusal:
        refusal.steps.append(f"[{key}]" if isinstance(key, int) else f".{key[:MAX_KEY_SHOWN]}")
        raise


def _key_text(key: object) -> str:
    try:
        plain = key
        while not isinstance(plain, str | int | float | list | tuple | dict | None):
            plain = to_plain(plain)
        if isinstance(plain, str):
            return plain
        if not isinstance(plain, list | tuple | dict):
            return ENCODER.encode(_check_float(plain) if isinstance(plain, float) else plain)
    except (TypeError, ValueError, _Refusal):
        pass
    raise _Refusal(f"has the {type(key).__name__} {repr(key)[:MAX_KEY_SHOWN]} as a key (make the key a string)")


def _convert(value: object) -> object:
    try:
        return to_plain(value)
    except (TypeError, ValueError) as error:
        raise _Refusal(f"is {error}") from None


def _check_distinct(fields: list[tuple[str, object]]) -> None:
    if len(dict(fields)) < len(fields):
        raise ValueError("a key repeats")


def _check_integer(value: int) -> int:
    if abs(value) <= MAX_SAFE_INTEGER:
        return value
    digits = f"the integer {value:d}" if value.bit_length() < 256 else "an integer"
    raise _Refusal(f"is {digits}, which would be rounded (give it as a string)")


def _check_float(value: float) -> float | None:
    if math.isfinite(value):
        return value
    if is_missing(value):
        return None
    fix = "give None, or the DataFrame or Series that it came from" if math.isnan(value) else "give None or a string"
    raise _Refusal(f"is the float {float(value)} ({fix})")
