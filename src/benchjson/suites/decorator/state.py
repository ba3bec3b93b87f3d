"""What a benchmark function is handed."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NoReturn

from benchjson.errors import UsageError
from benchjson.results.tags import CUSTOM_PREFIX, UNIT_OF_HINT
from benchjson.suites.decorator.arrays import check_close
from benchjson.suites.protocol import Declared, Reading, Skip, Work

_HINTS = {unit: hint for hint, unit in UNIT_OF_HINT.items()}


class State:
    """One benchmark at one point of its axes, on one device."""

    def __init__(
        self, axes: dict[str, Any], device: str, threads: int, measure: Callable[[Work], None]
    ) -> None:
        self.axes = axes
        self.device = device  # "cpu" or "cuda:N"
        self.threads = threads
        self.declared = Declared()
        self.executed = False
        self._measure = measure

    def exec(
        self,
        call: Callable[..., Any],
        *,
        before: Callable[[], Any] | None = None,
        sync: bool = False,
        cuda_graph: bool = False,
        timer: bool = False,
    ) -> None:
        """Measure `call()`. Contexts around this method apply while it measures.

        `before()` runs untimed ahead of each call. `sync` says that the call waits for the GPU.
        `cuda_graph` captures the call once and measures its replay. With `timer`, the call is
        `call(timer)`, and only what it does inside `with timer:` counts.
        """
        if not callable(call):
            raise UsageError("state.exec needs a function, not its result; write lambda: ...")
        if self.executed:
            raise UsageError("state.exec was called twice; make the difference an axis")
        if cuda_graph and (sync or timer):
            raise UsageError("a CUDA graph cannot be captured with sync=True or timer=True")
        self.executed = True
        self._measure(Work(call, before, sync, cuda_graph, timer))

    def count(
        self,
        *,
        elements: float = 0,
        flops: float = 0,
        bytes_read: float = 0,
        bytes_written: float = 0,
    ) -> None:
        """Declare what one call does, to get rates. Repeated counts add up."""
        given = {
            "elements": elements,
            "flops": flops,
            "bytes_read": bytes_read,
            "bytes_written": bytes_written,
        }
        for name, amount in given.items():
            if not 0 <= float(amount) < math.inf:
                raise UsageError(f"state.count: {name} is {amount!r}; give a number of at least 0")
            if amount:
                self.declared.counts[name] = self.declared.counts.get(name, 0) + float(amount)

    def summary(self, name: str, value: float | str, unit: str | None = None) -> None:
        """Add a column of your own. `unit` is s, B, B/s, items/s, FLOP/s, Hz or fraction."""
        if unit is not None and unit not in _HINTS:
            raise UsageError(f"state.summary: unit is {unit!r}; choose from {', '.join(_HINTS)}")
        if isinstance(value, numbers.Integral):
            value = int(value)
        elif not isinstance(value, str):
            value = float(value) if math.isfinite(value) else str(float(value))
        reading = Reading(value, str(name), _HINTS.get(unit or ""))
        self.declared.readings[f"{CUSTOM_PREFIX}{name}"] = reading

    def check(
        self, actual: Any, expected: Any, *, rtol: float | None = None, atol: float | None = None
    ) -> None:
        """Fail this state unless the two agree. Default tolerances follow the coarser dtype."""
        check_close(actual, expected, rtol, atol)

    def skip(self, reason: str) -> NoReturn:
        """Leave this state unmeasured. Does not return."""
        raise Skip(reason)
