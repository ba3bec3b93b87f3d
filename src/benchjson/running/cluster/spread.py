"""Hands batches to Dask, one for each free host or GPU, and records them as they come back.

The placement is only a wish. The locks in the tasks are what keeps measurements apart.
"""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct, field

from benchjson import deps
from benchjson.errors import some_of
from benchjson.results import tags
from benchjson.results.privacy import clean_text
from benchjson.running.cluster import tasks
from benchjson.running.cluster import workers as cluster_workers
from benchjson.running.cluster.bundle import relative
from benchjson.running.cluster.workers import Cluster, ClusterError
from benchjson.running.local import Replication
from benchjson.running.measurements import Record
from benchjson.running.messages import Failed, GpuInfo, Measured, Skipped
from benchjson.running.plan import PlannedState
from benchjson.running.process import decode_message, encode_message

# Each batch starts processes of its own, and is what a lost worker costs.
_LARGEST_BATCH = 16
_BATCHES_PER_RESOURCE = 3
_MOST_LOSSES = 3
_LOCK_SECONDS = 3600  # that other runs may keep a batch from starting
_STALL_SECONDS = 15  # then a batch that no worker runs is offered to the others


class _Running(Struct):
    future: Any
    resource: str
    numbers: list[int]
    workers: dict[str, GpuInfo | None]
    deadline: float  # by then its hang limits would have ended every state
    heard: float = field(default_factory=time.monotonic)  # when a worker was last running it
    checked: float = field(default_factory=time.monotonic)


def measure_on_cluster(
    cluster: Cluster,
    root: str,
    states: Sequence[PlannedState],
    record: Record,
    replication: Replication,
) -> None:
    """GPU states first, since a CPU state needs its host to itself."""
    for on_gpu in (True, False):
        waiting = [
            number
            for number, state in enumerate(states)
            if (state.target.device != "cpu") == on_gpu and not record.states[number].done
        ]
        _Phase(cluster, root, states, record, replication, on_gpu).run(waiting)


class _Phase(Struct):
    cluster: Cluster
    root: str
    states: Sequence[PlannedState]
    record: Record
    replication: Replication
    on_gpu: bool
    losses: Counter[int] = field(default_factory=Counter)  # of workers, by state
    last_progress: float = field(default_factory=time.monotonic)

    def run(self, waiting: list[int]) -> None:
        running: list[_Running] = []
        total = len(waiting)
        while waiting or running:
            self.cluster.refresh()
            resources = self._resources()
            for resource in resources.keys() - {job.resource for job in running} if waiting else ():
                size = min(
                    math.ceil(total / len(resources) / _BATCHES_PER_RESOURCE), _LARGEST_BATCH
                )
                numbers, waiting = waiting[:size], waiting[size:]
                running += [self._submit(resource, resources[resource], numbers)] if numbers else []
            ended = [
                job
                for job in running
                if (job.future.done() and self._collect(job)) or self._is_withdrawn(job)
            ]
            for job in ended:
                running.remove(job)
                waiting += [number for number in job.numbers if not self.record.states[number].done]
            self.record.while_waiting()
            self._check_progress(running)
            time.sleep(0 if ended else cluster_workers.POLL_SECONDS)

    def _is_withdrawn(self, job: _Running) -> bool:
        """Looks after a batch that is taking a while, and takes it back if it has stalled."""
        if time.monotonic() - job.checked < cluster_workers.ANSWER_SECONDS:
            return False
        activity, where = self.cluster.activity(job.future), some_of(job.workers)
        job.checked = now = time.monotonic()
        if now > job.deadline:
            raise ClusterError(f"a batch has outlasted its hang limits; restart {where}")
        if activity:
            job.heard = self.last_progress = now
            if activity == "locked out":
                self.cluster.announce(f"waiting for another measurement on the host of {where}")
        elif not job.future.done() or now - job.heard > _STALL_SECONDS:
            self.cluster.announce(f"waiting for the busy or silent worker(s) {where}")
            if now - job.heard > _STALL_SECONDS and self._has_alternative(job):
                job.future.release()
                self.cluster.ask_again()
                return True
        return False

    def _has_alternative(self, job: _Running) -> bool:
        return len(self.cluster.alive & self.cluster.ever_seen.keys() | job.workers.keys()) > 1

    def _check_progress(self, running: list[_Running]) -> None:
        kind = "worker with a GPU" if self.on_gpu else "worker"
        idle, patience = time.monotonic() - self.last_progress, cluster_workers.PATIENCE_SECONDS
        if idle > patience:
            raise ClusterError(f"the cluster has had no {kind} that takes work for {patience} s")
        if idle > cluster_workers.ANSWER_SECONDS and not (running or self._resources()):
            self.cluster.announce_wait(kind)

    def _resources(self) -> dict[str, dict[str, GpuInfo | None]]:
        """A resource is a host or a GPU. Each comes with the workers that reach it."""
        resources: dict[str, dict[str, GpuInfo | None]] = {}
        for address, info in self.cluster.living.items():
            gpus: Sequence[GpuInfo | None] = info.inventory.gpus if self.on_gpu else [None]
            for gpu in gpus:
                resources.setdefault(str(gpu["uuid"]) if gpu else info.machine, {})[address] = gpu
        return resources

    def _submit(
        self, resource: str, workers: dict[str, GpuInfo | None], numbers: list[int]
    ) -> _Running:
        """Other workers decline it, should Dask move it: they may be measuring already."""
        states = msgspec.convert(
            msgspec.to_builtins([self.states[n] for n in numbers]), list[PlannedState]
        )
        for state in states:
            state.target.file = relative(state.target.file, self.root)
        request = msgspec.json.encode(tasks.Batch(states, self.replication, workers))
        future = self.cluster.client.submit(
            *(_measure, self.cluster.packed, request),
            workers=list(workers),
            allow_other_workers=True,
            pure=False,
        )
        longest = sum(state.limits.seconds_until_hung for state in states)
        seconds = longest * self.replication.processes + _LOCK_SECONDS
        return _Running(future, resource, numbers, workers, time.monotonic() + seconds)

    def _collect(self, job: _Running) -> bool:
        """False if the result was lost with its worker, and Dask is making it again."""
        try:
            answer = self.cluster.result_of(job.future)
        except deps.require("distributed").KilledWorker:
            self._count_loss(job, _MOST_LOSSES)
            return True
        except Exception as error:
            if job.future.status not in ("error", "cancelled"):
                raise
            raise ClusterError(f"a task on the cluster failed: {error!r}") from None
        if answer is None:
            return False
        self._record(job, *answer)
        if answer[1]:
            self.last_progress = time.monotonic()
        else:  # declined
            self.cluster.refresh()
            if job.workers.keys() - self.cluster.alive:
                self._count_loss(job, 1)
            else:
                self.cluster.ask_again()  # Dask moved it off a busy worker
        return True

    def _count_loss(self, job: _Running, losses: int) -> None:
        for number in job.numbers:
            self.losses[number] += losses
            if self.losses[number] >= _MOST_LOSSES:
                failure = "every worker that measured it, or the states beside it, was lost"
                self.record.add(number, Failed(failure))

    def _record(self, job: _Running, address: str, runs: list[tuple[int, bytes]]) -> None:
        begun = set()
        for position, encoded in runs:
            run = decode_message(encoded)
            if position not in begun:
                begun.add(position)
                device = job.workers[address] or {
                    "id": 0,
                    "name": self.cluster.ever_seen[address].cpu,
                }
                run.hardware = {name: value for name, value in device.items() if name != "uuid"}
            self.record.add(job.numbers[position], run)


def _measure(packed: bytes, request: bytes) -> tuple[str, list[tuple[int, bytes]]]:
    """Runs in Dask's worker, the only place that knows its own host's and user's names."""
    address, encoded = tasks.measure(packed, request)
    runs = [(position, decode_message(message)) for position, message in encoded]
    for _, run in runs:
        if isinstance(run, Failed | Skipped):
            run.reason = clean_text(run.reason)
        for tag, reading in run.readings.items() if isinstance(run, Measured) else ():
            if isinstance(reading.value, str) and tag != tags.STOP_REASON:
                reading.value = clean_text(reading.value)
    return address, [(position, encode_message(run)) for position, run in runs]
