"""The connection to a cluster, and what is known about its workers as they come and go."""

import contextlib
import logging
import time
import warnings
from collections.abc import Iterator
from typing import Any

import msgspec

import benchjson
from benchjson import deps
from benchjson.errors import BenchjsonError, UsageError
from benchjson.measure.cluster import tasks
from benchjson.measure.cluster.bundle import Bundle
from benchjson.measure.cluster.tasks import Survey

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


class Fleet:
    def __init__(
        self, client: Any, bundle: Bundle, files: list[str], with_gpus: bool, seconds: float
    ) -> None:
        self.client = client
        # A task of its own, so that it travels once and Dask can make it again after a loss.
        self.packed = client.submit(bytes, msgspec.msgpack.encode(bundle), pure=False)
        self.surveys: dict[str, Survey] = {}  # of the living, by address
        self.all_surveys: dict[str, Survey] = {}
        self._arguments = (files, with_gpus, seconds)
        self._asked: dict[str, Any] = {}

    def wait_until_known(self) -> None:
        """Until there is a worker, and every worker that is there has answered."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.refresh() or not self.surveys:
            if not self._asked and time.monotonic() > deadline:
                raise ClusterError(
                    f"the cluster has had no worker for {PATIENCE_SECONDS} s; start `dask worker`"
                )
            time.sleep(POLL_SECONDS)

    def refresh(self) -> int:
        """Returns how many workers have yet to answer."""
        try:
            living = set(self.client.nthreads())
        except Exception:
            raise ClusterError("the connection to the cluster's scheduler was lost") from None
        for address in living - self.all_surveys.keys() - self._asked.keys():
            self._asked[address] = self.client.submit(
                tasks.survey, self.packed, *self._arguments, workers=[address], pure=False
            )
        for address, future in list(self._asked.items()):
            if address not in living:
                self._asked.pop(address).cancel()
            elif future.status == "error":
                raise ClusterError(
                    f"the worker {address} cannot run benchjson ({future.exception()!r}); "
                    f"install benchjson {benchjson.__version__} there, and for the scheduler"
                )
            elif future.done():
                with contextlib.suppress(TimeoutError, deps.require("distributed").TimeoutError):
                    self._admit(address, msgspec.json.decode(future.result(5), type=Survey))
                    del self._asked[address]
        self.surveys = {a: survey for a, survey in self.all_surveys.items() if a in living}
        return len(self._asked)

    def _admit(self, address: str, survey: Survey) -> None:
        if survey.listing.error:
            raise ClusterError(
                f"on the worker {address}: {survey.listing.error}; "
                "install what is missing there, or add it with --send"
            )
        for other_address, other in self.all_surveys.items():
            mine, theirs = survey.listing.versions, other.listing.versions
            for name in mine.keys() & theirs.keys() - {"driver"}:
                if mine[name] != theirs[name]:
                    raise ClusterError(
                        f"the workers differ in {name}: {address} has {mine[name]} and "
                        f"{other_address} has {theirs[name]}; give them one environment"
                    )
        if survey.version != benchjson.__version__:
            raise ClusterError(
                f"the worker {address} has benchjson {survey.version}; "
                f"install {benchjson.__version__} there"
            )
        self.all_surveys[address] = survey
