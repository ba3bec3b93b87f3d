"""Where a row's change of time went: two sides' profiles, reduced to what surely differs."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from benchjson.analysis.comparison import Cause
from benchjson.analysis.functions import Identity, Key, identify
from benchjson.results.kernels import short_names
from benchjson.results.privacy import clean_name
from benchjson.results.profiles import Profiles
from benchjson.stats.summary import median

_MOST_CAUSES = 5
_LEAST_TURNS = 5  # for a time to count; fewer agree in sign too often by chance
_SIGN_ERROR_RATE = 0.01
# Shares of the measured change. Counts are exact, so less of it is worth showing there.
_LEAST_SHARE, _LEAST_SHARE_IF_COUNTED = 0.1, 0.02
_LITTLE = 0.5
# One process can be this much faster than another in a function, in every turn.
_LUCK = 0.15
_MOST_DEPTH = 50


@dataclass
class _Both:
    """One function. Each figure is per timed call, and each list of two is by side."""

    identity: Identity
    file: str
    turn_seconds: list[list[float]]
    turn_calls: list[list[float]]
    callers: dict[Key, float] = field(default_factory=lambda: defaultdict(float))  # cmp - ref
    more_calls: float = 0.0  # this and the next two are 0 where they may be noise
    own_change: float = 0.0
    callees_change: float = 0.0

    def seconds(self, side: int) -> float:
        """A median would miss what runs only now and then."""
        figures = self.turn_seconds[side]
        return median(figures) or _mean(figures)

    def calls(self, side: int) -> float:
        return _mean(self.turn_calls[side])

    @property
    def change(self) -> float:
        return self.own_change + self.callees_change


def find_causes(profiles: Profiles, ref: float, cmp: float) -> tuple[list[Cause], str | None]:
    """`ref` and `cmp` are the measured seconds per call. Also gives a caveat, if there is one."""
    if not profiles.pairs or ref == cmp:
        return [], profiles.problem
    measured, functions = cmp - ref, _matched(profiles)
    ends = list(accumulate((len(pair[0].turns) for pair in profiles.pairs), initial=0))
    for function in functions.values():
        _judge(function, ends, measured)
    _credit_callers(functions)
    # The profiler inflates cheap calls, so its changes may add up to more than there is.
    explained = sum(function.own_change for function in functions.values()) / measured
    scale = 1.0 if profiles.of_kernels else 1 / max(abs(explained), 1.0)
    levels = [
        1.0 if profiles.of_kernels else _level(list(functions.values()), side, seconds)
        for side, seconds in enumerate((ref, cmp))
    ]
    kept = [
        function
        for function in functions.values()
        if abs(function.change * scale / measured) >= _LEAST_SHARE_IF_COUNTED
    ]
    # Where a caller is level with its callee, the one that was edited says more.
    kept.sort(key=lambda f: (abs(f.change), f.callees_change != 0), reverse=True)
    causes = [_cause(function, scale, levels) for function in kept[:_MOST_CAUSES]]
    if profiles.of_kernels:
        for cause, name in zip(causes, short_names([c.name for c in causes]), strict=True):
            cause.name = clean_name(name)
    return causes, _caveat(explained if causes else 0.0, ends[-1], profiles.of_kernels)


def _matched(profiles: Profiles) -> dict[Key, _Both]:
    found: dict[Key, _Both] = {}
    sizes = [size for pair in profiles.pairs for size in pair[0].turns]
    first, timed_calls = 0, sum(sizes)
    for pair in profiles.pairs:
        for side, profile in enumerate(pair):
            identities = [identify(f, side, profiles.changed) for f in profile.functions]
            for identity, function in zip(identities, profile.functions, strict=True):
                if identity.key not in found:
                    zeros = [[0.0] * len(sizes) for _ in range(4)]
                    found[identity.key] = _Both(identity, function.file, zeros[:2], zeros[2:])
                both = found[identity.key]
                both.identity = identity if side else both.identity  # today's line
                for turn, seconds in enumerate(function.seconds):
                    both.turn_seconds[side][first + turn] += seconds
                if identity.is_part:
                    continue
                for turn, calls in enumerate(function.calls):
                    both.turn_calls[side][first + turn] += calls
                for by in function.callers:
                    calls = by.calls / timed_calls
                    both.callers[identities[by.function].key] += calls if side else -calls
        first += len(pair[0].turns)
    return found


def _judge(function: _Both, ends: list[int], measured: float) -> None:
    calls, seconds = _differences(function.turn_calls), _differences(function.turn_seconds)
    is_exact = all(len(set(own)) == 1 for own in function.turn_calls)
    if is_exact or _is_consistent(calls, ends):
        function.more_calls = _mean(calls)
    change, is_steady = median(seconds), _is_consistent(seconds, ends)
    share = abs(change / measured)
    least = min((median(seconds[start:end]) for start, end in pairwise(ends)), key=abs)
    is_beyond_luck = (
        function.identity.in_diff
        or abs(least) >= _LUCK * min(function.seconds(0), function.seconds(1))
        or least / measured >= _LITTLE
    )
    if is_steady and (function.more_calls or (is_beyond_luck and share >= _LEAST_SHARE)):
        function.own_change = change
    elif function.more_calls:
        function.own_change = _cost_of_more_calls(function)


def _cost_of_more_calls(function: _Both) -> float:
    side = int(function.more_calls > 0)
    return function.more_calls * function.seconds(side) / function.calls(side)


def _is_consistent(differences: list[float], ends: list[int]) -> bool:
    """Whether the turns pass a sign test, and every pair of processes agrees."""
    count, sign = len(differences), math.copysign(1, median(differences))
    against = sum(difference * sign <= 0 for difference in differences)
    if count < _LEAST_TURNS or 2 * against >= count:
        return False
    chance = sum(math.comb(count, n) for n in range(against + 1)) / 2**count
    return (not against or chance <= _SIGN_ERROR_RATE) and all(
        median(differences[start:end]) * sign > 0 for start, end in pairwise(ends)
    )


def _credit_callers(functions: dict[Key, _Both]) -> None:
    """The time of calls that were added or dropped goes up to the edited function behind them."""
    rising = {key: _cost_of_more_calls(f) for key, f in functions.items() if f.more_calls}
    for key, cost in rising.items():  # no more than it really changed by
        own = functions[key].own_change
        rising[key] = min(cost, own, key=abs) if cost * own > 0 else 0.0
    rising = {key: cost for key, cost in rising.items() if cost and not _is_edited(functions[key])}
    for _ in range(_MOST_DEPTH):
        arrived: dict[Key, float] = defaultdict(float)
        for key, cost in rising.items():
            callee = functions[key]
            by = {k: n for k, n in callee.callers.items() if k != key and n * callee.more_calls > 0}
            total = sum(by.values())
            for caller, calls in by.items():
                if _is_edited(functions[caller]):
                    functions[caller].callees_change += cost * calls / total
                elif functions[caller].more_calls * calls > 0:
                    arrived[caller] += cost * calls / total
        rising = arrived


def _is_edited(function: _Both) -> bool:
    return function.identity.in_diff and all(map(any, function.turn_calls))


def _level(functions: list[_Both], side: int, measured: float) -> float:
    profiled = sum(function.seconds(side) for function in functions)
    return min(measured / profiled, 1.0) if profiled else 1.0


def _cause(function: _Both, scale: float, levels: list[float]) -> Cause:
    """The quicker side has its share of the measured time, and the other that plus the change."""
    own, quicker = function.own_change * scale, int(function.own_change < 0)
    least = function.seconds(quicker) * levels[quicker]
    return Cause(
        name=function.identity.name,
        file=function.file or None,
        line=function.identity.line or None,
        in_diff=function.identity.in_diff,
        ref_time=least + max(-own, 0.0),
        cmp_time=least + max(own, 0.0),
        ref_calls=function.calls(0),
        cmp_calls=function.calls(1),
        time_change=function.change * scale,
        in_callees=function.callees_change * scale,
    )


def _caveat(explained: float, turns: int, of_kernels: bool) -> str | None:
    if explained >= _LITTLE:
        return None
    what = "the kernels explain" if of_kernels else "the profile explains"
    amount = f"only {explained:.0%}" if explained >= 0.005 else "none"
    if turns < _LEAST_TURNS:
        return f"{what} {amount} of the change; there was time only to compare numbers of calls"
    rest = (
        "in launches, or in gaps between kernels"
        if of_kernels
        else "spread thinly, in rare calls, or outside the Python functions of this thread"
    )
    return f"{what} {amount} of the change, which may otherwise be {rest}"


def _differences(sides: list[list[float]]) -> list[float]:
    return [cmp - ref for ref, cmp in zip(*sides, strict=True)]


def _mean(values: Sequence[float]) -> float:
    return math.fsum(values) / len(values)
