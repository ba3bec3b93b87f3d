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
from benchjson.measure.cluster import fleet as fleets
from benchjson.measure.cluster import tasks
from benchjson.measure.cluster.bundle import relative
from benchjson.measure.cluster.fleet import ClusterError, Fleet
from benchjson.measure.messages import Label, Visit
from benchjson.measure.plan import PlannedState
from benchjson.measure.schedule import Effort, Record

Gpu = dict[str, Label | bool]

# Each batch starts processes of its own, and is what a lost worker costs.
_LARGEST_BATCH = 16
_BATCHES_PER_PLACE = 3


class _Running(Struct):
    future: Any
    place: str
    numbers: list[int]
    workers: dict[str, Gpu | None]


def measure_on_cluster(
    fleet: Fleet, root: str, states: Sequence[PlannedState], record: Record, effort: Effort
) -> None:
    """GPU states first, since a CPU state needs its host to itself."""
    for on_gpu in (True, False):
        waiting = [
            number
            for number, state in enumerate(states)
            if (state.target.device != "cpu") == on_gpu and not record.tallies[number].done
        ]
        _Phase(fleet, root, states, record, effort, on_gpu).run(waiting)


class _Phase(Struct):
    fleet: Fleet
    root: str
    states: Sequence[PlannedState]
    record: Record
    effort: Effort
    on_gpu: bool

    def run(self, waiting: list[int]) -> None:
        running: list[_Running] = []
        total, last_usable = len(waiting), time.monotonic()
        while waiting or running:
            self.fleet.refresh()
            places = self._places()
            if places:
                last_usable = time.monotonic()
            elif time.monotonic() - last_usable > fleets.PATIENCE_SECONDS:
                kind = "worker with a GPU" if self.on_gpu else "worker"
                raise ClusterError(f"the cluster has had no {kind} for {fleets.PATIENCE_SECONDS} s")
            for place in places.keys() - {job.place for job in running} if waiting else ():
                size = min(math.ceil(total / len(places) / _BATCHES_PER_PLACE), _LARGEST_BATCH)
                numbers, waiting = waiting[:size], waiting[size:]
                running += [self._submit(place, places, numbers)] if numbers else []
            finished = [job for job in running if job.future.done() and self._collect(job)]
            for job in finished:
                running.remove(job)
                waiting += [
                    number for number in job.numbers if not self.record.tallies[number].done
                ]
            self.record.while_waiting()
            time.sleep(0 if finished else fleets.POLL_SECONDS)

    def _places(self) -> dict[str, dict[str, Gpu | None]]:
        """Each host or GPU, with the workers that reach it."""
        places: dict[str, dict[str, Gpu | None]] = {}
        for address, survey in self.fleet.surveys.items():
            gpus: Sequence[Gpu | None] = survey.listing.gpus if self.on_gpu else [None]
            for gpu in gpus:
                places.setdefault(str(gpu["uuid"]) if gpu else survey.machine, {})[address] = gpu
        return places

    def _submit(
        self, place: str, places: dict[str, dict[str, Gpu | None]], numbers: list[int]
    ) -> _Running:
        workers = {a: gpu for own in (*places.values(), places[place]) for a, gpu in own.items()}
        states = msgspec.convert(
            msgspec.to_builtins([self.states[n] for n in numbers]), list[PlannedState]
        )
        for state in states:
            state.target.file = relative(state.target.file, self.root)
        request = msgspec.json.encode(tasks.Batch(states, self.effort, workers))
        future = self.fleet.client.submit(
            *(tasks.measure, self.fleet.packed, request),
            workers=list(places[place]),
            allow_other_workers=True,
            pure=False,
        )
        return _Running(future, place, numbers, workers)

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
                self.record.add(number, Visit(failure=failure))
            return True
        except Exception as error:
            if job.future.status not in ("error", "cancelled"):
                raise
            raise ClusterError(f"a task on the cluster failed: {error!r}") from None
        return False

    def _record(self, job: _Running, address: str, visits: list[tuple[int, bytes]]) -> None:
        begun = set()
        for place, encoded in visits:
            visit = msgspec.json.decode(encoded, type=Visit)
            if place not in begun:
                begun.add(place)
                device = job.workers[address] or {
                    "id": 0,
                    "name": self.fleet.all_surveys[address].cpu,
                }
                visit.hardware = {name: value for name, value in device.items() if name != "uuid"}
            self.record.add(job.numbers[place], visit)
