"""`--axis`: each value of an axis meets the baseline value."""

from msgspec.structs import replace

from benchjson.errors import UsageError
from benchjson.measure.plan import Plan, PlannedState
from benchjson.results.axis_syntax import parse_axis_spec
from benchjson.results.selection import listing as some_of
from benchjson.results.view import without_axis


def baseline_duels(plan: Plan, axis: str, baseline: str) -> tuple[Plan, list[PlannedState]]:
    """The plan without the baseline's own states, and for each state left, its baseline."""
    spec = parse_axis_spec(f"{axis}={baseline}")
    values = [state.axes[axis] for state in plan.states if axis in state.axes]
    if not values:
        axes = some_of(name for state in plan.states for name in state.axes)
        raise UsageError(f"--axis {axis!r} names no axis; the axes are: {axes}")
    if len({value for value in values if spec.matches(value)}) != 1:
        raise UsageError(f"--baseline {baseline!r} must be one value of {axis}: {some_of(values)}")

    def setting(state: PlannedState) -> object:
        return state.device_id, without_axis(state.axes, axis)

    benchmarks, baselines = [], []
    for benchmark in plan.benchmarks:
        states = [state for state in benchmark.states if axis in state.axes]
        own = {setting(state): state for state in states if spec.matches(state.axes[axis])}
        rivals = [s for s in states if not spec.matches(s.axes[axis]) and setting(s) in own]
        baselines += [own[setting(state)] for state in rivals]
        benchmarks += [replace(benchmark, states=rivals)] if rivals else []
    if not benchmarks:
        raise UsageError(f"no state differs from {axis}={baseline} in {axis} alone")
    return replace(plan, benchmarks=benchmarks), baselines
