"""What every kind of suite offers: its benchmarks, and the running of one state."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from benchjson.errors import UsageError

Label = str | int | float  # an axis value, as files and flags know it

MAX_STATES = 100_000
THREADS_AXIS = "threads"


@dataclass
class ListedPoint:
    labels: dict[str, Label]
    tags: list[str]
    keywords: list[str] = field(default_factory=list)  # what -k searches, if not its benchmark


@dataclass
class ListedBenchmark:
    file: str
    name: str
    points: list[ListedPoint]
    pow2_axes: list[str]
    closed_axes: list[str]  # their values are objects, so -a can only choose among them
    devices: list[str]
    # Empty for another harness's: its states get exactly the axes that its own files give them.
    threads: list[int]
    isolate: bool
    limits: dict[str, Any]  # fields of Limits
    line: int = 0  # in its file, of the statement that defines it


@dataclass
class Target:
    """One state, as a worker finds it."""

    file: str
    benchmark: str
    labels: dict[str, Label]
    device: str  # cpu or cuda:N
    threads: int


@dataclass
class Command:
    """In place of a call: a line for the shell, or a program and its arguments."""

    line: str | list[str] = ""
    env: dict[str, str] | None = None  # all of it; None: the worker's
    directory: str | None = None

    def __call__(self) -> None:
        raise UsageError("a command can only be timed on the CPU")


@dataclass
class Work:
    """What to time. `State.exec` explains each field."""

    call: Callable[..., Any]
    before: Callable[[], Any] | None = None
    sync: bool = False
    cuda_graph: bool = False
    timer: bool = False
    device_is_known: bool = False  # so no guard need ask whether it uses a GPU
    # These are for other harnesses' suites, on a CPU.
    collects: bool = True  # the garbage collector stays on
    drops_result: bool = False  # so a lazy one is neither refused nor awaited
    reports: str | None = None  # the call is not timed, but returns a sample of this series
    once: bool = False  # and a process makes only one such call
    asked_at: tuple[tuple[str, int], ...] = ()  # (file, line), where the benchmark is the call


@dataclass
class Reading:
    """One number or text that a suite or a timer reports, as a column of the result."""

    value: Label
    name: str
    hint: str | None = None
    hidden: bool = False


@dataclass
class Declared:
    """What a benchmark says about one of its states."""

    counts: dict[str, float] = field(default_factory=dict)  # the work of one call, for rates
    readings: dict[str, Reading] = field(default_factory=dict)  # by tag


class Skip(BaseException):
    """Not an Exception, so that a benchmark's own `except Exception` lets it through."""


class CheckFailed(AssertionError):
    """The benchmark computed the wrong answer."""


class Suite(Protocol):
    def benchmarks(self) -> list[ListedBenchmark]: ...

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        """Set a state up, call `measure` once, and clean up. Raises Skip to skip it."""


class FileSuite(Suite, Protocol):
    """The benchmarks of one file."""

    @staticmethod
    def claims(path: str) -> bool:
        """Whether a file is of this kind. It is not run, since it may be any script."""

    def __init__(self, path: str, seen_as: str) -> None:
        """Load, in a worker, the side's copy at `seen_as`. Its benchmarks name `path`."""
