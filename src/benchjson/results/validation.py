"""Everything that is wrong with an nvbench file: against the schema, and against sense."""

import itertools
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec import Struct, inspect

from benchjson.errors import FileError, NotAResultError
from benchjson.paths import printable_path
from benchjson.results import sidecars, tags
from benchjson.results.inputs import Candidate, check_exists
from benchjson.results.json_text import decode_file
from benchjson.results.model import Benchmark, Datum, Result, Summary
from benchjson.results.reader import decode_result, decode_strictly, decode_untyped, within_limits
from benchjson.results.view import PARSERS, StateView, benchmark_views, declared_values, typed_value


class Problem(Struct, gc=False):
    file: str
    path: str  # a JSON path, such as $.benchmarks[0].name
    message: str


class Validation(Struct):
    """Its JSON form is schemas/validate.schema.json."""

    valid: bool
    files: list[str]  # all that were checked
    problems: list[Problem]
    warnings: list[str]


Finding = tuple[str, str]  # a JSON path, and what is wrong there

_DATUM_TYPES = tuple(PARSERS)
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


def check_file(file: Candidate) -> tuple[str, list[Problem]]:
    """Its name, and its problems. Sense is checked only once the schema holds."""
    path, name = file.path, printable_path(file.path)

    def findings(data: bytes) -> list[Finding]:
        if result := decode_strictly(path, Result[Summary], data):
            return list(_sense_findings(path, result))
        if (root := decode_untyped(path, data)) is None:
            # Another tool's file has no schema but its reader.
            for _, _, views in benchmark_views(path, decode_result(path, Summary, data)):
                for view, tag in itertools.product(views, sidecars.KINDS):
                    sidecars.find_sidecar(view, tag)
            return []
        try:
            result = within_limits(path, msgspec.convert(root, Result[Summary]))
            return list(_sense_findings(path, result))
        except msgspec.ValidationError as error:  # it stops at the first problem
            return list(_schema_findings(root, _result_type(), "$")) or [("$", str(error))]

    if file.named:
        check_exists(path)
    try:
        return name, [Problem(name, *finding) for finding in decode_file(path, findings)]
    except FileError as error:
        if isinstance(error, NotAResultError) and not file.named:
            raise
        where = filter(None, [error.line and f"line {error.line}", error.part])
        message = "; ".join(filter(None, [": ".join([*where, error.problem]), error.advice]))
        return name, [Problem(name, error.json_path or "$", printable_path(message))]


def _sense_findings(path: str, result: Result[Summary]) -> Iterator[Finding]:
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


def _schema_findings(value: Any, kind: inspect.Type, parent: str) -> Iterator[Finding]:
    choices = kind.types if isinstance(kind, inspect.UnionType) else (kind,)
    fitting = next((c for c in choices if type(value) in _JSON_TYPES[type(c)][1]), None)
    if fitting is None:
        wanted = " or ".join(_JSON_TYPES[type(choice)][0] for choice in choices)
        yield parent, f"expected {wanted}, but found {msgspec.json.encode(value).decode()[:40]}"
    elif isinstance(fitting, inspect.ListType):
        for number, item in enumerate(value):
            yield from _schema_findings(item, fitting.item_type, f"{parent}[{number}]")
    elif isinstance(fitting, inspect.DictType):
        for item in value.values():
            yield from _schema_findings(item, fitting.value_type, parent)
    elif isinstance(fitting, inspect.StructType):
        for field in fitting.fields:
            if field.name in value:
                yield from _schema_findings(value[field.name], field.type, f"{parent}.{field.name}")
            elif field.required:
                yield f"{parent}.{field.name}", "this field is required, but missing"


def _benchmark_findings(
    path: str, benchmark: Benchmark[Summary], device_ids: set[int], parent: str
) -> Iterator[Finding]:
    for number, device_id in enumerate(benchmark.devices or ()):
        if device_id not in device_ids:
            yield f"{parent}.devices[{number}]", f"device {device_id} is not in $.devices"
    declared = {}
    for number, axis in enumerate(benchmark.axes or ()):
        if axis.name in declared:
            yield f"{parent}.axes[{number}].name", f"axis {axis.name!r} is declared twice"
        if axis.type not in _AXIS_TYPES:
            yield f"{parent}.axes[{number}].type", f"{axis.type!r} is not one of {_AXIS_TYPES}"
        declared[axis.name] = axis.type, set(declared_values(axis))

    for number, state in enumerate(benchmark.states or ()):
        here, view = f"{parent}.states[{number}]", StateView(path, benchmark, state)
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
        for position, field, text in _summary_findings(view):
            yield f"{here}.summaries[{position}].{field}", text


def _is_declared(datum: Datum, axis_type: str | None, values: set[Any]) -> bool:
    try:
        return typed_value(datum.type, datum.value) in values or (
            typed_value(axis_type, datum.value) in values
        )
    except (ValueError, OverflowError):
        return False


def _datum_problem(datum: Datum) -> tuple[str, str] | None:
    if datum.type not in _DATUM_TYPES:
        return "type", f"{datum.type!r} is not one of {_DATUM_TYPES}"
    try:
        if datum.value is not None:
            PARSERS[datum.type](str(datum.value))
    except ValueError:
        return "value", f"{datum.value!r} is not a valid {datum.type}"
    return None


def _summary_findings(view: StateView) -> Iterator[tuple[int, str, str]]:
    """Each with its summary's position, and the field."""
    values = dict(zip(view.summaries, view.lone_values(), strict=True))
    summaries = view.state.summaries or ()
    all_used = len(values) == len(summaries)
    firsts = {} if all_used else {s.tag: s for s in reversed(summaries)}
    for position, summary in enumerate(summaries):
        tag = summary.tag
        is_used = all_used or view.summaries.get(tag) is summary
        if firsts and firsts[tag] is not summary and tag.startswith(tags.SERIES):
            yield position, "tag", f"the state has {tag} twice"
        if not is_used or (value := values[tag]) is None:
            problems = [
                (n, p) for n, d in enumerate(summary.data or ()) if (p := _datum_problem(d))
            ]
            yield from ((position, f"data[{n}].{field}", text) for n, (field, text) in problems)
            if problems or not is_used:
                continue
        try:
            if (check := _check_for(tag)) and (problem := check(view, tag, value)):
                yield position, "data", problem
        except FileError as error:
            yield position, "data", f"{error.problem}; {error.advice}"


@lru_cache(maxsize=4096)
def _check_for(tag: str) -> Callable[[StateView, str, Any], str | None] | None:
    if tag in sidecars.KINDS:
        return lambda view, tag, _: sidecars.describe_problem(view, tag)
    if tag.startswith("bj/replicate/0:"):
        return _replicates_problem
    if tags.known_hint(tag) not in ("duration", "sample_size", "bytes"):
        return None
    return _average_problem if tag.endswith(("/mean", "/median")) else _amount_problem


def _replicates_problem(view: StateView, tag: str, value: Any) -> None:
    view.replicates(tag.partition(":")[2])  # raises


def _amount_problem(view: StateView, tag: str, value: Any) -> str | None:
    number = value if type(value) is float else view.number(tag)
    if number is None:
        return f"{tag} holds no number"
    return f"{tag} is negative: {number:g}" if number < 0 else None


def _average_problem(view: StateView, tag: str, value: Any) -> str | None:
    if problem := _amount_problem(view, tag, value):
        return problem
    number = value if type(value) is float else view.number(tag) or 0.0
    series = tag.rpartition("/")[0]
    low, high = view.number(f"{series}/min"), view.number(f"{series}/max")
    slack = 1e-5 * number  # the extremes may have passed through float32
    if (low is not None and number < low - slack) or (high is not None and number > high + slack):
        return f"{tag} is {number:g}, outside its minimum and maximum"
    return None
