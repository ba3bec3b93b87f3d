"""`benchjson.run`, `benchjson.run_commits` and `benchjson.list_benchmarks`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from benchjson.analysis.tables import ListedState, file_tables
from benchjson.analysis.walltime import file_time, seconds_by_digest
from benchjson.errors import UsageError, Warnings
from benchjson.options import StateOptions, check_names
from benchjson.paths import PathLike, path_text
from benchjson.render.commits import CommitRow, CommitsReport
from benchjson.render.tables import RunReport, StateListReport
from benchjson.results import tags
from benchjson.results.inputs import Reader
from benchjson.results.model import Summary
from benchjson.results.reader import read_result
from benchjson.running.choices import Choices
from benchjson.running.run import RunOptions, open_runner, open_side, run_benchmarks
from benchjson.running.shards import Sharding
from benchjson.running.slow_states import naming_slow_states
from benchjson.suites.files import find_benchmark_files

if TYPE_CHECKING:
    from typing_extensions import Unpack


def run(
    *paths: PathLike,
    output: PathLike | None = None,
    processes: int | None = None,
    jobs: int = 1,
    shard: str | tuple[int, int] | None = None,
    balance: PathLike | None = None,
    cluster: str | None = None,
    send: Sequence[PathLike] = (),
    build: bool = True,
    counters: bool = False,
    samples: bool = True,
    force: bool = False,
    resume: bool = False,
    progress: bool = False,
    argv: Sequence[str] = (),
    **options: "Unpack[StateOptions]",
) -> RunReport:
    """Measure the benchmarks in files and directories, and write the result.

    `options` choose states (`benchmarks`, `axes`, `tags`, `keyword`, `marker`, `letters`,
    `without`, `devices`, `threads`) and set bench-run's limits (`min_time=2`, `batch=False`), with
    ratios as fractions.
    `per_benchmark` maps a benchmark pattern to devices, threads and limits for it alone.
    """
    check_names(options, StateOptions)
    how = RunOptions(
        output=path_text(output),
        processes=processes,
        jobs=jobs,
        cluster=cluster,
        send=[os.fspath(extra) for extra in send],
        build=build,
        counters=counters,
        samples=samples,
        force=force,
        resume=resume,
        progress=progress,
        argv=argv,
        paths=[os.fspath(path) for path in paths],
    )
    files, warnings = find_benchmark_files(paths), Warnings()
    with naming_slow_states(progress):
        path = run_benchmarks(files, Choices(options), _sharding(shard, balance), how, warnings)
    result = read_result(path, Summary)
    tables = file_tables(path, result).tables
    failed = sum(tags.is_failure(row.skip_reason) for table in tables for row in table.rows)
    return RunReport(path, result, tables, failed, warnings.texts())


def run_commits(
    *paths: PathLike,
    commits: str,
    every: int = 1,
    output: PathLike | None = None,
    processes: int | None = None,
    build: str | bool = True,
    trust_sides: bool = False,
    samples: bool = True,
    force: bool = False,
    progress: bool = False,
    argv: Sequence[str] = (),
    **options: "Unpack[StateOptions]",
) -> CommitsReport:
    """Measure today's benchmarks on each commit of `commits`, which is "A..B", for `history`.

    `output` is a directory, which gets a result per commit. `options` are those of `run`.
    """
    from benchjson.running.commit_run import Backfill
    from benchjson.running.commits import measure_commits

    check_names(options, StateOptions)
    how = RunOptions(
        output=path_text(output),
        processes=processes,
        build=build is True,
        samples=samples,
        force=force,
        progress=progress,
        argv=argv,
        paths=[os.fspath(path) for path in paths],
    )
    warnings, files = Warnings(), find_benchmark_files(paths)
    wanted = Backfill(files, Choices(options), how, build, trust_sides, warnings)
    with naming_slow_states(progress):
        done = measure_commits(commits, every, wanted)
    rows = [CommitRow(c.commit.hash, c.commit.subject, c.status, c.path, c.reason) for c in done]
    return CommitsReport(rows, sum(bool(row.reason) for row in rows), warnings.texts())


def list_benchmarks(
    *paths: PathLike,
    shard: str | tuple[int, int] | None = None,
    balance: PathLike | None = None,
    build: bool = True,
    **options: "Unpack[StateOptions]",
) -> StateListReport:
    """The states that `run` would measure with the same arguments."""
    check_names(options, StateOptions)
    files, sharding = find_benchmark_files(paths), _sharding(shard, balance)
    how = RunOptions(build=build)
    with (
        open_side(files, how, Warnings()) as (side, _),
        open_runner(side, files, Choices(options), how) as runner,
    ):
        plan, _ = sharding.take(runner.plan)
    return StateListReport(
        [
            ListedState(b.name, b.index, s.target.device, s.axes, b.pow2_axes, s.tags)
            for b in plan.benchmarks
            for s in b.states
        ]
    )


def _sharding(shard: str | tuple[int, int] | None, balance: PathLike | None) -> Sharding:
    if balance is None:
        return Sharding(shard, None)
    if shard is None:
        raise UsageError("--balance evens out shards, so it needs --shard I/N")
    return Sharding(shard, seconds_by_digest(Reader().results([balance], file_time)))
