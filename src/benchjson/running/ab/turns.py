"""One state on a fresh worker for each side, of which only one runs at a time."""

import math
import os
import random
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol, cast

from benchjson.running.ab.workers import SideWorker, hand_over, patience
from benchjson.running.messages import (
    CloseState,
    Measured,
    OpenState,
    ProcessRun,
    TakeTurn,
    Turn,
)
from benchjson.running.plan import PlannedState
from benchjson.stats.paired import error_of_pair, paired_change
from benchjson.stats.summary import median

# Of turns, for one state: enough calls to meet a rare slow one, within these bounds.
_PAIR_CALLS, _LEAST_PAIR_SECONDS, _MOST_PAIR_SECONDS = 60, 0.010, 0.045
_LEAST_TURNS = 4
_ENOUGH_PRECISION = 0.006  # below this, the luck of the processes outweighs the turns' noise
_SLOW_PAIR_SECONDS = 1.0  # past this, further pairs tell more than further turns


class TakesTurns(Protocol):
    def ask(self, request: object, seconds: float) -> Any: ...


Workers = Mapping[int, TakesTurns]  # by side: 0 is ref


class Pair:
    """One state on both sides. It is set up, and then they take turns in random order."""

    def __init__(
        self,
        states: Sequence[PlannedState],
        number: int,
        generator: random.Random,
        now: Callable[[], float],
        warm: Sequence[float] = (0.0, 0.0),
    ) -> None:
        self._warm = warm
        self.runs: dict[int, ProcessRun] = {}  # of the sides that have ended
        self._states, self._number, self._random, self._now = states, number, generator, now
        self._figures: tuple[list[float], list[float]] = [], []
        single = all(state.target.threads == 1 for state in states)
        cores = sorted(os.sched_getaffinity(0)) if single and sys.platform == "linux" else [None]
        self._core = generator.choice(cores)

    def interleaved(self, workers: Workers, wary: bool = False) -> list[ProcessRun]:
        """If `wary`, a set-up that takes far longer than the other side's is given up."""
        self._take_turns(workers, wary)
        return self._finish(paired_change)

    @property
    def error(self) -> float:
        """Of its change, once it is interleaved."""
        return error_of_pair(*self._figures)

    def one_at_a_time(
        self, start: Callable[[int], AbstractContextManager[Workers]]
    ) -> list[ProcessRun]:
        """For a state that needs a lock or a port, so that one side must be gone first."""
        for side in self._random.choice([(0, 1), (1, 0)]):
            if side not in self.runs:
                with start(side) as workers:
                    self._take_turns(workers, wary=False)
        return self._finish(lambda ref, cmp: math.log(median(cmp) / median(ref)))

    def _take_turns(self, workers: Workers, wary: bool) -> None:
        hang_limit = set_up_limit = self._states[1].limits.seconds_until_hung

        def in_random_order() -> list[int]:
            order = self._random.choice([(0, 1), (1, 0)])
            return [side for side in order if side in workers and side not in self.runs]

        def heard(side: int, answer: Turn | ProcessRun) -> Turn:
            if isinstance(answer, Turn):
                return answer
            self.runs[side] = answer
            return Turn()

        def ask(side: int, request: object, seconds: float = hang_limit) -> Turn:
            return heard(side, workers[side].ask(request, seconds))

        found: dict[int, Turn] = {}
        for side in in_random_order():
            began, state = self._now(), self._states[side]
            request = OpenState(state.target, state.limits, self._warm[side])
            found[side] = ask(side, request, set_up_limit)
            if wary and side not in self.runs:
                set_up_limit = min(hang_limit, patience(self._now() - began))
        began, turns = self._now(), 0
        while sides := in_random_order():
            if self._core is not None and sum(own.can_hand_over for own in found.values()) == 2:
                seed = self._random.getrandbits(32)
                processes = cast(Mapping[int, SideWorker], workers)  # no others offer it
                answers = hand_over(processes, self._core, _LEAST_PAIR_SECONDS, seed, hang_limit)
                found = {side: heard(side, answer) for side, answer in answers.items()}
            else:
                found = {side: ask(side, TakeTurn(self._core)) for side in sides}
            rounds = list(zip(*(own.figures for own in found.values()), strict=False))
            for figures in rounds:
                if len(figures) == len(workers) and all(figures):
                    for side, figure in zip(found, figures, strict=True):
                        self._figures[side].append(figure)
            turns += max(len(rounds), 1)
            call = max((figure or 0.0 for last in rounds[-1:] for figure in last), default=0.0)
            if self._now() - began >= self._seconds_wanted(call, turns):
                break
        for side in in_random_order():
            ask(side, CloseState(with_memory=self._number == 0))

    def _seconds_wanted(self, call: float, turns: int) -> float:
        if turns < _LEAST_TURNS:
            return _SLOW_PAIR_SECONDS
        on_cpu = self._states[1].target.device == "cpu"
        if on_cpu and all(self._figures) and self.error > _ENOUGH_PRECISION:
            return _MOST_PAIR_SECONDS
        return min(max(_PAIR_CALLS * call, _LEAST_PAIR_SECONDS), _MOST_PAIR_SECONDS)

    def _finish(self, change: Callable[[list[float], list[float]], float]) -> list[ProcessRun]:
        runs = [self.runs[0], self.runs[1]]
        over = runs[0].final or runs[1].final  # one skipped or failed
        for side, run in enumerate(runs):
            run.final = over
            if all(self._figures) and isinstance(run, Measured):
                paired = median(self._figures[0]) * math.exp(side * change(*self._figures))
                run.replicate |= {"pair": self._number, "paired": paired}
            elif over and isinstance(run, Measured):  # it was sampled in turns all the same
                run.replicate |= {"pair": self._number}
        return runs
