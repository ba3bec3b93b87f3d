"""Whether a metric is better when it is higher: as the user says, or as the files show."""

from collections.abc import Collection

from benchjson.analysis.matching import MatchedPair
from benchjson.analysis.rules import Rules
from benchjson.errors import UsageError, Warnings
from benchjson.results.metrics import is_better_when_higher
from benchjson.stats.summary import time_power

_ADVICE = "pass --higher-is-better or --lower-is-better"
# Their authors have no way to give a figure a unit.
_WITHOUT_UNITS = {"Google Benchmark", "pytest-benchmark"}


def direction_of(rules: Rules, pairs: list[MatchedPair]) -> bool | None:
    """None if nothing tells."""
    # Among several metrics, the flag for a counter must not turn a time's verdicts around.
    if rules.higher_is_better is not None and len(rules.metrics) == 1:
        return rules.higher_is_better
    files = (file for pair in pairs for file in (pair.ref, pair.cmp) if file)
    known = {is_better_when_higher(*source) for file in files for source in file.units.items()}
    if known - {None}:
        return True in known
    if rules.higher_is_better is not None:
        return rules.higher_is_better
    powers = {
        time_power([ref.value, cmp.value], times)
        for pair in pairs
        for ref, cmp in pair.matches()
        if ref and cmp and ref.estimate and cmp.estimate
        for times in zip(ref.estimate.times, cmp.estimate.times, strict=False)
    } - {0}
    return powers == {-1} if len(powers) == 1 else None


def check_unknown_direction(
    metric: str, verdicts: Collection[str], harnesses: Collection[str], warnings: Warnings
) -> None:
    """`verdicts` took lower for better. A fall that passed on that guess could be a regression."""
    if "FAST" in verdicts or ("SLOW" in verdicts and not _WITHOUT_UNITS.isdisjoint(harnesses)):
        raise UsageError(f"{metric!r} changed, and nothing says which way is better; {_ADVICE}")
    _warn(metric, warnings)


def chosen_direction(chosen: bool | None, tag: str, unit: str | None, warnings: Warnings) -> bool:
    """For a table or a history, which gates nothing."""
    if chosen is None and (chosen := is_better_when_higher(tag, unit)) is None:
        _warn(tag, warnings)
    return bool(chosen)


def _warn(metric: str, warnings: Warnings) -> None:
    text = f"nothing says which way {metric!r} is better, so a rise is shown as worse; {_ADVICE}"
    warnings.add("provenance", text)
