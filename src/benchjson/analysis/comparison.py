"""A comparison as plain values, with what bench-ab adds. See schemas/compare.schema.json."""

import math
from collections.abc import Mapping

from msgspec import Struct

from benchjson.results.identity import StateKey, grouped, state_key
from benchjson.results.model import Scalar
from benchjson.results.view import Axes
from benchjson.stats import reasons
from benchjson.stats.paired import FIRST_CHECK
from benchjson.stats.suite import SuiteShift
from benchjson.stats.summary import median
from benchjson.stats.verdict import Verdict


class Cause(Struct, gc=False):
    """A function or a kernel. Times are its own seconds, and all figures are per timed call."""

    name: str
    file: str | None  # a kernel has none
    line: int | None  # in cmp, if that calls it
    in_diff: bool
    ref_time: float
    cmp_time: float
    ref_calls: float
    cmp_calls: float
    time_change: float  # cmp_time - ref_time + in_callees
    in_callees: float  # in the calls that an edited function added or dropped


class Row(Struct, gc=False):
    """One state on one device, by one metric. `change`, `low` and `high` are cmp / ref - 1."""

    file: str
    benchmark: str
    device: str
    axes: Axes
    metric: str | None = None
    statistic: str | None = None
    unit: str | None = None
    ref: float | None = None
    cmp: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict = "UNSURE"
    reason: str | None = None
    ref_noise: float | None = None  # stdev / mean
    cmp_noise: float | None = None
    ref_median: float | None = None  # only where the statistic is the floor
    cmp_median: float | None = None
    pairs: int | None = None  # of interleaved processes
    device_id: int | None = None  # ref's, where ref has the state
    cmp_device: str | None = None  # only if it is not `device`
    repeat: int = 1  # counts states that a file holds more than once
    pow2_axes: tuple[str, ...] = ()
    metric_name: str = "time"  # as --metric has it
    more_pairs: int | None = None  # that would probably settle an UNSURE row
    more_seconds: float | None = None  # what those would take, where they were just measured
    causes: tuple[Cause, ...] = ()  # bench-ab's, largest first
    causes_note: str | None = None  # why they explain little, or are missing

    @property
    def key(self) -> StateKey:
        return state_key(self.benchmark, self.axes, self.device_id, self.repeat)


class Winner(Struct):
    """The best value of an interleaved axis, at one setting of the other axes."""

    benchmark: str
    device: str
    axes: Axes
    pow2_axes: tuple[str, ...]
    values: list[Scalar]  # the best first, then those that cannot be told from it
    change: float | None  # the best's, against the baseline; None if that is the baseline
    metric_name: str = "time"


class MetricSummary(Struct):
    """One metric over all its rows."""

    name: str
    higher_is_better: bool
    geomean_change: float | None
    suite_shift: SuiteShift | None
    counts: dict[Verdict, int]  # of the verdicts that occur
    is_size: bool  # in bytes, so that text says LESS and MORE


class SelfTest(Struct):
    """What judging one side against itself shows about the machine."""

    rows: int
    false_alarms: int
    resolves: float | None  # half the width of the median row's interval
    resolves_worst: float | None


class Comparison(Struct):
    """Two files or directories, judged. Only `rows` is affected by hiding."""

    rows: list[Row]
    counts: dict[Verdict, int]
    geomean_change: float | None  # the first metric's, over states measured on both sides
    passed: bool
    unfinished: list[str]  # runs that were cut short; they fail any gate
    failed_on: list[Verdict]  # the verdicts that failed the gate, in a row or in `suite_shift`
    unsure_reasons: dict[str, int]
    hidden: int
    worst: list[Row]  # the worst few of the FAILED, SLOW and UNSURE rows
    higher_is_better: bool  # for the first metric
    ref: str
    cmp: str
    files: int  # pairs, and files that only one side has
    only_in_ref: list[str]
    only_in_cmp: list[str]
    warnings: list[str]
    winners: list[Winner] = []  # with --axis NAME
    self_test: SelfTest | None = None
    suite_shift: SuiteShift | None = None  # the worst of any metric
    least_certain: Row | None = None  # the UNSURE row that could hide the largest regression
    failed_on_both_sides: list[Row] = []  # SKIPPED, since cmp broke nothing
    beside: list[Row] = []  # a command's other figures, which are not part of the gate
    remedies: dict[str, str] = {}  # for each of `unsure_reasons`
    metrics: list[MetricSummary] = []
    is_gate: bool = True  # False with --axis NAME, unless --fail-on is given

    def is_better_when_higher(self, row: Row) -> bool:
        own = (metric.higher_is_better for metric in self.metrics if metric.name == row.metric_name)
        return next(own, self.higher_is_better)


def find_winners(comparison: Comparison, axis: str, baseline: Scalar) -> list[Winner]:
    judged = (row for row in comparison.rows if row.change is not None)

    winners = []
    for group in grouped(judged, lambda row: (row.key.without(axis), row.metric_name)):
        sign = -1 if comparison.is_better_when_higher(group[0]) else 1
        faster = [row for row in group if row.verdict == "FAST"]
        best = min(faster, key=lambda row: sign * (row.change or 0), default=None)
        if best:
            tied = [row for row in faster if _overlap(row, best) and row is not best]
            values = [row.axes[axis] for row in (best, *tied)]
        else:
            values = [baseline, *(row.axes[axis] for row in group if row.verdict != "SLOW")]
        first = group[0]
        others_by_name = {name: value for name, value in first.axes.items() if name != axis}
        change = best.change if best else None
        state = first.benchmark, first.device, others_by_name, first.pow2_axes
        winners.append(Winner(*state, values, change, first.metric_name))
    return winners


def estimate_further_time(
    comparison: Comparison, spent: float, per_pair: Mapping[StateKey | None, float], flag: str
) -> None:
    """Gives the UNSURE rows their `more_seconds`, and the budget for all of them as the remedy."""
    rows = [r for r in comparison.rows if r.reason in (reasons.FEW_PAIRS, reasons.PAIRS_VARY)]
    by_state: dict[StateKey | None, float] = {}
    for row in rows:
        key = row.key if row.key in per_pair else None  # one run of a program serves all its rows
        row.more_seconds = (row.more_pairs or 2 * FIRST_CHECK) * per_pair.get(key, 0.0)
        by_state[key] = max(by_state.get(key, 0.0), row.more_seconds)
    if more := math.ceil(sum(by_state.values())):
        text = f"about {more} s more would probably do; try {flag}{math.ceil(spent) + more}"
        comparison.remedies |= {str(row.reason): text for row in rows}


def self_test_findings(rows: list[Row]) -> SelfTest:
    half_widths = [(r.high - r.low) / 2 for r in rows if r.low is not None and r.high is not None]
    return SelfTest(
        rows=len(half_widths),
        false_alarms=sum(row.verdict in ("FAST", "SLOW") for row in rows),
        resolves=median(half_widths) if half_widths else None,
        resolves_worst=max(half_widths, default=None),
    )


def _overlap(a: Row, b: Row) -> bool:
    return (a.low or 0) <= (b.high or 0) and (b.low or 0) <= (a.high or 0)
