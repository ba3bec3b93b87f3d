"""What bench-ab adds to a comparison: the winners of an axis, and a self-test's findings."""

from benchjson.analysis.comparison import Row, SelfTest, Winner
from benchjson.results.model import Scalar
from benchjson.results.view import without_axis
from benchjson.stats.summary import median


def find_winners(
    rows: list[Row], axis: str, baseline: Scalar, higher_is_better: bool
) -> list[Winner]:
    settings: dict[object, list[Row]] = {}
    for row in rows:
        others = without_axis(row.axes, axis)
        if row.change is not None:
            settings.setdefault((row.benchmark, row.device_id, others), []).append(row)

    winners = []
    sign = -1 if higher_is_better else 1
    for group in settings.values():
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
    reaches = [(r.high - r.low) / 2 for r in rows if r.low is not None and r.high is not None]
    return SelfTest(
        rows=len(reaches),
        false_alarms=sum(row.verdict in ("FAST", "SLOW") for row in rows),
        resolves=median(reaches) if reaches else None,
        resolves_worst=max(reaches, default=None),
    )


def _overlap(a: Row, b: Row) -> bool:
    return (a.low or 0) <= (b.high or 0) and (b.low or 0) <= (a.high or 0)
