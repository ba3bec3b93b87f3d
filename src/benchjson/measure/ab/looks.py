"""When to look at the evidence, and when to stop."""

import time
from collections.abc import Callable
from typing import Protocol

from benchjson.stats.paired import FIRST_LOOK, looks_taken, pairs_at_look


class Rounds(Protocol):
    def play_round(self, number: int, go_on: Callable[[], bool]) -> None:
        """One more pair for every open row."""

    def look(self) -> int:
        """Judge the rows, close the settled ones, and return how many stay open."""


def default_budget(states: int, start_seconds: float) -> float:
    """Enough for about twenty pairs of every state, and far more of a few."""
    return 5 + 1.5 * states + 20 * start_seconds


def play_until_settled(
    rounds: Rounds,
    budget: float,
    budget_is_default: bool,
    now: Callable[[], float] = time.monotonic,
) -> None:
    """Every state gets one pair whatever the budget; by default, enough for a first look."""
    deadline = now() + budget
    assured = FIRST_LOOK if budget_is_default else 1
    played, last_round = 0, 0.0
    while played < assured or now() + last_round / 2 < deadline:
        began = now()
        rounds.play_round(played, (lambda: True) if played < assured else lambda: now() < deadline)
        played, last_round = played + 1, now() - began
        if played == pairs_at_look(looks_taken(played)) and not rounds.look():
            return
