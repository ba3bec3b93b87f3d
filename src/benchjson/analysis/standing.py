"""Where a series stands today, once all of its steps are taken together."""

import math

from benchjson.analysis.series import Series, Standing, Step
from benchjson.stats.evidence import LARGEST_LOG
from benchjson.stats.steps import LEAST_RUNS


def standing(series: Series, least_change: float) -> Standing:
    if not series.steps:
        return Standing("steady" if len(series.values) >= 2 * LEAST_RUNS else "brief")
    own = [step for step in series.steps if not step.machine]
    if not own:
        return Standing("machine", None, series.steps[-1])
    lasting: list[Step] = []
    for step in own:
        lasting.append(step)
        for start in reversed(range(len(lasting) - 1)):
            if _cancel_out(lasting[start:], least_change):
                del lasting[start:]
                break
    overall = math.expm1(min(sum(_log(step.change) for step in own), LARGEST_LOG))
    if not lasting:
        return Standing("undone", overall, own[-1])
    # An old gain must not hide a new loss, nor a small repair a large loss.
    is_worse = (sum(_log(step.change) for step in lasting) > 0) != series.higher_is_better
    verdict = "SLOW" if is_worse else lasting[-1].verdict
    cause = next((step for step in reversed(lasting) if step.verdict == verdict), lasting[-1])
    return Standing(verdict, overall, cause)


def _cancel_out(steps: list[Step], least_change: float) -> bool:
    """They lead back to where they began, as far as their intervals can tell."""
    doubt = math.hypot(*((_log(step.high) - _log(step.low)) / 2 for step in steps))
    sizes = [_log(step.change) for step in steps]
    return abs(sum(sizes)) <= min(max(doubt, math.log1p(least_change)), max(map(abs, sizes)) / 2)


def _log(change: float) -> float:
    return math.log1p(max(change, -1 + 1e-12))
