"""Copies of a result: at another path, and with CPU times under the tags nvbench's tools know."""

import os

from msgspec.structs import replace

from benchjson.results import tags
from benchjson.results.model import Result, State, Summary
from benchjson.results.writer import make_datum, make_summary

_SYNTHETIC_CLOCK = 1e9


def copy_for(
    result: Result[Summary], source: str, target: str, cpu_as_gpu: bool
) -> Result[Summary]:
    """The result at `source` as it must be written at `target`, to share its sidecars."""
    way_back = os.path.relpath(os.path.dirname(source) or ".", os.path.dirname(target) or ".")

    def copied(state: State[Summary]) -> State[Summary]:
        own = [_moved(summary, way_back) for summary in state.summaries or ()]
        return replace(state, summaries=_with_gpu_tags(own) if cpu_as_gpu else own)

    benchmarks = [
        replace(b, states=list(map(copied, b.states or ()))) for b in result.benchmarks or ()
    ]
    return replace(result, benchmarks=benchmarks)


def _with_gpu_tags(own: list[Summary]) -> list[Summary]:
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
        return own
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
    return [summary for summary in own if summary.tag not in taken] + copies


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
