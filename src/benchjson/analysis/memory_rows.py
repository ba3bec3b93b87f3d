"""What a row of one call's peak memory needs beyond its verdict: an allowance for jitter."""

from benchjson.results.observations import Observation
from benchjson.stats import reasons
from benchjson.stats.evidence import Context, Estimate
from benchjson.stats.suite import Suite
from benchjson.stats.verdict import SAME_WITHIN_SEPARATE_CPU_RUNS, Judgement, Thresholds

# The interpreter's own frames, caches and free lists come and go by less than this.
_TRACED_JITTER = 1 << 10
# The resident set grows by whole arenas and huge pages, and not where old ones have room.
_RESIDENT_JITTER = 4 << 20
_RESIDENT_SHARE = 0.05
_OTHER_METHOD_SHARE = 0.5  # tracing misses the allocator's overhead, and sees untouched pages


def judge_memory(
    states: tuple[Observation, Observation],
    before: Estimate,
    after: Estimate,
    suite: Suite,
    thresholds: Thresholds,
    context: Context,
) -> Judgement:
    old, new = before.statistics["value"], after.statistics["value"]
    estimated = sum(state.memory_estimated for state in states)
    share = _RESIDENT_SHARE if estimated == 2 else _OTHER_METHOD_SHARE
    jitter = max(_RESIDENT_JITTER, share * min(old, new)) if estimated else _TRACED_JITTER
    if not abs(new - old) <= jitter:
        return suite.judge(before, after, "value", thresholds, context)
    # As no change at all, or 40 bytes against 20 would move the suite's geomean.
    found = suite.judge(before, before, "value", thresholds, context)
    if estimated and jitter > (thresholds.same_within or SAME_WITHIN_SEPARATE_CPU_RUNS) * old:
        return Judgement("UNSURE", reasons.MEMORY_ESTIMATED)
    if found.verdict == "SAME" and abs(new - old) > thresholds.min_change * old:
        found.reason = "within the allocator's jitter"
    return found
