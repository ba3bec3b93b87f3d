"""What bench-ab adds to a comparison: its interim checks, winners and self-test."""

from typing import Any

from benchjson.analysis.compare import compare_results
from benchjson.analysis.comparison import Comparison, Row, SelfTest, Winner
from benchjson.analysis.rules import Rules
from benchjson.errors import Warnings
from benchjson.results.identity import StateKey, grouped
from benchjson.results.model import Result, Scalar
from benchjson.stats.summary import median


def open_rows(rules: Rules, exhaust: bool, ref: Result[Any], cmp: Result[Any]) -> set[StateKey]:
    """An interim check: the rows that further pairs could settle, or with `exhaust` narrow."""
    rows = compare_results(ref, cmp, "", rules, Warnings()).rows
    return {row.key for row in rows if row.pairs and (exhaust or row.verdict == "UNSURE")}


def find_winners(comparison: Comparison, axis: str, baseline: Scalar) -> list[Winner]:
    judged = (row for row in comparison.rows if row.change is not None)

    winners = []
    sign = -1 if comparison.higher_is_better else 1
    for group in grouped(judged, lambda row: row.key.without(axis)):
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
        winners.append(
            Winner(first.benchmark, first.device, others_by_name, first.pow2_axes, values, change)
        )
    return winners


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
