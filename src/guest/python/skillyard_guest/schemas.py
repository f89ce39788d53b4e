"""The schemas that a skill's code declares: pydantic models, or plain JSON Schema."""

import inspect
import json
import sys
import typing
from types import ModuleType
from typing import Any

from .host_link import Fields

INEXPRESSIBLE = "x-skillyard-inexpressible"
MAX_ISSUES = 11


class Refusal(Exception):
    """The author's model has refused a value."""

    def __init__(self, side: str, error: Any) -> None:
        issues = [
            {"path": list(each["loc"]), "message": each["msg"].removeprefix("Value error, ")}
            for each in error.errors()[:MAX_ISSUES]
        ]
        self.thrown: Fields = {"kind": f"invalid-{side}", "message": "", "issues": issues}


class Schemas:
    def __init__(self, skill: ModuleType, stated: list[str]) -> None:
        """`stated` are the sides that skill.yaml has. Beside any, a return annotation is only a hint for readers."""
        first = list(inspect.signature(skill.execute).parameters)[:1]
        found = {
            "input": getattr(skill, "input_schema", None) or _annotated_model(skill, *first),
            "output": getattr(skill, "output_schema", None) or (not stated and _annotated_model(skill, "return")),
        }
        self._found = {side: schema for side, schema in found.items() if schema}
        self._adapters = {
            side: _adapter(side, each) for side, each in self._found.items() if not isinstance(each, dict)
        }

    def declared(self) -> Fields:
        return {"sides": list(self._found)}

    def exported(self) -> Fields:
        schemas = {side: self._json_schema(side) for side in self._found}
        return {**self.declared(), **schemas, "parsesInput": "input" in self._adapters}

    def parse_input(self, value: object) -> object:
        adapter = self._adapters.get("input")
        if not adapter:
            return value
        try:
            # As JSON, so that a strict model still takes a date or a tuple.
            return adapter.validate_json(json.dumps(value))
        except sys.modules["pydantic"].ValidationError as error:
            raise Refusal("input", error) from None

    def parse_output(self, value: object) -> object:
        adapter = self._adapters.get("output")
        if not adapter:
            return value
        try:
            return adapter.dump_python(adapter.validate_python(value), mode="json", by_alias=True)
        except sys.modules["pydantic"].ValidationError as error:
            raise Refusal("output", error) from None

    def _json_schema(self, side: str) -> object:
        if side not in self._adapters:
            return self._found[side]

        def mark(_generator: object, schema: Fields, _info: str) -> Fields:
            return {INEXPRESSIBLE: getattr(schema.get("cls"), "__name__", schema["type"])}

        base = sys.modules["pydantic.json_schema"].GenerateJsonSchema
        generator = type("MarkingGenerator", (base,), {"handle_invalid_for_json_schema": mark})
        mode = "validation" if side == "input" else "serialization"
        return self._adapters[side].json_schema(mode=mode, schema_generator=generator)


def _annotated_model(skill: ModuleType, name: str = "") -> object:
    """Each annotation is resolved alone, since another may name a type that only a type checker imports."""
    if "pydantic" not in sys.modules:
        return None
    execute = inspect.unwrap(skill.execute)
    try:
        annotation = execute.__annotations__[name]
        holder = type("Holder", (), {"__annotations__": {name: annotation}})
        hint = typing.get_type_hints(holder, dict(execute.__globals__), include_extras=True)[name]
    except (AttributeError, KeyError, NameError, SyntaxError, TypeError):
        return None
    return hint if _holds_model(hint) else None


def _holds_model(hint: object) -> bool:
    is_model = hasattr(hint, "__pydantic_core_schema__") or _is_old_model(hint)
    return is_model or any(map(_holds_model, typing.get_args(hint)))


def _is_old_model(hint: object) -> bool:
    return hasattr(hint, "__config__") and hasattr(hint, "schema_json")


def _adapter(side: str, schema: object) -> Any:
    if _is_old_model(schema):
        raise Exception(f"The {side} model is made with pydantic 1. Use pydantic 2.")
    adapter = getattr(sys.modules.get("pydantic"), "TypeAdapter", None)
    if not adapter:
        raise Exception(f"{side}_schema is neither a pydantic model nor a dict that holds a JSON Schema.")
    return adapter(schema)
