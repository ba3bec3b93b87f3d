"""Each state's arithmetic rate against the arithmetic that it does for each byte moved."""

import math

from msgspec import Struct

from benchjson.analysis.plotted import states_of_files
from benchjson.errors import InputError, UsageError, Warnings, some_of
from benchjson.results import tags
from benchjson.results.metrics import Metric, parse_metric
from benchjson.results.observations import Observation, Observations
from benchjson.results.selection import Selection
from benchjson.results.view import positive

_MOST_PEAK = 1e30

# Both rates of a pair are over one time, so their ratio is that of the counts.
_BANDWIDTH_OF = {
    tags.OVER_KERNEL_TIME[tags.FLOP_RATES[0]]: tags.OVER_KERNEL_TIME[tags.BANDWIDTHS[0]],
    **dict(zip(tags.FLOP_RATES, tags.BANDWIDTHS, strict=True)),
}
BOTH_RATES = Metric(
    "time",  # so that a file without them is refused here, with advice that fits
    tuple(
        source
        for name in ("flops", "bandwidth", "time")
        for source in parse_metric(name).sources
        if not tags.is_custom(source.name)
    ),
)


class Peaks(Struct, frozen=True):
    """A device's limits, where they are known."""

    flops: float | None = None  # FLOP/s
    bandwidth: float | None = None  # bytes/s

    def roof(self, intensity: float) -> float:
        return min(self.flops or math.inf, (self.bandwidth or math.inf) * intensity)


def given_peaks(flops: float | None, bandwidth: float | None) -> Peaks:
    for name, peak in (("flops", flops), ("bandwidth", bandwidth)):
        if peak is not None and not (isinstance(peak, int | float) and 1 <= peak <= _MOST_PEAK):
            raise UsageError(f"--peak-{name} is {peak!r}; give a rate per second, such as 3.35e12")
    return Peaks(flops, bandwidth)


class Placed(Struct):
    point: Observation  # its figure is in FLOP/s
    intensity: float  # FLOPs per byte
    peaks: Peaks


def placed_states(
    files: list[Observations], selection: Selection, given: Peaks, warnings: Warnings
) -> list[Placed]:
    stated = {
        id(state): positive(file.devices[state.device_id].global_memory_bus_bandwidth)
        for file in files
        for state in file.states
    }
    placed, uncounted = [], []
    for point in states_of_files(files, selection):
        means = {e.source: positive(e.statistics.get("mean")) for e in point.estimates}
        source = point.measured.source
        flops, moved = means[source], means.get(_BANDWIDTH_OF.get(source, ""))
        if flops and moved and positive(point.value) and (intensity := positive(flops / moved)):
            peaks = Peaks(given.flops, given.bandwidth or stated[id(point)])
            placed.append(Placed(point, intensity, peaks))
        else:
            uncounted.append(point.benchmark)
    if not placed:
        raise InputError(
            "no selected state counts both its FLOPs and its bytes; call "
            "state.count(flops=, bytes_read=, bytes_written=) in the benchmark"
        )
    if uncounted:
        warnings.add("left out", f"left out for not counting FLOPs and bytes: {some_of(uncounted)}")
    lacking = [name for name in Peaks.__struct_fields__ if not getattr(placed[0].peaks, name)]
    if lacking:
        flags = " and ".join(f"--peak-{name}" for name in lacking)
        warnings.add("plot", f"for a whole roof, give the device's {flags}")
    return placed
