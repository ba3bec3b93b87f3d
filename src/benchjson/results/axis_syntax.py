"""nvbench's `-a` syntax: N=5, N=[1,2], N=[2:10:2], N[pow2]=[4:8]; and N=2^4."""

import math
import re

from msgspec import Struct

from benchjson.errors import UsageError
from benchjson.results.model import Scalar

MAX_RANGE_VALUES = 100_000
_LARGEST_EXPONENT = 63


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
