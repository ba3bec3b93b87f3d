"""A fresh worker for each side, of which only one runs at a time."""

import contextlib
import math
import os
import random
import sys
import time
from collections.abc import Callable, Sequence
from typing import Protocol

from benchjson.errors import UsageError
from benchjson.measure.ab.sides import Side
from benchjson.measure.messages import Origins, Progress, SideRequest, Turn, Visit, VisitRequest
from benchjson.measure.plan import PlannedState
from benchjson.measure.process import Worker, WorkerLost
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


class Player(Protocol):
    def ask(self, kind: str, request: object) -> Turn: ...


class SideWorker:
    """One side's worker. It is frozen whenever it is not answering."""

    def __init__(self, side: Side, threads: int, setup: SideRequest, hash_seed: int) -> None:
        self.side = side
        self.seconds_until_hung: float = _START_SECONDS
        env = {} if _CAN_STOP else dict(_NO_SPINNING)
        env |= {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED", str(hash_seed)), **side.env}
        self.worker = Worker(threads, side.python, env, side.directory)
        self.worker.send("side", setup)
        self.spoiled = False

    def wait_until_ready(self) -> None:
        try:
            self.worker.receive(Turn, self.seconds_until_hung)
        except WorkerLost as lost:
            raise UsageError(
                f"{self.side.name} ({self.side.label}) cannot start: {lost}; it needs Python 3.10 "
                "or later, and benchmark files that can be imported"
            ) from None
        self._freeze(True)

    def ask(self, kind: str, request: object) -> Turn:
        self._freeze(False)
        try:
            turn = self.worker.ask(kind, request, Turn, self.seconds_until_hung)
        except WorkerLost as lost:
            turn = Turn(ended=Visit(failure=str(lost), worker_spoiled=True))
        self._freeze(True)
        self.spoiled = self.spoiled or bool(turn.ended and turn.ended.worker_spoiled)
        return turn

    def origins(self) -> Origins:
        self._freeze(False)
        with contextlib.suppress(WorkerLost):
            return self.worker.ask("origins", None, Origins, self.seconds_until_hung)
        return Origins()

    def _freeze(self, frozen: bool) -> None:
        if _CAN_STOP:
            self.worker.freeze(frozen)


def play(
    players: Sequence[Player],
    states: Sequence[PlannedState],
    generator: random.Random,
    now: Callable[[], float] = time.monotonic,
) -> list[Visit]:
    """One state on both sides: set up, then take turns in random order. A visit for each."""
    ended: dict[int, Visit] = {}
    figures: tuple[list[float], list[float]] = [], []

    def ask_each(kind: str, requests: Sequence[object]) -> dict[int, float | None]:
        answers = {}
        for side in generator.sample(range(2), 2):
            if side not in ended:
                turn = players[side].ask(kind, requests[side])
                answers[side] = turn.figure
                if turn.ended:
                    ended[side] = turn.ended
        return answers

    ask_each("open", [VisitRequest(s.target, [], s.limits, Progress(), 1, False) for s in states])
    single = all(state.target.threads == 1 for state in states)
    cores = sorted(os.sched_getaffinity(0)) if single and sys.platform == "linux" else [None]
    core, began, turns = generator.choice(cores), now(), 0
    while len(ended) < 2:
        answers = ask_each("turn", [core, core])
        if (before := answers.get(0)) and (after := answers.get(1)):
            figures[0].append(before)
            figures[1].append(after)
        turns, elapsed = turns + 1, now() - began
        if elapsed >= (PAIR_SECONDS if turns >= _LEAST_TURNS else _SLOW_PAIR_SECONDS):
            break
    ask_each("close", [None, None])

    if figures[0]:
        ended[0].paired = median(figures[0])
        ended[1].paired = ended[0].paired * math.exp(paired_change(*figures))
    return [ended[0], ended[1]]
