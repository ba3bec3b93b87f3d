"""What the parent and its workers tell each other, as lines of JSON. Times are seconds."""

from dataclasses import dataclass, field

from benchjson.stats.stopping import Limits

Label = str | int | float

# Marks our lines, in case something prints before a worker has secured its stdout.
MARK = b"\x1ebenchjson "


@dataclass
class ListRequest:
    files: list[str]
    with_gpus: bool = False


@dataclass
class ListedPoint:
    labels: dict[str, Label]
    tags: list[str]


@dataclass
class ListedBenchmark:
    file: str
    name: str
    points: list[ListedPoint]
    pow2_axes: list[str]
    closed_axes: list[str]  # their values are objects, so -a can only choose among them
    devices: list[str]
    threads: list[int]
    isolate: bool
    limits: dict[str, Label | bool]


@dataclass
class Listing:
    benchmarks: list[ListedBenchmark] = field(default_factory=list)
    gpus: list[dict[str, Label | bool]] = field(default_factory=list)  # as in a result's devices
    no_gpu_reason: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    local_code: list[str] = field(default_factory=list)  # imported modules that are not installed
    error: str | None = None


@dataclass
class Target:
    """One state, as a worker finds it."""

    file: str
    benchmark: str
    labels: dict[str, Label]
    device: str  # cpu or cuda:N
    threads: int


@dataclass
class Progress:
    """What a state's earlier visits add up to."""

    visits: int = 0
    samples: list[float] = field(default_factory=list)
    walltime: float = 0.0
    least_setup: float | None = None


@dataclass
class VisitRequest:
    target: Target
    files: list[str]  # to import first
    limits: Limits
    progress: Progress
    processes: int
    may_thin: bool  # whether a slow state may get fewer visits than `processes`


@dataclass
class SideRequest:
    """Makes a worker one side of bench-ab."""

    tree: str
    other_trees: list[str]
    import_roots: list[str]
    helper_directories: list[str]
    files: list[str]  # to import now


@dataclass
class Origins:
    """The files of a side's modules and libraries, by name."""

    own: dict[str, str] = field(default_factory=dict)
    foreign: dict[str, str] = field(default_factory=dict)  # from another side's tree
    helpers: dict[str, str] = field(default_factory=dict)  # from beside the benchmark files
    outside: dict[str, str] = field(default_factory=dict)  # installed


@dataclass
class Custom:
    name: str
    value: Label
    hint: str | None


@dataclass
class Visit:
    """One process's measurement of one state."""

    final: bool = True
    skip_reason: str | None = None
    failure: str | None = None
    worker_spoiled: bool = False
    setup: float = 0.0  # set-up and warm-up
    walltime: float = 0.0
    samples: list[float] = field(default_factory=list)  # per call
    stamps: list[int] = field(default_factory=list)  # each sample's start, in Unix nanoseconds
    calls: int = 0
    stop_reason: str = ""
    notes: list[str] = field(default_factory=list)
    counts: dict[str, float] = field(default_factory=dict)
    customs: list[Custom] = field(default_factory=list)
    # On a cluster, a state's first visit names its device, and drops any earlier visits.
    hardware: dict[str, Label | bool] | None = None
    # bench-ab only; see Replicate.
    pair: int | None = None
    paired: float | None = None
    # CPU only.
    core_probe: float | None = None
    memory_probe: float | None = None
    working_set: int | None = None
    # CUDA only.
    host_samples: list[float] = field(default_factory=list)
    clock_rate: float | None = None
    throttled: int = 0
    timer_overhead: float | None = None
    peak_bytes: int | None = None
    batch_calls: int = 0
    batch_time: float = 0.0
    batch_walltime: float = 0.0


@dataclass
class Turn:
    figure: float | None = None  # seconds per call; None before the first turn, or if throttled
    ended: Visit | None = None  # once the state is closed, skipped or failed
