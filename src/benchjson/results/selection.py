"""Which states `-b` and `-a` select."""

from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from msgspec import Struct

from benchjson.errors import UsageError, some_of
from benchjson.options import Filters
from benchjson.results.axis_syntax import AxisSpec, parse_axis_spec
from benchjson.results.view import Axes

Item = TypeVar("Item")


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
