"""A fresh worker for each side, of which only one runs at a time."""

import math
import os
import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

from benchjson.errors import UsageError
from benchjson.running.messages import (
    CloseState,
    Failed,
    Measured,
    OpenState,
    ProcessRun,
    TakeTurn,
    Turn,
)
from benchjson.running.plan import PlannedState
from benchjson.running.process import Worker
from benchjson.sides.relocation import BecomeSide
from benchjson.sides.side import Side
from benchjson.stats.paired import paired_change
from benchjson.stats.summary import median

PAIR_SECONDS = 0.045  # of turns, for one state
_LEAST_TURNS = 4
_SLOW_PAIR_SECONDS = 1.0  # past this, further pairs tell more than further turns
_START_SECONDS = 300

# Only Linux is sure to end a stopped worker whose parent dies. Elsewhere, thread pools are asked
# to sleep as soon as they are idle.
_CAN_STOP = sys.platform == "linux"
_NO_SPINNING = {"OMP_WAIT_POLICY": "PASSIVE", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "4"}


class SideWorker:
    """One side's worker. It is frozen whenever it is not answering."""

    def __init__(self, side: Side, threads: int, setup: BecomeSide, hash_seed: int) -> None:
        self.side = side
        self.seconds_until_hung: float = _START_SECONDS
        env = {} if _CAN_STOP else dict(_NO_SPINNING)
        env |= {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", str(hash_seed)), **side.env}
        self.worker = Worker(threads, side.python, env, side.directory)
        self.worker.send(setup)

    def wait_until_ready(self) -> None:
        if isinstance(answer := self.worker.receive(self.seconds_until_hung), Failed):
            raise UsageError(
                f"{self.side.name} ({self.side.label}) cannot start: {answer.reason}; it needs "
                "Python 3.10 or later, and benchmark files that can be imported"
            )
        self._freeze(True)

    def ask(self, request: object) -> Any:
        self._freeze(False)
        answer = self.worker.ask(request, self.seconds_until_hung)
        self._freeze(True)
        return answer

    def _freeze(self, frozen: bool) -> None:
        if _CAN_STOP:
            self.worker.freeze(frozen)


def take_turns(
    workers: Sequence[SideWorker],
    states: Sequence[PlannedState],
    pair: int,
    generator: random.Random,
    now: Callable[[], float],
) -> list[ProcessRun]:
    """One state on both sides: set up, then take turns in random order. A run for each."""
    ended: dict[int, ProcessRun] = {}
    figures: tuple[list[float], list[float]] = [], []

    def ask_each(requests: Sequence[object]) -> dict[int, float | None]:
        answers = {}
        for side in generator.choice([(0, 1), (1, 0)]):
            if side not in ended:
                if isinstance(answer := workers[side].ask(requests[side]), Turn):
                    answers[side] = answer.figure
                else:
                    ended[side] = answer
        return answers

    for worker in workers:
        worker.seconds_until_hung = states[1].limits.seconds_until_hung
    ask_each([OpenState(state.target, state.limits) for state in states])
    single = all(state.target.threads == 1 for state in states)
    cores = sorted(os.sched_getaffinity(0)) if single and sys.platform == "linux" else [None]
    core, began, turns = generator.choice(cores), now(), 0
    while len(ended) < 2:
        answers = ask_each([TakeTurn(core)] * 2)
        if (before := answers.get(0)) and (after := answers.get(1)):
            figures[0].append(before)
            figures[1].append(after)
        turns, elapsed = turns + 1, now() - began
        if elapsed >= (PAIR_SECONDS if turns >= _LEAST_TURNS else _SLOW_PAIR_SECONDS):
            break
    ask_each([CloseState()] * 2)
    runs, over = [ended[0], ended[1]], ended[0].final or ended[1].final  # one skipped or failed
    for side, run in enumerate(runs):
        run.final = over
        if figures[0] and isinstance(run, Measured):
            paired = median(figures[0]) * math.exp(side * paired_change(*figures))
            run.replicate |= {"pair": pair, "paired": paired}
    return runs
