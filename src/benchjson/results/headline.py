"""The headline figure: the one number that stands for a state, and that a verdict is reached on.

On a GPU it is the mean, since the timer's ticks move a median. On a CPU, slow periods of the
machine only add time, so the more processes there are to choose from, the lower it can aim.
"""

from benchjson.stats.evidence import Estimate

# The floor is the 2nd percentile of the samples. Where one process records none, its minimum does.
STEADIEST_FIRST = ("floor", "min", "median")


def candidates(estimate: Estimate, among_runs: bool = False) -> list[str]:
    """The statistics that may stand for a state, best first.

    `among_runs` says that it is one of many runs, as in a history, which replicate each other.
    """
    statistics, steadier = estimate.statistics, list[str]()
    if estimate.behaviour == "cpu" and (estimate.interleaved or estimate.replicated or among_runs):
        # Interleaving cancels the slow periods, so the usual call can stand for itself.
        wanted = ("median",) if estimate.interleaved else STEADIEST_FIRST
        steadier = [name for name in wanted if name in statistics]
    return [*steadier, next(iter(statistics))]


def headline(estimate: Estimate) -> str:
    """The statistic, for an estimate that has any."""
    return candidates(estimate)[0]


def shared_headline(a: Estimate, b: Estimate) -> str | None:
    """The statistic by which two states are set against each other."""
    theirs = candidates(b)
    for statistic in candidates(a):
        if statistic in theirs:
            return statistic
    return next((statistic for statistic in a.statistics if statistic in b.statistics), None)
