"""The `@benchmark` decorator, and the suite that a file of such functions is."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from types import FrameType
from typing import TYPE_CHECKING, Any, TypeVar, overload

from benchjson.errors import UsageError
from benchjson.options import LimitOptions
from benchjson.stats.stopping import make_limits
from benchjson.suites.awaiting import EventLoop
from benchjson.suites.decorator.axes import (
    Choice,
    call_with_axes,
    is_plain,
    unfilled_parameters,
    value_of_new_label,
)
from benchjson.suites.decorator.finding import defines_benchmarks
from benchjson.suites.decorator.spaces import Point, SpaceLike, as_space
from benchjson.suites.decorator.state import State
from benchjson.suites.protocol import (
    MAX_STATES,
    THREADS_AXIS,
    Declared,
    Label,
    ListedBenchmark,
    ListedPoint,
    Target,
    Work,
)
from benchjson.suites.user_code import import_file

if TYPE_CHECKING:
    from typing_extensions import Unpack

MODULE_ATTRIBUTE = "__benchmarks__"  # where a module keeps those that it defines

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass
class Benchmark:
    function: Callable[..., Any]
    name: str
    points: list[Point]
    devices: list[str]
    threads: list[int]
    isolate: bool
    limits: dict[str, Any]
    choices: dict[str, dict[Label, Choice]] = field(default_factory=dict)  # by axis and label
    line: int = 0

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        axes = self._values_at(target.labels) | {THREADS_AXIS: target.threads}
        state = State(axes, target.device, target.threads, measure)
        with contextlib.closing(EventLoop()) as loop:
            loop.result(call_with_axes(self.function, (state,), axes))
        return state.declared

    def _values_at(self, labels: dict[str, Label]) -> dict[str, Any]:
        values = {}
        for axis, label in labels.items():
            known = self.choices.get(axis, {})
            if not known or (label not in known and axis in self.closed_axes):
                raise UsageError(f"{axis}={label} is not defined here")
            like = next(iter(known.values())).value
            values[axis] = known[label].value if label in known else value_of_new_label(label, like)
        return values

    @property
    def closed_axes(self) -> list[str]:
        return [a for a, known in self.choices.items() if not all(map(is_plain, known.values()))]


@overload
def benchmark(axes: Function, /) -> Function: ...


@overload
def benchmark(
    axes: SpaceLike | None = None,
    *,
    name: str | None = None,
    devices: Iterable[str] = ("cpu",),
    threads: int | Iterable[int] = (1,),
    tags: Iterable[str] = (),
    isolate: bool = False,
    **limits: "Unpack[LimitOptions]",
) -> Callable[[Function], Function]: ...


def benchmark(
    axes: Any = None,
    *,
    name: str | None = None,
    devices: Iterable[str] = ("cpu",),
    threads: int | Iterable[int] = (1,),
    tags: Iterable[str] = (),
    isolate: bool = False,
    **limits: "Unpack[LimitOptions]",
) -> Any:
    """Mark `function(state, **axis_values)` as a benchmark, and return it unchanged.

    `axes` is a dict of axes to cross, or a space. `isolate` gives each state processes of its
    own. `limits` are bench-run's stopping options, such as `min_time=2` or `batch=False`.
    """
    if callable(axes):
        return benchmark()(axes)
    kinds, counts = _listed(devices), _listed(threads)
    if not kinds or not set(kinds) <= {"cpu", "cuda"}:
        raise UsageError(f'devices must list "cpu", "cuda" or both, not {kinds}')
    if not counts or not all(type(count) is int and count > 0 for count in counts):
        raise UsageError(f"threads must list whole numbers of at least 1, not {counts}")
    make_limits(limits)
    space = as_space({} if axes is None else axes).tagged(*_listed(tags))
    if not 0 < space.size <= MAX_STATES:
        raise UsageError(
            f"the axes give {space.size} states, and from 1 to {MAX_STATES} are allowed; "
            "benchjson.sample draws a part of a large space"
        )

    def register(function: Function) -> Function:
        label = name or function.__name__
        made = Benchmark(function, label, [], kinds, counts, isolate, dict(limits))
        _add_points(made, space)
        module = _calling_module()
        made.line = module.f_lineno
        module.f_globals.setdefault(MODULE_ATTRIBUTE, []).append(made)
        return function

    return register


def _calling_module() -> FrameType:
    """Not the function's own module: a helper may make benchmarks for the file that calls it."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    return frame


def _listed(values: Any) -> list[Any]:
    return [values] if isinstance(values, str | int) else list(dict.fromkeys(values))


def _add_points(made: Benchmark, points: Iterable[Point]) -> None:
    """A point that comes twice is one state, with the tags of both."""
    distinct: dict[frozenset[tuple[str, Label]], Point] = {}
    for point in points:
        for axis, choice in point.choices.items():
            known = made.choices.setdefault(axis, {}).setdefault(choice.label, choice)
            if known.value is not choice.value and not _equal(known.value, choice.value):
                raise UsageError(
                    f"{made.name}: axis {axis!r} has two values called {choice.label!r}"
                )
        key = frozenset((axis, choice.label) for axis, choice in point.choices.items())
        first = distinct.get(key, point)
        distinct[key] = Point(first.choices, first.tags | point.tags)
    made.points = list(distinct.values())
    if THREADS_AXIS in made.choices:
        raise UsageError(
            f"{made.name}: write threads=[...] beside axes, or rename the axis 'threads'"
        )
    for axes in {frozenset(point.choices) for point in made.points}:
        if unfilled := unfilled_parameters(made.function, {*axes, THREADS_AXIS}):
            raise UsageError(
                f"{made.name}: no axis fills the parameter {unfilled[0]!r}; "
                "add the axis, or give the parameter a default"
            )


def _equal(a: Any, b: Any) -> bool:
    return (a == b) is True or repr(a) == repr(b)


class DecoratorSuite:
    @staticmethod
    def claims(path: str) -> bool:
        return defines_benchmarks(path)

    def __init__(self, path: str, seen_as: str) -> None:
        self._path = path
        self._benchmarks: dict[str, Benchmark] = {}
        for made in vars(import_file(seen_as)).get(MODULE_ATTRIBUTE, ()):
            if self._benchmarks.setdefault(made.name, made) is not made:
                raise UsageError(f"two benchmarks are called {made.name!r}; give one a name=")

    def benchmarks(self) -> list[ListedBenchmark]:
        return [_as_listed(self._path, made) for made in self._benchmarks.values()]

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        if target.benchmark not in self._benchmarks:
            raise UsageError("this benchmark is not defined here")
        return self._benchmarks[target.benchmark].run(target, measure)


def _as_listed(path: str, made: Benchmark) -> ListedBenchmark:
    return ListedBenchmark(
        file=path,
        name=made.name,
        points=[
            ListedPoint({axis: choice.label for axis, choice in p.choices.items()}, sorted(p.tags))
            for p in made.points
        ],
        pow2_axes=[a for a, known in made.choices.items() if all(c.pow2 for c in known.values())],
        closed_axes=made.closed_axes,
        devices=made.devices,
        threads=made.threads,
        isolate=made.isolate,
        limits=made.limits,
        line=made.line,
    )
