"""The model drops the fields that it does not know. This puts them back, for a round trip."""

from typing import Any

import msgspec

from benchjson.results.model import Result, Summary


def with_unknown_fields(result: Result[Summary], original: Any) -> Any:
    """`result` untyped, with every field of the untyped `original` that the model does not know."""
    return _graft(msgspec.to_builtins(result), original)


def _graft(new: Any, old: Any) -> Any:
    if new == old:
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        for key, value in new.items():
            before = old.get(key)
            if before is None and key in old and value == [] and key != "devices":
                continue  # nvbench's own way to write an empty list
            old[key] = _graft(value, before) if isinstance(value, dict | list) else value
        return old
    if not (isinstance(new, list) and isinstance(old, list) and new and isinstance(new[0], dict)):
        return new
    if "tag" in new[0] and [s["tag"] for s in new] != [s["tag"] for s in old]:
        by_tag = {summary["tag"]: summary for summary in old}
        return [_graft(summary, by_tag.pop(summary["tag"], None)) for summary in new]
    return [*map(_graft, new, old), *new[len(old) :]]
