"""What the CUDA timer needs of a GPU. `torch_gpu` gives a real one, and the tests invented ones."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple, Protocol

SPIN_KERNEL = "spin_kernel"  # in the name of what `Gpu.block` launches


class Record(NamedTuple):
    """A kernel, copy or memset in a trace. Times are nanoseconds."""

    start: int
    end: int
    name: str
    stream: int
    device: int = 0


class Event(Protocol):
    def query(self) -> bool:
        """Whether the GPU has reached this event."""

    def synchronize(self) -> None: ...

    def elapsed_time(self, end: Any) -> float:
        """Milliseconds."""


class Gpu(Protocol):
    """One stream of one device."""

    default_clock_rate: float | None

    def begin_state(self) -> None:
        """Before a state is set up, so that its buffers land somewhere new."""

    def follow_stream(self) -> None:
        """Time the stream that is current now."""

    def new_event(self) -> Event: ...

    def record(self, event: Any) -> None: ...

    def flush_l2(self, by_writing: bool) -> None: ...

    def block(self, seconds: float) -> None:
        """Keep the stream busy for the cycles that take this long at the default clock."""

    def synchronize(self) -> None:
        """Wait for every stream of every device in use."""

    def uses_other_devices(self) -> bool: ...

    def clock_rate(self) -> float | None: ...

    def is_held_back(self) -> bool:
        """Whether power or heat is lowering the clock."""

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        """None if the call may allocate where that cannot be seen."""

    def capture(self, call: Callable[[], object], before: Any) -> Callable[[], object]: ...

    def trace(self, run: Callable[[], object]) -> list[Record]:
        """All that any library does on any stream during `run`."""

    def profiled(self, label: str) -> AbstractContextManager[object]:
        """An outside profiler is on within this context, and sees it under this label."""
