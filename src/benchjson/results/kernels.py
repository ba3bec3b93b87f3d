"""The kernels of a state: their tags, the counters kept for them, and their short names."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from benchjson.results import tags

_LONGEST_NAME = 60
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
# Libraries launch many operations through one template. Its arguments name the operation.
_OPERATION = re.compile(r"(?i)functor|_kernel|^launch_|^cutlass_|ops?$")
_WRAPPER = re.compile(r"gpu_kernel.*|[AB]?(Unary|Binary)Functor|ReduceOp|.*_kernel_impl.*")
_DECORATION = re.compile(
    r"(?i)^(launch_|CUDAFunctor(On(Self|Other))?_)|_?(functor|kernel|cuda)\b|_kernel(?=_)"
)


class Counted(NamedTuple):
    """One of Nsight Compute's metrics."""

    column: str
    hint: str | None
    over_launches: Literal["sum", "mean", "max"]  # a mean is weighted by time
    in_nvbench: bool = False  # the state then has it too, as nv/cupti/METRIC


COUNTERS = {
    "dram__bytes.sum": Counted("Mem Traffic", "bytes", "sum"),
    "dram__throughput.avg.pct_of_peak_sustained_elapsed": Counted(
        "HBWPeak", "percentage", "mean", True
    ),
    "sm__throughput.avg.pct_of_peak_sustained_elapsed": Counted("SMPeak", "percentage", "mean"),
    "l1tex__t_sector_hit_rate.pct": Counted("L1HitRate", "percentage", "mean", True),
    "lts__t_sector_hit_rate.pct": Counted("L2HitRate", "percentage", "mean", True),
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct": Counted(
        "LoadEff", "percentage", "mean", True
    ),
    "smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct": Counted(
        "StoreEff", "percentage", "mean", True
    ),
    "sm__warps_active.avg.pct_of_peak_sustained_active": Counted("Occupancy", "percentage", "mean"),
    "launch__registers_per_thread": Counted("Registers", None, "max"),
}


def kernel_tag(name: str, figure: str) -> str:
    """By a digest of the name, which may run to kilobytes. The summary of `time` has it whole."""
    return f"{tags.KERNELS}{zlib.crc32(name.encode(errors='replace')):08x}/{figure}"


def by_kernel(own_tags: Iterable[str]) -> list[dict[str, str]]:
    """For each kernel among a state's tags, those of its figures, by their names."""
    found: dict[str, dict[str, str]] = {}
    for tag in own_tags:
        if tag.startswith(tags.KERNELS):
            kernel, _, figure = tag.removeprefix(tags.KERNELS).partition("/")
            found.setdefault(kernel, {})[figure] = tag
    return [figures for figures in found.values() if "time" in figures]


def function_name(name: str) -> str:
    """Without its return type, namespaces, template arguments and parameters."""
    if name.startswith(("Memcpy", "Memset")):
        return name.partition(" (")[0]
    head = re.split(r"[<(]", name.replace("(anonymous namespace)", "").replace("<unnamed>", ""))[0]
    return head.strip().rpartition(" ")[2].rpartition("::")[2] or name


def short_names(names: Sequence[str]) -> list[str]:
    """Such as `reduce_kernel[sum]`. Those that would be alike are numbered."""
    found, seen = list(map(_short_name, names)), Counter[str]()
    uses = Counter(found)
    for number, name in enumerate(found):
        seen[name] += 1
        found[number] += f" #{seen[name]}" * (uses[name] > 1)
    return found


def _short_name(name: str) -> str:
    short = function_name(name)
    words = _IDENTIFIER.findall(name.partition(f"{short}<")[2])
    operations = (w for w in words if _OPERATION.search(w) and not _WRAPPER.fullmatch(w))
    if operation := _DECORATION.sub("", next(operations, "")):
        short += f"[{operation}]"
    return short if len(short) <= _LONGEST_NAME else short[: _LONGEST_NAME - 3] + "..."
