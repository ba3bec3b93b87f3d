"""What a row of one call's peak memory needs beyond its verdict: an allowance for jitter."""

from benchjson.results.observations import Observation
from benchjson.stats import reasons
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.suite import Suite
from benchjson.stats.verdict import Judgement, Thresholds

# The interpreter's own frames, caches and free lists come and go by less than this.
_TRACED_JITTER = 1 << 10
# The resident set grows by whole arenas, and by the copies that a growing list leaves behind.
_RESIDENT_JITTER = 2 << 20
_RESIDENT_SHARE = 0.4


def judge_memory(
    states: tuple[Observation, Observation],
    before: Estimate,
    after: Estimate,
    suite: Suite,
    thresholds: Thresholds,
    context: Context,
) -> Judgement:
    old, new = before.statistics["value"], after.statistics["value"]
    estimated = any(state.memory_estimated for state in states)
    jitter = max(_RESIDENT_JITTER, _RESIDENT_SHARE * min(old, new)) if estimated else _TRACED_JITTER
    if not abs(new - old) <= jitter:
        return suite.judge(before, after, "value", thresholds, context)
    # As no change at all, or 40 bytes against 20 would move the suite's geomean.
    found = suite.judge(before, before, "value", thresholds, context)
    if estimated:
        return Judgement(
            "UNSURE", reasons.MEMORY_ESTIMATED, new / old - 1 if old >= jitter else None
        )
    if found.verdict == "SAME" and abs(new - old) > thresholds.min_change * old:
        found.reason = "within the allocator's jitter"
    return found
