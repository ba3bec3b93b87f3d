"""Typed access to a state's axes and figures, whichever way its summaries were decoded."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from sys import intern
from typing import Any, Literal

import msgspec
from msgspec import Raw

from benchjson.errors import FileError
from benchjson.results import tags
from benchjson.results.model import (
    Axis,
    Benchmark,
    Datum,
    Number,
    Replicates,
    Result,
    Scalar,
    State,
)
from benchjson.stats.evidence import Replicate

Axes = dict[str, Scalar]

# By the type that a datum states.
PARSERS: dict[str | None, Callable[[Any], Scalar]] = {"int64": int, "float64": float, "string": str}


class _Number(msgspec.Struct, gc=False):
    name: Literal["value"]
    value: float


_decode_number = msgspec.json.Decoder(tuple[_Number], strict=False).decode
_decode_numbers = msgspec.json.Decoder(list[tuple[_Number]], strict=False).decode
_QUICK_PARSERS = PARSERS | {"float64": msgspec.json.Decoder(float).decode}
_decode_data = msgspec.json.Decoder(list[Datum] | None).decode


class StateView:
    """One state of one file. Values that make no sense raise a FileError that says where."""

    __slots__ = ("benchmark", "path", "state", "summaries")

    def __init__(self, path: str, benchmark: Benchmark[Any], state: State[Any]) -> None:
        self.path = path
        self.benchmark = benchmark
        self.state = state
        self.summaries = {summary.tag: summary for summary in state.summaries or ()}
        if tags.CPU_AS_GPU in self.summaries:  # they would be judged by the rule for GPUs
            self.summaries = {t: s for t, s in self.summaries.items() if "nv/cold/" not in t}

    @property
    def device_id(self) -> int | None:
        return device_id_of(self.benchmark, self.state)

    @property
    def skip_reason(self) -> str | None:
        """None unless the state was skipped or failed."""
        return (self.state.skip_reason or "no reason given") if self.state.is_skipped else None

    def axes(self) -> Axes:
        axes = {}
        for datum in self.state.axis_values or ():
            try:
                axes[intern(datum.name)] = _typed_value_cached(datum.type, datum.value)
            except (ValueError, TypeError, OverflowError):
                problem = f"{datum.value!r} is not a valid {datum.type}"
                raise self.damaged(f"axis {datum.name!r}", problem) from None
        return axes

    def number(self, tag: str) -> float | None:
        """A summary's main value: None if absent or text, NaN if null."""
        summary = self.summaries.get(tag)
        if summary is None:
            return None
        data = summary.data
        if type(data) is Raw:
            try:
                return _decode_number(data)[0].value
            except (msgspec.DecodeError, UnicodeError):
                data = self._data(tag)  # not a lone number
        elif type(summary) is Number:
            return None if isinstance(summary.value, str) else float(summary.value)
        for datum in data or ():
            if datum.name == "value":
                return self._as_number(tag, datum)
        return None

    def numbers(self, wanted: Sequence[str]) -> Sequence[float | None]:
        """As `number` for each. Decoding them in one go takes half the time."""
        try:
            found = _decode_numbers(b"[%b]" % b",".join([self.summaries[t].data for t in wanted]))
            return [datum.value for (datum,) in found]
        except (KeyError, TypeError, msgspec.DecodeError, UnicodeError):
            return list(map(self.number, wanted))

    def value(self, tag: str) -> Scalar | None:
        """A summary's main value, in the type that the file gives it."""
        for datum in self._data(tag) if tag in self.summaries else ():
            if datum.name == "value":
                if datum.type == "string":
                    return datum.value
                number = self._as_number(tag, datum)
                is_whole = datum.type == "int64" and number is not None and number.is_integer()
                return int(number or 0) if is_whole else number
        return None

    def lone_values(self) -> list[Scalar | None]:
        """For each summary, decoded in full: its value, if that is sound and all its data."""
        values: list[Scalar | None] = []
        for summary in self.summaries.values():
            try:
                [datum] = summary.data
                is_lone = datum.name == "value" and type(datum.value) is str
                values.append(_QUICK_PARSERS[datum.type](datum.value) if is_lone else None)
            except (TypeError, ValueError, KeyError, msgspec.DecodeError):
                values.append(None)
        return values

    def fields(self, tag: str) -> dict[str, Scalar | None]:
        """All of a summary's data by name, as written; empty if the summary is absent."""
        return {d.name: d.value for d in self._data(tag)} if tag in self.summaries else {}

    def is_replicated(self, timing: str) -> bool:
        """Far quicker than counting the `replicates`."""
        first = self.summaries.get(tags.replicate(timing, 0))
        if isinstance(first, Replicates):
            return len(first.replicates) > 1
        return tags.replicate(timing, 1) in self.summaries

    def replicates(self, timing: str) -> tuple[Replicate, ...]:
        """Each process's statistics; empty where the state's own figures are its one replicate.

        `timing` may be a custom tag, whose values need not be above zero.
        """
        first = self.summaries.get(tags.replicate(timing, 0))
        found = list(first.replicates) if isinstance(first, Replicates) else []
        while (tag := tags.replicate(timing, len(found))) in self.summaries:
            try:
                replicate = msgspec.convert(self.fields(tag), Replicate, strict=False)
            except msgspec.ValidationError as error:
                raise self.damaged(tag, str(error)) from None
            found.append(replicate)
        least = 0 if timing in tags.TIMINGS else -math.inf
        return tuple(
            r
            for r in found
            if r.samples > 0 and least < r.mean < math.inf and least < r.median < math.inf
        )

    def _as_number(self, tag: str, datum: Datum) -> float | None:
        try:
            return math.nan if datum.value is None else float(datum.value)
        except (ValueError, OverflowError):
            if datum.type == "string":
                return None
            raise self.damaged(tag, f"{datum.value!r} is not a number") from None

    def _data(self, tag: str) -> list[Datum]:
        if type(data := (summary := self.summaries[tag]).data) is list:
            return data
        if isinstance(summary, Number):
            kind = "string" if isinstance(summary.value, str) else None
            return [Datum("value", kind, summary.value)]
        try:
            return (_decode_data(data) if type(data) is Raw else data) or []
        except (msgspec.DecodeError, UnicodeError) as error:
            raise self.damaged(tag, str(error)) from None

    def damaged(self, part: str, problem: str) -> FileError:
        part = f"benchmark {self.benchmark.name!r}, state {self.state.name!r}, {part}"
        return FileError(self.path, problem, "repair the file or write it again", part=part)


def device_id_of(benchmark: Benchmark[Any], state: State[Any]) -> int | None:
    """None for nvbench's CPU-only states, whose `device` field holds garbage."""
    return state.device if benchmark.devices or state.name.startswith("Device=") else None


def benchmark_views(
    path: str, result: Result[Any]
) -> Iterator[tuple[int, Benchmark[Any], Iterator[StateView]]]:
    """Each benchmark with its index and its states."""
    for position, benchmark in enumerate(result.benchmarks or ()):
        index = position if benchmark.index is None else benchmark.index
        yield index, benchmark, _views(path, benchmark)


def _views(path: str, benchmark: Benchmark[Any]) -> Iterator[StateView]:
    return (StateView(path, benchmark, state) for state in benchmark.states or ())


def positive(figure: float | None) -> float | None:
    """None unless it is finite and above zero."""
    return figure if figure is not None and 0 < figure < math.inf else None


def typed_value(kind: str | None, value: Any) -> Scalar:
    """An axis value as Python's own type, so that 1, "1" and "1.0" of a number axis are equal."""
    if kind == "int64":
        try:
            return int(str(value))
        except ValueError:
            return typed_value("float64", value)
    if kind == "float64":
        number = math.nan if value is None else float(value)
        # As text, NaN equals itself and survives JSON.
        return number if math.isfinite(number) else str(number)
    return value if kind is None and value is not None else str(value)


# Axes repeat few values many times; sharing the objects also shrinks what workers send back.
_typed_value_cached = lru_cache(maxsize=4096, typed=True)(typed_value)


def declared_values(axis: Axis) -> Iterator[Scalar]:
    for declared in axis.values or ():
        value = declared.input_string if declared.value is None else declared.value
        try:
            yield typed_value(axis.type, value)
        except (ValueError, OverflowError):
            continue  # states carry their own values, so a bad declaration costs nothing


def without_axis(axes: Axes, name: str) -> frozenset[tuple[str, Scalar]]:
    """What states that differ only along `name` have in common."""
    return frozenset(item for item in axes.items() if item[0] != name)


def is_single_threaded(axes: Axes) -> bool:
    """Contending threads reach a floor that says little about their usual time."""
    return axes.get("threads", 1) == 1


def pow2_axes(benchmark: Benchmark[Any]) -> tuple[str, ...]:
    return tuple(axis.name for axis in benchmark.axes or () if axis.flags == "pow2")
