"""From pairs of files to a comparison: its rows, its counts and its gate."""

import heapq
import math
from collections import Counter
from typing import get_args

from benchjson.analysis.comparison import Comparison, Row
from benchjson.analysis.matching import FilePair, Match, match_states
from benchjson.analysis.metrics import is_better_when_higher
from benchjson.analysis.observations import check_metric_is_recorded, file_warnings
from benchjson.analysis.rows import Rules, judge_row
from benchjson.analysis.unmatched import nothing_shared
from benchjson.errors import NothingToCompareError
from benchjson.results.discovery import printable_path
from benchjson.stats.verdict import Verdict

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_UNCHANGED = ("SAME", "UNSURE", "SKIPPED")
_WORST_SHOWN: dict[Verdict, int] = {"FAILED": 5, "SLOW": 5, "UNSURE": 3}


def compare_pairs(
    ref_label: str, cmp_label: str, pairs: list[FilePair], rules: Rules, warnings: list[str]
) -> Comparison:
    """Empties the files of `pairs`."""
    files = [side for pair in pairs for side in (pair.ref, pair.cmp) if side]
    matches = [match_states(pair, rules.devices, warnings) for pair in pairs]
    # Counted before filtering, so that a row's verdict is the same however it is selected.
    contested = sum(
        1 for found in matches for m in found if m.ref and m.cmp and m.ref.timed and m.cmp.timed
    )
    if rules.selection.scopes:
        rules.selection.check_all_used([_identity(m) for found in matches for m in found])
        matches = [[m for m in found if rules.selection.holds(*_identity(m))] for found in matches]
    if not any(m.ref and m.cmp for found in matches for m in found):
        raise NothingToCompareError(nothing_shared(ref_label, cmp_label, pairs, matches))
    check_metric_is_recorded(rules.metric, files)

    higher_is_better = rules.higher_is_better
    if higher_is_better is None:
        higher_is_better = any(is_better_when_higher(*h) for f in files for h in f.hints.items())
    warnings += file_warnings(files)
    rows: list[Row] = []
    for file in files:
        file.states.clear()  # with the matches below, so that the rows can reuse their memory
    for pair, found in zip(pairs, matches, strict=True):
        rows += [judge_row(pair, m, rules, higher_is_better, max(contested, 1)) for m in found]
        found.clear()
    if rules.metric.name != "time" and not any(r.statistic or r.verdict == "FAILED" for r in rows):
        raise NothingToCompareError(
            f"no selected state records the metric {rules.metric.name!r} on both sides; "
            "choose another --metric"
        )

    by_verdict: dict[Verdict, list[Row]] = {verdict: [] for verdict in VERDICTS}
    for row in rows:
        by_verdict[row.verdict].append(row)
    shown = [row for row in rows if _is_shown(row, rules)]
    failed_on = [
        verdict for verdict in VERDICTS if verdict in rules.fail_on and by_verdict[verdict]
    ]
    unfinished = sorted({printable_path(file.path) for file in files if file.unfinished})
    return Comparison(
        rows=shown,
        counts={verdict: len(group) for verdict, group in by_verdict.items()},
        geomean_change=_geomean_change(rows),
        passed=not (failed_on or (unfinished and rules.fail_on)),
        unfinished=unfinished,
        failed_on=failed_on,
        unsure_reasons=dict(Counter(str(row.reason) for row in by_verdict["UNSURE"])),
        hidden=len(rows) - len(shown),
        worst=_worst(by_verdict, higher_is_better),
        higher_is_better=higher_is_better,
        ref=ref_label,
        cmp=cmp_label,
        files=len(pairs),
        only_in_ref=[pair.name for pair in pairs if not pair.cmp],
        only_in_cmp=[pair.name for pair in pairs if not pair.ref],
        warnings=list(dict.fromkeys(warnings)),
    )


def _identity(match: Match) -> tuple[str, int, dict[str, str | int | float]]:
    state = match.state
    return state.benchmark, state.benchmark_index, state.axes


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
