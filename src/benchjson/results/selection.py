"""Which states `-b` and `-a` select. `-a` has nvbench's syntax: N=[1,2], N=[2:10:2], N[pow2]=4."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec import Struct

from benchjson.errors import UsageError, some_of
from benchjson.options import Filters
from benchjson.results.model import Scalar
from benchjson.results.view import Axes

MAX_RANGE_VALUES = 100_000
_LARGEST_EXPONENT = 63

Item = TypeVar("Item")


class AxisSpec(Struct, frozen=True):
    """An axis and values for it. Whether they are text or numbers depends on the axis."""

    source: str
    name: str
    texts: tuple[str, ...]
    numbers: frozenset[float]
    pow2: bool

    def matches(self, value: Scalar) -> bool:
        if isinstance(value, str):
            return value in self.texts
        # A float also goes by the five digits that state names show.
        rounded = float(f"{value:.5g}") if isinstance(value, float) else value
        return value in self.numbers or rounded in self.numbers


def parse_axis_spec(source: str) -> AxisSpec:
    name, _, body = (part.strip() for part in source.partition("="))
    pow2 = name.endswith("[pow2]")
    name = name.removesuffix("[pow2]").strip()
    try:
        texts = _split(body)
        if not name or not texts:
            raise ValueError("a name and a value are needed")
        if pow2:
            texts = [str(_power_of_two(text)) for text in texts]
        numbers = frozenset(n for text in texts if (n := parse_number(text)) is not None)
    except ValueError as error:
        raise UsageError(
            f"-a {source!r}: {error}; write NAME=VALUE, NAME=[A,B], NAME=[FIRST:LAST:STEP] "
            "or NAME[pow2]=EXPONENT"
        ) from None
    return AxisSpec(source, name, tuple(texts), numbers, pow2)


def exact_spec(name: str, text: str) -> AxisSpec:
    """One value, whatever brackets and commas it holds."""
    try:
        number = parse_number(text)
    except ValueError:
        number = None
    return AxisSpec(
        f"{name}={text}", name, (text,), frozenset({number} if number is not None else ()), False
    )


def parse_number(text: str) -> int | float | None:
    if re.fullmatch(r"2\^\d+", text):
        return _power_of_two(text[2:])
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return None


def _split(body: str) -> list[str]:
    if not (body.startswith("[") and body.endswith("]")):
        return [body] if body else []
    inner = body[1:-1]
    if re.fullmatch(r"[^:,]+(:[^:,]+){1,2}", inner):
        bounds = [parse_number(part.strip()) for part in inner.split(":")]
        if None not in bounds:
            return _expand_range(*(bound for bound in bounds if bound is not None))
    # Commas inside brackets belong to the value, as in pair<int,float> or (2,3).
    items, depth = [""], 0
    for character in inner:
        depth += (character in "(<[{") - (character in ")>]}" and depth > 0)
        if character == "," and not depth:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in (inner.split(",") if depth else items) if item.strip()]


def _expand_range(first: float, last: float, step: float = 1) -> list[str]:
    bounds = (first, last, step)
    if not all(abs(bound) < 1e300 for bound in bounds) or step <= 0 or last < first:
        raise ValueError("a range must rise by a positive step")
    whole = all(isinstance(bound, int) for bound in bounds)
    # Like nvbench, give a float range half a step of slack, so rounding cannot drop its end.
    steps = (last - first) // step if whole else (last - first) / step + 0.5
    if steps >= MAX_RANGE_VALUES:
        raise ValueError(f"a range may hold at most {MAX_RANGE_VALUES} values")
    values = (first + step * count for count in range(math.floor(steps) + 1))
    return [str(value) if whole else f"{value:.15g}" for value in values]


def _power_of_two(exponent: str) -> int:
    if not (exponent.isdecimal() and float(exponent) <= _LARGEST_EXPONENT):
        raise ValueError(f"exponent {exponent!r} is not a whole number from 0 to 63")
    return 1 << int(exponent)


class Scope(Struct, frozen=True):
    benchmark: str | None  # None: every benchmark
    axes: tuple[AxisSpec, ...]

    def holds_benchmark(self, name: str, index: int) -> bool:
        return self.benchmark is None or names_benchmark(self.benchmark, name, index)

    def holds(self, name: str, index: int, axes: Axes) -> bool:
        return self.holds_benchmark(name, index) and all(
            spec.name in axes and spec.matches(axes[spec.name]) for spec in self.axes
        )


class Selection(Struct, frozen=True):
    """A state is selected if any scope holds it. No scopes means no filter."""

    scopes: tuple[Scope, ...] = ()
    flags: tuple[str, str] = ("-b", "-a")  # that chose benchmarks and axis values, for messages

    def holds(self, name: str, index: int, axes: Axes) -> bool:
        return not self.scopes or any(scope.holds(name, index, axes) for scope in self.scopes)

    def check_all_used(self, states: Sequence[tuple[str, int, Axes]]) -> None:
        """Refuse a filter that selects nothing: a typo must not shrink a gate unnoticed."""
        for scope in self.scopes:
            if not any(scope.holds(*state) for state in states):
                raise UsageError(_explain_empty(scope, states, *self.flags))

    def keep(
        self, items: Sequence[Item], state_of: Callable[[Item], tuple[str, int, Axes]]
    ) -> list[Item]:
        if not self.scopes:
            return list(items)
        states = list(map(state_of, items))
        self.check_all_used(states)
        return [item for item, state in zip(items, states, strict=True) if self.holds(*state)]


def selection_of(filters: Filters) -> Selection:
    """`axes` apply to every benchmark."""
    benchmarks, shared = filters.get("benchmarks", ()), _specs(filters.get("axes", ()))
    scopes = [
        Scope(entry, shared)
        if isinstance(entry, str)
        else Scope(entry[0], shared + _specs(entry[1]))
        for entry in ([benchmarks] if isinstance(benchmarks, str) else benchmarks)
    ]
    return Selection(tuple(scopes or ([Scope(None, shared)] if shared else [])))


def names_benchmark(pattern: str, name: str, index: int | None = None) -> bool:
    # The exact name comes first, since names like sort[int] read as globs too.
    return (
        pattern == name
        or (index is not None and pattern == str(index))
        or name.endswith(f"::{pattern}")  # a test, without its file
        or fnmatchcase(name, pattern)
    )


def _specs(sources: Iterable[str]) -> tuple[AxisSpec, ...]:
    return tuple(map(parse_axis_spec, [sources] if isinstance(sources, str) else sources))


def _explain_empty(scope: Scope, states: Sequence[tuple[str, int, Axes]], b: str, a: str) -> str:
    points = [axes for name, index, axes in states if scope.holds_benchmark(name, index)]
    if not points and scope.benchmark is not None:
        choices = some_of(name for name, _, _ in states)
        return f"{b} {scope.benchmark!r} selects nothing; the benchmarks are: {choices}"
    for spec in scope.axes:
        values = [axes[spec.name] for axes in points if spec.name in axes]
        if not values:
            choices = some_of(name for axes in points for name in axes)
            return f"{a} {spec.source!r} selects nothing; the axes are: {choices}"
        if not any(spec.matches(value) for value in values):
            return f"{a} {spec.source!r} selects nothing; {spec.name} takes: {some_of(values)}"
    together = " and ".join(repr(spec.source) for spec in scope.axes)
    return f"no state has {together} at once; for several values of one axis, write NAME=[A,B]"
