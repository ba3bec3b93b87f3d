"""What every kind of interleaved comparison does: measure its pairs, and judge them."""

import os
import time
from collections.abc import Callable, Sequence
from functools import partial

from benchjson.analysis.compare import alarming_rows, compare_results, open_rows
from benchjson.analysis.comparison import Comparison, estimate_further_time
from benchjson.analysis.rules import Rules
from benchjson.errors import NothingToCompareError, Warnings
from benchjson.options import AbOptions
from benchjson.results.selection import Selection
from benchjson.results.writer import writing
from benchjson.running.ab.experiment import Experiment
from benchjson.running.ab.sequential import FILE_NAMES, Effort, Pairs, interleave
from benchjson.running.choices import Choices


def choices_and_rules(options: AbOptions, experiment: Experiment) -> tuple[Choices, Rules]:
    choices, rules = Choices(options), Rules(options, experiment.axis)
    if not experiment.command and any(metric.name == "memory" for metric in rules.metrics):
        choices.shared.setdefault("trace_memory", True)  # an estimate settles no row
    # Filters choose which benchmarks run, but can only choose among a program's rows.
    rules.selection = choices.selection if experiment.command else Selection()
    return choices, rules


def measure_pairs(
    pairs: Pairs,
    rules: Rules,
    budget: float | None,
    files: Sequence[str] = (),
    progress: bool = False,
    exhaust: bool = False,
    now: Callable[[], float] = time.monotonic,
) -> Effort:
    """And write the two `files`, if any are named. With `exhaust`, all the budget is spent."""
    check, alarming, effort = (
        partial(open_rows, rules, exhaust),
        partial(alarming_rows, rules),
        Effort(),
    )
    effort.complete = interleave(pairs, check, budget, progress, now, alarming, effort)
    if files:
        with writing(os.path.dirname(files[0])):
            pairs.write(files, effort.complete)
    return effort


def judge_pairs(
    pairs: Pairs,
    effort: Effort,
    labels: Sequence[str],
    rules: Rules,
    warnings: Warnings,
    budget_flag: str = "--budget ",
) -> Comparison:
    try:
        comparison = compare_results(
            *pairs.results(effort.complete), FILE_NAMES[1], rules, warnings
        )
    except NothingToCompareError:
        if effort.complete:
            raise
        raise KeyboardInterrupt("interrupted before anything was measured") from None
    comparison.ref, comparison.cmp = labels
    comparison.unfinished = [] if effort.complete else ["the run"]
    comparison.warnings = warnings.texts(without="unfinished run")  # there is no --resume
    estimate_further_time(comparison, effort.spent, effort.per_pair, budget_flag)
    return comparison
