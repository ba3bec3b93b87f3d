"""The unversioned format of 2021, in which axes, states and summaries are keyed by name."""

from typing import Any

import msgspec
from msgspec import Struct

from benchjson.results import tags
from benchjson.results.model import Scalar

_TAGS = {
    "Number of Samples (Cold)": tags.sample_size(tags.COLD_GPU),
    "Number of Samples (Batch)": tags.sample_size(tags.BATCH),
    "Average CPU Time (Cold)": f"{tags.COLD_CPU}/mean",
    "Average GPU Time (Cold)": f"{tags.COLD_GPU}/mean",
    "CPU Relative Standard Deviation (Cold)": f"{tags.COLD_CPU}/stdev/relative",
    "GPU Relative Standard Deviation (Cold)": f"{tags.COLD_GPU}/stdev/relative",
    "Average GPU Time (Batch)": f"{tags.BATCH}/mean",
    "Element Throughput": tags.ITEM_RATES[0],
    "Average Global Memory Throughput": tags.BANDWIDTHS[0],
    "Percent Peak Global Memory Throughput": tags.UTILIZATION,
    "Peak Sustained Global Memory Throughput (HW)": (
        "nv/cupti/dram__throughput.avg.pct_of_peak_sustained_elapsed"
    ),
    "Global Load Efficiency (HW)": (
        "nv/cupti/smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct"
    ),
    "Global Store Efficiency (HW)": (
        "nv/cupti/smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct"
    ),
    "L1 Cache Hit Rate (HW)": "nv/cupti/l1tex__t_sector_hit_rate.pct",
    "L2 Cache Hit Rate (HW)": "nv/cupti/lts__t_sector_hit_rate.pct",
}
_TAG_FAMILIES = {
    "Element count": "nv/element_count",
    "Input Buffer Size": "nv/gmem/reads",
    "Output Buffer Size": "nv/gmem/writes",
}
_LABELS = {"short_name": "name", "description": "description", "hint": "hint", "hide": "hide"}


class _Typed(Struct):
    type: str
    value: Scalar | None = None


class _State(Struct):
    axis_values: dict[str, _Typed] | None = None
    summaries: dict[str, dict[str, _Typed]] | None = None


class _Benchmark(Struct):
    states: dict[str, _State] | None
    axes: dict[str, dict[str, Any]] | None = None


class _Result(Struct):
    benchmarks: list[_Benchmark]


def upgrade(root: dict[str, Any]) -> dict[str, Any]:
    """Rewrite a decoded 2021 file in today's layout, in place."""
    checked = msgspec.convert(root, _Result)
    for benchmark, old in zip(root["benchmarks"], checked.benchmarks, strict=True):
        benchmark["axes"] = [{**axis, "name": name} for name, axis in (old.axes or {}).items()]
        benchmark["states"] = [
            {
                **benchmark["states"][name],
                "name": name,
                "axis_values": _data(state.axis_values or {}),
                "summaries": [_summary(*entry) for entry in (state.summaries or {}).items()],
            }
            for name, state in (old.states or {}).items()
        ]
    return root


def _summary(key: str, fields: dict[str, _Typed]) -> dict[str, Any]:
    labels = {new: fields.pop(old).value for old, new in _LABELS.items() if old in fields}
    family, _, column = key.partition(":")
    if family in _TAG_FAMILIES:
        tag = f"{_TAG_FAMILIES[family]}/{column.strip() or labels.get('name', '')}"
    else:
        tag = _TAGS.get(key, key)
    return {"tag": tag, **labels, "data": _data(fields)}


def _data(fields: dict[str, _Typed]) -> list[dict[str, Any]]:
    return [{"name": name, "type": f.type, "value": f.value} for name, f in fields.items()]
