"""Parts a trace into its trials, and refuses one that does not fit them.

A traced trial launches three empty spin kernels on the timed stream, as marks:

    flush, MARK, synchronize, blocker, start event, the call, stop event, MARK, synchronize, MARK

The call's records, on any stream, lie between the first and the last. The middle one shows what
the stop event did not wait for.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from benchjson.timers.cuda.device import SPIN_KERNEL, Record
from benchjson.timers.cuda.trials import Trial

_MARKS = 3
_LONGEST_MARK = 20_000  # nanoseconds: half the shortest blocker
_SKEW = 2_000  # between the timestamps of two streams
# Tracing widens the gaps between kernels a little, and events add a few microseconds.
_FIT_RATIO, _FIT_SECONDS = 1.5, 10e-6


class MisfitError(Exception):
    """The records cannot be those of the trials."""


class TracedCall(NamedTuple):
    records: list[Record]  # by their starts
    escaped: bool  # the events missed some of them

    @property
    def busy(self) -> float:
        """Seconds in which any of them ran."""
        total, reached = 0, -math.inf
        for record in self.records:
            total += max(record.end - int(max(record.start, reached)), 0)
            reached = max(reached, record.end)
        return total / 1e9

    @property
    def span(self) -> float:
        """Seconds from the first start to the last end."""
        ends = [record.end for record in self.records]
        return (max(ends) - self.records[0].start) / 1e9 if ends else 0.0


def traced_calls(records: Sequence[Record], trials: Sequence[Trial]) -> list[TracedCall]:
    """One for each trial that counts."""
    records = sorted(records)
    marks, starts = _marks(records, _MARKS * len(trials)), [record.start for record in records]
    calls, misfits = [], 0
    for number, trial in enumerate(trials):
        first, middle, last = marks[_MARKS * number : _MARKS * (number + 1)]
        inside = records[bisect_left(starts, first.start) : bisect_left(starts, last.start)]
        call = _call([r for r in inside if r is not first and r is not middle], middle, trial)
        if trial.counts:
            calls.append(call)
            misfits += not (call.escaped or _agrees(call, trial))
    if 2 * misfits >= len(calls):
        raise MisfitError("its records do not agree with the events")
    return calls


def _marks(records: list[Record], count: int) -> list[Record]:
    """The shortest spins, since the call may use the spin kernel too."""
    spins = [record for record in records if SPIN_KERNEL in record.name]
    own = [r for r in spins if r.stream == spins[-1].stream and r.end - r.start < _LONGEST_MARK]
    if len(own) < count:
        raise MisfitError("it lacks some records" if records else "it is empty")
    return sorted(sorted(own, key=lambda r: r.end - r.start)[:count], key=attrgetter("start"))


def _call(records: list[Record], middle: Record, trial: Trial) -> TracedCall:
    own = [record for record in records if record.stream == middle.stream]
    has_blocker = bool(own) and SPIN_KERNEL in own[0].name
    if (own and own[-1].start > middle.start) or (trial.blocked and not has_blocker):
        raise MisfitError("its records are out of order")
    released = own[0].end if trial.blocked else -math.inf
    records = [record for record in records if not (trial.blocked and record is own[0])]
    others = (record for record in records if record.stream != middle.stream)
    escaped = any(r.start < released - _SKEW or r.end > middle.start + _SKEW for r in others)
    return TracedCall(records, escaped)


def _agrees(call: TracedCall, trial: Trial) -> bool:
    """Without a blocker the events hold the launch as well, however long that is."""
    if call.span > _FIT_RATIO * trial.seconds + _FIT_SECONDS:
        return False
    return not trial.blocked or trial.seconds <= _FIT_RATIO * call.span + _FIT_SECONDS
