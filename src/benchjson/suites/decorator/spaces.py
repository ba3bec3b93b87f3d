"""Sets of axis values to measure. `a * b` crosses two spaces and `a + b` joins them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from benchjson.errors import UsageError
from benchjson.suites.decorator.axes import Choice, Values, choice_of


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
