"""What bench-ab was asked to set against what: the checks on that, and its sides made ready."""

import contextlib
import math
from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from benchjson.errors import UsageError, Warnings
from benchjson.paths import PathLike
from benchjson.running.ab.benchmarks import BenchmarkPairs
from benchjson.running.ab.commands import CommandPairs
from benchjson.running.ab.programs import ProgramPairs
from benchjson.running.ab.workers import WorkerPairs
from benchjson.running.choices import Choices
from benchjson.running.process import THREAD_VARIABLES
from benchjson.running.progress import announcer
from benchjson.sides.checks import Guard
from benchjson.sides.preparing import Preparation, SideChoice, prepare_sides
from benchjson.sides.scratch import scratch_directory
from benchjson.sides.side import PLACEHOLDER
from benchjson.suites.files import find_benchmark_files


class Experiment(Struct, kw_only=True):
    """As `benchjson.ab` takes it."""

    paths: Sequence[PathLike]
    ref: SideChoice
    cmp: SideChoice
    build: str | bool
    command: str | None
    axis: str | None
    baseline: str | None
    self_test: bool
    trust_sides: bool
    budget: float | None

    def __post_init__(self) -> None:
        _check_mode(self)


@contextlib.contextmanager
def open_pairs(
    wanted: Experiment, choices: Choices, warnings: Warnings, progress: bool
) -> Iterator[tuple[BenchmarkPairs | ProgramPairs | CommandPairs, list[str]]]:
    """The pairs to measure, and a label for each side."""
    ref, cmp, against_itself = wanted.ref, wanted.cmp, bool(wanted.self_test or wanted.axis)
    if against_itself:
        given = ref if ref.is_given else cmp
        ref, cmp = replace(given, name="ref"), replace(given, name="cmp")
    if wanted.command:
        _check_fits_a_program(choices)
    files = [] if wanted.command else find_benchmark_files(wanted.paths)
    with scratch_directory() as scratch:
        how = Preparation(
            scratch, files, wanted.build, warnings, announcer(progress), wanted.command or ""
        )
        sides, shared = prepare_sides(ref, cmp, how)
        labels = ["itself" if wanted.self_test else sides[0].label, sides[1].label]
        unchecked = wanted.trust_sides or against_itself
        if not unchecked and len({(s.tree, s.python, frozenset(s.env.items())) for s in sides}) < 2:
            raise UsageError(
                "both sides are the same; to measure this machine's noise, use --self-test"
            )
        guard = Guard(*sides, unchecked)
        if wanted.command:
            hang_limit = choices.shared.get("hang_limit")
            asked = sides, wanted.command, hang_limit, guard, warnings
            if PLACEHOLDER in wanted.command:
                yield ProgramPairs(*asked), labels
            else:
                with contextlib.closing(CommandPairs(*asked)) as timed:
                    yield timed, labels
            return
        baseline = (wanted.axis, str(wanted.baseline)) if wanted.axis else None
        if baseline:
            labels = ["=".join(baseline), f"each other {wanted.axis}"]
        with (
            contextlib.closing(WorkerPairs(sides, files, shared, guard)) as workers,
            contextlib.closing(BenchmarkPairs(workers, choices, baseline, warnings)) as pairs,
        ):
            yield pairs, labels


def _check_fits_a_program(choices: Choices) -> None:
    given = {name for name, value in choices.shared.items() if value is not None} - {"hang_limit"}
    given |= {name for own in choices.per_benchmark.values() for name in own}
    chosen = {"tag": choices.tags, "without": choices.without.scopes, "range": choices.letters}
    for expression in (choices.keyword, choices.marker):
        if expression.text:
            raise UsageError(f"{expression.flag} cannot reach --exec; put it in the command")
    for name in sorted(given | {name for name, value in chosen.items() if value}):
        flag = f"no-{name}" if name in ("batch", "trace") else name.replace("_", "-")
        raise UsageError(
            f"--{flag} cannot reach the program of --exec; put its own flag in the command"
        )


def _check_mode(wanted: Experiment) -> None:
    command, axis, self_test, budget = wanted.command, wanted.axis, wanted.self_test, wanted.budget
    given = wanted.ref.is_given + wanted.cmp.is_given
    sets_threads = any(name in THREAD_VARIABLES for name in (*wanted.ref.env, *wanted.cmp.env))
    for is_wrong, message in (
        (command is not None and not command.strip(), "--exec needs a command"),
        (
            sets_threads and not command,
            "threads are an axis; compare them with --threads 1,2 --axis threads --baseline 1",
        ),
        (
            command and (wanted.paths or axis),
            "--exec takes the place of benchmark files and --axis",
        ),
        (
            (axis is None) != (wanted.baseline is None),
            "--axis NAME and --baseline VALUE go together",
        ),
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
