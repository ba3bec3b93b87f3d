"""One state's figures from several runs, as the figures of one."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from benchjson import deps
from benchjson.results import sidecars, tags
from benchjson.results.making import make_datum, make_replicates, make_summary
from benchjson.results.model import Scalar, State, Summary
from benchjson.results.unwritten import InlineSamples
from benchjson.results.view import StateView, is_single_threaded, positive
from benchjson.stats.evidence import Replicate
from benchjson.stats.paired import looks_taken
from benchjson.stats.summary import median, percentile, pooled_stdev

_ADDED_UP = ("/sample_size", "/walltime", tags.CALLS, tags.THROTTLED)


class Repeat(NamedTuple):
    view: StateView
    run: str
    pair: int | None  # with `side`: this run was interleaved with one of the other side
    side: str | None


def pooled_state(repeats: list[Repeat], with_samples: bool) -> State[Summary]:
    """A failure in any run is the state's. A skip is, only if no run measured it."""
    failed = [r for r in repeats if tags.is_failure(r.view.skip_reason)]
    measured = [] if failed else [r for r in repeats if r.view.skip_reason is None]
    views = [repeat.view for repeat in measured or (failed or repeats)[:1]]
    samples = dict(_joined_samples(views)) if with_samples else {}
    own = {t: s for view in views for t, s in view.summaries.items() if t not in sidecars.KINDS}
    summaries = list(own.values())
    if len(measured) > 1 or (measured and measured[0].pair is not None):
        summaries = _pooled_summaries(own, measured, samples)
    summaries += (
        InlineSamples(tag, hide=True, samples=content) for tag, content in samples.items()
    )
    state: State[Summary] = replace(views[0].state, summaries=summaries)
    return state


def _joined_samples(views: list[StateView]) -> Iterator[tuple[str, bytes]]:
    """Only what every run has, since some runs' samples do not describe the pool."""
    for tag in sidecars.KINDS:
        found = [sidecars.find_sidecar(view, tag) for view in views]
        if all(sidecar and sidecar.path for sidecar in found):
            yield tag, b"".join(sidecar.read_bytes() for sidecar in found if sidecar)


def _pooled_summaries(
    own: dict[str, Summary], repeats: list[Repeat], samples: dict[str, bytes]
) -> list[Summary]:
    views = [repeat.view for repeat in repeats]
    values = {tag: _pooled_value(tag, views) for tag in own if not tag.startswith("bj/replicate/")}
    extra: list[Summary] = []
    for series in (series for series in tags.SERIES if f"{series}/mean" in own):
        values |= _spread(series, views, samples.get(tags.SAMPLE_TIMES.get(series, "")))
        replicates = [r for repeat in repeats for r in _replicates(repeat, series)]
        extra += make_replicates(series, replicates) if series in tags.TIMINGS else ()
        floors = [replicate.floor for replicate in replicates]
        if series == tags.CPU_ONLY and floors and all(floors):
            values.setdefault(tags.CPU_FLOOR, min(filter(None, floors)))
    if repeats[0].pair is not None:
        values[tags.LOOKS] = looks_taken(len(repeats))
    pooled = [
        replace(own[tag], data=[make_datum("value", value)])
        if tag in own
        else make_summary(
            tag, value, tag, "duration" if tag == tags.CPU_FLOOR else None, hidden=True
        )
        for tag, value in values.items()
        if value is not None
    ]
    return pooled + extra


def _pooled_value(tag: str, views: list[StateView]) -> Scalar | None:
    found = [value for view in views if (value := view.value(tag)) is not None]
    numbers = [value for value in found if not isinstance(value, str) and not math.isnan(value)]
    if not numbers:
        return "timeout" if "timeout" in found else next(iter(found), None)
    if tag.endswith(_ADDED_UP):
        return sum(numbers)
    if len(set(numbers)) == 1:
        return numbers[0]
    if tag.endswith(("/min", tags.CPU_FLOOR)):
        return min(numbers)
    if tag.endswith(("/max", tags.LOOKS, tags.PEAK_MEMORY)):
        return max(numbers)
    if tag.endswith("/mean"):  # each run counts once, however many samples it took
        return sum(numbers) / len(numbers)
    if tag in tags.RATES and min(numbers) > 0:  # the work over that mean time
        return len(numbers) / (sum(1 / rate for rate in numbers) or math.nan)
    return median(numbers)


def _spread(series: str, views: list[StateView], samples: bytes | None) -> dict[str, Scalar | None]:
    """The stdev holds the scatter between the runs too. Quartiles need the samples to be exact."""
    found: dict[str, Scalar | None] = {}
    parts = [part for view in views if (part := _size_mean_and_stdev(view, series))]
    if len(parts) == len(views) > 1 and (stdev := pooled_stdev(parts)) is not None:
        mean = sum(mean for _, mean, _ in parts) / len(parts)
        found = {"stdev/absolute": stdev, "stdev/relative": stdev / mean}
    if samples and f"{series}/median" in views[0].summaries:
        numpy = deps.require("numpy")
        ordered = numpy.sort(numpy.frombuffer(samples, "<f4"))
        q1, middle, q3 = (float(percentile(ordered, level)) for level in (25, 50, 75))
        found |= {"q1": q1, "median": middle, "q3": q3, "iqr/absolute": q3 - q1}
        found |= {"iqr/relative": (q3 - q1) / middle} if middle else {}
    return {f"{series}/{statistic}": value for statistic, value in found.items()}


def _size_mean_and_stdev(view: StateView, series: str) -> tuple[int, float, float | None] | None:
    size, mean = view.value(tags.sample_size(series)), positive(view.number(f"{series}/mean"))
    if not (isinstance(size, int) and size > 0 and mean):
        return None
    noise = view.number(f"{series}/stdev/relative")
    return size, mean, noise * mean if noise is not None and 0 <= noise < math.inf else None


def _replicates(repeat: Repeat, timing: str) -> Sequence[Replicate]:
    """A run's own processes, or else the run itself. In a pair, a whole run is one turn."""
    view, run, pair, side = repeat
    if pair is None and (own := view.replicates(timing)):
        return own
    if not (mean := positive(view.number(f"{timing}/mean"))):
        return ()
    middle = view.number(f"{timing}/median") or mean
    floor = None
    if timing == tags.CPU_ONLY and is_single_threaded(view.axes()):
        floor = view.number(tags.CPU_FLOOR) or (
            view.number(f"{timing}/min") if pair is None else None
        )
    steadiest = None if pair is None else mean if timing.endswith("/gpu") else floor or middle
    samples = view.value(tags.sample_size(timing))
    size = samples if isinstance(samples, int) and samples > 0 else 1
    return [Replicate(size, mean, middle, floor or None, None, run, pair, side, steadiest)]
