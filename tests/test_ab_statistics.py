"""bench-ab's error rates, by seeded simulation with invented time."""

import math
import random
from collections import Counter

import pytest

from benchjson.measure.ab.looks import play_until_settled
from benchjson.measure.ab.pair import play
from benchjson.measure.messages import Target, Turn, Visit
from benchjson.measure.plan import PlannedState
from benchjson.stats.evidence import Context, Estimate, Replicate
from benchjson.stats.paired import looks_taken
from benchjson.stats.stopping import Limits
from benchjson.stats.verdict import Thresholds, judge

STATE = PlannedState(Target("", "k", {}, "cpu", 1), 0, {}, [], Limits(), False, None)


class Suite:
    """Rows whose processes each draw their own luck. A pair of one row takes 0.1 s."""

    def __init__(self, generator, rows, change, luck=0.015, mean_factor=lambda: 1.0):
        self.generator, self.change, self.luck, self.mean_factor = (
            generator,
            change,
            luck,
            mean_factor,
        )
        self.sides = [([], []) for _ in range(rows)]
        self.open = list(range(rows))
        self.now = 0.0

    def play_round(self, number, go_on):
        for row in self.open:
            if not go_on():
                return
            spell = self.generator.choice([1, 1, 1.7])
            for name, replicates in zip(("ref", "cmp"), self.sides[row], strict=True):
                time = spell * math.exp(self.generator.gauss(0, self.luck))
                time *= 1 + self.change * (name == "cmp")
                mean = time * (self.mean_factor() if name == "cmp" else 1)
                replicates.append(Replicate(20, mean, time, run="r", pair=number, side=name))
            self.now += 0.1

    def judged(self, row):
        ref, cmp = (
            Estimate({"median": 1.0}, "cpu", replicates=tuple(side), looks=looks_taken(len(side)))
            for side in self.sides[row]
        )
        return judge(ref, cmp, False, Thresholds(), Context(len(self.sides)))

    def look(self):
        self.open = [row for row in self.open if self.judged(row).verdict == "UNSURE"]
        return len(self.open)

    def run(self, budget=None):
        play_until_settled(
            self, budget or 8 + 1.5 * len(self.sides), budget is None, lambda: self.now
        )
        return [self.judged(row) for row in range(len(self.sides))]


def simulate(runs, rows, change, **options):
    generator = random.Random(4)
    return [Suite(generator, rows, change, **options).run() for _ in range(runs)]


def shares(runs):
    counts = Counter(row.verdict for run in runs for row in run)
    return Counter({verdict: count / counts.total() for verdict, count in counts.items()})


@pytest.mark.parametrize("luck", [0.015, 0.08])
def test_unchanged_rows_raise_under_1_percent_of_alarms_over_all_looks(luck):
    found = shares(simulate(150, 12, 0, luck=luck))
    assert found["FAST"] + found["SLOW"] < 0.01
    assert found["SAME"] > 0.7 or luck > 0.05


def test_200_unchanged_states_fail_the_gate_less_than_once_in_20_runs():
    assert sum(any(row.verdict == "SLOW" for row in run) for run in simulate(60, 200, 0)) < 3


@pytest.mark.parametrize(("change", "caught"), [(0.05, 0.9), (0.10, 0.99)])
def test_changes_are_caught_and_intervals_hold_them(change, caught):
    runs = simulate(60, 12, change)
    assert (shares(runs)["SLOW"] >= caught, shares(runs)["SAME"] <= 0.02) == (True, True)
    assert sum(row.low <= change <= row.high for run in runs for row in run) > 0.95 * 720


def test_rare_slow_calls_are_not_same_although_the_medians_agree():
    generator = random.Random(0)

    def one_call_in_50():
        return sum(100 if generator.random() < 0.02 else 1 for _ in range(50)) / 50

    assert shares(simulate(20, 12, 0, mean_factor=one_call_in_50))["SAME"] <= 0.02


def test_only_unsure_rows_get_more_pairs_and_the_budget_holds():
    calm = Suite(random.Random(0), 12, 0, luck=0.001)
    assert ({row.pairs for row in calm.run()}, calm.now) == ({6}, pytest.approx(7.2))
    wild = Suite(random.Random(0), 12, 0, luck=0.5)
    assert {row.reason for row in wild.run(budget=10)} == {"too few pairs"}
    assert 9 < wild.now < 10.2


class Player:
    def __init__(self, seconds, clock, log):
        self.seconds, self.clock, self.log = seconds, clock, log

    def ask(self, kind, request):
        if kind != "turn":
            return Turn(ended=Visit(final=False) if kind == "close" else None)
        self.log.append(self)
        self.clock[0] += 0.001
        return Turn(self.seconds * (3 if self.clock[0] > 0.0205 else 1))


def test_turns_in_random_order_cancel_a_spell_that_begins_midway():
    clock, log = [0.0], []
    players = [Player(seconds, clock, log) for seconds in (1.0, 1.05)]
    ref, cmp = play(players, [STATE, STATE], random.Random(0), lambda: clock[0])
    assert cmp.paired / ref.paired == pytest.approx(1.05)
    assert {tuple(log[n : n + 2]) for n in range(0, len(log), 2)} == {
        (*players,),
        (*players[::-1],),
    }
