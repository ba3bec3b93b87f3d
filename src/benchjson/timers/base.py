"""What every timer has in common: one sample at a time, after a warm-up."""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from benchjson.errors import UsageError
from benchjson.suites.protocol import Reading, Work
from benchjson.timers.clock import LEAST_WARM_UP, Clocks
from benchjson.timers.laziness import refuse_lazy

CACHED = "the first call was far slower, so its result may have been cached: clear that in before="

# Compiled or warmed code is slow at first too, but then takes longer than a look-up does.
_LONGEST_LOOK_UP = 10e-6
_LEAST_CACHED_SECONDS = 2e-3
_LEAST_CACHED_RATIO = 10_000


@dataclass
class Samples:
    """A series: seconds per call, or whatever else a timer samples."""

    name: str  # of its column
    values: list[float] = field(default_factory=list)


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
        if not self._used:
            refuse_lazy(outcome)  # the likelier cause
        if self._running or not self._used:
            raise UsageError("with timer=True, each call must start and stop the timer")
        return outcome


class BaseTimer(ABC):
    """Times one piece of work. The result gets whatever it puts in `series` and `readings`."""

    main: str  # the tag of the series that `sample` gives
    main_name: str
    least_warm_up = LEAST_WARM_UP  # seconds
    # Short enough that both sides meet the same slow period; long enough to refill the caches.
    turn_seconds = 0.0028

    def __init__(self, work: Work, clocks: Clocks) -> None:
        self.work = work
        self.clocks = clocks
        self.calls = 1  # per sample
        self.series = {self.main: Samples(self.main_name)}  # by tag
        self.samples = self.series[self.main].values
        self.probes: dict[str, float] = {}  # of the machine, by their names in a Replicate
        self.further_walltime = 0.0  # what `finish` spent on samples
        self.notes: list[str] = []
        self.first_seconds = 0.0  # of the first call, if a cache could account for them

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

    @abstractmethod
    def turn_figure(self, samples: list[float]) -> float:
        """What stands for the few samples of one interleaved turn."""

    def prepare_turns(self) -> None:  # noqa: B027 (optional)
        """Before the first call, if the samples will be interleaved."""

    def has_quick_turns(self) -> bool:
        """After the warm-up: whether a message between two turns would be much of their time."""
        return False

    def begin(self) -> None:  # noqa: B027 (optional)
        """Before samples that are not interleaved."""

    def finish(self, seconds: float, batch_seconds: float) -> None:  # noqa: B027 (optional)
        """Any further series, for `seconds`. `batch_seconds` is 0 where another process has it."""

    def call_for_profiler(self, label: str) -> None:  # noqa: B027 (optional)
        """One call, after `first_call`, that an outside profiler sees under this label."""

    def measure_memory(self, exact: bool) -> None:  # noqa: B027 (optional)
        """After `finish`, and in only one of a state's processes, since it is slow."""

    def close(self) -> None:  # noqa: B027 (optional)
        """Last, however the measuring ended."""

    def readings(self) -> dict[str, Reading]:
        """By tag. `results.pooling` says how those of several processes are joined."""
        return {}

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def note_if_cached(self, seconds: float) -> None:
        """`seconds` are what a call takes after the warm-up."""
        least = max(_LEAST_CACHED_SECONDS, _LEAST_CACHED_RATIO * seconds)
        if seconds < _LONGEST_LOOK_UP and self.first_seconds >= least:
            self.note(CACHED)

    def _prepare(self) -> None:
        if self.work.before:
            refuse_lazy(self.work.before(), "before=")

    @contextlib.contextmanager
    def _unless_importing(self) -> Iterator[None]:
        """Around setting `first_seconds`. A late import is ordinary warm-up, however slow."""
        modules = len(sys.modules)
        yield
        if len(sys.modules) > modules:
            self.first_seconds = 0.0
