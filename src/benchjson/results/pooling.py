"""Several measurements of one state become one: a run's processes, or the runs that are merged."""

import math
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress, pairwise
from operator import itemgetter, mul
from typing import Any

from msgspec import Struct

from benchjson import deps
from benchjson.results import tags
from benchjson.results.model import Scalar
from benchjson.stats.evidence import Replicate
from benchjson.stats.replicated import at_usual_speed
from benchjson.stats.summary import FLOOR_PERCENTILE, median, percentile, pooled_stdev

Figures = dict[str, Scalar]  # by tag
Weights = Sequence[float] | None  # None: all count alike
Rule = Callable[[Sequence[float], Weights], float]


class Part(Struct, gc=False):
    """What one process, or one whole run, measured."""

    figures: Figures
    replicates: dict[str, Sequence[Replicate]]  # by timing, or by custom tag
    samples: dict[str, Any] = {}  # by series, if they were kept: an array, or NumPy's


def _total(values: Sequence[float], weights: Weights) -> float:
    return sum(values)


def _mean(values: Sequence[float], weights: Weights) -> float:
    if weights is None:
        return sum(values) / len(values)
    return float(sum(map(mul, values, weights)) / sum(weights))


def _work_over_mean_time(rates: Sequence[float], weights: Weights) -> float:
    if min(rates) <= 0:
        return median(rates)
    return 1 / (_mean([1 / rate for rate in rates], weights) or math.nan)


# The rule for each statistic, by the end of its tag. Any other number takes the median.
# Where every part has what it takes, `_exact_spread` then gives the stdev, quartiles and floor.
_RULES: dict[tuple[str, ...], Rule] = {
    ("/sample_size", "/walltime", tags.CALLS, tags.THROTTLED): _total,
    ("/min", tags.CPU_FLOOR): lambda values, _: min(values),
    ("/max", tags.INTERIM_CHECKS, tags.PEAK_MEMORY): lambda values, _: max(values),
    ("/mean", tags.CLOCK_SCALING): _mean,
    (*tags.RATES, *tags.OVER_GPU_TIME): _work_over_mean_time,
}
# Any other text is the first part's.
_TEXT_RULES: dict[str, Callable[[Sequence[str]], str]] = {
    tags.STOP_REASON: lambda texts: "timeout" if "timeout" in texts else texts[-1],
    tags.NOTES: lambda texts: "; ".join(dict.fromkeys("; ".join(texts).split("; "))),
    tags.EXIT_CODES: lambda texts: ",".join(sorted(set(",".join(texts).split(",")))),
}


def pool(parts: Sequence[Part], whole_runs: bool) -> Part:
    """In a mean each whole run counts once, and within a run each sample does."""
    pooled = Part({}, {})
    if any(tags.EXIT_CODES in part.figures for part in parts):
        for part in parts:
            part.figures.setdefault(tags.EXIT_CODES, "0")
    for tag, values in _columns([part.figures for part in parts]):
        rule, weights = _rule(tag), None
        if values[0] == values[-1] and rule is not _total and len(set(values)) == 1:
            pooled.figures[tag] = values[0]
            continue
        try:
            is_sound = not math.isnan(sum(values))
        except TypeError:
            is_sound = False
        numbers = values if is_sound else [v for v in values if type(v) is not str and v == v]
        if is_sound and rule is _mean and not whole_runs:
            series = tag.removesuffix("/mean")
            weights = [_size(part, series) or 1 for part in parts if tag in part.figures]
        pooled.figures[tag] = (
            rule(numbers, weights) if numbers else _TEXT_RULES.get(tag, itemgetter(0))(values)
        )
    for timing, own in _columns([part.replicates for part in parts]):
        pooled.replicates[timing] = list(chain(*own))
    for series in dict.fromkeys(chain(tags.SERIES, *(part.samples for part in parts))):
        if (mean := f"{series}/mean") in pooled.figures:
            _exact_spread(series, [part for part in parts if mean in part.figures], pooled)
    return pooled


def _columns(rows: list[dict[str, Any]]) -> Iterable[tuple[str, Sequence[Any]]]:
    """Each key, with its values in the rows that have it."""
    keys = list(rows[0])
    if all(list(row) == keys for row in rows[1:]):  # the usual case, and far quicker
        return zip(keys, zip(*map(dict.values, rows), strict=True), strict=True)
    return [(key, [row[key] for row in rows if key in row]) for key in dict.fromkeys(chain(*rows))]


@lru_cache(maxsize=4096)
def _rule(tag: str) -> Rule:
    own = (rule for endings, rule in _RULES.items() if tag.endswith(endings))
    return next(own, lambda values, _: median(values))


def _size(part: Part, series: str) -> int:
    """0 if unknown."""
    if series in part.samples:
        return len(part.samples[series])
    size = part.figures.get(tags.sample_size(series))
    return max(size, 0) if isinstance(size, int) else 0


def _exact_spread(series: str, parts: list[Part], pooled: Part) -> None:
    """Of all the samples together, so with the scatter between the parts."""
    figures, moments = pooled.figures, []
    mean_tag, noise_tag = f"{series}/mean", f"{series}/stdev/relative"
    for part in parts if len(parts) > 1 else ():
        mean, noise = number_in(part.figures, mean_tag), number_in(part.figures, noise_tag)
        if (size := _size(part, series)) and mean:
            moments.append((size, mean, None if noise is None else noise * mean))
    if len(moments) == len(parts) and (stdev := pooled_stdev(moments)) is not None:
        figures[f"{series}/stdev/absolute"] = stdev
        figures[noise_tag] = stdev / (number_in(figures, mean_tag) or math.nan)
    if not all(series in part.samples for part in parts) or f"{series}/median" not in figures:
        return
    ordered = _ordered([part.samples[series] for part in parts])
    q1, middle, q3 = (float(percentile(ordered, level)) for level in (25, 50, 75))
    found = {"q1": q1, "median": middle, "q3": q3, "iqr/absolute": q3 - q1}
    found |= {"iqr/relative": (q3 - q1) / middle} if middle else {}
    figures |= {f"{series}/{statistic}": value for statistic, value in found.items()}
    if series == tags.CPU_ONLY and (usual := _samples_at_usual_speed(parts)):
        figures[tags.CPU_FLOOR] = float(percentile(_ordered(usual), FLOOR_PERCENTILE))


def _samples_at_usual_speed(parts: list[Part]) -> list[Any]:
    """By process. Empty unless our own timer took them all: other tools' floors are minima."""
    replicates, samples = list[Replicate](), []
    for part in parts:
        own, times = part.replicates.get(tags.CPU_ONLY, ()), part.samples[tags.CPU_ONLY]
        ends = list(accumulate((r.samples for r in own), initial=0))
        if ends[-1] != len(times) or not all(r.core_probe or r.paired for r in own):
            return []
        replicates += own
        samples += [times[start:end] for start, end in pairwise(ends)]
    return list(compress(samples, at_usual_speed([r.core_probe for r in replicates])))


def _ordered(samples: list[Any]) -> Any:
    if isinstance(samples[0], array):  # from a worker; a run does without NumPy and its threads
        return sorted(chain(*samples))
    numpy = deps.require("numpy")
    return numpy.sort(numpy.concatenate(samples))


def custom_replicate(value: Scalar | None, **marks: Any) -> list[Replicate]:
    """One process's or run's value of a custom figure. Empty unless that is a finite number."""
    if isinstance(value, int | float) and abs(value) < 1e300:
        return [Replicate(1, float(value), float(value), **marks)]
    return []


def number_in(figures: Figures, tag: str) -> float | None:
    """None unless it is finite and at least zero."""
    value = figures.get(tag)
    return None if value is None or isinstance(value, str) or not 0 <= value < math.inf else value
