"""What the parent and its workers tell each other: lines of JSON, each [its type, its fields].

Times are seconds.
"""

from dataclasses import dataclass, field

from benchjson.results.profiles import Profiled
from benchjson.stats.stopping import Limits
from benchjson.suites.protocol import Command, Label, ListedBenchmark, Reading, Target
from benchjson.timers.base import Samples

# Marks our lines, in case something prints before a worker has secured its stdout.
MARK = b"\x1ebenchjson "

GpuInfo = dict[str, Label | bool]  # as in a result's devices


@dataclass
class ListStates:
    """Gets an Inventory, or Failed."""

    files: list[str]
    with_gpus: bool = False


@dataclass
class Inventory:
    benchmarks: list[ListedBenchmark] = field(default_factory=list)
    gpus: list[GpuInfo] = field(default_factory=list)
    no_gpu_reason: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    uses_gpu: bool = False  # as Preloaded has it
    local_code: list[str] = field(default_factory=list)  # imported modules that are not installed


@dataclass
class Progress:
    """What a state's earlier process runs add up to."""

    runs: int = 0
    samples: list[float] = field(default_factory=list)
    walltime: float = 0.0
    least_setup: float | None = None


@dataclass
class Measure:
    """Gets a ProcessRun."""

    target: Target
    files: list[str]  # to import first
    limits: Limits
    progress: Progress
    processes: int
    fewer_if_slow: bool  # whether a state with a slow set-up may get fewer than `processes`


@dataclass
class Prepare:
    """Readies one worker of a pair. Gets a Turn."""

    files: list[str]  # to import now
    command: Command = field(default_factory=Command)  # if any, the suite of the file ""


@dataclass
class OpenState:
    """Sets a state up for turns. Gets a Turn, or the ProcessRun that ended it."""

    target: Target
    limits: Limits
    warm: float = 0.0  # a call that takes fewer seconds than this needs no more warm-up


@dataclass
class TakeTurn:
    core: int | None


@dataclass
class Turn:
    # Seconds per call, for each turn that was taken; None where nothing was measured.
    figures: list[float | None] = field(default_factory=list)
    can_hand_over: bool = False


@dataclass
class HandOver:
    """Many turns, sent to both sides at once. Gets a Turn, or the ProcessRun that ended them."""

    side: int
    core: int
    seconds: float
    seed: int  # of their order
    parent: int
    pipes: list[int]  # the parent's descriptors: from the other side, and to it


@dataclass
class CloseState:
    """Gets the ProcessRun of all the turns."""

    with_memory: bool = False


@dataclass
class Inspect:
    """Calls a state once. Gets Inspected, or the ProcessRun that ended it."""

    target: Target
    limits: Limits
    trace: bool  # follow the call with a profiler


@dataclass
class Inspected:
    """Line numbers, by file."""

    timed: dict[str, list[int]] = field(default_factory=dict)  # the functions in the timed call
    callers: dict[str, list[int]] = field(default_factory=dict)  # what asked for it to be timed


@dataclass
class Profile:
    """Calls a state once with an outside profiler on. Gets a ProcessRun without samples."""

    target: Target
    limits: Limits
    label: str


@dataclass
class OpenProfile:
    """Sets a state up for ProfileTurns. Gets a Turn; CloseState then gets Profiled."""

    target: Target
    limits: Limits


@dataclass
class ProfileTurn:
    core: int | None
    calls: int


@dataclass
class Preload:
    """Imports modules that every worker forked from this one needs. Gets Preloaded."""

    files: list[str]  # of benchmarks
    modules: list[str]
    own: list[str] = field(default_factory=list)  # top-level modules that must not be imported
    differing: list[str] = field(default_factory=list)  # variables that its children will set
    set_by_sides: dict[str, str | None] = field(default_factory=dict)  # None: not alike


@dataclass
class Preloaded:
    can_fork: bool
    uses_gpu: bool  # importing has put something there, which no later set-up allocates anew
    refused: list[str]  # packages that tried to import one of `own`
    reads_variables: bool  # of those that differ, or that the sides set


@dataclass
class ListModules:
    """Gets Modules."""


@dataclass
class Modules:
    installed: dict[str, str]  # files by name; the standard library's too
    own: list[str]  # top-level names of all others
    variables: dict[str, str]  # that have been set since the worker began


@dataclass
class SideSettings:
    variables: dict[str, str | None] = field(default_factory=dict)  # None: unset it
    directory: str = ""
    sitecustomize: str = ""  # empty: the worker stays what its parent is
    is_checked: bool = False  # what the parent has imported need not be logged again


@dataclass
class Fork:
    """Gets Child, or Failed."""

    parent: int
    pipes: list[int]  # the parent's descriptors of the new worker's input and output
    side: SideSettings


@dataclass
class Reap:
    """Gets Child."""

    pid: int


@dataclass
class Child:
    pid: int
    status: int | None = None  # as Popen's returncode


@dataclass
class Exit:
    pass


@dataclass(kw_only=True)
class ProcessRun:
    """What one process made of one state: Measured, Skipped or Failed."""

    final: bool = True  # the state needs no further process
    setup: float = 0.0  # the time that was not spent sampling
    # On a cluster, a state's first run names its device, and drops any earlier runs.
    hardware: GpuInfo | None = None


@dataclass
class Measured(ProcessRun):
    main: str  # the tag of the series that verdicts rest on
    series: dict[str, Samples]
    stamps: list[int] = field(default_factory=list)  # each main sample's start, in Unix nanoseconds
    walltime: float = 0.0
    readings: dict[str, Reading] = field(default_factory=dict)
    counts: dict[str, float] = field(default_factory=dict)
    replicate: dict[str, int | float] = field(default_factory=dict)  # further fields of Replicate


@dataclass
class Skipped(ProcessRun):
    reason: str


@dataclass
class Failed(ProcessRun):
    """Also the answer to a request that a worker does not know."""

    reason: str
    spoiled: bool = False  # the worker must not be used again
    lost: bool = False  # it died or hung


def is_spoiled(answer: object) -> bool:
    return isinstance(answer, Failed) and answer.spoiled


@dataclass
class Launch:
    kernel: str
    metrics: dict[str, float]


@dataclass
class Counters(ProcessRun):
    """What Nsight Compute saw of one call. It is journalled like a run, but is not one."""

    launches: list[Launch]


TYPES: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(ListStates, Measure, Prepare, OpenState, TakeTurn, CloseState, Inspect, Exit),
        *(Profile, Preload, Fork, Reap, Preloaded, Child, ListModules, Modules),
        *(OpenProfile, ProfileTurn, Profiled, HandOver),
        *(Inventory, Turn, Inspected, Measured, Skipped, Failed, Counters),
    )
}
