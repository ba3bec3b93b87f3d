"""`benchjson.ab`."""

import contextlib
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from benchjson.analysis.ab import find_winners, self_test_findings
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.observations import unfinished_warning
from benchjson.api.ab_rounds import FILE_NAMES, AbRounds, BenchmarkRounds, ProgramRounds, Umpire
from benchjson.api.config import load_config, parse_fail_on
from benchjson.api.inputs import PathLike, path_text
from benchjson.api.outputs import check_writable
from benchjson.api.progress import ab_progress
from benchjson.errors import BenchjsonError, UsageError
from benchjson.measure.ab import programs
from benchjson.measure.ab.baseline import baseline_duels
from benchjson.measure.ab.contest import Contest
from benchjson.measure.ab.looks import default_budget, play_until_settled
from benchjson.measure.ab.scratch import scratch_directory
from benchjson.measure.ab.sides import SideChoice, prepare_sides
from benchjson.measure.choices import make_choices
from benchjson.measure.files import find_benchmark_files
from benchjson.measure.plan import make_plan
from benchjson.measure.process import THREAD_VARIABLES
from benchjson.measure.provenance import new_run_id, run_meta
from benchjson.results.selection import BenchmarkFilter

_PROGRAM_BUDGET = 120.0  # nothing is known of a program's suite before it has run
_JUDGING = ("metric", "higher_is_better", "min_change", "same_within", "fail_on", "config")
_DEVICE_CHOICES = ("ignore_devices", "reference_devices", "compare_devices")


def ab(
    *paths: PathLike,
    ref: PathLike | None = None,
    cmp: PathLike | None = None,
    ref_python: PathLike | None = None,
    cmp_python: PathLike | None = None,
    ref_env: Mapping[str, str] | None = None,
    cmp_env: Mapping[str, str] | None = None,
    build: str | None = None,
    command: str | None = None,
    axis: str | None = None,
    baseline: str | int | float | None = None,
    self_test: bool = False,
    trust_sides: bool = False,
    budget: float | None = None,
    output: PathLike | None = None,
    force: bool = False,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    changed: bool = False,
    threshold_diff: float = 0.0,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Measure two sides interleaved, and judge them. `command` is bench-ab's `--exec`.

    `options` are those of `compare` (`metric`, `min_change`, ...) and of `run` (`tags`,
    `devices`, ...). After Ctrl-C it returns what is known, with `unfinished` set.
    """
    choices = [
        SideChoice("ref", path_text(ref), path_text(ref_python), ref_env or {}),
        SideChoice("cmp", path_text(cmp), path_text(cmp_python), cmp_env or {}),
    ]
    _check_mode(choices, bool(paths), command, axis, baseline, self_test, budget)
    if self_test or axis:  # one side, against itself
        given = choices[0] if _is_given(choices[0]) else choices[1]
        choices = [
            SideChoice(name, given.source, given.python, given.env) for name in ("ref", "cmp")
        ]
    judging = {name: options.pop(name) for name in (*_JUDGING, *_DEVICE_CHOICES) if name in options}
    _check_judging(judging)
    for name in FILE_NAMES if output is not None else ():
        check_writable(os.path.join(output or "", name), force)
    files = [] if command else find_benchmark_files([os.fspath(path) for path in paths])
    wanted = make_choices(benchmarks, axes, **options)

    with scratch_directory() as scratch:
        sides = prepare_sides(choices[0], choices[1], build, scratch)
        labels = [side.label for side in sides]
        unchecked = trust_sides or self_test or bool(axis)
        if not (
            unchecked or len({(s.tree, s.python, frozenset(s.env.items())) for s in sides}) > 1
        ):
            raise UsageError(
                "both sides are the same; to measure this machine's noise, use --self-test"
            )
        run, warnings = new_run_id(), []
        rounds: AbRounds
        if command:
            if not unchecked:
                warnings = programs.check_runs_own_code(command, *sides)
            metas = [run_meta(run, side.checkout, {}, [], side=side.name) for side in sides]
            filtered = judging | {"benchmarks": benchmarks, "axes": axes}
            rounds = ProgramRounds(
                Umpire(metas, scratch, filtered, self_test),
                programs.ProgramContest(sides, command, scratch, run),
            )
            usual_budget = _PROGRAM_BUDGET
        else:
            contest = Contest(sides, files, unchecked)
            listing, versions = contest.listings(wanted.may_use_gpus)
            plan = make_plan(listing, wanted)
            plan, ref_states = (
                baseline_duels(plan, axis, str(baseline)) if axis else (plan, plan.states)
            )
            threads = [state.target.threads for state in plan.states]
            metas = [
                run_meta(run, s.checkout, v, threads, side=s.name)
                for s, v in zip(sides, versions, strict=True)
            ]
            rounds = BenchmarkRounds(
                Umpire(metas, scratch, judging, self_test), contest, plan, ref_states
            )
            usual_budget, warnings = (
                default_budget(len(ref_states), contest.start_seconds),
                contest.warnings,
            )

        complete = _play(rounds, budget or usual_budget, budget is None, progress)
        directory = scratch if output is None else os.fspath(output)
        try:
            rounds.write(directory, complete, with_samples=output is not None)
        except OSError as error:
            raise BenchjsonError(f"cannot write in {directory}: {error.strerror}") from None
        comparison = rounds.judge(directory, changed=changed, threshold_diff=threshold_diff)
        everything = rounds.judge(directory) if comparison.hidden else comparison

    if axis:
        labels = [f"{axis}={baseline}", f"each other {axis}"]
        comparison.winners = find_winners(
            everything.rows, axis, ref_states[0].axes[axis], everything.higher_is_better
        )
    if self_test:
        labels[0], comparison.self_test = "itself", self_test_findings(everything.rows)
    comparison.ref, comparison.cmp = labels
    no_use_here = set(map(unfinished_warning, comparison.unfinished))  # there is no --resume
    comparison.unfinished = [] if complete else ["the run"]
    comparison.warnings = warnings + [w for w in comparison.warnings if w not in no_use_here]
    return comparison


def _is_given(choice: SideChoice) -> bool:
    return bool(choice.source or choice.python or choice.env)


def _check_mode(
    choices: Sequence[SideChoice],
    has_paths: bool,
    command: str | None,
    axis: str | None,
    baseline: object,
    self_test: bool,
    budget: float | None,
) -> None:
    given = sum(map(_is_given, choices))
    if command is not None:
        programs.check_command(command)
    sets_threads = any(name in THREAD_VARIABLES for choice in choices for name in choice.env)
    for is_wrong, message in (
        (
            sets_threads and not command,
            "threads are an axis; compare them with --threads 1,2 --axis threads --baseline 1",
        ),
        (command and (has_paths or axis), "--exec takes the place of benchmark files and --axis"),
        ((axis is None) != (baseline is None), "--axis NAME and --baseline VALUE go together"),
        (axis and self_test, "choose one of --axis and --self-test"),
        (
            (axis or self_test) and given > 1,
            "--axis and --self-test use one side; give only that one",
        ),
        (
            not (axis or self_test or given),
            "say what to compare with: --ref REV, --ref-python, --ref-env, --axis or --self-test",
        ),
        (budget is not None and not 0 < budget < math.inf, "--budget needs seconds above 0"),
    ):
        if is_wrong:
            raise UsageError(message)


def _check_judging(judging: dict[str, Any]) -> None:
    """Now, rather than after minutes of measuring."""
    settings = load_config(path_text(judging.get("config")))
    settings.override(min_change=judging.get("min_change"), same_within=judging.get("same_within"))
    if judging.get("fail_on") is not None:
        judging["fail_on"] = parse_fail_on(judging["fail_on"]) or "never"


def _play(rounds: AbRounds, budget: float, budget_is_default: bool, progress: bool) -> bool:
    """False if it was interrupted."""
    try:
        with contextlib.ExitStack() as stack:
            if progress:
                rounds.on_progress = stack.enter_context(ab_progress(budget))
            play_until_settled(rounds, budget, budget_is_default)
    except KeyboardInterrupt:
        return False
    return True
