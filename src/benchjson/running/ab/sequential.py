"""How long to go on: more pairs for the rows that an interim check leaves open, within a budget."""

import contextlib
import random
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol

from benchjson.results.identity import StateKey
from benchjson.results.model import Result, Summary
from benchjson.running.progress import ab_progress
from benchjson.running.rounds import Job, MeasureJob, run_rounds
from benchjson.stats.paired import FIRST_CHECK, checks_made, pairs_at_check

FILE_NAMES = ("ref.json", "cmp.json")

_OVERESTIMATE = 1.5  # the pairs that a row is said to need include a margin
_AFTER_SLOW_PAIRS = 0.25  # of their time, for the quick states that they have kept waiting

# Judges both sides as they stand. Gives the rows that need more pairs, and about how many.
InterimCheck = Callable[[Result[Summary], Result[Summary]], Mapping[StateKey, int]]


class Pairs(Protocol):
    """What is interleaved: benchmarks, or whole runs of a program."""

    random: random.Random

    @property
    def usual_budget(self) -> float:
        """It may change as the first pairs show what one costs."""

    def jobs(self, open_rows: Collection[StateKey] | None) -> list[Job]:
        """Those that give these rows a further pair, or else all rows."""

    def start(self, number: int, group: list[Job]) -> AbstractContextManager[MeasureJob]: ...

    def check_first_round(self) -> None:
        """Stop now if the pairs cannot give a verdict that means anything."""

    def results(self, complete: bool) -> tuple[Result[Summary], Result[Summary]]: ...

    def write(self, paths: Sequence[str], complete: bool) -> None: ...


@dataclass
class Effort:
    """What the measuring took, in seconds."""

    spent: float = 0.0
    per_pair: dict[StateKey | None, float] = field(default_factory=dict)  # None: a whole program
    complete: bool = True  # not cut short by Ctrl-C


def interleave(
    pairs: Pairs,
    interim_check: InterimCheck,
    budget: float | None,
    progress: bool,
    now: Callable[[], float] = time.monotonic,
    alarming: InterimCheck = lambda ref, cmp: {},
    effort: Effort | None = None,
) -> bool:
    """False after Ctrl-C. Every state gets one pair; by default, enough for a first check.

    The `alarming` rows get that many whatever the budget, or it would let them pass the gate.
    """
    assured, effort = 1 if budget else FIRST_CHECK, effort or Effort()
    began, round_began, done = now(), now(), 0
    chosen: Collection[StateKey] | None = None
    open_rows: int | None = None
    overdue = False
    first_check_at = 0.0  # seconds, foretold until it comes

    def seconds() -> float:
        return budget or max(pairs.usual_budget, (1 + _AFTER_SLOW_PAIRS) * first_check_at)

    def due(number: int) -> list[Job]:
        nonlocal round_began, done, chosen, open_rows, overdue, first_check_at
        last_round, done, effort.spent = now() - round_began, number, now() - began
        if done <= FIRST_CHECK:
            first_check_at = effort.spent + (FIRST_CHECK - done) * last_round
        if done == 1:
            pairs.check_first_round()
        next_round = 0 if done == FIRST_CHECK else last_round  # which may have far fewer rows
        if overdue := overdue or (done >= assured and effort.spent + next_round / 2 >= seconds()):
            return pairs.jobs(alarming(*pairs.results(True))) if done < FIRST_CHECK else []
        if done == 1:  # a wrong filter, metric or device should not wait for the first check
            interim_check(*pairs.results(True))
        if done == pairs_at_check(checks_made(done)):
            open_rows = len(needs := interim_check(*pairs.results(True)))
            chosen = _affordable(needs, effort.per_pair, seconds() - effort.spent)
            if not chosen and effort.spent < (budget or pairs.usual_budget):
                chosen = set(needs)
        round_began = now()
        return pairs.jobs(chosen)

    @contextlib.contextmanager
    def start(number: int, group: list[Job]) -> Iterator[MeasureJob]:
        with pairs.start(number, group) as measure:

            def timed(job: Job) -> bool:
                started, may_go_on = now(), measure(job)
                # A running mean, without the first pair's imports and warm-up.
                known, weight = effort.per_pair.get(job.key, 0.0), 1 / min(max(number, 1), 8)
                effort.per_pair[job.key] = known + (now() - started - known) * weight
                return may_go_on

            yield timed

    def go_on() -> bool:
        show(done, open_rows, seconds())
        return overdue or done < assured or now() - began < seconds()

    try:
        with ab_progress(progress) as show:
            run_rounds(due, start, pairs.random, go_on)
    except KeyboardInterrupt:
        return False
    return True


def _affordable(
    needs: Mapping[StateKey, int], per_pair: Mapping[StateKey | None, float], seconds: float
) -> set[StateKey]:
    """The rows that are quickest to settle go first, so that a hopeless one cannot starve them."""
    costs = {key: need * per_pair.get(key, 0.0) for key, need in needs.items()}
    chosen, left = set(), seconds * _OVERESTIMATE
    for key in sorted(costs, key=costs.__getitem__):
        if (left := left - costs[key]) >= 0:
            chosen.add(key)
    return chosen
