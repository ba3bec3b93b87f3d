"""Sets of axis values to measure. `a * b` crosses two, `a + b` joins them, `sample` thins one."""

import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from benchjson.errors import UsageError
from benchjson.suites.decorator.axes import Choice, Values, call_with_axes, choice_of

MAX_REJECTED = 200_000
_REPEATS_BEFORE_SWEEPING = 200
_LARGEST_WEIGHTED_SWEEP = 200_000

Weights = Mapping[str, Sequence[float] | Mapping[Any, float]]


class Point(NamedTuple):
    choices: dict[str, Choice]
    tags: frozenset[str] = frozenset()

    @property
    def values(self) -> dict[str, Any]:
        return {name: choice.value for name, choice in self.choices.items()}


class Space(ABC):
    """Any point can be had by its number, so no space is ever built whole."""

    size: int

    @abstractmethod
    def point(self, number: int) -> Point: ...

    def __iter__(self) -> Iterator[Point]:
        return map(self.point, range(self.size))

    def __mul__(self, other: "SpaceLike") -> "Space":
        return Product([self, as_space(other)])

    def __rmul__(self, other: "SpaceLike") -> "Space":
        return as_space(other) * self

    def __add__(self, other: "SpaceLike") -> "Space":
        return _Concatenation(self, as_space(other))

    def __radd__(self, other: "SpaceLike") -> "Space":
        return as_space(other) + self

    def tagged(self, *tags: str) -> "Space":
        """The same points, which `--tag` can select by any of `tags`."""
        return self * Listed([Point({}, frozenset(tags))])


SpaceLike = Space | Mapping[str, Any]


class Line(Space):
    """One axis."""

    def __init__(self, values: Values) -> None:
        self.values = values
        self.size = len(values)

    def point(self, number: int) -> Point:
        return Point({self.values.name: self.values[number]})


class Listed(Space):
    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self.size = len(points)

    def point(self, number: int) -> Point:
        return self._points[number]


class Product(Space):
    """The last factor varies fastest."""

    def __init__(self, factors: Iterable[Space]) -> None:
        self.factors: list[Space] = [
            part for f in factors for part in (f.factors if isinstance(f, Product) else [f])
        ]
        self.size = math.prod(factor.size for factor in self.factors)

    def point(self, number: int) -> Point:
        parts = []
        for factor in reversed(self.factors):
            number, digit = divmod(number, factor.size)
            parts.append(factor.point(digit))
        choices: dict[str, Choice] = {}
        for part in reversed(parts):
            if twice := choices.keys() & part.choices.keys():
                raise UsageError(f"axis {min(twice)!r} is crossed with itself; join with + instead")
            choices |= part.choices
        return Point(choices, frozenset().union(*(part.tags for part in parts)))


class _Concatenation(Space):
    def __init__(self, *spaces: Space) -> None:
        self.parts: list[Space] = [
            part for s in spaces for part in (s.parts if isinstance(s, _Concatenation) else [s])
        ]
        self.size = sum(part.size for part in self.parts)

    def point(self, number: int) -> Point:
        for part in self.parts:
            if number < part.size:
                break
            number -= part.size
        return part.point(number)


def product(**axes: Iterable[Any]) -> Space:
    """Every combination of the axes' values. A plain dict of axes means the same."""
    return as_space(axes)


def rows(names: str | Sequence[str], values: Iterable[Sequence[Any]]) -> Space:
    """Only the listed combinations: `rows(["m", "n"], [(1, 8), (64, 64)])`.

    To name an object, write it as a dict of one: `{"relu": torch.relu}`.
    """
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    if len(set(names)) < len(names):
        raise UsageError(f"rows names an axis twice: {list(names)}")
    points = []
    for row in values:
        if isinstance(row, str) or not isinstance(row, Sequence) or len(row) != len(names):
            raise UsageError(f"the row {row!r} needs one value for each of {list(names)}")
        points.append(Point({n: _cell(n, cell) for n, cell in zip(names, row, strict=True)}))
    return Listed(points)


def as_space(space: SpaceLike) -> Space:
    if isinstance(space, Space):
        return space
    if not isinstance(space, Mapping):
        raise UsageError(f'axes must be a dict such as {{"n": [1, 2]}} or a space, not {space!r}')
    return Product(Line(Values(name, values)) for name, values in space.items())


def _cell(name: str, cell: Any) -> Choice:
    named = isinstance(cell, Mapping) and len(cell) == 1
    return Values(name, cell)[0] if named else choice_of(name, cell)


def sample(
    space: SpaceLike,
    count: int,
    *,
    seed: int = 0,
    weights: Weights | None = None,
    reject: Callable[..., bool] | None = None,
) -> Space:
    """`count` distinct points of `space`, or all of them if it has fewer.

    `weights` gives an axis a weight per value: a list, or a dict in which unnamed values weigh 1.
    `reject` takes axis values by name, and returns True for points to leave out.
    """
    if not isinstance(count, int) or count < 1 or not isinstance(seed, int):
        raise UsageError("sample needs a count of at least 1 and a whole number as its seed")
    whole = Product([as_space(space)])
    chosen = {}
    draws = _distinct_draws(whole, _factor_weights(whole, weights or {}), random.Random(seed))
    for tried, number in enumerate(draws, 1):
        point = whole.point(number)
        if not (reject and call_with_axes(reject, (), point.values)):
            chosen[number] = point
        if len(chosen) == count:
            break
        if tried - len(chosen) > MAX_REJECTED:
            raise UsageError(f"sample: reject refused over {MAX_REJECTED} points; narrow the axes")
    return Listed([chosen[number] for number in sorted(chosen)])


def _factor_weights(space: Product, weights: Weights) -> list[list[float] | None]:
    lines = {f.values.name: f for f in space.factors if isinstance(f, Line)}
    by_factor: dict[Space, list[float]] = {}
    for name, given in weights.items():
        if name not in lines:
            raise UsageError(f"sample can weigh only the crossed axes {list(lines)}, not {name!r}")
        values = lines[name].values
        if isinstance(given, Mapping):
            left = list(given.items())
            listed = []
            for choice in (values[index] for index in range(len(values))):
                own = [item for item in left if item[0] is choice.value or item[0] in choice[:2]]
                left = [item for item in left if item not in own]
                listed.append(own[0][1] if own else 1.0)
            if left:
                raise UsageError(f"sample: axis {name!r} has no value {left[0][0]!r} to weigh")
        else:
            listed = list(given)
        if (
            len(listed) != len(values)
            or not all(0 <= w < math.inf for w in listed)
            or not any(listed)
        ):
            raise UsageError(f"sample: axis {name!r} needs {len(values)} weights of at least 0")
        by_factor[lines[name]] = listed
    return [by_factor.get(factor) for factor in space.factors]


def _distinct_draws(
    space: Product, weights: list[list[float] | None], generator: random.Random
) -> Iterator[int]:
    """Every point of weight above 0 once, the heavier ones tending to come first."""
    sums = [list(accumulate(listed)) if listed else None for listed in weights]
    seen: set[int] = set()
    repeats = 0
    while repeats < _REPEATS_BEFORE_SWEEPING and len(seen) < space.size:
        number = 0
        for factor, cumulative in zip(space.factors, sums, strict=True):
            number *= factor.size
            if cumulative:
                number += generator.choices(range(factor.size), cum_weights=cumulative)[0]
            else:
                number += generator.randrange(factor.size)
        repeats = repeats + 1 if number in seen else 0
        if not repeats:
            seen.add(number)
            yield number

    def weight(number: int) -> float:
        total = 1.0
        for factor, listed in zip(reversed(space.factors), reversed(weights), strict=True):
            number, digit = divmod(number, factor.size)
            total *= listed[digit] if listed else 1.0
        return total

    # What is left is too rare to hit by chance. An exponential race orders it by weight.
    rest = (number for number in range(space.size) if number not in seen and weight(number))
    if space.size > _LARGEST_WEIGHTED_SWEEP:
        yield from rest
    else:
        yield from sorted(rest, key=lambda number: generator.expovariate(1) / weight(number))
