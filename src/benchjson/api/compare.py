"""`benchjson.compare`."""

import os
from collections.abc import Iterable, Sequence
from functools import partial

from benchjson.analysis.compare import compare_pairs, hide_rows
from benchjson.analysis.matching import match_pair
from benchjson.analysis.rules import Rules
from benchjson.analysis.within import compare_within
from benchjson.errors import UsageError
from benchjson.options import BenchmarkFilter, VerdictOptions
from benchjson.paths import PathLike, path_text
from benchjson.render.comparison import ComparisonReport
from benchjson.results.inputs import Reader
from benchjson.results.observations import observe_each
from benchjson.results.pairs import choose_sides, read_pairs


def compare(
    ref: PathLike | None = None,
    cmp: PathLike | None = None,
    *,
    metric: str | Sequence[str] | None = None,
    axis: str | None = None,
    baseline: str | int | float | None = None,
    higher_is_better: bool | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    min_change: float | None = None,
    same_within: float | None = None,
    fail_on: str | Iterable[str] | None = None,
    config: PathLike | None = None,
    only: str | Iterable[str] | None = None,
    changed: bool = False,
    threshold_diff: float = 0.0,
    ignore_devices: bool = False,
    reference_devices: Sequence[int] | None = None,
    compare_devices: Sequence[int] | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> ComparisonReport:
    """Judge `cmp` against `ref`: two files or two directories.

    With `axis`, `ref` is the only file, and each other value is judged against `baseline`.
    The options are those of bench-compare, with thresholds as fractions (0.05 for 5%).
    Raises a BenchjsonError unless every result on both sides was read.
    """
    options = VerdictOptions(
        metric=metric,
        higher_is_better=higher_is_better,
        benchmarks=benchmarks,
        axes=axes,
        min_change=min_change,
        same_within=same_within,
        fail_on=fail_on,
        config=config,
        only=only,
        changed=changed,
        threshold_diff=threshold_diff,
        ignore_devices=ignore_devices,
        reference_devices=reference_devices,
        compare_devices=compare_devices,
    )
    rules, reader = Rules(options, axis), Reader(jobs, progress)
    if (axis is None) != (baseline is None):
        raise UsageError(
            "--axis NAME and --baseline VALUE go together; to filter, write --axis NAME=VALUES"
        )
    if axis is None:
        return read_comparison(ref, cmp, rules, reader)
    if cmp is not None or (ref is not None and os.path.isdir(ref)):
        raise UsageError(f"--axis {axis} compares within one result; name one file")
    with_labels = any(one.needs_labels for one in rules.metrics)
    read = partial(observe_each, rules.metrics, "every source")
    [by_metric] = reader.results([] if ref is None else [ref], read, with_labels)
    comparison = compare_within(by_metric, axis, str(baseline), rules, reader.warnings)
    return ComparisonReport.of(hide_rows(comparison, rules))


def read_comparison(
    ref: PathLike | None, cmp: PathLike | None, rules: Rules, reader: Reader
) -> ComparisonReport:
    sides = choose_sides(path_text(ref), path_text(cmp), reader.warnings)
    pairs = read_pairs(*sides, rules.metrics, partial(match_pair, rules), reader)
    comparison = compare_pairs(*sides, pairs, rules, reader.warnings)
    return ComparisonReport.of(hide_rows(comparison, rules))
