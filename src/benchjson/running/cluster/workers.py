"""The connection to a cluster, and what is known about its workers as they come and go."""

import contextlib
import logging
import time
import warnings
from collections.abc import Iterator
from typing import Any

import msgspec

from benchjson import __version__, deps
from benchjson.errors import BenchjsonError, UsageError
from benchjson.running.cluster import tasks
from benchjson.running.cluster.bundle import Bundle
from benchjson.running.cluster.tasks import WorkerInfo
from benchjson.running.messages import Inventory

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 120  # without any usable worker
POLL_SECONDS = 0.2


class ClusterError(BenchjsonError):
    """The cluster cannot go on with the run."""


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    distributed = deps.require("distributed")
    # Their tracebacks would bury our one line.
    levels = {
        log: log.level for log in map(logging.getLogger, ("distributed", "distributed.client"))
    }
    for log in levels:
        log.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            try:
                client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError, RuntimeError, TypeError) as error:
                raise UsageError(
                    f"--cluster {address}: cannot connect ({error}); start `dask scheduler` there"
                ) from None
            try:
                yield client
            finally:
                client.close()
    finally:
        for log, level in levels.items():
            log.setLevel(level)


class Cluster:
    def __init__(
        self, client: Any, bundle: Bundle, files: list[str], with_gpus: bool, seconds: float
    ) -> None:
        self.client = client
        # A task of its own, so that it travels once and Dask can make it again after a loss.
        self.packed = client.submit(bytes, msgspec.msgpack.encode(bundle), pure=False)
        self.living: dict[str, WorkerInfo] = {}  # by address
        self.ever_seen: dict[str, WorkerInfo] = {}
        self._arguments = (files, with_gpus, seconds)
        self._asked: dict[str, Any] = {}

    def describe(self, found: Inventory) -> tuple[str, dict[str, Any]]:
        """Gives `found` the workers' GPU and versions. Returns a CPU, and fields of RunInfo.

        It waits until there is a worker, and every worker that is there has answered.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.refresh() or not self.living:
            if not self._asked and time.monotonic() > deadline:
                raise ClusterError(
                    f"the cluster has had no worker for {PATIENCE_SECONDS} s; start `dask worker`"
                )
            time.sleep(POLL_SECONDS)
        infos = list(self.living.values())
        richest = max(infos, key=lambda info: len(info.inventory.gpus)).inventory
        # One GPU stands for all, since each state is measured once, on whichever is free.
        found.gpus = [gpu | {"id": 0} for gpu in richest.gpus[:1]]
        found.no_gpu_reason = richest.no_gpu_reason
        found.versions = {name: v for name, v in richest.versions.items() if name != "driver"}
        values = {
            name: {getattr(info, name) for info in infos} for name in ("cpu", "cores", "system")
        }
        return infos[0].cpu, {
            name: own.pop() if len(own) == 1 else None for name, own in values.items()
        }

    def refresh(self) -> int:
        """Returns how many workers have yet to answer."""
        try:
            alive = set(self.client.nthreads())
        except Exception:
            raise ClusterError("the connection to the cluster's scheduler was lost") from None
        for address in alive - self.ever_seen.keys() - self._asked.keys():
            self._asked[address] = self.client.submit(
                tasks.describe_worker, self.packed, *self._arguments, workers=[address], pure=False
            )
        for address, future in list(self._asked.items()):
            if address not in alive:
                self._asked.pop(address).cancel()
            elif future.status == "error":
                raise ClusterError(
                    f"the worker {address} cannot run benchjson ({future.exception()!r}); "
                    f"install benchjson {__version__} there, and for the scheduler"
                )
            elif future.done():
                with contextlib.suppress(TimeoutError, deps.require("distributed").TimeoutError):
                    self._admit(address, msgspec.json.decode(future.result(5), type=WorkerInfo))
                    del self._asked[address]
        self.living = {a: info for a, info in self.ever_seen.items() if a in alive}
        return len(self._asked)

    def _admit(self, address: str, info: WorkerInfo) -> None:
        if info.error:
            raise ClusterError(
                f"on the worker {address}: {info.error}; "
                "install what is missing there, or add it with --send"
            )
        for other_address, other in self.ever_seen.items():
            mine, theirs = info.inventory.versions, other.inventory.versions
            for name in mine.keys() & theirs.keys() - {"driver"}:
                if mine[name] != theirs[name]:
                    raise ClusterError(
                        f"the workers differ in {name}: {address} has {mine[name]} and "
                        f"{other_address} has {theirs[name]}; give them one environment"
                    )
        if info.version != __version__:
            raise ClusterError(
                f"the worker {address} has benchjson {info.version}; install {__version__} there"
            )
        self.ever_seen[address] = info
