"""The numbers that mem_ and track_ benchmarks stand for."""

import copy
import gc
import math
import sys
from collections.abc import Iterator
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from benchjson.errors import UsageError
from benchjson.stats.summary import median
from benchjson.suites.protocol import Skip

_ALIGNMENT = 8


def size_of_copy(value: object) -> int:
    """The bytes that a shallow copy adds, which is asv's measure of an object."""
    twin, seen = copy.copy(value), dict[int, object]()
    for _ in _unseen_parts(value, seen):
        pass
    sizes = map(sys.getsizeof, _unseen_parts(twin, seen))
    return sum(size + -size % _ALIGNMENT for size in sizes)


def _unseen_parts(value: object, seen: dict[int, object]) -> Iterator[object]:
    waiting = [value]
    while waiting:
        part = waiting.pop()
        is_code = isinstance(part, type | ModuleType | FunctionType | BuiltinFunctionType)
        if id(part) not in seen and not is_code:
            seen[id(part)] = part
            yield part
            # Python makes an object's dict only when it is asked for.
            waiting += [vars(part)] if type(part).__dictoffset__ else []
            waiting += gc.get_referents(part)


def tracked(value: Any) -> float:
    if isinstance(value, dict) and value.get("samples"):  # asv takes a list of samples this way
        value = median([tracked(sample) for sample in value["samples"]])
    if not hasattr(value, "__float__"):
        raise UsageError(f"a track_ benchmark must return a number, not {type(value).__name__}")
    if math.isnan(number := float(value)):
        raise Skip("it returned NaN")
    if math.isinf(number):
        raise UsageError("a track_ benchmark must return a finite number")
    return number
