"""A whole bench-run: from the files and the choices to a finished result file."""

import contextlib
import hashlib
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from benchjson import __version__, deps
from benchjson.errors import BenchjsonError, UsageError, Warnings, some_of
from benchjson.options import check_count
from benchjson.results.model import Meta
from benchjson.results.writer import writing
from benchjson.running.choices import Choices
from benchjson.running.counters import count_states
from benchjson.running.journal import Header, Journal, Recorder
from benchjson.running.local import (
    Replication,
    checked_inventory,
    choose_replication,
    list_states,
    measure_here,
)
from benchjson.running.measurements import Record
from benchjson.running.messages import Skipped
from benchjson.running.output import choose_output
from benchjson.running.plan import Plan, PlannedState, make_plan
from benchjson.running.process import Worker
from benchjson.running.progress import announcer, run_progress
from benchjson.running.provenance import code_fingerprint, new_run_id, paths_in_tree, run_meta
from benchjson.running.shards import Sharding
from benchjson.sides.checks import Counterparts, replaced_module
from benchjson.sides.git import describe_commit
from benchjson.sides.preparing import Preparation, prepare_working_tree
from benchjson.sides.scratch import scratch_directory
from benchjson.sides.side import Side
from benchjson.sides.watch import CodeChangedError, Watch, digest_of
from benchjson.stats.stopping import Limits


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a run. The message says where the finished measurements are."""


class RunOptions(Struct, kw_only=True):
    """As `benchjson.run` takes them."""

    output: str | None = None
    processes: int | None = None
    jobs: int = 1
    cluster: str | None = None
    send: Sequence[str] = ()
    build: bool = True
    counters: bool = False
    samples: bool = True
    force: bool = False
    resume: bool = False
    progress: bool = False
    argv: Sequence[str] = ()
    paths: Sequence[str] = ()  # that the files were found in


class Runner(NamedTuple):
    """This machine or a cluster, with the plan that fits its devices."""

    plan: Plan
    measure: Callable[[Sequence[PlannedState], Record, Replication], None]
    machine: dict[str, Any]  # fields of RunInfo, if it is not this one


def run_benchmarks(
    files: list[str], choices: Choices, sharding: Sharding, options: RunOptions, warnings: Warnings
) -> str:
    """Returns the result's path."""
    check_count("processes", options.processes)
    check_count("jobs", options.jobs)
    if options.counters and options.cluster is not None:
        raise UsageError("--counters runs Nsight Compute on this machine, so not with --cluster")
    commit = describe_commit(os.path.dirname(files[0]), "HEAD").commit
    with contextlib.ExitStack() as stack:
        path, finished = stack.enter_context(
            choose_output(options.output, commit, options.force, options.resume, sharding.suffix)
        )
        if finished:
            return path
        side, watch = stack.enter_context(open_side(files, options, warnings))
        runner = stack.enter_context(open_runner(side, files, choices, options))
        replication = choose_replication(options.processes, len(runner.plan.states))
        plan, shard = sharding.take(runner.plan)
        threads = [state.target.threads for state in plan.states]
        meta = run_meta(
            new_run_id(),
            side.checkout,
            plan.versions,
            threads,
            replication.processes,
            argv=options.argv,
        )
        assert meta.benchjson
        paths = paths_in_tree(options.paths, side.tree) if side.checkout.commit else None
        meta.benchjson = replace(meta.benchjson, shard=shard, paths=paths, **runner.machine)
        header = _header(meta, plan, runner, code_fingerprint(files, side.checkout), path)
        earlier = Journal(path).header() if options.resume else None
        if earlier:
            _check_resumable(path, earlier, header)
        # First, so that a missing permission costs no measurements.
        counted = count_states(plan.states, side.variables(), warnings) if options.counters else {}
        recorder = Recorder(path, plan, earlier or header, options.samples)
        with writing(path, "choose another -o"):
            (recorder.resume if earlier else recorder.begin)()
        with _keeping_measurements(recorder):
            check_code = partial(
                _check_code, side, watch, Counterparts(side.files), recorder, warnings
            )
            check_code()
            if options.cluster is None:  # a cluster has its own copy by now
                recorder.before_adding = check_code
            with run_progress(recorder.states, replication.processes, options.progress) as show:
                recorder.on_progress = show
                for number, state in enumerate(plan.states):
                    if state.skip_reason and not recorder.states[number].done:
                        recorder.add(number, Skipped(state.skip_reason))
                for number, counters in counted.items():
                    recorder.add(number, counters)
                runner.measure(plan.states, recorder, replication)
            if options.cluster is None and recorder.info.commit and (edited := watch.edited()):
                recorder.info.dirty = True
                names = some_of(map(os.path.relpath, edited))
                warnings.add("provenance", f"{names} changed during the run, which is marked dirty")
            recorder.finish()
    return path


def _check_code(
    side: Side, watch: Watch, counterparts: Counterparts, recorder: Recorder, warnings: Warnings
) -> None:
    """A result must not name a commit whose code it did not time."""
    recorder.note_code(watch.check(loads := side.new_loads()))
    for load in loads if recorder.info.commit else ():
        if own := replaced_module(load, side, counterparts):
            recorder.info.commit = recorder.info.commit_time = recorder.info.dirty = None
            recorder.info.subject = recorder.info.parent = None
            text = f"{load.module} came from {load.path}, and not from the tree's {own}"
            return warnings.add("provenance", f"{text}, so no commit is recorded")


@contextlib.contextmanager
def open_side(
    files: list[str], options: RunOptions, warnings: Warnings
) -> Iterator[tuple[Side, Watch]]:
    with scratch_directory() as scratch:
        how = Preparation(scratch, files, options.build, warnings, announcer(options.progress))
        yield prepare_working_tree(how, [options.output] if options.output else [])


@contextlib.contextmanager
def open_runner(
    side: Side, files: list[str], choices: Choices, options: RunOptions
) -> Iterator[Runner]:
    patience = choices.shared.get("hang_limit") or Limits().seconds_until_hung
    if options.cluster is not None:
        _check_fits_a_cluster(choices, options.jobs)
    elif options.send:
        raise UsageError("--send gives files to a cluster, so it needs --cluster ADDRESS")
    new_worker = partial(Worker, env=side.variables())
    with new_worker(1) as lister:
        with_gpus = choices.may_use_gpus and not options.cluster
        found = checked_inventory(list_states(lister, new_worker, files, with_gpus, patience))
        if options.cluster is None:
            measure = partial(measure_here, jobs=options.jobs, new_worker=new_worker, spare=lister)
            yield Runner(make_plan(found, choices), measure, {})
            return
    from benchjson.running.cluster.bundle import make_bundle, relative
    from benchjson.running.cluster.spread import measure_on_cluster
    from benchjson.running.cluster.workers import Cluster, connect

    bundle, root = make_bundle(files, side, found.local_code, options.send)
    with connect(options.cluster) as client:
        names = [relative(path, root) for path in files]
        cluster = Cluster(client, bundle, names, choices.may_use_gpus, patience)
        cpu, machine = cluster.describe(found)
        yield Runner(
            make_plan(found, choices, cpu), partial(measure_on_cluster, cluster, root), machine
        )


@contextlib.contextmanager
def _keeping_measurements(recorder: Recorder) -> Iterator[None]:
    kept = f"what was measured is in {recorder.working}; run again with --resume to finish"
    try:
        yield
    except (KeyboardInterrupt, BenchjsonError) as error:
        with contextlib.suppress(OSError):
            recorder.save()
        if isinstance(error, KeyboardInterrupt):
            raise Interrupted(f"interrupted; {kept}") from None
        undo = ", once that is undone" * isinstance(error, CodeChangedError)
        raise BenchjsonError(f"{error}; {kept}{undo}") from None
    except OSError as error:
        raise BenchjsonError(f"cannot go on: {error.strerror}; {kept}") from None


def _check_fits_a_cluster(choices: Choices, jobs: int) -> None:
    deps.require("distributed")
    if jobs > 1:
        raise UsageError("--jobs is for this machine's GPUs; a cluster uses all of its own")
    for options in (choices.shared, *choices.per_benchmark.values()):
        if re.search(r"\d", str(options.get("devices", ""))):
            raise UsageError("GPU ids mean nothing on a cluster; use --devices cpu, cuda or all")


def _header(meta: Meta, plan: Plan, runner: Runner, code: str, path: str) -> Header:
    states = states_fingerprint(plan, on_cluster=bool(runner.machine))
    return Header(meta, code, states, replacing=os.path.lexists(path))


def states_fingerprint(plan: Plan, on_cluster: bool = False) -> str:
    identities = [
        "cluster" if on_cluster else plan.devices,  # there, each state brings its own
        *(
            (b.name, [(s.device_id, s.axes, s.limits.flush) for s in b.states])
            for b in plan.benchmarks
        ),
    ]
    return hashlib.sha256(msgspec.json.encode(identities)).hexdigest()


def _check_resumable(path: str, earlier: Header, now: Header) -> None:
    assert earlier.meta.benchjson and now.meta.benchjson
    if (version := earlier.meta.benchjson.version) != __version__:
        raise UsageError(
            f"{path}: benchjson {version} began this run; finish it with that version, "
            "or start over with --force"
        )
    if earlier.code != now.code or earlier.meta.benchjson.versions != now.meta.benchjson.versions:
        raise UsageError(
            f"{path}: the code has changed since this run began; start over with --force"
        )
    for file, digest in Journal(path).code().items():
        if digest_of(file) != digest:
            raise UsageError(
                f"{path}: the code has changed since this run began, in {os.path.relpath(file)}; "
                "undo that, or start over with --force"
            )
    if (earlier.states, earlier.meta.benchjson.shard) != (now.states, now.meta.benchjson.shard):
        began = " ".join(earlier.meta.argv or ()) or "other arguments"
        raise UsageError(
            f"{path}: this run began with other states, devices or --flush ({began}); "
            "give the same filters, or start over with --force"
        )
