"""`benchjson.ab`."""

import os
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, cast

from benchjson.analysis.compare import (
    hide_rows,
    other_figures,
)
from benchjson.analysis.comparison import find_winners, self_test_findings
from benchjson.api.callables import ab_callables
from benchjson.api.causes import add_causes
from benchjson.api.pairs import choices_and_rules, judge_pairs, measure_pairs
from benchjson.errors import UsageError, Warnings
from benchjson.options import AbOptions, check_names
from benchjson.paths import PathLike, path_text
from benchjson.render.comparison import ComparisonReport
from benchjson.running.ab.benchmarks import BenchmarkPairs
from benchjson.running.ab.commands import CommandPairs
from benchjson.running.ab.experiment import Experiment, open_pairs
from benchjson.running.ab.sequential import FILE_NAMES
from benchjson.running.output import reserved
from benchjson.running.slow_states import naming_slow_states
from benchjson.sides.preparing import SideChoice

if TYPE_CHECKING:
    from typing_extensions import Unpack


def ab(
    *paths: PathLike | Callable[..., Any] | Mapping[str, Callable[..., Any]],
    setup: Callable[[], Any] | None = None,
    ref: PathLike | None = None,
    cmp: PathLike | None = None,
    ref_python: PathLike | None = None,
    cmp_python: PathLike | None = None,
    ref_env: Mapping[str, str] | None = None,
    cmp_env: Mapping[str, str] | None = None,
    build: str | bool | None = None,
    command: str | None = None,
    axis: str | None = None,
    baseline: str | int | float | None = None,
    self_test: bool = False,
    trust_sides: bool = False,
    budget: float | None = None,
    causes: bool = True,
    output: PathLike | None = None,
    force: bool = False,
    progress: bool = False,
    **options: "Unpack[AbOptions]",
) -> ComparisonReport:
    """Measure two sides interleaved, and judge them. `command` is bench-ab's `--exec`, and
    `build=False` its `--no-build`.

    Given functions, or a dict of them, it sets each against the first, in this process.
    `setup()` then makes their arguments anew for each pair.

    `options` are those of `compare` (`metric`, `min_change`, ...) and of `run` (`tags`,
    `devices`, ...). After Ctrl-C it returns what is known, with `unfinished` set.
    """
    began = time.monotonic()
    check_names(options, AbOptions)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        sides = ref, cmp, ref_python, cmp_python, ref_env, cmp_env, build, command, axis, baseline
        if self_test or any(given is not None for given in sides):
            raise UsageError("functions are their own sides; name no other side, axis or command")
        return ab_callables(paths, setup, budget, output, force, options)
    if setup:
        raise UsageError("setup= is for functions; a benchmark file has its own set-up")
    experiment = Experiment(
        paths=cast(tuple[PathLike, ...], paths),
        ref=SideChoice("ref", path_text(ref), path_text(ref_python), ref_env or {}),
        cmp=SideChoice("cmp", path_text(cmp), path_text(cmp_python), cmp_env or {}),
        build=True if build in (None, "") else build,
        command=command,
        axis=axis,
        baseline=None if baseline is None else str(baseline),
        self_test=self_test,
        trust_sides=trust_sides,
        budget=budget,
    )
    (choices, rules), warnings = choices_and_rules(options, experiment), Warnings()
    files = [] if output is None else [os.path.join(output, name) for name in FILE_NAMES]
    with (
        reserved(files, force),
        naming_slow_states(progress),
        open_pairs(experiment, choices, warnings, progress) as (pairs, labels),
    ):
        effort = measure_pairs(pairs, rules, budget, files, progress, exhaust=self_test)
        comparison = judge_pairs(pairs, effort, labels, rules, warnings)
        if causes and not (comparison.unfinished or self_test):
            add_causes(comparison, pairs, time.monotonic() - began, output)
    if isinstance(pairs, CommandPairs):
        comparison.beside = other_figures(*pairs.results(True), ("cpu", "memory"), rules)
    if axis and isinstance(pairs, BenchmarkPairs):
        comparison.winners = find_winners(comparison, axis, pairs.ref_states[0].axes[axis])
    if self_test:
        comparison.self_test = self_test_findings(comparison.rows)
    return ComparisonReport.of(hide_rows(comparison, rules))
