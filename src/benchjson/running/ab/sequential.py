"""How long to go on: more pairs for the rows that an interim check leaves open, within a budget."""

import random
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from benchjson.results.identity import StateKey
from benchjson.results.model import Result, Summary
from benchjson.running.progress import ab_progress
from benchjson.running.rounds import Job, MeasureJob, run_rounds
from benchjson.stats.paired import FIRST_CHECK, checks_made, pairs_at_check

FILE_NAMES = ("ref.json", "cmp.json")

# Judges both sides as they stand, and gives the keys of the rows that need more pairs.
InterimCheck = Callable[[Result[Summary], Result[Summary]], Collection[StateKey]]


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
    per_pair: float = 0.0  # of one row, in the latest rounds
    complete: bool = True  # not cut short by Ctrl-C


def interleave(
    pairs: Pairs,
    interim_check: InterimCheck,
    budget: float | None,
    progress: bool,
    now: Callable[[], float] = time.monotonic,
    alarming: InterimCheck = lambda ref, cmp: (),
    effort: Effort | None = None,
) -> bool:
    """False after Ctrl-C. Every state gets one pair; by default, enough for a first check.

    The `alarming` rows get that many whatever the budget, or it would let them pass the gate.
    """
    assured, effort = 1 if budget else FIRST_CHECK, effort or Effort()
    began, round_began, done, jobs = now(), now(), 0, 0
    open_rows: Collection[StateKey] | None = None
    overdue = False

    def seconds() -> float:
        return budget or pairs.usual_budget

    def due(number: int) -> list[Job]:
        nonlocal round_began, done, open_rows, overdue, jobs
        last_round, done, effort.spent = now() - round_began, number, now() - began
        if jobs and (done == 1 or go_on()):  # or else it was cut short
            latest = last_round / jobs
            effort.per_pair += (latest - effort.per_pair) / (1 if done <= 2 else 5)
        if done == 1:
            pairs.check_first_round()
        if overdue := overdue or (done >= assured and effort.spent + last_round / 2 >= seconds()):
            return pairs.jobs(alarming(*pairs.results(True))) if done < FIRST_CHECK else []
        if done == 1:  # a wrong filter, metric or device should not wait for the first check
            interim_check(*pairs.results(True))
        if done == pairs_at_check(checks_made(done)):
            open_rows = interim_check(*pairs.results(True))
        round_began, jobs = now(), len(found := pairs.jobs(open_rows))
        return found

    def go_on() -> bool:
        show(done, None if open_rows is None else len(open_rows), seconds())
        return overdue or done < assured or now() - began < seconds()

    try:
        with ab_progress(progress) as show:
            run_rounds(due, pairs.start, pairs.random, go_on)
    except KeyboardInterrupt:
        return False
    return True
