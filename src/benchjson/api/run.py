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
from benchjson.api.run_places import Place, Sharding, open_place
from benchjson.errors import BenchjsonError, UsageError
from benchjson.measure import provenance, schedule
from benchjson.measure.choices import make_choices
from benchjson.measure.files import find_benchmark_files
from benchjson.measure.journal import Header, Journal
from benchjson.measure.plan import Plan
from benchjson.measure.recorder import Recorder
from benchjson.results.model import Meta
from benchjson.results.selection import BenchmarkFilter
from benchjson.results.tags import is_failure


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
    jobs: int = 1,
    shard: str | tuple[int, int] | None = None,
    balance: PathLike | None = None,
    cluster: str | None = None,
    send: Sequence[PathLike] = (),
    samples: bool = True,
    force: bool = False,
    resume: bool = False,
    progress: bool = False,
    argv: Sequence[str] = (),
    **options: Any,
) -> Run:
    """Measure the benchmarks in files and directories, and write the result.

    `options` are `devices`, `threads`, `without` and bench-run's limits (`min_time=2`,
    `batch=False`), with ratios as fractions. `per_benchmark` maps a benchmark pattern to options
    for it alone.
    """
    for name, count in (("processes", processes), ("jobs", jobs)):
        if count is not None and count < 1:
            raise UsageError(f"{name} is {count}; give a count of at least 1")
    files = find_benchmark_files([os.fspath(path) for path in paths])
    choices = make_choices(benchmarks, axes, tags, letters, per_benchmark, **options)
    sharding, named = Sharding(shard, balance), path_text(output)
    checkout = provenance.describe_checkout(os.path.dirname(files[0]), [named] if named else [])
    path, finished = choose_output(named, checkout.commit, force, resume, sharding.suffix)
    if finished:
        return _report(path)

    with open_place(files, choices, jobs, cluster, [os.fspath(extra) for extra in send]) as place:
        effort = schedule.choose_effort(processes, len(place.plan.states))
        plan, own_share = sharding.take(place.plan)
        threads = [state.target.threads for state in plan.states]
        run_id = provenance.new_run_id()
        meta = provenance.run_meta(
            run_id, checkout, plan.versions, threads, effort.processes, argv=argv
        )
        assert meta.benchjson
        meta.benchjson = msgspec.structs.replace(meta.benchjson, shard=own_share, **place.machine)
        header = _header(meta, plan, place, provenance.code_fingerprint(files, checkout), path)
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
            with run_progress(recorder.tallies, effort.processes, progress) as recorder.on_visit:
                schedule.record_skips(plan.states, recorder)
                place.measure(plan.states, recorder, effort)
            recorder.finish()
        except (KeyboardInterrupt, BenchjsonError) as error:
            with contextlib.suppress(OSError):
                recorder.save()
            if isinstance(error, KeyboardInterrupt):
                raise Interrupted(f"interrupted; {kept}") from None
            raise BenchjsonError(f"{error}; {kept}") from None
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
    shard: str | tuple[int, int] | None = None,
    balance: PathLike | None = None,
    **options: Any,
) -> StateList:
    """The states that `run` would measure with the same arguments."""
    files = find_benchmark_files([os.fspath(path) for path in paths])
    choices = make_choices(benchmarks, axes, tags, letters, per_benchmark, **options)
    sharding = Sharding(shard, balance)
    with open_place(files, choices) as place:
        plan, _ = sharding.take(place.plan)
    return StateList(
        [
            ListedState(b.name, b.index, s.target.device, s.axes, b.pow2_axes, s.tags)
            for b in plan.benchmarks
            for s in b.states
        ]
    )


def _header(meta: Meta, plan: Plan, place: Place, code: str, path: str) -> Header:
    identities = [
        "cluster" if place.machine else plan.devices,  # there, each state brings its own
        *((b.name, [(s.device_id, s.axes) for s in b.states]) for b in plan.benchmarks),
    ]
    states = hashlib.sha256(msgspec.json.encode(identities)).hexdigest()
    return Header(meta, code, states, replacing=os.path.lexists(path))


def _check_resumable(path: str, earlier: Header, now: Header) -> None:
    assert earlier.meta.benchjson and now.meta.benchjson
    if earlier.code != now.code or earlier.meta.benchjson.versions != now.meta.benchjson.versions:
        raise UsageError(
            f"{path}: the code has changed since this run began; start over with --force"
        )
    if (earlier.states, earlier.meta.benchjson.shard) != (now.states, now.meta.benchjson.shard):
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
