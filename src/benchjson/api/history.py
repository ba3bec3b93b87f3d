"""`benchjson.history`."""

from collections.abc import Iterable
from functools import cache, partial
from typing import Any

from benchjson.analysis.history.order import in_order
from benchjson.analysis.history.series import make_series
from benchjson.analysis.history.snapshot import snapshot
from benchjson.analysis.history.steps import make_history
from benchjson.analysis.history.values import History, Series
from benchjson.analysis.metrics import parse_metric
from benchjson.analysis.observations import metric_not_recorded, unfinished_warning
from benchjson.api.config import load_config
from benchjson.api.inputs import PathLike, Reader, path_text
from benchjson.errors import InputError
from benchjson.results.discovery import RESULTS_DIRECTORY, printable_path
from benchjson.results.selection import BenchmarkFilter, parse_selection

USING_ALL = f"using all of {RESULTS_DIRECTORY}/"


def history(*paths: PathLike, **options: Any) -> History:
    """Put the runs in files and directories in order, and find where each state changed.

    `options` are `metric`, `higher_is_better`, `min_change`, `config`, `benchmarks`, `axes`,
    `jobs` and `progress`, as for `compare`.
    """
    return read_history(paths, **options)[0]


def read_history(
    paths: Iterable[PathLike],
    metric: str | None = None,
    higher_is_better: bool | None = None,
    min_change: float | None = None,
    config: PathLike | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    jobs: int | None = None,
    progress: bool = False,
) -> tuple[History, list[Series]]:
    settings = load_config(path_text(config))
    settings.override(min_change=min_change)
    wanted, selection = parse_metric(metric), parse_selection(benchmarks, axes)
    named = list(paths)
    warnings = [] if named else [USING_ALL]
    reader = Reader(partial(snapshot, wanted), wanted.needs_hints, jobs, progress)
    runs = in_order(reader.read_paths(named or [RESULTS_DIRECTORY], warnings), warnings)
    if not any(run.states for run in runs):
        raise metric_not_recorded(wanted, [tag for run in runs for tag in run.offered])
    warnings += [unfinished_warning(r.path) for r in runs if r.info and not r.info.complete]
    series = list(make_series(runs, selection, higher_is_better))
    if not series:
        raise InputError(
            "no selected state has a value above zero; choose other states or another --metric"
        )
    thresholds = cache(settings.thresholds)
    least_changes = [thresholds(one.benchmark).min_change for one in series]
    return make_history(runs, series, least_changes, list(map(printable_path, warnings))), series
