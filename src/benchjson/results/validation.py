"""Everything that is wrong with an nvbench file: against the schema, and against sense."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
from msgspec import inspect

from benchjson.errors import InputError
from benchjson.results import sidecars, tags
from benchjson.results.model import Benchmark, Datum, Result, Summary
from benchjson.results.view import StateView, declared_values, typed_value

Finding = tuple[str, str]  # a JSON path, and what is wrong there

_DATUM_TYPES = ("int64", "float64", "string")
_AXIS_TYPES = ("type", *_DATUM_TYPES)
_JSON_TYPES: dict[type, tuple[str, tuple[type, ...]]] = {
    inspect.StrType: ("a string", (str,)),
    inspect.IntType: ("an integer", (int,)),
    inspect.FloatType: ("a number", (int, float)),
    inspect.BoolType: ("true or false", (bool,)),
    inspect.NoneType: ("null", (type(None),)),
    inspect.ListType: ("a list", (list,)),
    inspect.DictType: ("an object", (dict,)),
    inspect.StructType: ("an object", (dict,)),
}


def check_root(path: str, root: Any) -> Iterator[Finding]:
    """Sense is checked only once the schema holds."""
    try:
        result = msgspec.convert(root, Result[Summary])
    except msgspec.ValidationError as error:
        # msgspec stops at the first problem.
        yield from list(_schema_findings(root, _result_type(), "$")) or [("$", str(error))]
        return
    ids: set[int] = set()
    for number, device in enumerate(result.devices or ()):
        if device.id in ids:
            yield f"$.devices[{number}].id", f"device id {device.id} is used twice"
        ids.add(device.id)
    for number, benchmark in enumerate(result.benchmarks or ()):
        yield from _benchmark_findings(path, benchmark, ids, f"$.benchmarks[{number}]")


@cache
def _result_type() -> inspect.Type:
    return inspect.type_info(Result[Summary])


def _schema_findings(value: Any, kind: inspect.Type, place: str) -> Iterator[Finding]:
    choices = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    fitting = next((c for c in choices if type(value) in _JSON_TYPES[type(c)][1]), None)
    if fitting is None:
        wanted = " or ".join(_JSON_TYPES[type(choice)][0] for choice in choices)
        yield place, f"expected {wanted}, but found {msgspec.json.encode(value).decode()[:40]}"
    elif isinstance(fitting, inspect.ListType):
        for number, item in enumerate(value):
            yield from _schema_findings(item, fitting.item_type, f"{place}[{number}]")
    elif isinstance(fitting, inspect.DictType):
        for item in value.values():
            yield from _schema_findings(item, fitting.value_type, place)
    elif isinstance(fitting, inspect.StructType):
        for field in fitting.fields:
            if field.name in value:
                yield from _schema_findings(value[field.name], field.type, f"{place}.{field.name}")
            elif field.required:
                yield f"{place}.{field.name}", "this field is required, but missing"


def _benchmark_findings(
    path: str, benchmark: Benchmark[Summary], device_ids: set[int], place: str
) -> Iterator[Finding]:
    for number, device_id in enumerate(benchmark.devices or ()):
        if device_id not in device_ids:
            yield f"{place}.devices[{number}]", f"device {device_id} is not in $.devices"
    declared = {}
    for number, axis in enumerate(benchmark.axes or ()):
        if axis.name in declared:
            yield f"{place}.axes[{number}].name", f"axis {axis.name!r} is declared twice"
        if axis.type not in _AXIS_TYPES:
            yield f"{place}.axes[{number}].type", f"{axis.type!r} is not one of {_AXIS_TYPES}"
        declared[axis.name] = axis.type, set(declared_values(axis))

    for number, state in enumerate(benchmark.states or ()):
        here, view = f"{place}.states[{number}]", StateView(path, benchmark, state)
        if view.device_id is not None and view.device_id not in (benchmark.devices or device_ids):
            yield f"{here}.device", f"device {view.device_id} is not one of its benchmark's"
        for position, datum in enumerate(state.axis_values or ()):
            at = f"{here}.axis_values[{position}]"
            if problem := _datum_problem(datum):
                yield f"{at}.{problem[0]}", problem[1]
            elif datum.name not in declared:
                yield f"{at}.name", f"its benchmark declares no axis {datum.name!r}"
            elif not _is_declared(datum, *declared[datum.name]):
                yield f"{at}.value", f"{datum.value!r} is not a declared value of {datum.name!r}"
        seen = set()
        for position, summary in enumerate(state.summaries or ()):
            at = f"{here}.summaries[{position}]"
            if summary.tag in seen and summary.tag.startswith(tags.SERIES):
                yield f"{at}.tag", f"the state has {summary.tag} twice"
            seen.add(summary.tag)
            yield from _summary_findings(view, summary, at)


def _is_declared(datum: Datum, axis_type: str | None, values: set[Any]) -> bool:
    try:
        return any(typed_value(kind, datum.value) in values for kind in (datum.type, axis_type))
    except (ValueError, OverflowError):
        return False


def _datum_problem(datum: Datum) -> tuple[str, str] | None:
    if datum.type not in _DATUM_TYPES:
        return "type", f"{datum.type!r} is not one of {_DATUM_TYPES}"
    try:
        if datum.type != "string" and datum.value is not None:
            (int if datum.type == "int64" else float)(str(datum.value))
    except ValueError:
        return "value", f"{datum.value!r} is not a valid {datum.type}"
    return None


def _summary_findings(view: StateView, summary: Summary, place: str) -> Iterator[Finding]:
    sound = True
    for position, datum in enumerate(summary.data or ()):
        if problem := _datum_problem(datum):
            sound = False
            yield f"{place}.data[{position}].{problem[0]}", problem[1]
    if not sound or view.summaries.get(summary.tag) is not summary:
        return
    try:
        if problem_text := _figure_problem(view, summary.tag):
            yield f"{place}.data", problem_text
    except InputError as error:
        yield f"{place}.data", str(error).partition(f"{summary.tag}: ")[2]


def _figure_problem(view: StateView, tag: str) -> str | None:
    if tag in sidecars.KINDS:
        return sidecars.describe_problem(view, tag)
    if tag.startswith("bj/replicate/0:"):
        view.replicates(tag.partition(":")[2])
    if tags.known_hint(tag) not in ("duration", "sample_size", "bytes"):
        return None
    number = view.number(tag)
    if number is None:
        return f"{tag} holds no number"
    if number < 0:
        return f"{tag} is negative: {number:g}"
    series, _, statistic = tag.rpartition("/")
    if statistic in ("mean", "median") and math.isfinite(number):
        low, high = view.number(f"{series}/min"), view.number(f"{series}/max")
        slack = 1e-5 * number  # the extremes may have passed through float32
        if (low is not None and number < low - slack) or (
            high is not None and number > high + slack
        ):
            return f"{tag} is {number:g}, outside its minimum and maximum"
    return None
