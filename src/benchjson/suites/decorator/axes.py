"""Axis values, and the labels by which files and flags know them."""

import enum
import inspect
import math
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from benchjson.errors import UsageError
from benchjson.suites.protocol import Label


class Choice(NamedTuple):
    """One value of one axis."""

    label: Label
    value: Any
    pow2: bool = False


class _PowerOfTwo(int):
    """Marks a value whose axis is shown as exponents."""


def pow2(*exponents: int | Iterable[int]) -> list[int]:
    """Axis values 2**e for each exponent: `pow2(10, 15, 20)` or `pow2(range(10, 21))`."""
    flat = [e for item in exponents for e in (item if isinstance(item, Iterable) else [item])]
    if not all(isinstance(e, numbers.Integral) and 0 <= e <= 62 for e in flat):
        raise UsageError(f"pow2 takes whole exponents from 0 to 62, not {flat}")
    return [_PowerOfTwo(1 << int(exponent)) for exponent in flat]


class Values:
    """The values of one axis. A range stays a range, however long."""

    def __init__(self, name: str, values: Any) -> None:
        if not isinstance(name, str) or not name:
            raise UsageError(f"an axis needs a name, not {name!r}")
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise UsageError(f"axis {name!r} needs a list of values; write [{values!r}]")
        self.name = name
        self._values: Sequence[Any] = (
            values if isinstance(values, range) else _choices(name, values)
        )
        if not self._values:
            raise UsageError(f"axis {name!r} has no values")

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, index: int) -> Choice:
        value = self._values[index]
        return value if isinstance(value, Choice) else Choice(value, value)


def choice_of(axis: str, value: Any) -> Choice:
    if isinstance(value, _PowerOfTwo):
        return Choice(int(value), int(value), pow2=True)
    return Choice(_label(axis, value), value)


def value_of_new_label(label: Label, like: Any) -> Any:
    """What a benchmark gets for a value that only the command line names."""
    if isinstance(like, bool):
        return label == "True"
    if is_shape(like):
        return type(like)(() if label == "scalar" else map(int, str(label).split("x")))
    return label


def is_shape(value: Any) -> bool:
    return isinstance(value, tuple | list) and all(_is_whole(size) for size in value)


def is_plain(choice: Choice) -> bool:
    """Whether `value_of_new_label` can make more values like this one."""
    value = choice.value
    simple = type(value) in (bool, int, float, str) or (
        is_shape(value) and not hasattr(value, "_fields")
    )
    return simple and choice.label == _label("", value)


def _choices(name: str, values: Iterable[Any]) -> list[Choice]:
    if isinstance(values, Mapping):
        choices = [Choice(_label(name, key), value) for key, value in values.items()]
    else:
        choices = [choice_of(name, value) for value in values]
    if isinstance(values, set | frozenset):  # whose order differs from process to process
        choices.sort(key=lambda choice: (isinstance(choice.label, str), choice.label))
    seen = set()
    for choice in choices:
        if choice.label in seen:
            raise UsageError(
                f"axis {name!r} has two values called {choice.label!r}; "
                'drop one, or name them: {"first": ..., "second": ...}'
            )
        seen.add(choice.label)
    return choices


def _is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _label(axis: str, value: Any) -> Label:
    kind = type(value)
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, str) or kind.__name__ in ("bool", "bool_"):
        return str(value)
    if _is_whole(value):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else str(float(value))
    if is_shape(value):
        return "x".join(str(int(size)) for size in value) or "scalar"
    if isinstance(value, tuple | list):
        return f"({','.join(str(_label(axis, item)) for item in value)})"
    if kind.__module__.startswith(("torch", "numpy")) and (
        "dtype" in kind.__name__.lower() or kind.__name__ in ("layout", "memory_format")
    ):
        return str(value).removeprefix("torch.")
    name = getattr(value, "__name__", None)
    if isinstance(name, str) and name.isidentifier():
        return name
    # A repr may hold a memory address, and then no two runs would match.
    raise UsageError(
        f"axis {axis!r} has a {kind.__name__} with no stable name; "
        f'name its values: {axis}={{"first": ..., "second": ...}}'
    )


def call_with_axes(
    function: Callable[..., Any], first: tuple[Any, ...], axes: dict[str, Any]
) -> Any:
    parameters = _parameters(function)[len(first) :]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        axes = {p.name: axes[p.name] for p in parameters if p.name in axes}
    return function(*first, **axes)


def unfilled_parameters(function: Callable[..., Any], axes: Collection[str]) -> list[str]:
    """Required parameters after the first that no axis fills."""
    return [
        p.name
        for p in _parameters(function)[1:]
        if p.default is p.empty
        and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        and p.name not in axes
    ]


@lru_cache(maxsize=256)
def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())
