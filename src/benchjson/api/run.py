"""`benchjson.run` and `benchjson.list_benchmarks`."""

import contextlib
import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from benchjson.analysis.tables import ListedState, Run, StateList, file_tables
from benchjson.api.inputs import PathLike, load, path_text
from benchjson.api.progress import run_progress
from benchjson.api.run_output import choose_output
from benchjson.errors import BenchjsonError, UsageError
from benchjson.measure import provenance, schedule
from benchjson.measure.choices import Choices, make_choices
from benchjson.measure.files import find_benchmark_files
from benchjson.measure.journal import Header, Journal
from benchjson.measure.plan import Plan, make_plan
from benchjson.measure.process import Worker
from benchjson.measure.recorder import Recorder
from benchjson.results.selection import BenchmarkFilter
from benchjson.results.tags import is_failure
from benchjson.stats.stopping import Limits


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. The message says where the finished measurements are."""


def run(
    *paths: PathLike,
    output: PathLike | None = None,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    tags: Sequence[str] = (),
    letters: str | None = None,
    per_benchmark: Mapping[str, Mapping[str, Any]] | None = None,
    processes: int | None = None,
    samples: bool = True,
    force: bool = False,
    resume: bool = False,
    progress: bool = False,
    argv: Sequence[str] = (),
    **options: Any,
) -> Run:
    """Measure the benchmarks in files and directories, and write the result.

    `options` are `devices`, `threads` and bench-run's limits (`min_time=2`, `batch=False`), with
    ratios as fractions. `per_benchmark` maps a benchmark pattern to options for it alone.
    """
    if processes is not None and processes < 1:
        raise UsageError(f"processes is {processes}; give a count of at least 1")
    files = find_benchmark_files([os.fspath(path) for path in paths])
    choices = make_choices(benchmarks, axes, tags, letters, per_benchmark, **options)
    named = path_text(output)
    checkout = provenance.describe_checkout(os.path.dirname(files[0]), [named] if named else [])
    path, finished = choose_output(named, checkout.commit, force, resume)
    if finished:
        return _report(path)

    with Worker(1) as lister:
        plan = _plan(lister, files, choices)
        header = _header(plan, files, checkout, argv, processes, os.path.lexists(path))
        earlier = Journal(path).header() if resume else None
        if earlier:
            _check_resumable(path, earlier, header)
        recorder = Recorder(path, plan, earlier or header, samples)
        try:
            (recorder.resume if earlier else recorder.begin)()
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}; choose another -o") from None
        kept = f"what was measured is in {recorder.working}; run again with --resume to finish"
        try:
            with run_progress(recorder.tallies, processes, progress) as on_visit:
                schedule.measure_states(plan.states, recorder, processes, lister, on_visit)
            recorder.finish()
        except KeyboardInterrupt:
            with contextlib.suppress(OSError):
                recorder.save()
            raise Interrupted(f"interrupted; {kept}") from None
        except OSError as error:
            raise BenchjsonError(f"cannot go on: {error.strerror}; {kept}") from None
    return _report(path)


def list_benchmarks(
    *paths: PathLike,
    benchmarks: Iterable[BenchmarkFilter] = (),
    axes: Iterable[str] = (),
    tags: Sequence[str] = (),
    letters: str | None = None,
    per_benchmark: Mapping[str, Mapping[str, Any]] | None = None,
    **options: Any,
) -> StateList:
    """The states that `run` would measure with the same arguments."""
    files = find_benchmark_files([os.fspath(path) for path in paths])
    with Worker(1) as lister:
        plan = _plan(
            lister, files, make_choices(benchmarks, axes, tags, letters, per_benchmark, **options)
        )
    return StateList(
        [
            ListedState(b.name, b.index, s.target.device, s.axes, b.pow2_axes, s.tags)
            for b in plan.benchmarks
            for s in b.states
        ]
    )


def _plan(lister: Worker, files: list[str], choices: Choices) -> Plan:
    patience = choices.options.get("hang_limit") or Limits().seconds_until_hung
    return make_plan(
        schedule.list_benchmarks(lister, files, choices.may_use_gpus, patience), choices
    )


def _header(
    plan: Plan,
    files: list[str],
    checkout: provenance.Checkout,
    argv: Sequence[str],
    processes: int | None,
    replacing: bool,
) -> Header:
    threads = [state.target.threads for state in plan.states]
    meta = provenance.run_meta(
        provenance.new_run_id(),
        checkout,
        plan.versions,
        threads,
        processes or schedule.default_processes(len(threads)),
        argv=argv,
    )
    identities = [
        plan.devices,
        *((b.name, [(s.device_id, s.axes) for s in b.states]) for b in plan.benchmarks),
    ]
    states = hashlib.sha256(msgspec.json.encode(identities)).hexdigest()
    return Header(meta, provenance.code_fingerprint(files, checkout), states, replacing)


def _check_resumable(path: str, earlier: Header, now: Header) -> None:
    assert earlier.meta.benchjson and now.meta.benchjson
    if earlier.code != now.code or earlier.meta.benchjson.versions != now.meta.benchjson.versions:
        raise UsageError(
            f"{path}: the code has changed since this run began; start over with --force"
        )
    if earlier.states != now.states:
        began = " ".join(earlier.meta.argv or ()) or "other arguments"
        raise UsageError(
            f"{path}: this run began with other states or devices ({began}); "
            "give the same filters, or start over with --force"
        )


def _report(path: str) -> Run:
    result = load(path)
    tables = file_tables(path, result).tables
    return Run(
        path, result, tables, sum(is_failure(row.skip_reason) for t in tables for row in t.rows)
    )
