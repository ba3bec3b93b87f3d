"""Each state's arithmetic rate against the arithmetic that it does for each byte moved."""

from msgspec import Struct

from benchjson.analysis.plotted import states_of_files
from benchjson.errors import InputError, Warnings, some_of
from benchjson.results import tags
from benchjson.results.metrics import Metric, parse_metric
from benchjson.results.observations import Observation, Observations
from benchjson.results.selection import Selection
from benchjson.results.view import positive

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


class Placed(Struct):
    point: Observation  # its figure is in FLOP/s
    intensity: float  # FLOPs per byte
    peak_bandwidth: float | None  # only if the file states it


def placed_states(
    files: list[Observations], selection: Selection, warnings: Warnings
) -> list[Placed]:
    peaks = {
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
            placed.append(Placed(point, intensity, peaks[id(point)]))
        else:
            uncounted.append(point.benchmark)
    if not placed:
        raise InputError(
            "no selected state counts both its FLOPs and its bytes; call "
            "state.count(flops=, bytes_read=, bytes_written=) in the benchmark"
        )
    if uncounted:
        warnings.add("left out", f"left out for not counting FLOPs and bytes: {some_of(uncounted)}")
    return placed
