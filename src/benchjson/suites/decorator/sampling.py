"""A random part of a space that is too large to measure whole."""

import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

from benchjson.errors import UsageError
from benchjson.suites.decorator.axes import call_with_axes
from benchjson.suites.decorator.spaces import Line, Listed, Product, Space, SpaceLike, as_space

MAX_REJECTED = 200_000
_REPEATS_BEFORE_SWEEPING = 200
_LARGEST_WEIGHTED_SWEEP = 200_000

Weights = Mapping[str, Sequence[float] | Mapping[Any, float]]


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
