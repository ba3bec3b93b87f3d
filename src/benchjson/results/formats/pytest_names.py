"""The benchmark name and axes of a pytest test, alike for a stored file and for a run of ours.

Workers use this too, so it needs only the standard library.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

_Label = str | int | float
_Axes = dict[str, _Label]

_WRAPPER = "UNSERIALIZABLE["  # and the object's repr
_ADDRESS = re.compile(r" (?:at|@) 0x[0-9a-fA-F]+")
_NAMED_OBJECT = re.compile(r"<(?:function|built-in function|class|ufunc) '?([\w.]+)'?>")
_ENUM_MEMBER = re.compile(r"<(\w+\.\w+(?:\|\w+)*): .*>", re.DOTALL)
_LONGEST_REPR = 40  # a longer one is data rather than a name, and may be random
_SET = re.compile(r"\{[^{}:]*,[^{}:]*\}")  # its order changes with the hash seed
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))


class Case(NamedTuple):
    """One test, with one value for each of its parameters."""

    nodeid: str
    params: dict[str, Any] | None = None  # each `as_stored`
    param: str | None = None  # the id between the brackets


def as_stored(value: object) -> Any:
    """A parameter as it comes back from pytest-benchmark's JSON."""
    try:
        return json.loads(json.dumps(value, default=lambda part: f"{_WRAPPER}{part!r}]"))
    except Exception:  # odd keys, a cycle, or a repr that raises; the id will name it
        return f"{_WRAPPER}{object.__repr__(value)}]"


def name_states(cases: Sequence[Case]) -> list[tuple[str, _Axes]]:
    """The benchmark and the axes of each. Without `params`, the id is the one axis."""
    functions: dict[str, dict[int, Case]] = {}
    for number, case in enumerate(cases):
        if case.param is None and (bracket := re.search(r"(?:^|::)\w+\[(.*)\]$", case.nodeid)):
            case = case._replace(param=bracket[1])
        name = case.nodeid if case.param is None else case.nodeid.removesuffix(f"[{case.param}]")
        functions.setdefault(name, {})[number] = case
    named = {}
    for name, own in functions.items():
        points = list(_axes(list(own.values())))
        ids = {(frozenset(p.items()), c.param) for p, c in zip(points, own.values(), strict=True)}
        uses = Counter(point for point, _ in ids)
        for (number, case), axes in zip(own.items(), points, strict=True):
            if uses[frozenset(axes.items())] > 1:  # only their ids tell these apart
                axes["_id" if "id" in axes else "id"] = case.param or ""
            named[number] = name, axes
    return [named[number] for number in range(len(cases))]


def _axes(tests: list[Case]) -> Iterator[_Axes]:
    """A value that cannot name itself the same way in every run goes by pytest's id for it."""
    positions: dict[str, list[int]] = {}
    shared: dict[str, dict[str, str]] = {}
    one_piece_each = all((t.param or "").count("-") + 1 == len(t.params) for t in tests if t.params)
    for test in tests:
        if not test.params:
            yield {} if test.param is None else {"id": test.param}
            continue
        axes: _Axes = {}
        for own_position, (name, value) in enumerate(test.params.items()):
            label = _label(value)
            if label is None and one_piece_each:
                pieces = (test.param or "").split("-")
                if name not in positions:
                    positions[name] = _positions_in_id(tests, name, len(pieces))
                fitting = [p for p in positions[name] if p < len(pieces)] or [own_position]
                named = {str(_label(other)) for other in test.params.values()}
                fitting = [p for p in fitting if pieces[p] not in named] or fitting
                label = pieces[own_position if own_position in fitting else fitting[0]]
            elif label is None:
                if name not in shared:
                    shared[name] = _shared_parts_of_ids(tests, name)
                label = shared[name][repr(value)] or None
            axes[name] = (test.param or "?") if label is None else label
        yield axes


def _positions_in_id(tests: list[Case], name: str, length: int) -> list[int]:
    """The pieces of the ids that change exactly when the parameter does. Keys may be re-sorted."""
    cases = [
        (repr(test.params.get(name)), pieces)
        for test in tests
        if test.params and len(pieces := (test.param or "").split("-")) == length
    ]
    values = len({value for value, _ in cases})
    return [
        position
        for position in range(length)
        if len({pieces[position] for _, pieces in cases}) == values
        and len({(value, pieces[position]) for value, pieces in cases}) == values
    ]


def _shared_parts_of_ids(tests: list[Case], name: str) -> dict[str, str]:
    """For ids whose parts hold hyphens: by value, the longest stretch that all its cases have."""
    shared: dict[str, list[str]] = {}
    for test in tests:
        if not (test.params and name in test.params):
            continue
        rest = f"-{test.param or ''}-"
        for label in map(_label, test.params.values()):
            part = f"-{label}-"
            if label is not None and rest.endswith(part) and not rest.startswith(part):
                rest = rest.removesuffix(part) + "-"
            elif label is not None:
                rest = rest.replace(part, "-", 1)
        pieces = rest[1:-1].split("-")
        before = shared.setdefault(value := repr(test.params[name]), pieces)
        if before != pieces:
            common = SequenceMatcher(None, before, pieces, autojunk=False).find_longest_match()
            shared[value] = before[common.a : common.a + common.size]
    return {value: "-".join(pieces) for value, pieces in shared.items()}


def _label(value: Any) -> _Label | None:
    kind = type(value)
    if kind is int or (kind is float and math.isfinite(value)):
        return value  # type: ignore[no-any-return]
    if kind is str and not value.startswith(_WRAPPER):
        return None if _ADDRESS.search(value) else str(value)
    if kind is str:
        text = value[len(_WRAPPER) : -1]
        if named := _NAMED_OBJECT.fullmatch(_ADDRESS.sub("", text)) or _ENUM_MEMBER.fullmatch(text):
            return named[1]
        if _SET.search(text):
            return None
    else:
        text = _COMPACT.encode(value) if kind in (list, dict) else str(value)
    return None if len(text) > _LONGEST_REPR or _ADDRESS.search(text) else text
