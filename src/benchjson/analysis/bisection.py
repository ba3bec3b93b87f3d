"""From comparisons of commits to findings. See schemas/bisect.schema.json."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from benchjson.analysis.comparison import Row
from benchjson.analysis.rules import Rules
from benchjson.results.identity import grouped
from benchjson.results.view import Axes
from benchjson.stats.bisection import Doubt, Reading, Request, Search, Span, Step
from benchjson.stats.evidence import critical_t
from benchjson.stats.paired import ROW_ERROR_RATE
from benchjson.stats.verdict import Verdict

# A benchmark may read any file, so a commit of prose is only unlikely, and never ruled out.
_PROSE_WEIGHT = 0.02
_REASONS: dict[Doubt, str] = {
    "unmeasurable": "the commits between cannot be measured",
    "unconfirmed": "the likeliest commit was not confirmed against its parent",
    "unfinished": "the search ended before it had settled this range",
    "diffuse": "no single commit shows it; it is spread over several, or is noise",
}


class Finding(Struct, kw_only=True):
    """One step in one state. `change`, `low` and `high` are after / before - 1."""

    benchmark: str
    axes: Axes
    change: float | None
    low: float | None
    high: float | None
    commit: str | None  # only if it was confirmed against its parent
    candidates: list[str]  # the commits that it may lie in, the oldest first
    verdict: Verdict
    subject: str | None = None  # the commit's
    parent: str | None = None  # that it was confirmed against
    merge: str | None = None  # that brought it, if it was made on a branch
    reason: str | None = None  # why there is no commit, or why it is a merge
    row: Row | None = None  # the commit against its parent, as bench-ab has it
    overall: Row  # the state, between the two ends


class Bisection(Struct):
    findings: list[Finding]
    good: str
    bad: str
    counts: dict[Verdict, int]  # of all states, between the two ends
    comparisons: int
    subjects: dict[str, str]  # of every commit that is named here
    unmeasurable: dict[str, str]  # why, by commit
    unfinished: bool
    warnings: list[str]


class Question(NamedTuple):
    """Two commits to compare."""

    ref: str
    cmp: str
    states: Sequence[Row]
    errors: Sequence[float] | None  # that are small enough, by state; None asks for verdicts

    @property
    def name(self) -> str:
        """The same in every run that asks it."""
        states = [(s.benchmark, s.axes, s.device_id, s.metric_name) for s in self.states]
        return ascii([self.ref, self.cmp, self.errors is None, states])


class Answer(Struct):
    rows: list[Row]
    failure: str | None = None  # why there are none
    warnings: list[str] = []


class History(Protocol):
    """As `sides.lineage.Lineage` has them."""

    def fork(self, one: str, other: str) -> str | None: ...
    def line(self, first: str, last: str) -> list[str]: ...
    def parents(self, commit: str) -> list[str]: ...
    def between(self, first: str, last: str) -> list[str]: ...
    def only_prose(self, first: str, last: str) -> set[str]: ...


def row_for(state: Row, rows: Sequence[Row]) -> Row | None:
    key, metric = state.key, state.metric_name
    own = (row for row in rows if row.benchmark == state.benchmark and row.metric_name == metric)
    return next((row for row in own if row.key == key), None)


def reading_of(row: Row | None) -> Reading | None:
    if row is None or row.change is None or row.change <= -1:
        return None
    change = math.log1p(row.change)
    if row.low is None or row.high is None or row.low <= -1:
        return Reading(change, 1 + abs(change))  # it runs, and no more is known
    # The wider half has also paid for the other rows and for interim checks.
    half = min(math.log1p(row.high) - change, change - math.log1p(row.low))
    freedom = row.pairs - 1 if row.pairs and row.pairs > 1 else math.inf
    return Reading(change, max(half, 0) / critical_t(ROW_ERROR_RATE, freedom))


def vague_states(question: Question, rows: Sequence[Row]) -> Iterator[Row]:
    """Those for which more pairs would tell more."""
    for state, error in zip(question.states, question.errors or (), strict=True):
        reading = reading_of(row := row_for(state, rows))
        if row and row.pairs and reading and reading.error > error:
            yield state


class _Trail(NamedTuple):
    """The search for one state, along one line."""

    state: Row
    search: Search
    confirmations: dict[Span, Row]


class Bisector:
    """Searches for many states at once. Those that want the same comparison share it."""

    def __init__(self, history: History, ask: Callable[[Question], Answer], rules: Rules) -> None:
        self._history, self._ask, self._rules = history, ask, rules
        self.unmeasurable: dict[str, str] = {}
        self.interrupted = False

    def find(self, good: str, bad: str, ends: Sequence[Row]) -> list[Finding]:
        """For each FAST or SLOW row of `ends`. After Ctrl-C, the ranges so far."""
        changed = [row for row in ends if row.verdict in ("FAST", "SLOW")]
        findings = self._along(good, bad, changed, ends)
        return sorted(findings, key=lambda finding: changed.index(finding.overall))

    def _along(self, good: str, bad: str, states: list[Row], ends: Sequence[Row]) -> list[Finding]:
        line, prose = self._history.line(good, bad), self._history.only_prose(good, bad)
        weights = [_PROSE_WEIGHT if commit in prose else 1.0 for commit in line[1:]]
        trails, findings = [], []
        for state in states:
            row = row_for(state, ends)
            if row and (reading := reading_of(row)):
                least = math.log1p(self._rules.thresholds(state.benchmark).min_change)
                search = Search(weights, reading, least)
                trails.append(_Trail(state, search, {(0, len(weights)): row}))
            else:
                reason = "its figure is zero at one end, so there is no ratio to search by"
                findings.append(_range(state, self._history.between(good, bad), reason))
        while not self.interrupted and self._advance(line, trails):
            pass
        findings += [self._finding(line, t, step) for t in trails for step in t.search.steps()]
        same_commit = grouped(findings, lambda finding: finding.commit)
        return [finding for group in same_commit for finding in self._inside_merge(group)]

    def _advance(self, line: list[str], trails: list[_Trail]) -> bool:
        wanted = [(trail, request) for trail in trails if (request := trail.search.request())]
        groups = grouped(wanted, lambda item: (item[1].span, item[1].confirms))
        if not groups:
            return False
        # The widest first, so that a state that has fallen behind can join the others again.
        group = max(groups, key=lambda own: _urgency(own[0][1]))
        (first, last), confirms, _ = group[0][1]
        errors = None if confirms else [request.error for _, request in group]
        states = [trail.state for trail, _ in group]
        if not (answer := self._answer(Question(line[first], line[last], states, errors))):
            return False
        for trail, request in group:
            row = row_for(trail.state, answer.rows)
            reading = reading_of(row)
            agrees = bool(row and row.verdict == trail.state.verdict)
            trail.search.add(request, reading, agrees)
            if row and agrees and confirms:
                trail.confirmations[first, last] = row
            if last in trail.search.unmeasurable:
                why = answer.failure or (row and row.reason) or f"it lacks {trail.state.benchmark}"
                self.unmeasurable[line[last]] = why
        return True

    def _answer(self, question: Question) -> Answer | None:
        try:
            return None if self.interrupted else self._ask(question)
        except KeyboardInterrupt:
            self.interrupted = True
            return None

    def _finding(self, line: list[str], trail: _Trail, step: Step) -> Finding:
        commits = [c for a, b in step.spans for c in self._history.between(line[a], line[b])]
        found = _range(trail.state, commits, step.doubt and _REASONS[step.doubt])
        if len(step.spans) == 1 and (row := trail.confirmations.get(step.spans[0])):
            found.change, found.low, found.high = row.change, row.low, row.high
            if not step.doubt:
                found.parent, found.commit = (line[point] for point in step.spans[0])
                found.row, found.candidates = row, [found.commit]
        else:
            change, error = step.reading
            margin = critical_t(ROW_ERROR_RATE, math.inf) * error
            found.change, found.low, found.high = (
                math.expm1(change + shift) for shift in (0, -margin, margin)
            )
        return found

    def _inside_merge(self, findings: list[Finding]) -> list[Finding]:
        """`findings` name one commit. If it is a merge, look along each branch that it brought."""
        merge, parent = findings[0].commit, findings[0].parent
        if not (merge and parent) or len(parents := self._history.parents(merge)) < 2:
            return findings
        states, inner, unclear = [f.overall for f in findings], [], []
        for tip in (other for other in parents if other != parent):
            if (fork := self._history.fork(parent, tip)) == tip:
                continue
            answer = self._answer(Question(fork, tip, states, None)) if fork else None
            rows, changed = answer.rows if answer else [], []
            for finding in findings:
                row = row_for(finding.overall, rows)
                if row and row.verdict == finding.verdict:
                    changed.append(finding.overall)
                elif not (row and _falls_short(row, finding)):
                    unclear.append(finding)
            inner += self._along(fork, tip, changed, rows) if fork and changed else []
        found = [replace(finding, merge=merge) for finding in inner]
        for finding in findings:
            own = [f for f in inner if f.overall is finding.overall]
            if own and sum(_size(f.change) for f in own) >= _size(finding.change) / 2:
                continue
            if finding in unclear:
                reason = "it came with a merge, whose branch gave no verdict on its own"
                finding.candidates = self._history.between(parent, merge)
                finding = replace(finding, commit=None, parent=None, row=None, merge=merge)
            else:
                reason = "the merged branch does not explain it, so it arises in the merge itself"
            found.append(replace(finding, reason=reason))
        return found


def _urgency(request: Request) -> tuple[bool, int]:
    return not request.confirms, request.span[1] - request.span[0]


def _size(change: float | None) -> float:
    return abs(math.log1p(change or 0))


def _falls_short(row: Row, finding: Finding) -> bool:
    """Whether `row` rules out a change as large as the finding's."""
    if row.low is None or row.high is None or finding.change is None:
        return False
    return row.high < finding.change if finding.change > 0 else row.low > finding.change


def _range(state: Row, candidates: list[str], reason: str | None) -> Finding:
    return Finding(
        benchmark=state.benchmark,
        axes=state.axes,
        change=state.change,
        low=state.low,
        high=state.high,
        commit=None,
        candidates=candidates,
        verdict=state.verdict,
        reason=reason,
        overall=state,
    )
