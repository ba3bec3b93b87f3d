"""nvbench's JSON layout, version 1, as typed structs.

Fields that a writer may leave out default to None and are omitted again on writing. Lists may
be null, which is how nvbench writes an empty one.
"""

from typing import Any, Generic, TypeVar

from msgspec import Raw, Struct

from benchjson.stats.evidence import Replicate

FORMAT_MAJOR = 1
BENCHJSON_FORMAT = 1  # of our additions: `meta.benchjson` and the `bj/` tags

CPU_NAME = "CPU"  # where a file names no model
NO_GPU_NAME = "no GPU"  # stands in for the device of GPU states on a machine without one
MAX_SHARDS = 100_000

Scalar = str | int | float


class _Record(Struct, gc=False, omit_defaults=True):
    pass


class Datum(_Record):
    """A named value. nvbench writes every value as a string; `type` says how to read it."""

    name: str
    type: str | None = None
    value: Scalar | None = None


class Summary(_Record):
    """One measured figure of a state. Its main datum is named `value`."""

    tag: str
    name: str | None = None
    description: str | None = None
    hint: str | None = None
    hide: str | bool | None = None
    data: list[Datum] | None = None


class LazySummary(_Record):
    """A summary without its labels, whose data is decoded only if someone asks for it."""

    tag: str
    data: Raw = Raw(b"null")


SummaryT = TypeVar("SummaryT", Summary, LazySummary)


class AxisValue(_Record):
    """One declared value of an axis. Type axes have `is_active` in place of `value`."""

    input_string: str | None = None
    description: str | None = None
    value: Scalar | None = None
    is_active: bool | None = None


class Axis(_Record):
    """A parameter of a benchmark: `type`, `int64`, `float64` or `string`."""

    name: str
    type: str | None = None
    flags: str | None = None
    values: list[AxisValue] | None = None


class _Settings(_Record, kw_only=True):
    min_samples: int | None = None
    min_time: float | None = None
    max_noise: float | None = None
    cold_warmup_runs: int | None = None
    cold_max_warmup_walltime: float | None = None
    batch_target_time: float | None = None
    skip_time: float | None = None
    timeout: float | None = None


class State(_Settings, Generic[SummaryT]):
    """One benchmark at one point of its axes, on one device."""

    name: str
    device: int | None = None
    type_config_index: int | None = None
    axis_values: list[Datum] | None = None
    summaries: list[SummaryT] | None = None
    is_skipped: bool | None = None
    skip_reason: str | None = None


class Benchmark(_Settings, Generic[SummaryT]):
    """A benchmark and its states. `devices` is null if it uses no GPU."""

    name: str
    states: list[State[SummaryT]] | None
    index: int | None = None
    devices: list[int] | None = None
    axes: list[Axis] | None = None


class Device(_Record):
    """A GPU, or a stand-in for the CPU. Sizes are bytes and rates are per second."""

    id: int
    name: str
    sm_version: int | None = None
    ptx_version: int | None = None
    sm_default_clock_rate: int | None = None
    number_of_sms: int | None = None
    max_blocks_per_sm: int | None = None
    max_threads_per_sm: int | None = None
    max_threads_per_block: int | None = None
    registers_per_sm: int | None = None
    registers_per_block: int | None = None
    global_memory_size: int | None = None
    global_memory_bus_peak_clock_rate: int | None = None
    global_memory_bus_width: int | None = None
    global_memory_bus_bandwidth: int | None = None
    l2_cache_size: int | None = None
    shared_memory_per_sm: int | None = None
    shared_memory_per_block: int | None = None
    ecc_state: bool | None = None


class Version(_Record):
    """A version of the format or of nvbench."""

    major: int | None = None
    minor: int | None = None
    patch: int | None = None
    string: str | None = None
    git_branch: str | None = None
    git_sha: str | None = None
    git_version: str | None = None
    git_is_dirty: bool | None = None


class Versions(_Record):
    """`json` is the version of this layout."""

    json: Version | None = None
    nvbench: Version | None = None


class Shard(_Record):
    """Which part of a whole run a file holds."""

    index: int  # from 1
    count: int
    split: str  # the same in all the shards of one whole
    positions: list[int]  # of this file's states in the whole


class RunInfo(_Record):
    """What is known about a run. Times are ISO 8601."""

    format: int
    version: str
    run: str
    complete: bool
    started: str | None = None
    commit: str | None = None
    commit_time: str | None = None
    dirty: bool | None = None
    versions: dict[str, str] | None = None
    system: str | None = None
    cpu: str | None = None
    cores: int | None = None
    threads: list[int] | None = None
    thread_variables: list[str] | None = None  # each is set to the state's `threads`
    processes: int | None = None
    side: str | None = None  # ref or cmp, if bench-ab wrote the file
    source: str | None = None  # the tool that measured, if it was not bench-run or bench-ab
    estimated_walltime: bool | None = None  # the source records none, so it is the timed calls'
    shard: Shard | None = None
    merged: list[str] | None = None  # the runs that bench-json merge joined
    build_type: str | None = None  # debug or release, where the source records it
    subject: str | None = None  # the commit's
    parent: str | None = None  # the commit's first
    depth: int | None = None  # in first parents; it orders commits that have the same time
    paths: list[str] | None = None  # of the benchmarks, from the top of the repository

    @property
    def harness(self) -> str:
        return self.source or ("bench-ab" if self.side else "bench-run")

    @property
    def python(self) -> str | None:
        return (self.versions or {}).get("python")


class Meta(_Record):
    """How the file came about."""

    argv: list[str] | None = None
    version: Versions | None = None
    benchjson: RunInfo | None = None


class Result(_Record, Generic[SummaryT], kw_only=True):
    """One result file."""

    meta: Meta | None = None
    devices: list[Device] | None = None
    benchmarks: list[Benchmark[SummaryT]] | None

    @property
    def info(self) -> RunInfo | None:
        return self.meta.benchjson if self.meta else None

    @property
    def unfinished(self) -> bool:
        return bool(self.info and not self.info.complete)


# Summaries that were worked out and not read, in forms that are quick to make and to use.
# `summaries.as_written` turns them into nvbench's, which most of them never need.


class Number(Summary, gc=False):
    value: Scalar = 0


class Replicates(Summary, gc=False):
    """All of one timing's, under the tag of the first."""

    replicates: tuple[Replicate, ...] = ()


class InlineSamples(Summary, gc=False):
    """Samples that are in memory. They become a sidecar when the result is written."""

    samples: Any = ()  # floats, their JSON, or a sidecar's bytes
