"""Which device of ref is compared with which device of cmp."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.analysis.observations import Observations
from benchjson.errors import DeviceMismatchError, UsageError
from benchjson.results.hardware import model_name
from benchjson.results.model import CPU_NAME, Device
from benchjson.results.selection import listing

DeviceId = int | None  # None: nvbench's CPU-only states, which name no device
DevicePair = tuple[DeviceId, DeviceId]


class DeviceChoice(Struct, frozen=True):
    ignore_mismatch: bool = False
    ref_ids: Sequence[int] | None = None  # None: those that were used
    cmp_ids: Sequence[int] | None = None


def pair_devices(
    ref: Observations, cmp: Observations, choice: DeviceChoice, warnings: list[str]
) -> list[DevicePair]:
    ref_ids = _chosen(ref, choice.ref_ids, "--reference-devices")
    cmp_ids = _chosen(cmp, choice.cmp_ids, "--compare-devices")
    explicit = choice.ref_ids is not None or choice.cmp_ids is not None
    pairs: list[DevicePair] = []

    def take(belong_together: Callable[[Device, Device], bool]) -> None:
        for ref_id in list(ref_ids):
            for cmp_id in cmp_ids:
                if belong_together(ref.devices[ref_id], cmp.devices[cmp_id]):
                    pairs.append((ref_id, cmp_id))
                    ref_ids.remove(ref_id)
                    cmp_ids.remove(cmp_id)
                    break

    if choice.ref_ids is None or choice.cmp_ids is None:
        take(lambda a, b: a.id == b.id and _same_model(a, b))
        take(_same_model)
    elif len(ref_ids) != len(cmp_ids):
        raise UsageError(
            f"--reference-devices names {len(ref_ids)} device(s) but --compare-devices "
            f"names {len(cmp_ids)}; they are paired in order, so give as many of each"
        )
    take(lambda a, b: True)

    for ref_id, cmp_id in pairs:
        assert ref_id is not None and cmp_id is not None
        before, after = ref.devices[ref_id], cmp.devices[cmp_id]
        if not (difference := _difference(before, after)):
            continue
        if not (_same_model(before, after) or explicit or choice.ignore_mismatch):
            raise DeviceMismatchError(
                f"{ref.path} ran on {before.name} and {cmp.path} on {after.name}; the devices "
                f"differ as [ref, cmp]: {difference}; pass --ignore-devices to compare them anyway"
            )
        warnings.append(f"comparing devices that differ as [ref, cmp]: {difference}")
    return [*pairs, _cpu_pair(ref, ref_ids, cmp, cmp_ids)]


def _chosen(side: Observations, ids: Sequence[int] | None, flag: str) -> list[int]:
    for device_id in ids or ():
        if device_id not in side.devices:
            used = listing(f"{device.id} ({device.name})" for device in side.devices.values())
            raise UsageError(
                f"{flag}: {side.path} has no states on device {device_id}; it used: {used}"
            )
    return list(side.devices if ids is None else ids)


def _cpu_pair(
    ref: Observations, ref_left: list[int], cmp: Observations, cmp_left: list[int]
) -> DevicePair:
    """States without a device meet their like, or else the other side's stand-in for the CPU."""

    def cpu_of(side: Observations, left: list[int]) -> DeviceId:
        if any(state.device_id is None for state in side.states):
            return None
        return next((i for i in left if side.devices[i].sm_version is None), None)

    return cpu_of(ref, ref_left), cpu_of(cmp, cmp_left)


def _same_model(a: Device, b: Device) -> bool:
    def agree(x: int | None, y: int | None) -> bool:
        return x is None or y is None or x == y

    if CPU_NAME in (a.name, b.name):
        return a.sm_version is None and b.sm_version is None
    # The SM count tells slices of one GPU apart.
    return (
        model_name(a.name) == model_name(b.name)
        and agree(a.sm_version, b.sm_version)
        and agree(a.number_of_sms, b.number_of_sms)
    )


def _difference(a: Device, b: Device) -> str:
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
