"""Where a run measures, on this machine or on a cluster, and which share of its states."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from benchjson import deps
from benchjson.analysis.walltime import file_time
from benchjson.api.inputs import PathLike, Reader
from benchjson.errors import UsageError
from benchjson.measure import schedule, shards
from benchjson.measure.choices import Choices
from benchjson.measure.lanes import measure_on_this_machine
from benchjson.measure.messages import Listing
from benchjson.measure.plan import Plan, PlannedState, make_plan
from benchjson.measure.process import Worker
from benchjson.results.model import Shard
from benchjson.stats.stopping import Limits


class Place(NamedTuple):
    plan: Plan
    measure: Callable[[Sequence[PlannedState], schedule.Record, schedule.Effort], None]
    machine: dict[str, Any]  # the fields of RunInfo, if it is not this one


class Sharding:
    def __init__(self, shard: str | tuple[int, int] | None, balance: PathLike | None) -> None:
        if balance is not None and shard is None:
            raise UsageError("--balance evens out shards, so it needs --shard I/N")
        self._shard = None if shard is None else shards.parse_shard(shard)
        self._walltimes = None if balance is None else _walltimes(balance)
        self.suffix = "-shard{}of{}".format(*self._shard) if self._shard else ""

    def take(self, plan: Plan) -> tuple[Plan, Shard | None]:
        return (
            shards.take_shard(plan, *self._shard, self._walltimes) if self._shard else (plan, None)
        )


@contextlib.contextmanager
def open_place(
    files: list[str],
    choices: Choices,
    jobs: int = 1,
    cluster: str | None = None,
    send: Sequence[str] = (),
) -> Iterator[Place]:
    patience = choices.options.get("hang_limit") or Limits().seconds_until_hung
    if cluster is not None:
        _check_fits_a_cluster(choices, jobs)
    elif send:
        raise UsageError("--send gives files to a cluster, so it needs --cluster ADDRESS")
    with Worker(1) as lister:
        found = schedule.list_benchmarks(
            lister, files, choices.may_use_gpus and not cluster, patience
        )
        if cluster is None:
            measure = partial(measure_on_this_machine, jobs=jobs, spare=lister)
            yield Place(make_plan(found, choices), measure, {})
            return
    with _on_cluster(cluster, found, files, choices, send, patience) as place:
        yield place


@contextlib.contextmanager
def _on_cluster(
    address: str,
    found: Listing,
    files: list[str],
    choices: Choices,
    send: Sequence[str],
    patience: float,
) -> Iterator[Place]:
    from benchjson.measure.cluster.bundle import make_bundle, relative
    from benchjson.measure.cluster.fleet import Fleet, connect
    from benchjson.measure.cluster.spread import measure_on_cluster

    bundle, root = make_bundle(files, found.local_code, send)
    with connect(address) as client:
        names = [relative(path, root) for path in files]
        fleet = Fleet(client, bundle, names, choices.may_use_gpus, patience)
        fleet.wait_until_known()
        surveys = list(fleet.surveys.values())
        richest = max(surveys, key=lambda survey: len(survey.listing.gpus)).listing
        # One GPU stands for all, since each state is measured once, on whichever is free.
        found.gpus, found.no_gpu_reason = (
            [gpu | {"id": 0} for gpu in richest.gpus[:1]],
            richest.no_gpu_reason,
        )
        found.versions = {name: v for name, v in richest.versions.items() if name != "driver"}
        machine = {
            name: getattr(surveys[0], name)
            if len({getattr(s, name) for s in surveys}) == 1
            else None
            for name in ("cpu", "cores", "system")
        }
        plan = make_plan(found, choices, surveys[0].cpu)
        yield Place(plan, partial(measure_on_cluster, fleet, root), machine)


def _check_fits_a_cluster(choices: Choices, jobs: int) -> None:
    deps.require("distributed")
    if jobs > 1:
        raise UsageError("--jobs is for this machine's GPUs; a cluster uses all of its own")
    for options in (choices.options, *choices.per_benchmark.values()):
        if re.search(r"\d", str(options.get("devices", ""))):
            raise UsageError("GPU ids mean nothing on a cluster; use --devices cpu, cuda or all")


def _walltimes(path: PathLike) -> dict[bytes, float]:
    seconds: dict[bytes, float] = {}
    for file in Reader(file_time).read_paths([path], []):
        for benchmark in file.benchmarks:
            for state in benchmark.states:
                key = shards.state_key(benchmark.name, state.axes)
                seconds[key] = seconds.get(key, 0.0) + state.times.walltime
    return seconds
