"""Hands batches to Dask, one for each free host or GPU, and records them as they come back.

The placement is only a wish. The locks in the tasks are what keeps measurements apart.
"""

import contextlib
import math
import time
from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.running.cluster import tasks
from benchjson.running.cluster import workers as cluster_workers
from benchjson.running.cluster.bundle import relative
from benchjson.running.cluster.workers import Cluster, ClusterError
from benchjson.running.local import Replication
from benchjson.running.measurements import Record
from benchjson.running.messages import Failed, GpuInfo
from benchjson.running.plan import PlannedState
from benchjson.running.process import decode_message

# Each batch starts processes of its own, and is what a lost worker costs.
_LARGEST_BATCH = 16
_BATCHES_PER_RESOURCE = 3


class _Running(Struct):
    future: Any
    resource: str
    numbers: list[int]
    workers: dict[str, GpuInfo | None]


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

    def run(self, waiting: list[int]) -> None:
        running: list[_Running] = []
        total, last_usable = len(waiting), time.monotonic()
        while waiting or running:
            self.cluster.refresh()
            resources = self._resources()
            if resources:
                last_usable = time.monotonic()
            elif time.monotonic() - last_usable > cluster_workers.PATIENCE_SECONDS:
                kind = "worker with a GPU" if self.on_gpu else "worker"
                raise ClusterError(
                    f"the cluster has had no {kind} for {cluster_workers.PATIENCE_SECONDS} s"
                )
            for resource in resources.keys() - {job.resource for job in running} if waiting else ():
                size = min(
                    math.ceil(total / len(resources) / _BATCHES_PER_RESOURCE), _LARGEST_BATCH
                )
                numbers, waiting = waiting[:size], waiting[size:]
                running += [self._submit(resource, resources, numbers)] if numbers else []
            finished = [job for job in running if job.future.done() and self._collect(job)]
            for job in finished:
                running.remove(job)
                waiting += [number for number in job.numbers if not self.record.states[number].done]
            self.record.while_waiting()
            time.sleep(0 if finished else cluster_workers.POLL_SECONDS)

    def _resources(self) -> dict[str, dict[str, GpuInfo | None]]:
        """A resource is a host or a GPU. Each comes with the workers that reach it."""
        resources: dict[str, dict[str, GpuInfo | None]] = {}
        for address, info in self.cluster.living.items():
            gpus: Sequence[GpuInfo | None] = info.inventory.gpus if self.on_gpu else [None]
            for gpu in gpus:
                resources.setdefault(str(gpu["uuid"]) if gpu else info.machine, {})[address] = gpu
        return resources

    def _submit(
        self, resource: str, resources: dict[str, dict[str, GpuInfo | None]], numbers: list[int]
    ) -> _Running:
        workers = {
            a: gpu for own in (*resources.values(), resources[resource]) for a, gpu in own.items()
        }
        states = msgspec.convert(
            msgspec.to_builtins([self.states[n] for n in numbers]), list[PlannedState]
        )
        for state in states:
            state.target.file = relative(state.target.file, self.root)
        request = msgspec.json.encode(tasks.Batch(states, self.replication, workers))
        future = self.cluster.client.submit(
            *(tasks.measure, self.cluster.packed, request),
            workers=list(resources[resource]),
            allow_other_workers=True,
            pure=False,
        )
        return _Running(future, resource, numbers, workers)

    def _collect(self, job: _Running) -> bool:
        """False if the result was lost with its worker, and Dask is making it again."""
        distributed = deps.require("distributed")
        try:
            with contextlib.suppress(TimeoutError, distributed.TimeoutError):
                self._record(job, *job.future.result(5))
                return True
        except distributed.KilledWorker:
            for number in job.numbers:
                failure = "every worker that measured it, or the states beside it, was lost"
                self.record.add(number, Failed(failure))
            return True
        except Exception as error:
            if job.future.status not in ("error", "cancelled"):
                raise
            raise ClusterError(f"a task on the cluster failed: {error!r}") from None
        return False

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
