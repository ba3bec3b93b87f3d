"""Which state of ref is which state of cmp."""

from collections.abc import Iterable

from msgspec import Struct

from benchjson.analysis.aliases import align_names
from benchjson.analysis.devices import DeviceChoice, DeviceId, pair_devices
from benchjson.analysis.observations import Observation, Observations
from benchjson.results.model import Scalar

StateKey = tuple[str, frozenset[tuple[str, Scalar]], int]


class Match(Struct, gc=False):
    """A state, as one side or both have it."""

    ref: Observation | None
    cmp: Observation | None
    repeat: int  # 1, unless the file holds this same state more than once

    @property
    def state(self) -> Observation:
        state = self.ref or self.cmp
        assert state is not None
        return state


class FilePair(Struct):
    name: str
    ref: Observations | None
    cmp: Observations | None
    same_machine: bool = False  # the two runs' probes did the same work on the same kind of CPU
    interleaved: bool = False  # these are the two sides of one bench-ab

    def __post_init__(self) -> None:
        a, b = self.ref and self.ref.info, self.cmp and self.cmp.info
        self.same_machine = bool(a and b and a.cpu == b.cpu and a.python == b.python)
        self.interleaved = bool(a and b and a.run == b.run and a.side != b.side)


def match_states(pair: FilePair, choice: DeviceChoice, warnings: list[str]) -> list[Match]:
    """Every state once, grouped by benchmark and then by device, in the files' order."""
    if pair.ref and pair.cmp:
        align_names(pair.ref, pair.cmp, warnings)
    ref_devices, cmp_devices = by_device(pair.ref), by_device(pair.cmp)
    devices = pair_devices(pair.ref, pair.cmp, choice, warnings) if pair.ref and pair.cmp else []
    groups = [(ref_devices.get(a, []), cmp_devices.get(b, [])) for a, b in devices]
    if choice.ref_ids is None and choice.cmp_ids is None:
        paired_ref, paired_cmp = {a for a, _ in devices}, {b for _, b in devices}
        groups += [(states, []) for i, states in ref_devices.items() if i not in paired_ref]
        groups += [([], states) for i, states in cmp_devices.items() if i not in paired_cmp]
    elif not devices:
        groups = [(s, []) for s in ref_devices.values()] + [([], s) for s in cmp_devices.values()]

    by_benchmark: dict[str, list[Match]] = {
        state.benchmark: [] for side in (pair.ref, pair.cmp) if side for state in side.states
    }
    for ref_states, cmp_states in groups:
        unmatched = keyed(cmp_states)
        for key, state in keyed(ref_states).items():
            by_benchmark[key[0]].append(Match(state, unmatched.pop(key, None), key[2]))
        for key, state in unmatched.items():
            by_benchmark[key[0]].append(Match(None, state, key[2]))
    return [match for matches in by_benchmark.values() for match in matches]


def keyed(states: Iterable[Observation]) -> dict[StateKey, Observation]:
    """States by identity: benchmark, typed axis values in any order, and occurrence."""
    found: dict[StateKey, Observation] = {}
    repeats: dict[StateKey, int] = {}
    for state in states:
        key = (state.benchmark, frozenset(state.axes.items()), 1)
        if key in found:
            repeats[key] = repeats.get(key, 1) + 1
            key = (key[0], key[1], repeats[key])
        found[key] = state
    return found


def by_device(side: Observations | None) -> dict[DeviceId, list[Observation]]:
    groups: dict[DeviceId, list[Observation]] = {}
    for state in side.states if side else ():
        groups.setdefault(state.device_id, []).append(state)
    return groups
