"""The fields of an nvbench file that the model does not know, so that they can be written back."""

import functools
import operator
from collections.abc import Iterable
from functools import cache
from typing import Any, get_args, get_origin

import msgspec
from msgspec import Struct

from benchjson.results.model import Benchmark, Datum, Result, State, Summary
from benchjson.results.privacy import clean_name, clean_unknown
from benchjson.results.reader import decode_result, decode_strictly, decode_untyped

# nvbench writes these as null where they are empty.
_NULLABLE = {
    Result: ("devices", "benchmarks"),
    Benchmark: ("devices", "axes", "states"),
    State: ("axis_values", "summaries"),
    Datum: ("value",),
}
# By field. A (field, name) pair leads to those of a part, or of a list's entry with that name.
Unknown = dict[str | tuple[str, str | None], Any]


def decode_whole(path: str, data: bytes) -> tuple[Result[Summary], Any, bool]:
    """The result; its plain JSON, if that holds more; and whether it writes its own nulls."""
    if result := decode_strictly(path, _lossless(Result[Summary]), data):
        return result, None, True
    return decode_result(path, Summary, data), decode_untyped(path, data), False


def unknown_fields(known: Struct, plain: dict[str, Any]) -> Unknown:
    """Of `plain`, from which `known` was decoded. States are left out: their names may repeat."""
    found: Unknown = {}
    for field, value in plain.items():
        if field not in known.__struct_fields__:
            found[field] = clean_unknown(field, value)
        elif isinstance(part := getattr(known, field), Struct):
            if within := unknown_fields(part, value):
                found[field, None] = within
        elif isinstance(part, list) and field != "states":
            for entry, own in zip(part, value, strict=True):
                if isinstance(entry, Struct) and (within := unknown_fields(entry, own)):
                    found[field, clean_name(_name(own))] = within
    return found


def with_unknown(known: Any, unknown: Iterable[Unknown | None]) -> Any:
    """Where several have a field, the first counts."""
    if not (found := list(filter(None, unknown))):
        return known
    plain = msgspec.to_builtins(known) if isinstance(known, Struct) else known
    for field, value in plain.items():
        if isinstance(value, dict):
            with_unknown(value, [own.get((field, None), {}) for own in found])
        for entry in value if isinstance(value, list) else ():
            if isinstance(entry, dict):
                with_unknown(entry, [own.get((field, _name(entry)), {}) for own in found])
    for own in found:
        plain |= {key: value for key, value in own.items() if type(key) is str and key not in plain}
    return plain


def _name(entry: dict[str, Any]) -> str:
    return str(entry.get("tag") or entry.get("name") or entry.get("input_string"))


@cache
def _lossless(kind: Any, nullable: bool = False) -> Any:
    """`kind` of the model, refusing what it would not write back: unknown fields and most nulls.

    A file that fits needs no second, untyped decoding, which would take most of the time.
    """
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin is list:
        return list[_lossless(parts[0])]  # type: ignore[misc]
    if type(None) in parts:
        kept = [_lossless(part) for part in parts if part is not type(None)]
        return functools.reduce(operator.or_, [*kept, None] if nullable else kept)
    if not (isinstance(origin, type) and issubclass(origin, Struct)):
        return kind
    fields = [
        (field.name, _lossless(field.type, always), msgspec.NODEFAULT if always else field.default)
        for field in msgspec.structs.fields(kind)
        for always in [field.name in _NULLABLE.get(origin, ())]
    ]
    return msgspec.defstruct(
        origin.__name__, fields, bases=(origin,), forbid_unknown_fields=True, kw_only=True
    )
