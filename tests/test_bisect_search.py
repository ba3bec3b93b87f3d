"""The search, on simulated comparisons whose noise has heavy tails."""

import math
import random
import statistics

import pytest

from benchjson.stats.bisection import Reading, Search
from benchjson.stats.evidence import t_half_width
from benchjson.stats.paired import pairs_at_check

COMMITS = 100


class Machine:
    """Pairs follow Student's t with 3 degrees of freedom, and now and then a whole step is off."""

    def __init__(self, seed, steps, noise=0.01, wild=0.05, broken=()):
        self.random, self.steps, self.broken = random.Random(seed), steps, broken
        self.noise, self.wild, self.comparisons = noise, wild, 0

    def compare(self, span, error=None):
        """A reading, and the sign of its verdict. Without an `error` it goes on to a verdict."""
        self.comparisons += 1
        if span[1] in self.broken:
            return None, 0
        truth = sum(size for commit, size in self.steps.items() if span[0] < commit <= span[1])
        if error and self.random.random() < self.wild:
            truth += self.random.gauss(0, 0.04)
        pairs = []
        for check in range(1, 8):
            while len(pairs) < pairs_at_check(check):
                spread = math.sqrt(self.random.gammavariate(1.5, 2))
                pairs.append(truth + self.noise * self.random.gauss(0, 1) / spread)
            mean, half = statistics.fmean(pairs), t_half_width(pairs, 0.003 * 0.7 ** (check - 1))
            reading = Reading(mean, statistics.stdev(pairs) / math.sqrt(len(pairs)))
            verdict = math.copysign(1, mean) if abs(mean) > max(half, 0.01) else 0
            if reading.error <= error if error else verdict or abs(mean) + half < 0.02:
                break
        return reading, verdict

    def search(self, ends=None, weights=(1,) * COMMITS):
        reading, direction = (ends, 1) if ends else self.compare((0, COMMITS))
        if not direction:
            return []
        search = Search(weights, reading, 0.01)
        while request := search.request():
            error = None if request.confirms else request.error
            reading, verdict = self.compare(request.span, error)
            search.add(request, reading, verdict == direction)
        return search.steps()


def named(steps):
    return [step.spans[0][1] for step in steps if not step.doubt]


def trials(count, sizes, **conditions):
    """How many found just the planted commits, how many named another, and the comparisons."""
    right = wrong = comparisons = 0
    for seed in range(count):
        commits = sorted(random.Random(-seed).sample(range(1, COMMITS + 1), len(sizes)))
        machine = Machine(seed, dict(zip(commits, sizes, strict=True)), **conditions)
        found = named(machine.search())
        right, wrong = right + (found == commits), wrong + bool(set(found) - set(commits))
        comparisons += machine.comparisons
    return right, wrong, comparisons / count


@pytest.mark.parametrize(("size", "noise"), [(0.04, 0.01), (-0.04, 0.01), (0.04, 0.025)])
def test_a_small_step_is_found(size, noise):
    right, wrong, comparisons = trials(50, [size], noise=noise)
    assert right >= 48 and wrong <= 1 and comparisons < 14


def test_a_change_in_two_steps():
    right, wrong, _ = trials(20, [0.04, 0.06])
    assert right >= 19 and not wrong


def test_no_commit_is_named_where_nothing_changed():
    assert trials(50, [])[:2] == (50, 0)
    for seed in range(20):  # even after a false alarm between the ends
        steps = Machine(seed, {}).search(ends=Reading(0.03, 0.005))
        assert steps and not named(steps)


@pytest.mark.parametrize("turn", range(2, 8))
def test_one_confident_lie_does_not_mislead(turn):
    class Liar(Machine):
        def compare(self, span, error=None):
            reading, verdict = super().compare(span, error)
            lies = self.comparisons == turn
            return (Reading(0.04 - reading.change, 0.002) if lies else reading), verdict

    assert named(Liar(0, {37: 0.04}, wild=0).search()) == [37]


def test_broken_commits_are_stepped_around_or_give_a_range():
    assert named(Machine(0, {70: 0.1}, broken=range(30, 66)).search()) == [70]
    [step] = Machine(0, {50: 0.1}, broken=range(48, 52)).search()
    assert (step.spans, step.doubt) == ([(47, 52)], "unmeasurable")


def test_a_slow_creep_names_no_commit():
    steps = Machine(0, dict.fromkeys(range(1, COMMITS + 1), 0.001)).search()
    assert steps and not named(steps)


def test_an_unlikely_commit_is_still_found():
    weights = [0.02 if commit % 10 else 1 for commit in range(1, COMMITS + 1)]
    assert named(Machine(0, {43: 0.04}).search(weights=weights)) == [43]
