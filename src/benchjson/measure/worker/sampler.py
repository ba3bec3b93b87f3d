"""What CPU and CUDA timing have in common: one sample at a time, after a warm-up."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from benchjson.errors import UsageError
from benchjson.measure.describe.state import Work
from benchjson.measure.messages import Visit
from benchjson.measure.worker.blocks import until_settled
from benchjson.measure.worker.clock import Clocks


class ManualTimer:
    """Handed to a call made with `timer=True`. Use it as a context, or call start and stop."""

    def __init__(self, start: Callable[[], None], stop: Callable[[], None]) -> None:
        self._start, self._stop = start, stop
        self._running = False
        self._used = False

    def start(self) -> None:
        if self._running:
            raise UsageError("the timer was started twice without a stop")
        self._running = self._used = True
        self._start()

    def stop(self) -> None:
        self._stop()
        if not self._running:
            raise UsageError("the timer was stopped without a start")
        self._running = False

    __enter__ = start

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def run(self, call: Callable[["ManualTimer"], Any]) -> Any:
        self._used = False
        outcome = call(self)
        if self._running or not self._used:
            raise UsageError("with timer=True, each call must start and stop the timer")
        return outcome


class Sampler(ABC):
    """Times one piece of work. Whatever else it learns goes into `visit`."""

    def __init__(self, work: Work, clocks: Clocks, visit: Visit) -> None:
        self.work = work
        self.clocks = clocks
        self.visit = visit
        self.calls = 1  # per sample

    @abstractmethod
    def first_call(self) -> None:
        """Untimed and unblocked, since it may compile."""

    @abstractmethod
    def warm_up_sample(self) -> float: ...

    @abstractmethod
    def sample(self) -> float | None:
        """Seconds per call, or None for a trial that must not count."""

    @abstractmethod
    def profile_sample(self) -> float: ...

    def begin(self) -> None:  # noqa: B027 (optional)
        """With `finish`, around the samples of a visit that is not interleaved."""

    def finish(self, seconds: float, timeout: float) -> None:  # noqa: B027 (optional)
        """Any measurement that follows the samples."""

    def warm_up(self) -> float:
        """Run until the times stop falling, within a cap. Returns the latest seconds per call."""
        self.first_call()
        return until_settled(self.warm_up_sample, self.clocks.fast)

    def note(self, text: str) -> None:
        if text not in self.visit.notes:
            self.visit.notes.append(text)


def check_work_was_done(outcome: Any) -> None:
    if inspect.iscoroutine(outcome) or inspect.isgenerator(outcome):
        outcome.close()
        raise UsageError(
            f"the timed call returned a {type(outcome).__name__} that nothing runs; "
            "consume it inside the call, with list() or asyncio.run()"
        )
