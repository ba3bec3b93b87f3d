"""The runs of a history, put in order, become one series per state."""

import math
import os
import re
from array import array
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from itertools import compress, islice
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from benchjson import deps
from benchjson.analysis.direction import chosen_direction
from benchjson.analysis.matching import axes_for_ids
from benchjson.analysis.rules import Rules
from benchjson.analysis.walltime import numbered
from benchjson.errors import InputError, Warnings
from benchjson.paths import printable_path
from benchjson.results import tags
from benchjson.results.headline import STEADIEST_FIRST, steadier_statistics
from benchjson.results.identity import DeviceId, Devices, StateKey, join_devices
from benchjson.results.metrics import Metric
from benchjson.results.model import Result
from benchjson.results.observations import Observation, Observations, observe
from benchjson.results.view import Axes, benchmark_views
from benchjson.stats.replicated import at_usual_speed
from benchjson.stats.summary import median

_DATE_OR_COMMIT = re.compile(r"\d{4}-?\d\d-?\d\d|(?<![a-z])(?=[a-f]*\d)[0-9a-f]{7,}")

# A run has these columns for each state. The last holds the mean, or the statistic that was named.
COLUMNS = (*STEADIEST_FIRST, None)

# What a series follows: a state, measured one way. One run's observation describes it.
Followed = tuple[StateKey, str, Observation]

ADDED_AXES = ("flush", "exit status")  # a history's own, which no benchmark has

_STATES_FOR_THE_PROBE = 7

_NO_VALUES = "no selected state has a value above zero; choose other states or another --metric"


class Step(Struct, gc=False):
    """A lasting change of one state. `change`, `low` and `high` are after / before - 1."""

    benchmark: str
    device: str
    axes: Axes
    change: float
    low: float
    high: float
    before: str  # the last run at the old level
    after: str  # the first at the new
    verdict: Literal["FAST", "SLOW"]
    commit_before: str | None
    commit: str | None  # that of `after`
    metric: str
    statistic: str
    unit: str | None
    value_before: float
    value_after: float
    runs_before: int  # at that level
    runs_after: int
    program: str | None  # only where several programs have the state
    repeat: int
    pow2_axes: tuple[str, ...]
    uncommitted: bool = False  # a run beside the step had edits, which may be its cause
    unmeasured: int | None = None  # commits between `commit_before` and `commit`, if known
    machine: bool = False  # the machine's own speed explains it
    machine_change: float | None = None  # of the probe's time, where that moved too
    coincides: list[str] = []  # what else differs across it, such as "python 3.12.1 to 3.13.0"
    bisect: str | None = None  # the command that would settle it


class Alert(Struct, gc=False):
    """A state whose latest runs failed, or jumped too recently to be a step."""

    kind: Literal["failing", "jump"]
    verdict: Literal["FAILED", "FAST", "SLOW"]
    benchmark: str
    device: str
    axes: Axes
    pow2_axes: tuple[str, ...]
    repeat: int
    program: str | None
    runs: list[int]  # those that failed or jumped, as positions in the history's `runs`
    since: str  # the first one's file
    reason: str | None = None  # of the last failure
    change: float | None = None  # of a jump: value_after / value_before - 1
    value_before: float | None = None
    value_after: float | None = None
    unit: str | None = None


class Standing(NamedTuple):
    """A series' present state, by its steps."""

    verdict: str  # SLOW, FAST, undone, machine, steady or brief
    change: float | None = None  # of all the steps together, except the machine's
    cause: Step | None = None  # the latest that led to the verdict


class Failure(NamedTuple):
    """One state in one run."""

    run: int
    device: str
    program: str | None
    state: Observation


class Series(Struct):
    """One state through the runs that have it, for drawing."""

    benchmark: str
    device: str
    axes: Axes
    pow2_axes: tuple[str, ...]
    repeat: int
    program: str | None
    metric: str
    statistic: str
    unit: str | None
    higher_is_better: bool
    runs: Any  # an array of positions in the history's `runs`
    values: Any
    positions: list[int] = []  # in `values`: the first run after each step
    levels: list[float] = []  # the median of each stretch between steps
    steps: list[Step] = []
    standing: Standing = Standing("brief")
    alert: Alert | None = None


class RunFigures(Struct):
    """A run's observations, packed so that a year of them fits in memory."""

    file: Observations  # without its states
    states: list[Followed]
    values: "array[float]"  # COLUMNS for each state; NaN where one cannot stand for it
    probe: float = math.nan  # the log of the time that fixed arithmetic took on its CPU
    failed: list[Observation] = []


def run_figures(
    metric: Metric, shared: dict[object, Followed], path: str, result: Result[Any]
) -> RunFigures:
    """`shared` starts empty, and lets all the runs use one object for a state."""
    run = RunFigures(observe(metric, "figures", path, result), [], array("d"))
    for state in run.file.states:
        if estimate := state.estimate:
            if state.exit_codes != "0":  # a command that ends otherwise has done other work
                state.axes = state.axes | {"exit status": state.exit_codes}
            key, source, statistics = state.key, estimate.source, estimate.statistics
            label = key, source, state.benchmark_index, state.pow2_axes, estimate.flush
            run.states.append(shared.get(label) or shared.setdefault(label, (key, source, state)))
            values = [math.nan, math.nan, math.nan, next(iter(statistics.values()))]
            for name in steadier_statistics(estimate, among_runs=True):
                values[COLUMNS.index(name)] = statistics[name]
            run.values.extend(values)
        elif tags.is_failure(state.skip_reason):
            failure = state.key, state.skip_reason, state.benchmark_index
            run.failed.append(shared.setdefault(failure, (state.key, "", state))[2])
    run.file.states = []
    if run.file.harness in ("bench-run", "bench-ab"):
        run.probe = _usual_probe(path, result)
    return run


def _usual_probe(path: str, result: Result[Any]) -> float:
    """Of each state, the best process that counts towards its floor. A few states are enough."""
    views = (view for _, _, own in benchmark_views(path, result) for view in own)
    probed = (
        probes
        for view in views
        if (probes := [r.core_probe for r in view.replicates(tags.CPU_ONLY) if r.core_probe])
    )
    best = [min(compress(p, at_usual_speed(p))) for p in islice(probed, _STATES_FOR_THE_PROBE)]
    return math.log(median(best)) if best and min(best) > 0 else math.nan


def in_order(runs: list[RunFigures], warnings: Warnings) -> list[RunFigures]:
    """By commit time, else run time, else name. Runs without any time come first."""

    def key(run: RunFigures) -> tuple[float, float, float, list[str | int]]:
        committed, started = (
            seconds(run.file.info and getattr(run.file.info, name))
            for name in ("commit_time", "started")
        )
        words = re.split(r"(\d{1,30})", os.path.normpath(run.file.path))
        # A rebase gives many commits one time, and --commits measures them in any order.
        depth = (run.file.info and run.file.info.depth) or math.inf
        name = [int(word) if n % 2 else word for n, word in enumerate(words)]
        return committed or started, depth, started, name

    keys = list(map(key, runs))
    if 0 < (untimed := sum(not key[0] for key in keys)) < len(runs):
        warnings.add(
            "provenance",
            f"{untimed} of {len(runs)} runs record no time, so they come first, by name",
        )
    return [runs[number] for number in sorted(range(len(runs)), key=keys.__getitem__)]


def seconds(time: object) -> float:
    """Since 1970; 0 if unknown. A time without a zone counts as UTC."""
    try:
        parsed = datetime.fromisoformat(str(time).replace("Z", "+00:00"))
        return parsed.replace(tzinfo=parsed.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def nights_and_programs(paths: list[str]) -> list[tuple[str, str]] | None:
    """For a layout such as NIGHT/PROGRAM.json or PROGRAM/NIGHT.json, each file's two names."""
    split = [os.path.split(os.path.abspath(path).removesuffix(".gz")) for path in paths]
    folders, names = ({parts[side] for parts in split} for side in (0, 1))
    if len(folders) < 2 or len(names) in (1, len(paths)) or len(folders) == len(paths):
        return None
    shared = len(os.path.commonpath(list(folders))) + 1
    split = [(folder[shared:], name) for folder, name in split]

    def timeliness(side: int) -> tuple[bool, bool]:
        texts = {parts[side].lower() for parts in split}
        return all(map(_DATE_OR_COMMIT.search, texts)), all(re.search(r"\d", t) for t in texts)

    return [(name, folder) for folder, name in split] if timeliness(1) > timeliness(0) else split


def make_series(
    runs: list[RunFigures], rules: Rules, warnings: Warnings
) -> tuple[list[Series], list[Failure]]:
    numpy = deps.require("numpy")
    devices: Devices = {}
    ids = [join_devices(devices, run.file.devices) for run in runs]
    _keep_methods_apart(runs, warnings)
    _spell_out_ids(runs)

    def on_shared_devices(position: int) -> Iterator[Followed]:
        for key, source, state in runs[position].states:
            yield key.on(ids[position][key.device]), source, state

    layout = nights_and_programs([run.file.path for run in runs])
    ambiguous = layout and _in_several_programs(map(on_shared_devices, range(len(runs))), layout)
    numbers: dict[tuple[StateKey, str, str | None], int] = {}
    described: list[Observation] = []
    owners, known = [], dict[object, Any]()
    for position, run in enumerate(runs):
        program = printable_path(layout[position][1]) if layout else None
        # Most runs have the very same states as an earlier one.
        contents = program, *ids[position].items(), array("Q", map(id, run.states)).tobytes()
        if contents not in known:
            own = []
            for key, source, state in on_shared_devices(position):
                name = key, source, program if ambiguous and (key, source) in ambiguous else None
                if (number := numbers.setdefault(name, len(numbers))) == len(described):
                    described.append(state)
                own.append(number)
            known[contents] = numpy.array(own, dtype=int)
        owners.append(known[contents])
    if not rules.selection.keep(described, attrgetter("filtered_by")):
        raise InputError(_NO_VALUES)
    owner = numpy.concatenate(owners)
    order = owner.argsort(kind="stable")
    positions = numpy.repeat(numpy.arange(len(runs)), list(map(len, owners)))[order]
    values = numpy.concatenate([numpy.asarray(run.values) for run in runs])
    values = values.reshape(-1, len(COLUMNS))[order]
    # One statistic for all of a state's runs, since a change of statistic would look like a step.
    owner, usable = owner[order], (values > 0) & (values < math.inf)
    counts = [numpy.bincount(owner, column) for column in usable.T]
    columns = numpy.argmax(counts, axis=0)
    rows = numpy.flatnonzero(usable[numpy.arange(len(owner)), columns[owner]])
    positions, values = positions[rows], values[rows, columns[owner[rows]]]
    ends = numpy.max(counts, axis=0).cumsum().astype(int).tolist()
    names, series = _device_names(devices), []
    for (key, source, program), state, column, start, end in zip(
        numbers, described, columns.tolist(), [0, *ends], ends, strict=False
    ):
        if start < end and rules.selection.holds(*state.filtered_by):
            unit = state.measured.unit
            series.append(
                Series(
                    *(key.benchmark, names[key.device], state.axes, state.pow2_axes),
                    *(key.repeat, program, source),
                    COLUMNS[column] or next(iter(state.measured.statistics)),
                    unit,
                    chosen_direction(rules.higher_is_better, source, unit, warnings),
                    positions[start:end],
                    values[start:end],
                )
            )
    if not series:
        raise InputError(_NO_VALUES)
    programs = [printable_path(name) for _, name in layout] if layout else [None] * len(runs)
    return series, [
        Failure(position, names[ids[position][state.device_id]], programs[position], state)
        for position, run in enumerate(runs)
        for state in run.failed
        if rules.selection.holds(*state.filtered_by)
    ]


def _keep_methods_apart(runs: list[RunFigures], warnings: Warnings) -> None:
    """A change of method would look like a step, so each method gets a series of its own."""
    methods: dict[StateKey, dict[tuple[str, str], None]] = {}
    distinct = {id(followed): followed for run in runs for followed in run.states}
    for key, source, state in distinct.values():
        if flush := state.measured.flush:
            methods.setdefault(key.on(None), {})[flush, source] = None
    renamed: dict[int, Followed] = {}
    for number, (key, source, state) in distinct.items():
        if len(own := methods.get(key.on(None), ())) > 1 and state.measured.flush:
            flush, first = next(iter(own))
            state = replace(state, axes=state.axes | {"flush": state.measured.flush})
            renamed[number] = state.key, source, state
            untraced = " --no-trace" * (first not in tags.ELAPSED)
            warnings.add(
                "provenance",
                "the timing method changed, so no step is sought across that change; "
                f"bench-run --flush {flush}{untraced} restores the first method",
            )
    for run in runs if renamed else ():
        run.states = [renamed.get(id(followed), followed) for followed in run.states]


def _spell_out_ids(runs: list[RunFigures]) -> None:
    """CodSpeed's tests get the axes that they have in the latest run of another harness."""
    by_ids = [run for run in runs if run.file.harness == "pytest-codspeed"]
    latest = next((r for r in reversed(runs) if r.file.harness != "pytest-codspeed"), None)
    for run in by_ids if latest else ():
        assert latest
        ours, theirs = ([state for *_, state in one.states] for one in (run, latest))
        found = axes_for_ids(ours, theirs, latest.file.harness)
        spelt = {id(state): replace(state, axes=axes) for state, axes in found}
        run.states = [
            (new.key, source, new) if (new := spelt.get(id(state))) else (key, source, state)
            for key, source, state in run.states
        ]


def _device_names(devices: Devices) -> dict[DeviceId, str]:
    names = numbered([device.name for device in devices.values()])
    return dict(zip(devices, names, strict=True))


def _in_several_programs(
    runs: Iterable[Iterable[Followed]], layout: list[tuple[str, str]]
) -> set[tuple[StateKey, str]]:
    """Unrelated programs may use one name, and their times must not mix."""
    nights: dict[str, set[tuple[StateKey, str]]] = {}
    ambiguous = set()
    for states, (night, _) in zip(runs, layout, strict=True):
        own, seen = {state[:2] for state in states}, nights.setdefault(night, set())
        ambiguous |= own & seen
        seen |= own
    return ambiguous
