"""`benchjson.compare`."""

import os
from collections.abc import Iterable, Sequence
from functools import cache, partial

from msgspec.structs import replace

from benchjson.analysis.compare import compare_pairs
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.devices import DeviceChoice
from benchjson.analysis.matching import FilePair
from benchjson.analysis.metrics import parse_metric
from benchjson.analysis.observations import Observations, observe
from benchjson.analysis.rows import Rules
from benchjson.api.config import load_config, parse_fail_on
from benchjson.api.inputs import PathLike, Reader, path_text
from benchjson.api.pairing import read_pairs
from benchjson.results.discovery import Candidate, printable_path
from benchjson.results.selection import BenchmarkFilter, parse_selection


def compare(
    ref: PathLike | None = None,
    cmp: PathLike | None = None,
    *,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    min_change: float | None = None,
    same_within: float | None = None,
    fail_on: str | Iterable[str] | None = None,
    config: PathLike | None = None,
    changed: bool = False,
    threshold_diff: float = 0.0,
    ignore_devices: bool = False,
    reference_devices: Sequence[int] | None = None,
    compare_devices: Sequence[int] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Judge `cmp` against `ref`: two files or two directories.

    The options are those of bench-compare, with thresholds as fractions (0.05 for 5%).
    Raises a BenchjsonError unless every result on both sides was read.
    """
    settings = load_config(path_text(config))
    settings.override(min_change=min_change, same_within=same_within)
    rules = Rules(
        metric=parse_metric(metric),
        higher_is_better=higher_is_better,
        thresholds=cache(settings.thresholds),
        fail_on=settings.fail_on if fail_on is None else parse_fail_on(fail_on),
        selection=parse_selection(benchmarks, axes),
        devices=DeviceChoice(ignore_devices, reference_devices, compare_devices),
        changed_only=changed,
        hide_below=threshold_diff,
    )
    reader = Reader(partial(observe, rules.metric), rules.metric.needs_hints, jobs, progress)
    warnings: list[str] = []
    ref, cmp, pairs = read_pairs(path_text(ref), path_text(cmp), reader, warnings)
    _read_other_sources(
        pairs, replace(reader, digest=partial(observe, rules.metric, all_sources=True))
    )
    comparison = compare_pairs(printable_path(ref), printable_path(cmp), pairs, rules, warnings)
    comparison.warnings = list(map(printable_path, comparison.warnings))
    return comparison


def _read_other_sources(pairs: list[FilePair], reader: Reader[Observations]) -> None:
    """Each state was read for its best source only, which the other side may lack."""
    sides = [
        (pair, name, Candidate(side.path, pair.name, named=True))
        for pair in pairs
        if pair.ref and pair.cmp and len({*pair.ref.hints, *pair.cmp.hints}) > 1
        if _sources(pair.ref) != _sources(pair.cmp)
        for name, side in (("ref", pair.ref), ("cmp", pair.cmp))
        if os.path.isfile(side.path)
    ]
    outcomes = reader.read_each([candidate for _, _, candidate in sides]) if sides else []
    for (pair, name, _), observations in zip(sides, outcomes, strict=True):
        setattr(pair, name, observations)


def _sources(side: Observations) -> list[object]:
    return [(state.benchmark, state.axes, list(state.estimates)) for state in side.states]
