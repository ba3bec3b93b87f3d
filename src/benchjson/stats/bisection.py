"""Where a figure changed along a line of commits, from noisy comparisons of two points each.

Point 0 is the good end, and commit `n` leads from point `n - 1` to point `n`. The points that have
been measured cut the line into stretches. An explanation of the readings is a small set of
stretches that hold a step, and of readings that are plain wrong. Every reading is weighed anew at
each turn, so no decision is final, and a second step is found like the first.
"""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple

from benchjson import deps

Span = tuple[int, int]  # two points, the earlier first
Doubt = Literal["unmeasurable", "unconfirmed", "unfinished", "diffuse"]

_STEP_ODDS = 0.5  # of a further step, anywhere on the line
_WRONG_ODDS = 0.03  # of a reading that is far outside its error
_WRONG_ENDS_ODDS = 0.003  # that one has passed as a verdict
_LUCK = 0.03  # of the whole change: an error that no number of pairs removes
_LEAST_SHARE = 0.1  # of the whole change: a smaller step is not looked for
_ERRORS_PER_STEP = 6  # so that a step and none lie three standard errors from their middle
_WORTH_A_LOOK, _LIKELY, _WORTH_SPLITTING, _CERTAIN = 0.1, 0.5, 0.75, 0.9
_MOST_CONFIRMATIONS = 2  # each is a chance of a false verdict
_MOST_REPEATS = 3
_BEAM, _MOST_TERMS, _NEGLIGIBLE = 24, 12, 9.0  # the last is a log of odds


class Reading(NamedTuple):
    change: float  # a log ratio
    error: float  # its standard error


class Request(NamedTuple):
    """The comparison to make next. Only the later point can be new, so a failure is its own."""

    span: Span
    confirms: bool  # it needs a verdict, and not just a reading
    error: float  # that is small enough


class Belief(NamedTuple):
    span: Span
    chance: float  # that it holds a step that is worth finding
    size: float  # if so


class Step(NamedTuple):
    spans: list[Span]  # where it may lie
    reading: Reading
    doubt: Doubt | None  # None: one commit, confirmed against the one before


class Search:
    def __init__(self, weights: Sequence[float], ends: Reading, least: float) -> None:
        """`weights` are the commits' prior odds, and `least` the smallest step that matters."""
        self._mass = [0.0, *accumulate(weight / sum(weights) for weight in weights)]
        self._sign, self._total = math.copysign(1, ends.change), abs(ends.change)
        self._least = min(max(least, _LEAST_SHARE * self._total), self._total / 2)
        self._readings = [((0, len(weights)), ends)]
        self._points = {0, len(weights)}
        self._asked = Counter[tuple[Span, bool]]()
        self._confirmed = {(0, 1)} if len(weights) == 1 else set()
        self._left = 12 + 6 * len(weights).bit_length()  # enough for about five steps
        self.unmeasurable: set[int] = set()
        self.beliefs = self._weigh()

    def request(self) -> Request | None:
        """None once there is nothing more to learn."""
        for span, chance, size in self.beliefs if self._left > 0 else ():
            if chance < _WORTH_A_LOOK:
                break
            error, middle = size / _ERRORS_PER_STEP, self._middle(span)
            if chance >= _WORTH_SPLITTING and middle:
                return Request((span[0], middle), False, error)
            if chance >= _WORTH_SPLITTING and span not in self._confirmed:
                if self._asked[span, True] < _MOST_CONFIRMATIONS:
                    return Request(span, True, error)
            elif chance < _CERTAIN and self._asked[span, False] < _MOST_REPEATS:
                return Request(span, False, error)  # whether it holds a step at all
        return None

    def add(self, request: Request, reading: Reading | None, confirmed: bool = False) -> None:
        """Without a reading, the comparison failed. `confirmed`: it has the ends' verdict."""
        self._asked[request.span, request.confirms] += 1
        self._left -= 1
        if reading is None:
            self.unmeasurable |= {request.span[1]} - self._points
            return
        self._points.update(request.span)
        self._readings.append((request.span, reading))
        if confirmed and request.confirms:
            self._confirmed.add(request.span)
        self.beliefs = self._weigh()

    def steps(self) -> list[Step]:
        """What is known now, in the line's order; last, any part that has no place."""
        likely = sorted(belief for belief in self.beliefs if belief.chance >= _LIKELY)
        steps = [Step([b.span], self._reading_of(b), self._doubt(b)) for b in likely]
        ends = self._readings[0][1]
        rest = self._total - sum(belief.size for belief in likely)
        error = math.hypot(ends.error, *(step.reading.error for step in steps))
        others = sorted(belief.span for belief in self.beliefs if belief.chance < _LIKELY)
        if others and (not steps or rest > max(self._total / 4, 3 * error)):
            doubt: Doubt = "unfinished" if self.request() else "diffuse"
            steps.append(Step(others, Reading(self._sign * rest, error), doubt))
        return steps

    def _doubt(self, belief: Belief) -> Doubt | None:
        (first, last), tried = belief.span, self._asked[belief.span, True]
        if last - first > 1:
            return "unfinished" if self._middle(belief.span) else "unmeasurable"
        if belief.span in self._confirmed and belief.chance >= _CERTAIN:
            return None
        return "unconfirmed" if tried else "unfinished"

    def _reading_of(self, belief: Belief) -> Reading:
        first, last = belief.span
        error = min(own.error for (a, b), own in self._readings if a <= first and last <= b)
        return Reading(self._sign * belief.size, error)

    def _middle(self, span: Span) -> int | None:
        """The point that halves a stretch's odds, or the best way round those that failed."""
        first, last = span
        marks = [first, *sorted(p for p in self.unmeasurable if first < p < last), last]
        gaps = [(a, b) for a, b in pairwise(marks) if b - a > 1]
        if not gaps:
            return None
        # Commits break in runs, so those between two broken ones come last.
        a, b = max(gaps, key=lambda g: (g[0] == first or g[1] == last, self._share(g)))
        half = (self._mass[a] + self._mass[b]) / 2
        return min(range(a + 1, b), key=lambda point: abs(self._mass[point] - half))

    def _share(self, span: Span) -> float:
        return self._mass[span[1]] - self._mass[span[0]]

    def _weigh(self) -> list[Belief]:
        """A belief for each stretch, the likeliest first."""
        spans, count = list(pairwise(sorted(self._points))), len(self._readings)
        effects, values = [], []
        for number, ((first, last), reading) in enumerate(self._readings):
            scale = 1 / math.hypot(reading.error / self._total, _LUCK)
            covers = [first <= a and b <= last for a, b in spans]
            effects.append([scale * x for x in (*covers, *(n == number for n in range(count)))])
            values.append(scale * self._sign * reading.change / self._total)
        odds = [_STEP_ODDS * self._share(span) for span in spans]
        odds += [_WRONG_ENDS_ODDS, *[_WRONG_ODDS] * (count - 1)]
        chances, sums = [0.0] * len(odds), [0.0] * len(odds)
        for chance, sizes in _explanations(effects, values, odds):
            for term, size in sizes.items():
                if size * self._total >= self._least:
                    chances[term] += chance
                    sums[term] += chance * size * self._total
        beliefs = [
            Belief(span, chance, total / chance if chance else 0.0)
            for span, chance, total in zip(spans, chances, sums, strict=False)
        ]
        return sorted(beliefs, key=lambda belief: -belief.chance)


def _explanations(
    effects: list[list[float]], values: list[float], odds: list[float]
) -> list[tuple[float, dict[int, float]]]:
    """The probable sets of terms, each with its posterior chance and its terms' sizes.

    `values` are `effects` times the sizes, plus unit normal noise. A term is absent, or with its
    `odds` has a unit normal size, which is integrated out. The best sets grow a term at a time.
    """
    np = deps.require("numpy")
    design, log_odds = np.array(effects), np.log(odds)
    precision, pull = design.T @ design + np.eye(len(odds)), design.T @ np.array(values)
    found: list[tuple[float, dict[int, float]]] = [(0.0, {})]
    beam: list[list[int]] = [[]]
    best = 0.0
    for _ in range(min(_MOST_TERMS, len(odds))):
        grown = {tuple(sorted([*s, t])) for s in beam for t in range(len(odds)) if t not in s}
        sets = np.array(sorted(grown))
        own = precision[sets[:, :, None], sets[:, None, :]]
        sizes = np.linalg.solve(own, pull[sets][..., None])[..., 0]
        fit = (pull[sets] * sizes).sum(axis=1) - np.linalg.slogdet(own)[1]
        scores = fit / 2 + log_odds[sets].sum(axis=1)
        best = max(best, float(scores.max()))
        if not len(kept := np.flatnonzero(scores > best - _NEGLIGIBLE)):
            break
        for n in kept:
            terms = zip(sets[n].tolist(), sizes[n].tolist(), strict=True)
            found.append((float(scores[n]), dict(terms)))
        beam = sets[np.argsort(-scores)[:_BEAM]].tolist()
    total = sum(math.exp(score - best) for score, _ in found)
    return [(math.exp(score - best) / total, sizes) for score, sizes in found]
