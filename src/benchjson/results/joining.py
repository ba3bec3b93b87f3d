"""Several results as one. A state that is in more than one becomes their replicates."""

import hashlib
import marshal
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from benchjson import __version__, deps
from benchjson.errors import MethodMismatchError
from benchjson.results import sidecars, tags
from benchjson.results.identity import (
    Devices,
    KeyCounter,
    StateKey,
    grouped,
    join_devices,
    used_devices,
)
from benchjson.results.model import (
    BENCHJSON_FORMAT,
    Axis,
    Benchmark,
    InlineSamples,
    Meta,
    Result,
    RunInfo,
    Scalar,
    State,
    Summary,
)
from benchjson.results.pooling import Figures, Part, custom_replicate, number_in, pool
from benchjson.results.sidecars import Sidecar
from benchjson.results.summaries import declare_axes, make_datum, make_replicates, make_summary
from benchjson.results.unknown import Unknown
from benchjson.results.view import (
    Axes,
    StateView,
    benchmark_views,
    declared_values,
    is_single_threaded,
    pow2_axes,
)
from benchjson.stats.evidence import Replicate
from benchjson.stats.paired import checks_made

_Label = tuple[Any, ...]  # a summary's fields, but for its data

_labels_of = attrgetter("tag", "name", "description", "hint", "hide")
_decode_state = msgspec.json.Decoder(State[Summary]).decode


class PackedState(Struct, gc=False):
    """In a twentieth of the memory of its typed form, so that a large merge can hold them all."""

    key: StateKey
    axes: Axes
    labels: dict[str, _Label]  # by tag; like states share one
    values: bytes  # for each label, its lone value or None
    rest: bytes  # the state, with the summaries that have no lone value
    sidecars: dict[str, Sidecar] | None
    unknown: Unknown | None = None


class PackedRun(Struct):
    path: str
    result: Result[Summary]  # without its states
    info: RunInfo
    devices: Devices
    states: list[PackedState] = []
    lost_sidecars: bool = False
    pair: int | None = None  # it was interleaved with the other side's run of this number
    unknown: Unknown = {}  # outside its states


def pack_run(path: str, result: Result[Summary], with_samples: bool = True) -> PackedRun:
    """Takes the states out of `result`."""
    info = result.info or RunInfo(BENCHJSON_FORMAT, __version__, "", True, source="nvbench")
    run, key_of = PackedRun(path, result, info, used_devices(result)), KeyCounter()
    for _, benchmark, views in benchmark_views(path, result):
        for view in views:
            found = {}
            named = list(filter(view.summaries.__contains__, sidecars.KINDS))
            for tag in named if with_samples else ():
                if sidecar := sidecars.find_sidecar(view, tag):
                    found[tag] = sidecar
                    run.lost_sidecars = run.lost_sidecars or not sidecar.path
            for tag in named:
                del view.summaries[tag]
            own, values = view.summaries.values(), view.lone_values()
            others = (
                [s for s, v in zip(own, values, strict=True) if v is None] if None in values else []
            )
            view.state.summaries, axes = others, view.axes()
            run.states.append(
                PackedState(
                    key_of(benchmark.name, axes, view.device_id),
                    axes,
                    _shared_labels(*map(_labels_of, own)),
                    marshal.dumps(values, 2),
                    msgspec.json.encode(view.state),
                    found or None,
                )
            )
        benchmark.states = None
    if not info.run:  # it then comes from the content, so that two copies are one run
        content = b"".join(state.values + state.rest for state in run.states)
        info.run = hashlib.sha256(msgspec.json.encode(result) + content).hexdigest()[:12]
    return run


@lru_cache(maxsize=256)
def _shared_labels(*labels: _Label) -> dict[str, _Label]:
    return {label[0]: label for label in labels}


class JoinedRuns:
    """Unlike hardware is never pooled: it gets a device of its own."""

    def __init__(self, runs: Iterable[PackedRun]) -> None:
        self._devices: Devices = {}
        self._benchmarks: dict[str, list[Benchmark[Summary]]] = {}
        self.states: dict[StateKey, list[tuple[PackedRun, PackedState]]] = {}
        order: list[int] = []
        for run in runs:
            ids = join_devices(self._devices, run.devices)
            positions = iter(run.info.shard.positions if run.info.shard else ())
            for benchmark in run.result.benchmarks or ():
                self._benchmarks.setdefault(benchmark.name, []).append(benchmark)
            for state in run.states:
                position = next(positions, len(order))
                repeats = self.states.setdefault(state.key.on(ids[state.key.device]), [])
                repeats.append((run, state))
                if len(repeats) == 1:
                    order.append(position)
        ordered = sorted(zip(order, self.states, strict=True), key=itemgetter(0))
        self.keys = grouped((key for _, key in ordered), attrgetter("benchmark"))

    def outline(self, meta: Meta) -> Result[Summary]:
        """The result without its states. Its benchmarks are those of `keys`."""
        benchmarks = []
        for keys in self.keys:
            parts = self._benchmarks[keys[0].benchmark]
            devices = list({key.device or 0: None for key in keys})
            axes = _joined_axes(parts, [self.states[key][0][1].axes for key in keys])
            benchmarks.append(replace(parts[0], devices=devices, axes=axes))
        if len({benchmark.index for benchmark in benchmarks}) < len(benchmarks):
            benchmarks = [replace(benchmark, index=n) for n, benchmark in enumerate(benchmarks)]
        ordered = sorted(self._devices.values(), key=attrgetter("id"))
        return Result(meta=meta, devices=ordered, benchmarks=benchmarks)

    def result(self, meta: Meta) -> Result[Summary]:
        result = self.outline(meta)
        for benchmark, keys in zip(result.benchmarks or (), self.keys, strict=True):
            benchmark.states = list(map(self.state, keys))
        return result

    def state(self, key: StateKey) -> State[Summary]:
        """A failure in any run is the state's. A skip is, only if no run measured it."""
        benchmark = self._benchmarks[key.benchmark][0]
        repeats = [
            _Repeat(run, packed, StateView(run.path, benchmark, _decode_state(packed.rest)))
            for run, packed in self.states[key]
        ]
        failed = [r for r in repeats if tags.is_failure(r.view.skip_reason)]
        measured = [] if failed else [r for r in repeats if r.view.skip_reason is None]
        repeats = measured or (failed or repeats)[:1]
        first, files = repeats[0], _shared_sidecars([r.packed for r in repeats])
        if len(repeats) > 1 or (measured and first.run.pair is not None):
            summaries = _pooled_summaries(repeats, files)
        else:
            summaries = [
                first.view.summaries.get(tag) or _summary(first.packed.labels[tag], value)
                for tag, value in first.values()
            ]
        for tag, own in files.items():
            summaries.append(InlineSamples(tag, hide=True, samples=b"".join(own)))
        state: State[Summary] = first.view.state
        state.summaries, state.device = summaries, key.device
        state.name = re.sub(r"^(Device=\d+ ?)?", f"Device={key.device} ", state.name).rstrip()
        return state


class _Repeat(Struct, gc=False):
    run: PackedRun
    packed: PackedState
    view: StateView  # of the summaries that have no lone value

    def values(self) -> Iterator[tuple[str, Any]]:
        return zip(self.packed.labels, marshal.loads(self.packed.values), strict=True)

    def part(self, samples: dict[str, Any]) -> Part:
        figures = dict(self.values())
        for tag in self.view.summaries:
            if tag.startswith("bj/replicate/") or (value := self.view.value(tag)) is None:
                del figures[tag]
            else:
                figures[tag] = value
        timings = (timing for timing, mean in _MEANS.items() if mean in figures)
        replicates = {timing: self._replicates(figures, timing) for timing in timings}
        for tag in _custom_tags(*figures):
            replicates[tag] = self._own_replicates(tag) or custom_replicate(
                figures[tag], run=self.run.info.run, pair=self.run.pair, side=self.run.info.side
            )
        return Part(figures, replicates, samples)

    def _own_replicates(self, tag: str) -> Sequence[Replicate]:
        return self.view.replicates(tag) if self.run.pair is None and self.view.summaries else ()

    def _replicates(self, figures: Figures, timing: str) -> Sequence[Replicate]:
        """A run's own processes, or else the run itself. In a pair, a whole run is one turn."""
        pair, info = self.run.pair, self.run.info
        if own := self._own_replicates(timing):
            return own
        if not (mean := number_in(figures, _MEANS[timing])):
            return ()
        middle, floor = number_in(figures, f"{timing}/median") or mean, None
        if timing == tags.CPU_ONLY and is_single_threaded(self.packed.axes):
            least = number_in(figures, f"{timing}/min") if pair is None else None
            floor = number_in(figures, tags.CPU_FLOOR) or least or None
        samples = figures.get(tags.sample_size(timing))
        size = samples if isinstance(samples, int) and samples > 0 else 1
        replicate = Replicate(size, mean, middle, floor, None, info.run, pair)
        if pair is not None:
            replicate.side = info.side
            replicate.paired = mean if timing.endswith("/gpu") else floor or middle
        return [replicate]


_MEANS = {timing: f"{timing}/mean" for timing in tags.TIMINGS}


@lru_cache(maxsize=256)
def _custom_tags(*own: str) -> list[str]:
    return list(filter(tags.is_custom, own))


def _shared_sidecars(states: list[PackedState]) -> dict[str, list[bytes]]:
    """Only what every run has, since some runs' samples do not describe the pool."""
    shared = {}
    for tag in states[0].sidecars or ():
        found = [(state.sidecars or {}).get(tag) for state in states]
        if all(sidecar and sidecar.path for sidecar in found):
            shared[tag] = [sidecar.read_bytes() for sidecar in found if sidecar]
    return shared


def _pooled_summaries(repeats: list[_Repeat], files: dict[str, list[bytes]]) -> list[Summary]:
    samples: list[dict[str, Any]] = [{} for _ in repeats]
    for series, tag in tags.SAMPLE_TIMES.items():
        for own, content in zip(samples, files.get(tag, ()), strict=False):
            own |= {series: deps.require("numpy").frombuffer(content, "<f4")} if content else {}
    parts = [r.part(own) for r, own in zip(repeats, samples, strict=True)]
    _check_one_method(repeats, parts)
    pooled = pool(parts, whole_runs=True)
    floors = [replicate.floor or 0.0 for replicate in pooled.replicates.get(tags.CPU_ONLY, ())]
    if floors and all(floors):
        pooled.figures.setdefault(tags.CPU_FLOOR, min(floors))
    if repeats[0].run.pair is not None:
        pooled.figures[tags.INTERIM_CHECKS] = checks_made(len(repeats))
    labels: dict[str, _Label] = {}
    for repeat in repeats:
        labels |= repeat.packed.labels
    summaries = [
        _summary(labels[tag], value)
        if tag in labels
        else make_summary(tag, value, tag, hidden=True)
        for tag, value in pooled.figures.items()
    ]
    # No rule pools a summary's other data, so the first run's stand.
    others = {tag: s for r in reversed(repeats) for tag, s in r.view.summaries.items()}
    for tag, summary in others.items():
        if tag in pooled.figures:
            kept = next(s for s in summaries if s.tag == tag)
            kept.data = [*(kept.data or ()), *(d for d in summary.data or () if d.name != "value")]
        elif not tag.startswith("bj/replicate/"):
            summaries.append(summary)
    for timing, replicates in pooled.replicates.items():
        summaries += make_replicates(timing, replicates)
    return summaries


def _check_one_method(repeats: list[_Repeat], parts: list[Part]) -> None:
    cold = (
        pair for pair in zip(repeats, parts, strict=True) if tags.COLD_GPU in pair[1].replicates
    )
    paths = {part.figures.get(tags.FLUSH, "write"): repeat.run.path for repeat, part in cold}
    if len(paths) > 1:
        runs = " and ".join(f"{path} with --flush {flush}" for flush, path in paths.items())
        raise MethodMismatchError(
            f"the timing method changed: {repeats[0].packed.key.benchmark} was measured in {runs}; "
            "merge only runs of one method"
        )


def _summary(label: _Label, value: Scalar) -> Summary:
    return Summary(*label, [make_datum("value", value)])  # type: ignore[call-arg]


def _joined_axes(parts: list[Benchmark[Summary]], points: list[Axes]) -> list[Axis]:
    """The values that are used, each in the words of the first file that declared it."""
    declared = [axis for part in reversed(parts) for axis in part.axes or ()]
    kinds = {axis.name: axis.type for axis in declared}
    pow2 = set.intersection(*(set(pow2_axes(part)) for part in parts))
    worded = {
        (axis.name, value): entry
        for axis in declared
        if (axis.flags == "pow2") == (axis.name in pow2)
        for entry in axis.values or ()
        for value in declared_values(replace(axis, values=[entry]))
    }
    axes = declare_axes(
        points, [name for name in pow2 if all(type(p.get(name, 1)) is int for p in points)]
    )
    for axis in axes:
        axis.type = "type" if kinds.get(axis.name) == "type" else axis.type
        axis.values = [worded.get((axis.name, entry.value), entry) for entry in axis.values or ()]  # type: ignore[arg-type]
    return axes
