"""When two states are the same state, and two devices the same hardware."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from benchjson.results.model import CPU_NAME, NO_GPU_NAME, Device, Result, Scalar
from benchjson.results.view import Axes, device_id_of, without_axis

DeviceId = int | None  # None: nvbench's CPU-only states, which name no device
Devices = dict[DeviceId, Device]

UNNAMED_CPU = Device(-1, CPU_NAME)


Item = TypeVar("Item")


class StateKey(Struct, frozen=True, gc=False):
    """A benchmark, its typed axis values in any order, and a device.

    Keys of two results compare once `match_devices` has given them the same device ids.
    """

    benchmark: str
    axes: frozenset[tuple[str, Scalar]]
    device: DeviceId = None
    repeat: int = 1  # counts the times that one result holds this very state

    def on(self, device: DeviceId) -> "StateKey":
        if device == self.device:
            return self
        return StateKey(self.benchmark, self.axes, device, self.repeat)

    def without(self, axis: str) -> "StateKey":
        """What states that differ only along `axis` have in common."""
        return replace(self, axes=without_axis(dict(self.axes), axis))

    def digest(self) -> bytes:
        """The same on every machine and device, and in every version: shards depend on it."""
        import hashlib

        plain = {k: int(v) if isinstance(v, float) and v.is_integer() else v for k, v in self.axes}
        text = msgspec.json.encode([self.benchmark, plain], order="sorted")
        return hashlib.sha256(text).digest()[:12]


def state_key(benchmark: str, axes: Axes, device: DeviceId = None, repeat: int = 1) -> StateKey:
    return StateKey(benchmark, frozenset(axes.items()), device, repeat)


class KeyCounter:
    """Gives the states of one result their keys, in the result's order."""

    def __init__(self) -> None:
        self._seen: dict[StateKey, int] = {}

    def __call__(self, benchmark: str, axes: Axes, device: DeviceId) -> StateKey:
        key = StateKey(benchmark, frozenset(axes.items()), device)
        self._seen[key] = repeat = self._seen.get(key, 0) + 1
        return key if repeat == 1 else replace(key, repeat=repeat)


def grouped(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    """The items that have equal keys, in order of first use."""
    groups: dict[object, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def used_devices(result: Result[Any]) -> Devices:
    """Those that states ran on."""
    listed = {device.id: device for device in result.devices or ()}
    used = {device_id_of(b, state) for b in result.benchmarks or () for state in b.states or ()}
    found: Devices = {
        number: listed.get(number) or Device(number, f"Device {number}")
        for number in sorted(number for number in used if number is not None)
    }
    return found | {None: UNNAMED_CPU} if None in used else found


def same_hardware(a: Device, b: Device) -> bool:
    """Whatever only one of them records is taken to agree."""
    if CPU_NAME in (a.name, b.name) and NO_GPU_NAME not in (a.name, b.name):
        return a.sm_version is None and b.sm_version is None
    return all(x is None or y is None or x == y for x, y in zip(_model(a), _model(b), strict=True))


def match_devices(
    ours: Devices, theirs: Devices, *last_resorts: Callable[[Device, Device], bool]
) -> dict[DeviceId, DeviceId]:
    """Our id for each of theirs that has a match. No device is matched twice."""
    if ours == theirs:
        return {number: number for number in ours}
    matched: dict[DeviceId, DeviceId] = {}
    free = dict(ours)
    for fits in (
        lambda a, b: a.id == b.id and _model(a) == _model(b),
        lambda a, b: _model(a) == _model(b),
        same_hardware,
        *last_resorts,
    ):
        for number, device in theirs.items():
            for candidate in () if number in matched else free:
                if fits(free[candidate], device):
                    matched[number] = candidate
                    del free[candidate]
                    break
    return matched


def join_devices(known: Devices, theirs: Devices) -> dict[DeviceId, DeviceId]:
    """As `match_devices`, but unlike hardware is added to `known` under an id of its own."""
    matched = match_devices(known, theirs)
    for number, device in theirs.items():
        if number not in matched:
            taken = [other.id for other in (*known.values(), *theirs.values())]
            own = max(taken) + 1 if number is None or number in known else number
            matched[number], known[own] = own, replace(device, id=own)
        elif _unknowns(device) < _unknowns(vague := known[matched[number]]):
            # Or it would go on to match hardware that this device does not.
            known[vague.id] = replace(device, id=vague.id)
    return matched


def _model(device: Device) -> tuple[str, int | None, int | None]:
    """Drivers disagree about a GPU's prefix, and a CPU's name may end in its clock speed."""
    name = device.name.removeprefix("NVIDIA ").partition(" @ ")[0]
    return name, device.sm_version, device.number_of_sms  # the count tells slices of a GPU apart


def _unknowns(device: Device) -> int:
    return sum(part in (None, CPU_NAME) for part in _model(device))
