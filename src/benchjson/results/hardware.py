"""What a device is, apart from the id that one run happened to give it."""

from typing import Any, NamedTuple

from benchjson.results.model import CPU_NAME, Device, Result
from benchjson.results.view import device_id_of


class Hardware(NamedTuple):
    model: str
    sms: int | None  # tells slices of one GPU apart
    place: int  # among the like devices that the run used


UNNAMED_CPU = Hardware(CPU_NAME, None, 0)


def model_name(name: str) -> str:
    """Drivers disagree about a GPU's prefix, and a CPU's name may end in its clock speed."""
    return name.removeprefix("NVIDIA ").partition(" @ ")[0]


def hardware_of(result: Result[Any]) -> dict[int, tuple[Hardware, Device]]:
    """By id, for the devices that states ran on."""
    listed = {device.id: device for device in result.devices or ()}
    used = {
        number
        for benchmark in result.benchmarks or ()
        for state in benchmark.states or ()
        if (number := device_id_of(benchmark, state)) is not None
    }
    found: dict[int, tuple[Hardware, Device]] = {}
    places: dict[tuple[str, int | None], int] = {}
    for number in sorted(used):
        device = listed.get(number) or Device(number, f"Device {number}")
        kind = model_name(device.name), device.number_of_sms
        places[kind] = places.get(kind, -1) + 1
        found[number] = Hardware(*kind, places[kind]), device
    return found
