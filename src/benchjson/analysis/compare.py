"""From pairs of files to a comparison: its rows, its counts and its gate."""

import heapq
import math
from collections import Counter
from typing import Any

from msgspec.structs import replace

from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.matching import Match, MatchedPair, either, match_pair, nothing_shared
from benchjson.analysis.rows import judge_row
from benchjson.analysis.rules import VERDICTS, Rules
from benchjson.errors import NothingToCompareError, Warnings
from benchjson.paths import printable_path
from benchjson.results.metrics import is_better_when_higher
from benchjson.results.model import Result
from benchjson.results.observations import check_files, observe
from benchjson.results.pairs import FilePair
from benchjson.stats import reasons
from benchjson.stats.verdict import Verdict

_UNCHANGED = ("SAME", "UNSURE", "SKIPPED")
_WORST_SHOWN: dict[Verdict, int] = {"FAILED": 5, "SLOW": 5, "UNSURE": 3}


def compare_pairs(
    ref: str, cmp: str, pairs: list[MatchedPair], rules: Rules, warnings: Warnings
) -> Comparison:
    """`ref` and `cmp` name the sides."""

    def selected_matches(pair: MatchedPair) -> list[Match]:
        if not rules.selection.scopes:
            return pair.matches()
        return [
            match for match in pair.matches() if rules.selection.holds(*either(match).filtered_by)
        ]

    files = [side for pair in pairs for side in (pair.ref, pair.cmp) if side]
    if rules.selection.scopes:
        rules.selection.check_all_used(
            [either(m).filtered_by for pair in pairs for m in pair.matches()]
        )
    if not any(all(match) for pair in pairs for match in selected_matches(pair)):
        matches = [match for pair in pairs for match in selected_matches(pair)]
        raise NothingToCompareError(nothing_shared(ref, cmp, pairs, matches))
    for text in (text for pair in pairs for text in pair.warnings):
        warnings.add("unlike sides", text)
    check_files(rules.metric, files, warnings)
    higher_is_better = rules.higher_is_better
    if higher_is_better is None:
        sources = {source for file in files for source in file.units.items()}
        higher_is_better = any(is_better_when_higher(*source) for source in sources)
    # Counted before filtering, so that a row's verdict is the same however it is selected.
    count = max(sum(pair.rows for pair in pairs), 1)
    rows: list[Row] = []
    for pair in pairs:
        rows += [judge_row(pair, m, rules, higher_is_better, count) for m in selected_matches(pair)]
        pair.packed = []  # so that the rows can reuse the memory
    if rules.metric.name != "time" and not any(map(_decides_anything, rows)):
        raise NothingToCompareError(
            f"no selected state records the metric {rules.metric.name!r} on both sides; "
            "choose another --metric"
        )
    by_verdict: dict[Verdict, list[Row]] = {verdict: [] for verdict in VERDICTS}
    for row in rows:
        by_verdict[row.verdict].append(row)
    failed_on = [verdict for verdict in rules.fail_on if by_verdict[verdict]]
    unfinished = sorted({printable_path(file.path) for file in files if file.unfinished})
    return Comparison(
        rows=rows,
        counts={verdict: len(group) for verdict, group in by_verdict.items()},
        geomean_change=_geomean_change(rows),
        passed=not (failed_on or (unfinished and rules.fail_on)),
        unfinished=unfinished,
        failed_on=failed_on,
        unsure_reasons=dict(Counter(str(row.reason) for row in by_verdict["UNSURE"])),
        hidden=0,
        worst=_worst(by_verdict, higher_is_better),
        higher_is_better=higher_is_better,
        ref=printable_path(ref),
        cmp=printable_path(cmp),
        files=len(pairs),
        only_in_ref=[pair.name for pair in pairs if not pair.cmp],
        only_in_cmp=[pair.name for pair in pairs if not pair.ref],
        warnings=warnings.texts(),
    )


def compare_results(
    ref: Result[Any], cmp: Result[Any], name: str, rules: Rules, warnings: Warnings
) -> Comparison:
    """Two results in memory, judged as their files would be if cmp's were called `name`."""
    before = observe(rules.metric, "every source", "ref", ref)
    pair = FilePair(name, before, observe(rules.metric, "every source", "cmp", cmp))
    return compare_pairs("ref", "cmp", [match_pair(rules, pair)], rules, warnings)


def hide_rows(comparison: Comparison, rules: Rules) -> Comparison:
    shown = [row for row in comparison.rows if _is_shown(row, rules)]
    return replace(comparison, rows=shown, hidden=len(comparison.rows) - len(shown))


def _decides_anything(row: Row) -> bool:
    if row.verdict == "UNSURE":
        return row.reason not in (reasons.NO_METRIC, reasons.NO_SAMPLES)
    return row.verdict in ("FAST", "SLOW", "SAME", "FAILED")


def _is_shown(row: Row, rules: Rules) -> bool:
    if rules.changed_only and row.verdict in _UNCHANGED:
        return False
    return row.change is None or abs(row.change) >= rules.hide_below


def _geomean_change(rows: list[Row]) -> float | None:
    logs = [math.log1p(r.change) for r in rows if r.change is not None and r.change > -1]
    return math.expm1(math.fsum(logs) / len(logs)) if logs else None


def _worst(by_verdict: dict[Verdict, list[Row]], higher_is_better: bool) -> list[Row]:
    def harm(row: Row) -> float:
        if row.change is None:
            return -math.inf
        return -row.change if higher_is_better else row.change

    return [
        row
        for verdict, count in _WORST_SHOWN.items()
        for row in heapq.nlargest(count, by_verdict[verdict], key=harm)
    ]
