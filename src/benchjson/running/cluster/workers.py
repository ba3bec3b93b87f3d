"""The connection to a cluster, and what is known about its workers as they come and go."""

import contextlib
import logging
import queue
import sys
import threading
import time
import warnings
from collections.abc import Collection, Iterator
from typing import Any

import msgspec

from benchjson import __version__, deps
from benchjson.errors import BenchjsonError, UsageError, some_of
from benchjson.running.cluster import tasks
from benchjson.running.cluster.bundle import Bundle
from benchjson.running.cluster.tasks import WorkerInfo
from benchjson.running.messages import Inventory

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 120  # without any usable worker
SCHEDULER_SECONDS = 45  # without a word from it
ANSWER_SECONDS = 5  # a longer wait is announced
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
                client = _new_client(address)
            except (
                OSError,
                ValueError,
                RuntimeError,
                TypeError,
                distributed.TimeoutError,
            ) as error:
                raise UsageError(
                    f"--cluster {address}: cannot connect ({str(error) or 'no answer'}); "
                    "start `dask scheduler` there"
                ) from None
            try:
                yield client
            finally:
                try:
                    client.close(ANSWER_SECONDS)
                except _timeouts():
                    client.status = "closed"  # or it would wait again when it is collected
    finally:
        for log, level in levels.items():
            log.setLevel(level)


def _new_client(address: str) -> Any:
    """In a thread that can be left behind, since Dask's timeout does not cover its handshake."""
    make = deps.require("distributed").Client
    outcomes: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def attempt() -> None:
        try:
            outcomes.put(make(address, timeout=CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            outcomes.put(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        outcome = outcomes.get(timeout=CONNECT_SECONDS + ANSWER_SECONDS)
    except queue.Empty:
        raise TimeoutError from None
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _timeouts() -> tuple[type[Exception], ...]:
    """asyncio has its own before Python 3.11."""
    return TimeoutError, deps.require("distributed").TimeoutError


class Cluster:
    """No call waits for ever, since a scheduler or a worker may freeze without hanging up."""

    def __init__(
        self, client: Any, bundle: Bundle, files: list[str], with_gpus: bool, seconds: float
    ) -> None:
        self.client = client
        self.living: dict[str, WorkerInfo] = {}  # by address; those that have answered
        self.ever_seen: dict[str, WorkerInfo] = {}
        self.alive: set[str] = set()  # as far as the scheduler knows
        self._bundle, self._packed = msgspec.msgpack.encode(bundle), None
        self._files, self._with_gpus, self._seconds = files, with_gpus, seconds
        self._asked: dict[str, Any] = {}
        self._announced: set[str] = set()

    @property
    def packed(self) -> Any:
        """A task of its own, so that it travels once and Dask can make it again after a loss."""
        if self._packed is None:
            self._packed = self.client.submit(
                bytes, self._bundle, workers=list(self.living), allow_other_workers=True, pure=False
            )
        return self._packed

    def announce(self, text: str) -> None:
        """Each thing once."""
        if text not in self._announced:
            self._announced.add(text)
            print(f"bench-run: {text}", file=sys.stderr)

    def announce_wait(self, kind: str = "worker") -> None:
        silent = some_of(sorted(self._asked))
        self.announce(
            f"waiting for a {kind} to " + (f"answer; asked: {silent}" if self._asked else "join")
        )

    def activity(self, future: Any) -> str:
        """`working`, `locked out` by another measurement, or "" if no worker says that it runs."""
        stacks: Any = {}
        with contextlib.suppress(OSError, KeyError, *_timeouts()):
            stacks = self.client.sync(
                self.client.scheduler.call_stack, keys=[future.key], callback_timeout=ANSWER_SECONDS
            )
        frames = [frame for own in stacks.values() for stack in own.values() for frame in stack]
        if any("in _locked" in frame for frame in frames):  # tasks._locked
            return "locked out"
        return "working" if frames else ""

    def result_of(self, future: Any) -> Any:
        """None while the worker that holds it does not hand it over."""
        with contextlib.suppress(*_timeouts()):
            return future.result(ANSWER_SECONDS)
        return None

    def ask_again(self) -> None:
        """After work has stalled: a worker gets more only once it has run a trivial task."""
        for address in self.living:
            self._asked[address] = self.client.submit(bool, 1, workers=[address], pure=False)
        self.living, self._packed = {}, None  # the silent one may have held the bundle

    def describe(self, found: Inventory) -> tuple[str, dict[str, Any]]:
        """Gives `found` the workers' GPU and versions. Returns a CPU, and fields of RunInfo."""
        self._await_workers(self._with_gpus and any("cuda" in b.devices for b in found.benchmarks))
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
        self.alive = set(self._addresses())
        arguments = self._bundle, self._files, self._with_gpus, self._seconds
        for address in self.alive - self.ever_seen.keys() - self._asked.keys():
            # With a bundle of its own, since a shared one could lie in a busy worker's queue.
            self._asked[address] = self.client.submit(
                tasks.describe_worker, *arguments, workers=[address], pure=False
            )
        for address, future in list(self._asked.items()):
            if address not in self.alive:
                self._asked.pop(address).release()
            elif future.status == "error":
                raise ClusterError(
                    f"the worker {address} cannot run benchjson ({future.exception()!r}); "
                    f"install benchjson {__version__} there, and for the scheduler"
                )
            elif future.done() and (answer := self.result_of(future)):
                if address not in self.ever_seen:
                    self._admit(address, msgspec.json.decode(answer, type=WorkerInfo))
                del self._asked[address]
        answered = self.alive - self._asked.keys()
        self.living = {a: info for a, info in self.ever_seen.items() if a in answered}
        return len(self._asked)

    def _await_workers(self, wants_gpu: bool) -> None:
        """Until one has answered, and the others have or are busy. Those can still join later."""
        began = checked = time.monotonic()
        while self.refresh() or not self.living:
            now, is_importing = time.monotonic(), False
            if now - checked > min(ANSWER_SECONDS, PATIENCE_SECONDS):
                if now - began < PATIENCE_SECONDS + self._seconds:
                    is_importing = "working" in map(self.activity, self._asked.values())
                # To start without a GPU would skip the states that a silent worker could measure.
                lacks_gpu = wants_gpu and not any(i.inventory.gpus for i in self.living.values())
                is_late = now - began > PATIENCE_SECONDS
                if not is_importing and (is_late or (self.living and not lacks_gpu)):
                    break
                self.announce_wait("worker with a GPU" if lacks_gpu and self.living else "worker")
                checked = time.monotonic()
            time.sleep(POLL_SECONDS)
        silent = some_of(sorted(self._asked))
        if not self.living:
            raise ClusterError(
                f"no worker has answered for {PATIENCE_SECONDS} s; free or restart {silent}"
                if self._asked
                else f"the cluster has had no worker for {PATIENCE_SECONDS} s; start `dask worker`"
            )
        if self._asked:
            self.announce(f"starting without the busy or silent worker(s) {silent}")

    def _addresses(self) -> Collection[str]:
        deadline = time.monotonic() + SCHEDULER_SECONDS
        while time.monotonic() < deadline:
            try:
                return list(self.client.nthreads(callback_timeout=ANSWER_SECONDS))
            except _timeouts():
                if self.client.status != "running":
                    break
                self.announce(f"waiting up to {SCHEDULER_SECONDS} s for the scheduler to answer")
            except Exception:
                break
        raise ClusterError("the cluster's scheduler is gone, or does not answer")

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
