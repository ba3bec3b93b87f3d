"""bench-ab's error rates, by seeded simulation with invented time.

Only the workers are invented. The rounds, turns, results, interim checks and verdicts are real.
"""

import contextlib
import math
import random
from collections import Counter
from functools import partial
from types import SimpleNamespace

import pytest

from benchjson.analysis.compare import compare_results, open_rows
from benchjson.analysis.rules import Rules
from benchjson.errors import Warnings
from benchjson.results import tags
from benchjson.running.ab.benchmarks import BenchmarkPairs
from benchjson.running.ab.sequential import interleave
from benchjson.running.ab.turns import Pair
from benchjson.running.choices import Choices
from benchjson.running.messages import (
    CloseState,
    Inventory,
    Measured,
    OpenState,
    TakeTurn,
    Turn,
)
from benchjson.running.plan import PlannedState
from benchjson.sides.git import Checkout
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import ListedBenchmark, ListedPoint, Reading, Target
from benchjson.timers.base import Samples

from builders import CPU

PAIR_SECONDS = 0.1  # for one state, on both sides


class Machine:
    """Stands in for WorkerPairs. Each process draws its own luck, and each pair its period."""

    start_seconds = 0.15

    def __init__(self, generator, rows, change, luck=0.005, slow_calls=lambda: 1.0):
        self.random, self.rows, self.change, self.luck = generator, rows, change, luck
        self.slow_calls, self.now, self.period = slow_calls, 0.0, 1.0
        self.sides = [SimpleNamespace(name=name, checkout=Checkout()) for name in ("ref", "cmp")]

    def list_states(self, with_gpus):
        points = [ListedPoint({"n": n}, []) for n in range(self.rows)]
        listed = ListedBenchmark("a.py", "k", points, [], [], ["cpu"], [1], False, {})
        return [{"a.py": Inventory([listed])}] * 2

    @contextlib.contextmanager
    def start(self, threads, files, hash_seed, wary):
        yield {side: Process(self, side) for side in threads}

    def luck_of(self, n):
        return self.luck

    def seconds_of(self, n):
        return PAIR_SECONDS

    def inspect(self, states):
        return set()

    def hash_seed(self): ...

    def check_benchmarks(self, warnings): ...

    def run(self, budget=None):
        rules = Rules({})
        pairs = BenchmarkPairs(self, Choices({}), None, Warnings(), lambda: self.now)
        assert interleave(pairs, partial(open_rows, rules, False), budget, False, lambda: self.now)
        return compare_results(*pairs.results(True), "", rules, Warnings()).rows


class Process:
    def __init__(self, machine, is_cmp):
        self.machine, self.is_cmp = machine, is_cmp

    def ask(self, request, hang_limit):
        machine = self.machine
        if isinstance(request, OpenState):
            machine.period = machine.random.choice([1, 1, 1.7])
            self.n = request.target.labels["n"]
            self.time = math.exp(machine.random.gauss(0, machine.luck_of(self.n)))
            self.time *= 1 + machine.change * self.is_cmp
            return Turn()
        time = self.time * machine.period
        if isinstance(request, TakeTurn):
            machine.now += machine.seconds_of(self.n) / 8  # each side takes the least turns, 4
            return Turn([time])
        last = time * (5 * machine.slow_calls() - 4 if self.is_cmp else 1)
        run = Measured(CPU, {CPU: Samples("CPU Time", [time] * 4 + [last])}, final=False)
        run.readings[tags.CALLS] = Reading(5, "Calls")
        return run


def simulate(runs, rows, change, **options):
    generator = random.Random(4)
    return [Machine(generator, rows, change, **options).run() for _ in range(runs)]


def shares(runs):
    counts = Counter(row.verdict for run in runs for row in run)
    return Counter({verdict: count / counts.total() for verdict, count in counts.items()})


@pytest.mark.parametrize(("luck", "usual"), [(0.005, "SAME"), (0.08, "UNSURE")])
def test_unchanged_rows_raise_under_1_percent_of_alarms_over_all_checks(luck, usual):
    found = shares(simulate(100, 12, 0, luck=luck))
    assert found["FAST"] + found["SLOW"] < 0.01
    assert found[usual] > 0.7


def test_200_unchanged_states_fail_the_gate_less_than_once_in_20_runs():
    assert sum(any(row.verdict == "SLOW" for row in run) for run in simulate(60, 200, 0)) < 3


@pytest.mark.parametrize(("change", "caught"), [(0.02, 0.9), (0.05, 0.99)])
def test_changes_are_caught_and_intervals_hold_them(change, caught):
    runs = simulate(60, 12, change)
    assert (shares(runs)["SLOW"] >= caught, shares(runs)["SAME"] <= 0.02) == (True, True)
    assert sum(row.low <= change <= row.high for run in runs for row in run) > 0.95 * 720


def test_rare_slow_calls_are_not_same_although_the_medians_agree():
    generator = random.Random(0)

    def one_call_in_50():
        return sum(100 if generator.random() < 0.02 else 1 for _ in range(50)) / 50

    assert shares(simulate(20, 12, 0, slow_calls=one_call_in_50))["SAME"] <= 0.02


def test_only_unsure_rows_get_more_pairs_and_the_budget_holds():
    calm = Machine(random.Random(0), 12, 0, luck=0.001)
    assert ({row.pairs for row in calm.run()}, calm.now) == ({6}, pytest.approx(7.2))
    wild = Machine(random.Random(0), 12, 0, luck=0.5)
    assert {row.reason for row in wild.run(budget=10)} == {"pairs vary"}
    assert 9 < wild.now < 10.2


def test_a_slow_state_leaves_the_quick_ones_time_to_settle():
    machine = Machine(random.Random(0), 3, 0, luck=0.012)
    machine.seconds_of = lambda n: 0.99 if n else 0.02
    quick, *slow = machine.run()
    assert (quick.verdict, quick.pairs > 6, machine.now < 1.3 * 12) == ("SAME", True, True)
    assert max(row.pairs for row in slow) < 9


def test_a_row_that_could_hide_much_is_narrowed_although_it_cannot_settle():
    generator, pairs = random.Random(0), []
    for _ in range(10):
        machine = Machine(generator, 12, 0)
        machine.luck_of = lambda n: 0.015 if n else 0.1
        pairs.append(machine.run(budget=16)[0].pairs)
    assert min(pairs) > 9


def test_the_pairs_that_are_foretold_settle_most_rows():
    generator, settled = random.Random(0), []
    for _ in range(40):
        [row] = Machine(generator, 1, 0, luck=0.03).run(budget=2)
        if row.more_pairs and row.more_pairs < 300:
            budget = (row.pairs + row.more_pairs) * PAIR_SECONDS
            settled.append(Machine(generator, 1, 0, luck=0.03).run(budget)[0].verdict == "SAME")
    assert sum(settled) > 0.7 * len(settled) > 10


def test_two_pairs_do_not_foretell_thousands():
    generator = random.Random(0)
    rows = [Machine(generator, 1, 0, luck=0.005).run(budget=0.2)[0] for _ in range(21)]
    assert {row.pairs for row in rows} == {2}
    assert sorted(row.more_pairs or 0 for row in rows)[10] < 15


def test_turns_in_random_order_cancel_a_slow_period_that_begins_midway():
    clock, log = [0.0], []

    def ask(seconds, request, hang_limit):
        if not isinstance(request, TakeTurn):
            return Measured(CPU, {}) if isinstance(request, CloseState) else Turn()
        log.append(seconds)
        clock[0] += 0.001
        return Turn([seconds * (3 if clock[0] > 0.0205 else 1)])

    workers = [SimpleNamespace(ask=partial(ask, seconds)) for seconds in (1.0, 1.05)]
    state = PlannedState(Target("", "k", {}, "cpu", 1), 0, {}, [], Limits(), False, None)
    ref, cmp = Pair([state, state], 0, random.Random(0), lambda: clock[0]).interleaved(
        dict(enumerate(workers))
    )
    assert cmp.replicate["paired"] / ref.replicate["paired"] == pytest.approx(1.05)
    assert set(zip(log[::2], log[1::2], strict=True)) == {(1.0, 1.05), (1.05, 1.0)}
