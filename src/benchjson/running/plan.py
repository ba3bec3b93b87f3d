"""From what the files hold and what the user chose, to the list of states to measure."""

import os
from collections import Counter

import msgspec
from msgspec import Struct

from benchjson.errors import UsageError, some_of
from benchjson.results.identity import StateKey, state_key
from benchjson.results.model import NO_GPU_NAME, Device
from benchjson.results.privacy import clean_names
from benchjson.results.selection import Scope
from benchjson.results.summaries import axis_type
from benchjson.results.view import PARSERS
from benchjson.running.choices import (
    Choices,
    check_choices,
    chosen_devices,
    in_letters,
    override_axis,
)
from benchjson.running.messages import Inventory
from benchjson.running.provenance import cpu_model
from benchjson.stats.stopping import Limits, make_limits
from benchjson.suites.files import import_groups
from benchjson.suites.protocol import (
    MAX_STATES,
    THREADS_AXIS,
    Label,
    ListedBenchmark,
    ListedPoint,
    Target,
)


class PlannedState(Struct):
    target: Target
    device_id: int
    axes: dict[str, Label]  # as the result has them; our own suites' have threads and one type each
    tags: list[str]
    limits: Limits
    isolate: bool
    skip_reason: str | None
    import_group: int = 0  # states of different ones cannot share a process


class PlannedBenchmark(Struct):
    name: str
    index: int
    pow2_axes: list[str]
    states: list[PlannedState]


class Plan(Struct):
    benchmarks: list[PlannedBenchmark]
    devices: list[Device]
    versions: dict[str, str]

    @property
    def keys(self) -> list[StateKey]:
        return [state_key(b.name, s.axes, s.device_id) for b in self.benchmarks for s in b.states]

    @property
    def states(self) -> list[PlannedState]:
        return [state for benchmark in self.benchmarks for state in benchmark.states]


def make_plan(found: Inventory, choices: Choices, cpu: str | None = None) -> Plan:
    names = _distinct_names(found.benchmarks)
    check_choices(found.benchmarks, names, choices)
    gpus = [msgspec.convert(gpu, Device) for gpu in found.gpus]
    # GPUs keep their own ids, so the stand-ins come after them.
    devices = {f"cuda:{gpu.id}": gpu for gpu in gpus}
    devices |= {
        "cpu": Device(len(gpus), cpu or cpu_model()),
        "cuda": Device(len(gpus) + 1, NO_GPU_NAME),
    }

    benchmarks = []
    offered: list[tuple[str, int, dict[str, Label]]] = []
    total, groups = 0, import_groups(list(dict.fromkeys(b.file for b in found.benchmarks)))
    for index, (name, listed) in enumerate(zip(names, found.benchmarks, strict=True)):
        scopes = [s for s in choices.scopes if s.holds_benchmark(name, index)]
        if not scopes or not in_letters(name, choices.letters):
            continue
        benchmark = _plan_benchmark(listed, name, index, scopes, choices, devices, found)
        group = next(number for number, files in enumerate(groups) if listed.file in files)
        for state in benchmark.states:
            state.import_group = group
        if choices.without.scopes:
            offered += [(name, index, state.axes) for state in benchmark.states]
            benchmark.states = [
                s for s in benchmark.states if not choices.without.holds(name, index, s.axes)
            ]
        benchmarks += [benchmark] if benchmark.states else []
        if (total := total + len(benchmark.states)) > MAX_STATES:
            raise UsageError(f"the run has over {MAX_STATES} states; choose some with -b and -a")
    choices.without.check_all_used(offered)
    if not benchmarks:
        offers = (
            f"{n} ({', '.join(b.devices)})" for n, b in zip(names, found.benchmarks, strict=True)
        )
        raise UsageError(
            f"together, the filters select nothing; the benchmarks are: {some_of(offers)}"
        )
    _hide_homes(benchmarks)
    used = {state.device_id for benchmark in benchmarks for state in benchmark.states}
    return Plan(benchmarks, [d for d in devices.values() if d.id in used], found.versions)


def _plan_benchmark(
    listed: ListedBenchmark,
    name: str,
    index: int,
    scopes: list[Scope],
    choices: Choices,
    devices: dict[str, Device],
    found: Inventory,
) -> PlannedBenchmark:
    options, tags = choices.options_for(name, index), choices.tags
    chosen = chosen_devices(listed.devices, options.pop("devices", None), found)
    counts = options.pop("threads", None) or listed.threads
    counts = [counts] if isinstance(counts, int) else counts
    if any(THREADS_AXIS in point.labels for point in listed.points):
        if counts:
            raise UsageError(f"{name} has its own parameter 'threads'; choose with -a threads=...")
    elif not counts and any(spec.name == THREADS_AXIS for s in scopes for spec in s.axes):
        counts = [1]
    limits = make_limits(listed.limits, options, name)
    settings: list[dict[str, Label]] = [{THREADS_AXIS: n} for n in counts] or [{}]
    declared = [
        ListedPoint(point.labels | setting, point.tags)
        for point in listed.points
        if choices.expressions_hold(name, point)
        for setting in settings
    ]
    pow2 = list(listed.pow2_axes)
    points: dict[frozenset[tuple[str, Label]], ListedPoint] = {}
    for scope in scopes:
        scoped = [p for p in declared if not tags or not set(tags).isdisjoint(p.tags)]
        # A later override of an axis replaces an earlier one.
        for axis, spec in {spec.name: spec for spec in scope.axes}.items():
            if any(axis in point.labels for point in declared):
                scoped = override_axis(scoped, spec, axis in listed.closed_axes)
                pow2 += [axis] if spec.pow2 else []
        points |= {frozenset(point.labels.items()): point for point in scoped}

    values: dict[str, set[Label]] = {}
    for point in (*listed.points, *declared, *points.values()):
        for axis, label in point.labels.items():
            values.setdefault(axis, set()).add(label)
    types = {axis: axis_type(labels) for axis, labels in values.items()}
    states = []
    for device in chosen:
        for point in points.values():
            labels = dict(point.labels)
            threads = int(labels.pop(THREADS_AXIS)) if counts else 1
            if threads < 1:
                raise UsageError(f"threads is {threads}; give a count of at least 1")
            typed = {axis: PARSERS[types[axis]](label) for axis, label in point.labels.items()}
            states.append(
                PlannedState(
                    Target(listed.file, listed.name, labels, device, threads),
                    devices[device].id,
                    typed if listed.threads else dict(point.labels),
                    point.tags,
                    limits,
                    listed.isolate,
                    found.no_gpu_reason if device == "cuda" else None,
                )
            )
    exact = [a for a in dict.fromkeys(pow2) if all(map(_is_power_of_two, values.get(a, ())))]
    return PlannedBenchmark(name, index, exact, states)


def _hide_homes(benchmarks: list[PlannedBenchmark]) -> None:
    """So that a plan's keys are its result's. Workers go by each state's target."""
    names = clean_names(benchmark.name for benchmark in benchmarks)
    for benchmark in benchmarks:
        benchmark.name = names.get(benchmark.name, benchmark.name)
        if new := clean_names(v for state in benchmark.states for v in state.axes.values()):
            for state in benchmark.states:
                state.axes = {axis: new.get(value, value) for axis, value in state.axes.items()}


def _distinct_names(benchmarks: list[ListedBenchmark]) -> list[str]:
    """A name that several files use gets the file's path in front."""
    uses = Counter(benchmark.name for benchmark in benchmarks)
    root = os.path.commonpath([os.path.dirname(benchmark.file) for benchmark in benchmarks])
    return [
        b.name
        if uses[b.name] == 1
        else ".".join([*os.path.relpath(b.file, root)[:-3].split(os.sep), b.name])
        for b in benchmarks
    ]


def _is_power_of_two(value: Label) -> bool:
    return isinstance(value, int) and value > 0 and value.bit_count() == 1
