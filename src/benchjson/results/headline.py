"""The headline figure: the one number that stands for a state, and that a verdict is reached on.

On a GPU it is the mean, since the timer's ticks move a median. On a CPU, slow periods of the
machine only add time, so the more processes there are to choose from, the lower it can aim.
"""

from collections.abc import Sequence

from benchjson.stats.evidence import Estimate

# The floor is the 2nd percentile of the samples. Where one process records none, its minimum does.
STEADIEST_FIRST = ("floor", "min", "median")


def steadier_statistics(estimate: Estimate, among_runs: bool = False) -> Sequence[str]:
    """Those that stand for a state in preference to its mean, best first.

    `among_runs` says that it is one of many runs, as in a history, which replicate each other.
    """
    if estimate.behaviour == "cpu" and estimate.luck:  # a fifth of a second has no floor to trust
        return [name for name in ("median",) if name in estimate.statistics]
    if estimate.behaviour == "cpu" and (estimate.interleaved or estimate.replicated or among_runs):
        # Interleaving cancels the slow periods, so the usual call can stand for itself.
        wanted = ("median",) if estimate.interleaved else STEADIEST_FIRST
        return [name for name in wanted if name in estimate.statistics]
    return ()


def headline(estimate: Estimate) -> str:
    """The statistic, for an estimate that has any."""
    return next(iter(steadier_statistics(estimate) or estimate.statistics))


def shared_headline(a: Estimate, b: Estimate) -> str | None:
    """The statistic by which two states are set against each other."""
    for statistic in steadier_statistics(a):
        if statistic in steadier_statistics(b):
            return statistic
    for statistic in a.statistics:
        if statistic in b.statistics:
            return statistic
    return None
