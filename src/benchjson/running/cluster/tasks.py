"""What runs in Dask's workers. Each task takes its locks, and starts processes as bench-run does.

Arguments and results travel as msgspec's bytes, so that nothing but these functions is pickled.
"""

import contextlib
import os
import platform
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from functools import partial

import msgspec
from msgspec import Struct

from benchjson import __version__, deps
from benchjson.running import provenance
from benchjson.running.cluster.bundle import Bundle
from benchjson.running.local import Replication, list_states, measure_states
from benchjson.running.measurements import Measurements
from benchjson.running.messages import Failed, GpuInfo, Inventory, ProcessRun
from benchjson.running.plan import PlannedState
from benchjson.running.process import MALLOC_SETTINGS, Worker, encode_message
from benchjson.sides.scratch import try_lock

_RETRY_SECONDS = 0.1


class WorkerInfo(Struct):
    """What one of Dask's workers offers."""

    version: str  # benchjson's
    machine: str  # the same for all workers on one host; it is never recorded
    cpu: str
    cores: int | None
    system: str
    inventory: Inventory  # without its benchmarks
    error: str | None  # why it cannot import them


class Batch(Struct):
    states: list[PlannedState]  # their files are relative to the bundle's root
    replication: Replication
    # By worker address: the GPU to use there, if the states need one. Others must decline.
    workers: dict[str, GpuInfo | None]


def describe_worker(packed: bytes, files: list[str], with_gpus: bool, seconds: float) -> bytes:
    with beside_others(None, _check_still_wanted), _unpacked(packed) as (root, start):
        paths = [os.path.join(root, name) for name in files]
        with start(1) as worker:
            inventory, error = list_states(worker, start, paths, with_gpus, seconds), None
        if isinstance(inventory, Failed):
            error, inventory = inventory.reason.replace(root + os.sep, ""), Inventory()
    inventory.benchmarks, inventory.local_code = [], []
    machine = _machine_id(), provenance.cpu_model(), os.cpu_count(), provenance.system_name()
    return msgspec.json.encode(WorkerInfo(__version__, *machine, inventory, error))


def measure(packed: bytes, request: bytes) -> tuple[str, list[tuple[int, bytes]]]:
    """This worker's address, and each process run with its state's position in the batch."""
    batch = msgspec.json.decode(request, type=Batch)
    address = deps.require("distributed").get_worker().address
    if address not in batch.workers:
        return address, []
    gpu, record = batch.workers[address], _Record(len(batch.states))
    lock = (
        beside_others(str(gpu["uuid"]), _check_still_wanted)
        if gpu
        else whole_machine(_check_still_wanted)
    )
    with lock, _unpacked(packed) as (root, start):
        for state in batch.states:
            state.target.file = os.path.normpath(os.path.join(root, state.target.file))
            state.target.device = f"cuda:{gpu['id']}" if gpu else "cpu"
        measure_states(dict(enumerate(batch.states)), record, batch.replication, start)
    return address, record.runs


class _Record:
    def __init__(self, states: int) -> None:
        self.states = [Measurements() for _ in range(states)]
        self.runs: list[tuple[int, bytes]] = []

    def add(self, number: int, run: ProcessRun) -> None:
        self.runs.append((number, encode_message(run)))
        self.states[number].add(run)
        self.while_waiting()

    def while_waiting(self) -> None:
        _check_still_wanted()


def _check_still_wanted() -> None:
    """Dask cannot stop a running task, so after bench-run's Ctrl-C or death it stops itself."""
    worker = deps.require("distributed").get_worker()
    task = worker.state.tasks.get(worker.get_current_task())
    if task is None or task.state == "cancelled":
        raise CancelledError


@contextlib.contextmanager
def _unpacked(packed: bytes) -> Iterator[tuple[str, Callable[[int], Worker]]]:
    # Below the worker's own directory, which Dask clears even after a kill.
    scratch = deps.require("distributed").get_worker().local_directory
    with tempfile.TemporaryDirectory(prefix="benchjson-", dir=scratch) as root:
        root = os.path.realpath(root)
        directory, variables = msgspec.msgpack.decode(packed, type=Bundle).unpack(root)
        # Dask sets these for its own workers, and they would change what is measured.
        variables |= MALLOC_SETTINGS | {"PYTHONHASHSEED": "random"}
        yield root, partial(Worker, env=variables, directory=directory)


def _machine_id() -> str:
    """Containers on one host have their own names, but share the kernel's boot."""
    with (
        contextlib.suppress(OSError),
        open("/proc/sys/kernel/random/boot_id", encoding="ascii") as file,
    ):
        return file.read().strip()
    return platform.node()


@contextlib.contextmanager
def whole_machine(while_waiting: Callable[[], None]) -> Iterator[None]:
    with _locked("machine", True, while_waiting):
        yield


@contextlib.contextmanager
def beside_others(gpu: str | None, while_waiting: Callable[[], None]) -> Iterator[None]:
    """For anything but a CPU measurement. `gpu` is the UUID of one to have alone."""
    with contextlib.ExitStack() as stack:
        if gpu:
            stack.enter_context(_locked(re.sub(r"\W", "", gpu), True, while_waiting))
        stack.enter_context(_locked("machine", False, while_waiting))
        yield


@contextlib.contextmanager
def _locked(name: str, alone: bool, while_waiting: Callable[[], None]) -> Iterator[None]:
    # Not TMPDIR, which batch systems set for each job.
    directory = "/tmp" if os.path.isdir("/tmp") else tempfile.gettempdir()
    path, flags = os.path.join(directory, f"benchjson-{name}.lock"), os.O_RDONLY | os.O_NOFOLLOW
    with contextlib.suppress(FileExistsError):
        created = os.open(path, flags | os.O_CREAT | os.O_EXCL)
        os.fchmod(created, 0o444)  # other users' workers must be able to wait for it
        os.close(created)
    with open(path, "rb", opener=lambda name, _: os.open(name, flags)) as file:
        while not try_lock(file, shared=not alone):
            while_waiting()
            time.sleep(_RETRY_SECONDS)
        yield
