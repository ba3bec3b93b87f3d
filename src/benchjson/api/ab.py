"""`benchjson.ab`."""

import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from benchjson.analysis.compare import alarming_rows, compare_results, hide_rows, open_rows
from benchjson.analysis.comparison import find_winners, self_test_findings
from benchjson.analysis.rules import Rules
from benchjson.errors import NothingToCompareError, Warnings
from benchjson.options import AbOptions, check_names
from benchjson.paths import PathLike, path_text
from benchjson.render.comparison import ComparisonReport
from benchjson.results.selection import Selection
from benchjson.results.writer import writing
from benchjson.running.ab.benchmarks import BenchmarkPairs
from benchjson.running.ab.experiment import Experiment, open_pairs
from benchjson.running.ab.sequential import FILE_NAMES, interleave
from benchjson.running.choices import Choices
from benchjson.running.output import reserved
from benchjson.sides.preparing import SideChoice

if TYPE_CHECKING:
    from typing_extensions import Unpack


def ab(
    *paths: PathLike,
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
    output: PathLike | None = None,
    force: bool = False,
    progress: bool = False,
    **options: "Unpack[AbOptions]",
) -> ComparisonReport:
    """Measure two sides interleaved, and judge them. `command` is bench-ab's `--exec`, and
    `build=False` its `--no-build`.

    `options` are those of `compare` (`metric`, `min_change`, ...) and of `run` (`tags`,
    `devices`, ...). After Ctrl-C it returns what is known, with `unfinished` set.
    """
    check_names(options, AbOptions)
    experiment = Experiment(
        paths=paths,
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
    choices, rules, warnings = Choices(options), Rules(options, axis), Warnings()
    if not command and any(metric.name == "memory" for metric in rules.metrics):
        choices.shared.setdefault("trace_memory", True)  # an estimate settles no row
    # Filters choose which benchmarks run, but can only choose among a program's rows.
    rules.selection = choices.selection if command else Selection()
    files = [] if output is None else [os.path.join(output, name) for name in FILE_NAMES]
    with (
        reserved(files, force),
        open_pairs(experiment, choices, warnings, progress) as (pairs, labels),
    ):
        check, alarming = partial(open_rows, rules, self_test), partial(alarming_rows, rules)
        complete = interleave(pairs, check, budget, progress, alarming=alarming)
        if output is not None:
            with writing(os.fspath(output)):
                pairs.write(files, complete)
    try:
        comparison = compare_results(*pairs.results(complete), FILE_NAMES[1], rules, warnings)
    except NothingToCompareError:
        if complete:
            raise
        raise KeyboardInterrupt("interrupted before anything was measured") from None
    comparison.ref, comparison.cmp = labels
    comparison.unfinished = [] if complete else ["the run"]
    comparison.warnings = warnings.texts(without="unfinished run")  # there is no --resume
    if axis and isinstance(pairs, BenchmarkPairs):
        comparison.winners = find_winners(comparison, axis, pairs.ref_states[0].axes[axis])
    if self_test:
        comparison.self_test = self_test_findings(comparison.rows)
    return ComparisonReport.of(hide_rows(comparison, rules))
