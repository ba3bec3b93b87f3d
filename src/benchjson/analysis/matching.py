"""Which device and state of ref is which device and state of cmp."""

import math
import pickle
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import attrgetter
from typing import Any

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.analysis.rules import Rules
from benchjson.errors import DeviceMismatchError, UsageError, some_of
from benchjson.results.identity import (
    UNNAMED_CPU,
    DeviceId,
    Devices,
    grouped,
    match_devices,
    same_hardware,
)
from benchjson.results.model import CPU_NAME, NO_GPU_NAME, Device
from benchjson.results.observations import Observation, Observations
from benchjson.results.pairs import FilePair
from benchjson.results.view import Axes
from benchjson.stats.summary import median

Match = tuple[Observation | None, Observation | None]  # a state as ref and cmp have it

_ABSENT = -sys.maxsize  # the id of no device


class MatchedPair(Struct):
    """Two files, whose states have moved into `matches`."""

    name: str
    ref: Observations | None
    cmp: Observations | None
    rows: int  # the states that both sides timed
    typical_noise: dict[str, float]  # by source: the larger of the two files' medians
    warnings: list[str]
    # Pickled if other pairs wait to be judged too, which takes a fifth of the memory.
    packed: list[Match] | bytes

    def matches(self) -> list[Match]:
        """Every state once, grouped by benchmark and then by device, in the files' order."""
        return pickle.loads(self.packed) if isinstance(self.packed, bytes) else self.packed


def match_pair(rules: Rules, pair: FilePair) -> MatchedPair:
    ref, cmp, warnings = pair.ref, pair.cmp, list[str]()
    files = [file for file in (ref, cmp) if file]
    if ref and cmp:
        _align_names(ref, cmp, warnings)
        _note_unlike_runs(ref, cmp, warnings)
        matches = _match_states(ref, cmp, _pair_devices(ref, cmp, rules, warnings))
        if ref.devices != cmp.devices:
            matches = _match_without_gpu(matches, ref.devices, cmp.devices)
    else:
        states = [s for group in grouped(files[0].states, attrgetter("device_id")) for s in group]
        matches = [(state, None) if ref else (None, state) for state in states]
    order = {state.benchmark: list[Match]() for file in files for state in file.states}
    for match in matches:
        order[either(match).benchmark].append(match)
    matches = list(chain(*order.values()))
    rows = sum(1 for a, b in matches if a and b and a.timed and b.timed)
    sources = {source for file in files for source in file.units}
    noise = {source: max(_median_noise(file, source) for file in files) for source in sources}
    for file in files:
        file.states, file.devices = [], {}
    packed = matches if pair.alone else pickle.dumps(matches)
    return MatchedPair(pair.name, ref, cmp, rows, noise, warnings, packed)


def either(match: Match) -> Observation:
    state = match[0] or match[1]
    assert state is not None
    return state


def nothing_shared(ref: str, cmp: str, pairs: list[MatchedPair], matches: list[Match]) -> str:
    if not any(pair.ref and pair.cmp for pair in pairs):
        return (
            f"no file has the same relative path on both sides; {ref} holds: "
            f"{some_of(p.name for p in pairs if p.ref)}; {cmp} holds: "
            f"{some_of(p.name for p in pairs if p.cmp)}; rename them, or name two files"
        )
    before, after = (_holdings([s for match in matches if (s := match[side])]) for side in (0, 1))
    return (
        f"no state is on both sides; {ref} holds: {before}; "
        f"{cmp} holds: {after}; run the same benchmarks and axis values on both"
    )


def _holdings(states: list[Observation]) -> str:
    def described(own: list[Observation]) -> str:
        names = {name: None for state in own for name in state.axes}
        axes = (f"{n}=[{some_of(s.axes[n] for s in own if n in s.axes)}]" for n in names)
        return " ".join([f"{own[0].benchmark} on {own[0].device}", *axes])

    return some_of(map(described, grouped(states, attrgetter("benchmark", "device"))))


def _align_names(ref: Observations, cmp: Observations, warnings: list[str]) -> None:
    """Some files' one name for all their states says which side they are, and could never match."""
    sources = {side.info and side.info.source for side in (ref, cmp)}
    if sources == {"hyperfine"}:
        before, after = ({state.benchmark for state in side.states} for side in (ref, cmp))
        if len(before) == len(after) == 1 and before != after:
            warnings.append(f"comparing two commands: {min(before)!r} and {min(after)!r}")
            for state in ref.states:
                state.benchmark = min(after)
    elif sources == {"Timer"} or "asv" in sources:
        old, new = ({state.axes.get("env") for state in side.states} for side in (ref, cmp))
        if len(old) == len(new) == 1 and old != new:
            warnings.append(f"comparing two envs: {old.pop()!r} and {new.pop()!r}")
            for state in (*ref.states, *cmp.states):
                state.axes = {name: value for name, value in state.axes.items() if name != "env"}
    elif "pytest-codspeed" in sources and len(sources) == 2:
        codspeed, other = sorted((ref, cmp), key=lambda side: side.harness != "pytest-codspeed")
        for state, axes in axes_for_ids(codspeed.states, other.states, other.harness):
            state.axes = axes


def axes_for_ids(
    codspeed: Iterable[Observation], others: Iterable[Observation], harness: str
) -> list[tuple[Observation, Axes]]:
    """CodSpeed records a test's id alone. It gets the axes of the one state that would have it."""

    def key(state: Observation) -> tuple[str, ...]:
        pieces = "-".join(map(str, state.axes.values())).split("-")
        # pytest-benchmark may write the parameters in another order than the id has them.
        return state.benchmark, *(sorted(pieces) if harness == "pytest-benchmark" else pieces)

    ours, theirs = (
        {key(own[0]): own[0] for own in grouped(side, key) if len(own) == 1}
        for side in (codspeed, others)
    )
    return [(ours[shared], theirs[shared].axes) for shared in ours.keys() & theirs.keys()]


def _note_unlike_runs(ref: Observations, cmp: Observations, warnings: list[str]) -> None:
    if not (ref.info and cmp.info):
        return
    before, after = ref.info.build_type, cmp.info.build_type
    if before and after and before != after:
        warnings.append(f"ref's harness is a {before} build and cmp's a {after} build")
    old, new = ((info.versions or {}).get(info.harness) for info in (ref.info, cmp.info))
    if ref.info.harness == cmp.info.harness and old != new:
        warnings.append(
            f"the versions of {ref.info.harness} differ: {old or 'not recorded'} in ref, "
            f"{new or 'not recorded'} in cmp"
        )
    cores = ref.info.cores, cmp.info.cores
    if not (ref.info.cpu and cmp.info.cpu) and all(cores) and cores[0] != cores[1]:
        warnings.append(f"ref ran on a machine with {cores[0]} CPUs and cmp with {cores[1]}")


def lacked_gpu(state: Observation) -> bool:
    """For a state that needs a GPU. bench-run names a stand-in, and nvbench no device at all."""
    return state.skip_reason is not None and state.device in (NO_GPU_NAME, CPU_NAME)


def _match_without_gpu(matches: list[Match], *devices: Devices) -> list[Match]:
    """A state that one side skipped for want of a GPU meets the other's on each of its GPUs."""
    for side, other in ((0, 1), (1, 0)):
        alone = [(n, m[side]) for n, m in enumerate(matches) if m[other] is None]
        skipped = {s.key.on(None): (n, s) for n, s in alone if s and lacked_gpu(s)}
        met = set()
        for number, match in enumerate(matches if skipped else ()):
            state = None if match[side] else match[other]
            if not (state and devices[other][state.device_id].sm_version):
                continue
            if found := skipped.get(state.key.on(None)):
                met.add(found[0])
                matches[number] = (state, found[1]) if side else (found[1], state)
        matches = [match for number, match in enumerate(matches) if number not in met]
    return matches


def _match_states(
    ref: Observations, cmp: Observations, devices: list[tuple[DeviceId, DeviceId]]
) -> list[Match]:
    before, after = (
        {own[0].device_id: own for own in grouped(side.states, attrgetter("device_id"))}
        for side in (ref, cmp)
    )
    matches: list[Match] = []
    for ours, theirs in devices:
        unmatched = {state.key.on(ours): state for state in after.get(theirs, ())}
        matches += [(state, unmatched.pop(state.key, None)) for state in before.get(ours, ())]
        matches += [(None, state) for state in unmatched.values()]
    return matches


def _pair_devices(
    ref: Observations, cmp: Observations, rules: Rules, warnings: list[str]
) -> list[tuple[DeviceId, DeviceId]]:
    """(ref's, cmp's). A device that the other side lacks is paired with `_ABSENT`."""
    ref_ids, cmp_ids = rules.device_ids
    ours = _chosen(ref, ref_ids, "--reference-devices")
    theirs = _chosen(cmp, cmp_ids, "--compare-devices")
    if ref_ids is None or cmp_ids is None:
        # Unlike devices pair too, so that the difference can be shown; a GPU first with a GPU.
        matched = match_devices(
            ours,
            theirs,
            lambda a, b: _are_named(a, b) and bool(a.sm_version) == bool(b.sm_version),
            _are_named,
        )
        pairs = [(a, b) for a in ours for b in matched if matched[b] == a]
    elif len(ref_ids) == len(cmp_ids):
        pairs = [*zip(ref_ids, cmp_ids, strict=True), (None, None)]
    else:
        raise UsageError(
            f"--reference-devices names {len(ref_ids)} device(s) but --compare-devices "
            f"names {len(cmp_ids)}; they are paired in order, so give as many of each"
        )
    explicit = rules.device_ids != (None, None)
    for a, b in pairs:
        if a is None or b is None or not (difference := _difference(ours[a], theirs[b])):
            continue
        if not (same_hardware(ours[a], theirs[b]) or explicit or rules.ignore_devices):
            raise DeviceMismatchError(
                f"{ref.path} ran on {ours[a].name} and {cmp.path} on {theirs[b].name}; the devices "
                f"differ as [ref, cmp]: {difference}; pass --ignore-devices to compare them anyway"
            )
        warnings.append(f"comparing devices that differ as [ref, cmp]: {difference}")
    if explicit:
        return pairs
    only_ours = [(a, _ABSENT) for a in ours if a not in matched.values()]
    return [*pairs, *only_ours, *((_ABSENT, b) for b in theirs if b not in matched)]


def _are_named(a: Device, b: Device) -> bool:
    return UNNAMED_CPU not in (a, b) and NO_GPU_NAME not in (a.name, b.name)


def _chosen(side: Observations, ids: Sequence[int] | None, flag: str) -> Devices:
    """States without a device are never left out."""
    if ids is None:
        return side.devices
    for number in ids:
        if number not in side.devices:
            used = some_of(f"{n} ({d.name})" for n, d in side.devices.items() if n is not None)
            raise UsageError(
                f"{flag}: {side.path} has no states on device {number}; it used: {used}"
            )
    return {number: side.devices[number] for number in (*ids, None) if number in side.devices}


def _difference(a: Device, b: Device) -> str:
    if a == b:
        return ""
    before, after = _properties(a), _properties(b)
    if before == after:
        return ""
    changes = deps.require("jsondiff").diff(before, after, syntax="symmetric", marshal=True)
    in_order = {key: changes[key] for key in (*before, *changes) if key in changes}
    return msgspec.json.format(msgspec.json.encode(in_order), indent=0).decode()


def _properties(device: Device) -> dict[str, Any]:
    properties: dict[str, Any] = msgspec.to_builtins(device)
    del properties["id"]
    return properties


def _median_noise(file: Observations, source: str) -> float:
    estimates = (e for state in file.states for e in state.estimates if e.source == source)
    noises = [
        e.noise if e.quartile_noise is None else e.quartile_noise
        for e in estimates
        if e.noise is not None and e.noise < math.inf
    ]
    return median(noises) if noises else 0.0
