"""Turns for which two workers hand one core to each other, without their parent.

A busy host's speed wanders within a millisecond, which is what a turn through the parent takes.
"""

import contextlib
import os
import random
import select
import sys
from collections.abc import Callable, Iterator

from benchjson.running.messages import HandOver
from benchjson.running.worker.forking import can_fork, parents_pipes
from benchjson.timers.isolation import held_to_core
from benchjson.timers.preemption import has_children

_GO, _STOP = b"g", b"s"
_PATIENCE_MILLISECONDS = 1000  # the other side has died, or its call has turned slow


def is_alone() -> bool:
    """Nothing of this worker's runs while it waits, so it need not be frozen."""
    return can_fork() and not has_children()


def take_turns(
    request: HandOver, take_turn: Callable[[], float | None], now: Callable[[], int]
) -> list[float | None]:
    """This side's figure for each round. There is none if the pipes cannot be reached.

    `now` is the timer's clock, since a suite may have frozen those of the time module.
    """
    assert sys.platform == "linux"
    figures: list[float | None] = []
    with contextlib.ExitStack() as stack:
        try:
            inbox, outbox = parents_pipes(request.parent, request.pipes, stack)
        except OSError:
            return figures
        stack.callback(os.write, outbox, _STOP)
        waiting = select.poll()
        waiting.register(inbox, select.POLLIN)

        def gets_core(after_giving_it: bool = True) -> bool:
            with held_to_core(request.core):  # or else it would wake on an idle one
                if after_giving_it:
                    os.write(outbox, _GO)
                return bool(waiting.poll(_PATIENCE_MILLISECONDS)) and os.read(inbox, 1) == _GO

        # Side 0 gets the core once side 1 is waiting, and may have to pass it back at once.
        if request.side == 0 and not gets_core(after_giving_it=False):
            return figures
        previous, deadline = 0, now() + request.seconds * 1e9
        for side, ends_round in _order(request.seed):
            if side == request.side:
                if previous != side and not gets_core():
                    break
                figures.append(take_turn())
                if ends_round and now() > deadline:
                    break
            previous = side
    return figures


def _order(seed: int) -> Iterator[tuple[int, bool]]:
    """The side of each turn, and whether it is the second of its round."""
    generator = random.Random(seed)
    while True:
        first = int(generator.random() < 0.5)
        yield from ((first, False), (1 - first, True))
