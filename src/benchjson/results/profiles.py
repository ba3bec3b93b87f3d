"""What a profiler saw of one state, and the file in which Python's viewers expect that."""

import marshal
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Caller:
    """Sums over a whole profile, of the calls that one function made to another."""

    function: int  # the caller's index in the profile
    calls: int
    recursive: int
    own: float
    total: float


@dataclass
class Function:
    """Or a kernel, which has no file. The lists hold a figure per timed call, for each turn."""

    name: str
    file: str = ""
    line: int = 0
    seconds: list[float] = field(default_factory=list)  # its own
    calls: list[float] = field(default_factory=list)
    recursive: int = 0  # over the whole profile, as is `total`
    total: float = 0.0  # seconds, with the functions that it called
    callers: list[Caller] = field(default_factory=list)


@dataclass
class Profiled:
    """One side's turns."""

    turns: list[int] = field(default_factory=list)  # the timed calls in each
    functions: list[Function] = field(default_factory=list)


@dataclass
class Profiles:
    """Of one state. The two sides of a pair took the same turns."""

    pairs: list[tuple[Profiled, Profiled]] = field(default_factory=list)
    changed: dict[str, tuple[bytes, bytes]] = field(default_factory=dict)  # each side's, by file
    of_kernels: bool = False
    problem: str | None = None  # why there are no pairs


def pstats_bytes(profiles: Iterable[Profiled]) -> bytes:
    """Their sum, as `cProfile.Profile.dump_stats` would write it."""
    stats: dict[tuple[str, int, str], Any] = {}
    for profile in profiles:
        keys = [(function.file, function.line, function.name) for function in profile.functions]
        for key, function in zip(keys, profile.functions, strict=True):
            calls, own = (
                sum(figure * size for figure, size in zip(figures, profile.turns, strict=True))
                for figures in (function.calls, function.seconds)
            )
            *sums, callers = stats.get(key) or (0, 0, 0.0, 0.0, dict[object, Any]())
            figures = round(calls) - function.recursive, round(calls), own, function.total
            stats[key] = (*_added(sums, figures), callers)
            for by in function.callers:
                figures = by.calls, by.calls - by.recursive, by.own, by.total
                caller = keys[by.function]
                callers[caller] = _added(callers.get(caller, (0, 0, 0.0, 0.0)), figures)
    return marshal.dumps(stats)


def _added(sums: Iterable[float], figures: Iterable[float]) -> tuple[float, ...]:
    return tuple(a + b for a, b in zip(sums, figures, strict=True))
