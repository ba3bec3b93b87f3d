"""A plan and its tallies in the shape of a result file."""

from benchjson.measure.plan import PlannedBenchmark, PlannedState
from benchjson.measure.provenance import without_private_paths
from benchjson.measure.summaries import measured_summaries, walltime_summaries
from benchjson.measure.tally import Tally
from benchjson.results import tags
from benchjson.results.making import declare_axes, make_datum, state_name
from benchjson.results.model import Benchmark, Device, RunInfo, State, Summary

NOT_MEASURED = "Not measured: the run is unfinished"


def result_state(
    benchmark: PlannedBenchmark, planned: PlannedState, device: Device, tally: Tally, run: RunInfo
) -> State[Summary]:
    on_gpu = planned.target.device != "cpu"
    reason = tally.visits[-1].skip_reason if tally.visits else None
    if tally.failure:
        reason = tags.failure(tally.failure)
    elif not (reason or tally.samples):
        reason = NOT_MEASURED

    summaries: list[Summary] = []
    if reason is None:
        summaries += measured_summaries(tally, on_gpu, device, run)
    # A benchmark's states are grouped by device, with the CPU first or last.
    ends = benchmark.states[0], benchmark.states[-1]
    padded = reason is not None or on_gpu or any(end.target.device != "cpu" for end in ends)
    summaries += walltime_summaries(tally, on_gpu, padded)

    return State(
        name=state_name(device.id, planned.axes, benchmark.pow2_axes),
        device=device.id,
        type_config_index=0,
        axis_values=[make_datum(axis, value) for axis, value in planned.axes.items()],
        summaries=summaries,
        is_skipped=reason is not None,
        skip_reason=reason and without_private_paths(reason),
        min_samples=planned.limits.min_samples,
        min_time=planned.limits.min_time,
        max_noise=planned.limits.max_noise,
        skip_time=planned.limits.skip_time or -1.0,
        timeout=planned.limits.timeout,
    )


def result_benchmark(benchmark: PlannedBenchmark) -> Benchmark[Summary]:
    axes = declare_axes([state.axes for state in benchmark.states], benchmark.pow2_axes)
    return Benchmark(benchmark.name, [], benchmark.index, [], axes)
