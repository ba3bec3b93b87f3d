"""What a benchmark function is handed, and the making and checking of its arrays and tensors."""

import contextlib
import dataclasses
import math
import numbers
import os
from array import array
from collections import UserString
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from benchjson import deps
from benchjson.errors import UsageError
from benchjson.results.tags import CUSTOM_PREFIX, UNIT_OF_HINT
from benchjson.suites.protocol import CheckFailed, Command, Declared, Reading, Skip, Work

_HINTS = {unit: hint for hint, unit in UNIT_OF_HINT.items()}

# (rtol, atol): room for a different order of summation, not for a different answer.
_TOLERANCES = {
    "bfloat16": (2e-2, 2e-2),
    "float16": (1e-2, 2e-3),
    "float32": (1e-4, 1e-5),
    "complex64": (1e-4, 1e-5),
    "float64": (1e-7, 1e-9),
    "complex128": (1e-7, 1e-9),
}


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
        `call(timer)`, and only what it does inside `with timer:` counts. On the CPU, `call` and
        `before` may be coroutine functions.
        """
        if not callable(call):
            if isinstance(call, Coroutine):
                call.close()  # or Python would warn of it as well
            raise UsageError("state.exec needs a function, not its result; write lambda: ...")
        if self.executed:
            raise UsageError("state.exec was called twice; make the difference an axis")
        if cuda_graph and (sync or timer):
            raise UsageError("a CUDA graph cannot be captured with sync=True or timer=True")
        self.executed = True
        self._measure(Work(call, before, sync, cuda_graph, timer))

    def exec_command(
        self,
        command: str | Sequence[str | os.PathLike[str]],
        *,
        before: Callable[[], Any] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> None:
        """Measure a shell command, or a program with its arguments. `env` adds variables."""
        line = command if isinstance(command, str) else [os.fspath(word) for word in command]
        if not line:
            raise UsageError("state.exec_command needs a command")
        directory = None if cwd is None else os.fspath(cwd)
        self.exec(Command(line, {**os.environ, **(env or {})}, directory), before=before)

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
        for name, tolerance in (("rtol", rtol), ("atol", atol)):
            if tolerance is not None and not 0 <= tolerance < math.inf:
                raise UsageError(f"state.check: {name} is {tolerance}; give a number of at least 0")
        check_close(actual, expected, rtol, atol)

    def skip(self, reason: str) -> NoReturn:
        """Leave this state unmeasured. Does not return."""
        raise Skip(reason)


def random_input(
    shape: int | Sequence[int],
    dtype: Any = "float32",
    *,
    device: str | None = None,
    seed: int = 0,
    low: int = 0,
    high: int = 100,
) -> Any:
    """Normal floats, or integers from `low` up to `high`: the same for the same arguments.

    A torch dtype or a `device` gives a tensor; otherwise a NumPy array. Use another `seed` for
    each operand. No global generator is touched.
    """
    size = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if device is None and not _is_torch(dtype):
        numpy = deps.require("numpy")
        generator, kind = numpy.random.default_rng(seed), numpy.dtype(dtype)
        if kind.kind in "biu":
            bounds = (0, 2) if kind.kind == "b" else (low, high)
            return generator.integers(*bounds, size, dtype=kind)
        values = generator.standard_normal(size, "float32" if kind.itemsize <= 4 else "float64")
        values = values + 1j * generator.standard_normal(size) if kind.kind == "c" else values
        return values.astype(kind, copy=False)

    torch = deps.require("torch")
    if not _is_torch(dtype):
        dtype = getattr(torch, getattr(dtype, "__name__", str(dtype)))
    # Drawn on the CPU, so that every device gets the same numbers.
    options = {"generator": torch.Generator().manual_seed(seed), "device": "cpu"}
    if dtype.is_floating_point or dtype.is_complex:
        values = torch.randn(size, dtype=dtype if dtype.itemsize > 4 else torch.float32, **options)
    else:
        values = torch.randint(*((0, 2) if dtype is torch.bool else (low, high)), size, **options)
    return values.to(device=device, dtype=dtype)


def check_close(actual: Any, expected: Any, rtol: float | None, atol: float | None) -> None:
    if isinstance(actual, Mapping) and isinstance(expected, Mapping):
        if actual.keys() != expected.keys():
            raise CheckFailed(f"keys {list(actual)} are not {list(expected)}")
        for key in expected:
            check_close(actual[key], expected[key], rtol, atol)
    elif _is_sequence(actual) and _is_sequence(expected):
        if len(actual) != len(expected):
            raise CheckFailed(f"length {len(actual)} is not {len(expected)}")
        for pair in zip(actual, expected, strict=True):
            check_close(*pair, rtol, atol)
    elif _is_array(actual) or _is_array(expected):
        _check_arrays(actual, expected, rtol, atol)
    elif isinstance(actual, numbers.Number) and isinstance(expected, numbers.Number):
        _check_numbers(actual, expected, rtol, atol)
    elif type(actual) is type(expected) and dataclasses.is_dataclass(type(actual)):
        for name in (field.name for field in dataclasses.fields(actual) if field.compare):
            check_close(getattr(actual, name), getattr(expected, name), rtol, atol)
    elif actual != expected:
        raise CheckFailed(f"{actual!r:.80} is not {expected!r:.80}")


def _is_sequence(value: Any) -> bool:
    return isinstance(value, Sequence | array) and not isinstance(
        value, str | bytes | bytearray | memoryview | UserString
    )


def _is_array(value: Any) -> bool:
    return not isinstance(value, type) and (hasattr(value, "dtype") or hasattr(value, "__array__"))


def _tolerances(
    types: Iterable[str], rtol: float | None, atol: float | None
) -> tuple[float, float]:
    default = max(_TOLERANCES.get(name, (0.0, 0.0)) for name in types)
    return float(default[0] if rtol is None else rtol), float(default[1] if atol is None else atol)


def _check_numbers(actual: Any, expected: Any, rtol: float | None, atol: float | None) -> None:
    if actual == expected:
        return
    from fractions import Fraction

    pair = actual, expected
    types = ("float64" if isinstance(number, float | complex) else "exact" for number in pair)
    rtol, atol = _tolerances(types, rtol, atol)
    # As fractions, since floats would round large integers together.
    convert: Any = complex if any(isinstance(number, complex) for number in pair) else Fraction
    with contextlib.suppress(ValueError, OverflowError):  # NaN, or an infinity
        got, wanted = map(convert, pair)
        if abs(got - wanted) <= Fraction(atol) + Fraction(rtol) * Fraction(abs(wanted)):
            return
    raise CheckFailed(f"{actual!r:.80} is not {expected!r:.80} (rtol={rtol:g}, atol={atol:g})")


def _check_arrays(actual: Any, expected: Any, rtol: float | None, atol: float | None) -> None:
    numpy = deps.require("numpy")
    (got, got_type), (wanted, wanted_type) = _as_numpy(actual), _as_numpy(expected)
    if got.shape != wanted.shape:
        raise CheckFailed(f"shape {got.shape} is not {wanted.shape}")
    kinds = {got.dtype.kind, wanted.dtype.kind}
    if "O" in kinds:
        for pair in zip(got.ravel().tolist(), wanted.ravel().tolist(), strict=True):
            # NumPy wraps what it cannot read, which would come back here for ever.
            if got.ndim == 0 and any(map(_is_array, pair)):
                raise UsageError("state.check cannot read this kind of array; pass NumPy's")
            check_close(*pair, rtol, atol)
        return
    rtol, atol = _tolerances((got_type, wanted_type), rtol, atol)
    if not (rtol or atol) or not kinds <= set("biufcV"):
        wrong = numpy.asarray(got != wanted)
    elif numpy.result_type(got, wanted).kind in "biu":  # isclose would round them to floats
        ends = (end(got, wanted).astype("uint64") for end in (numpy.maximum, numpy.minimum))
        wrong = numpy.subtract(*ends) > atol + rtol * abs(wanted.astype("float64"))
    else:
        wrong = ~numpy.isclose(got, wanted, rtol, atol)
    if wrong.any():
        where = tuple(map(int, numpy.unravel_index(wrong.argmax(), wrong.shape)))
        raise CheckFailed(
            f"{wrong.sum()} of {wrong.size} values differ; at {list(where)}, {got[where]} is not "
            f"{wanted[where]} (rtol={rtol:g}, atol={atol:g})"
        )


def _as_numpy(value: Any) -> tuple[Any, str]:
    if _is_torch(getattr(value, "dtype", None)):
        name = str(value.dtype).removeprefix("torch.")
        narrow = value.dtype.is_floating_point and value.dtype.itemsize < 4  # NumPy lacks some
        return (value.float() if narrow else value).numpy(force=True), name
    values = deps.require("numpy").asarray(value)
    return values, values.dtype.name


def _is_torch(dtype: Any) -> bool:
    return type(dtype).__module__ == "torch"
