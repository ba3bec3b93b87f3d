"""CPU results in the form that nvbench's own tools can read, which know only GPU tags."""

import os

from msgspec.structs import replace

from benchjson.results import tags
from benchjson.results.model import Result, State, Summary
from benchjson.results.writer import make_datum, make_summary

_SYNTHETIC_CLOCK = 1e9


def cpu_as_gpu(result: Result[Summary], source: str, target: str) -> Result[Summary]:
    """A copy of the result at `source`, to be written at `target`."""
    way_back = os.path.relpath(os.path.dirname(source) or ".", os.path.dirname(target) or ".")
    benchmarks = [
        replace(benchmark, states=[_exported(state, way_back) for state in benchmark.states or ()])
        for benchmark in result.benchmarks or ()
    ]
    return replace(result, benchmarks=benchmarks)


def _exported(state: State[Summary], way_back: str) -> State[Summary]:
    own = [_moved(summary, way_back) for summary in state.summaries or ()]
    copies = [
        replace(
            s,
            tag=s.tag.replace("nv/cpu_only/time/cpu", tags.COLD_GPU).replace(
                "nv/cpu_only/", "nv/cold/"
            ),
            hide="Copied for nvbench's tools.",
        )
        for s in own
        if "nv/cpu_only/" in s.tag and s.tag.startswith("nv/")
    ]
    if not copies:
        return replace(state, summaries=own)
    # nvbench-compare-robust says FAST or SLOW only where it has a clock.
    copies.append(
        make_summary(tags.CLOCK_RATE, _SYNTHETIC_CLOCK, "Synthetic Clock Rate", hidden=True)
    )
    copies.append(
        make_summary(
            tags.CPU_AS_GPU, "The cold tags are copies of CPU times.", "Export", hidden=True
        )
    )
    taken = {summary.tag for summary in copies}
    return replace(state, summaries=[s for s in own if s.tag not in taken] + copies)


def _moved(summary: Summary, way_back: str) -> Summary:
    if way_back == os.curdir:
        return summary
    data = [
        make_datum(d.name, f"{way_back}/{d.value}".replace(os.sep, "/"))
        if d.name == "filename"
        else d
        for d in summary.data or ()
    ]
    return replace(summary, data=data)
