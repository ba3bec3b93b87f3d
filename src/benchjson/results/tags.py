"""The summary tags that benchjson understands, and their units."""

from functools import lru_cache

COLD_GPU = "nv/cold/time/gpu"
COLD_CPU = "nv/cold/time/cpu"
CPU_ONLY = "nv/cpu_only/time/cpu"
BATCH = "nv/batch/time/gpu"
PROCESS_CPU = "bj/process/time/cpu"  # time on a core, of all the process's threads
KERNEL = "bj/kernel/time/gpu"  # how long the GPU was busy with a cold call, from the trace
TIMINGS = (COLD_GPU, CPU_ONLY, BATCH, COLD_CPU, PROCESS_CPU, KERNEL)
# Sampled like a timing, by other tools.
MEMORY = "bj/memory"
COUNT = "bj/count"
SERIES = (*TIMINGS, MEMORY, COUNT)

CPU_WALLTIME = "nv/cpu_only/walltime"
COLD_WALLTIME = "nv/cold/walltime"
BATCH_WALLTIME = "nv/batch/walltime"
CUPTI_WALLTIME = "nv/cupti/walltime"

CLOCK_RATE = "nv/cold/sm_clock_rate/mean"
CLOCK_SCALING = "nv/cold/sm_clock_rate/scaling/percent"
UTILIZATION = "nv/cold/bw/global/utilization"
BANDWIDTHS = ("nv/cold/bw/global/bytes_per_second", "nv/cpu_only/bw/global/bytes_per_second")
ITEM_RATES = ("nv/cold/bw/item_rate", "nv/cpu_only/bw/item_rate")

CUSTOM_PREFIX = "nv/python/"

# Ours. nvbench's tools ignore them.
FLOP_RATES = ("bj/cold/flop_rate", "bj/cpu_only/flop_rate")
CPU_FLOOR = "bj/cpu_only/time/cpu/floor"
PEAK_MEMORY = "bj/cold/peak_memory"
CALL_MEMORY = "bj/cpu_only/peak_memory"  # what one call adds at most
MEMORY_ESTIMATED = f"{CALL_MEMORY}/estimated"  # present if the call was too slow to trace
TIMER_OVERHEAD = "bj/cold/timer_overhead"
FLUSH = "bj/cold/flush"  # absent where it was nvbench's, by writing
LAUNCH_TIME = "bj/cold/launch_time"  # what the host takes for one call
KERNELS = "bj/kernels/"  # then a kernel's id, and the name of one of its figures
THROTTLED = "bj/cold/throttled_trials"
SETUP_WALLTIME = "bj/setup/walltime"
INTERIM_CHECKS = "bj/looks"
SHARED_LUCK = "bj/shared_luck"  # measured in the caller's process: what that may be worth
CALLS = "bj/calls"
STOP_REASON = "bj/stop_reason"
NOTES = "bj/notes"
EXIT_CODES = "bj/exit_codes"  # those that occurred, as text; absent if all were 0
CPU_AS_GPU = "bj/cpu_as_gpu"
SAMPLE_STAMPS = "bj/json/stamps-bin:sample_stamps"

RATES = (*BANDWIDTHS, *ITEM_RATES, *FLOP_RATES, UTILIZATION)  # work over a time
# The rates over GPU time, each with its tag for the same work over kernel time.
OVER_KERNEL_TIME = {rate: f"bj/kernel/{rate[8:]}" for rate in RATES if rate[2:8] == "/cold/"}
OVER_GPU_TIME = {kernel: rate for rate, kernel in OVER_KERNEL_TIME.items()}
ELAPSED = {KERNEL: COLD_GPU, **OVER_GPU_TIME}  # the like of each by the time between the events

SAMPLE_FREQS = "nv/json/freqs-bin:nv/cold/sample_freqs"
SAMPLE_TIMES = {
    COLD_GPU: "nv/json/bin:nv/cold/sample_times",
    CPU_ONLY: "nv/json/bin:nv/cpu_only/sample_times",
}

_KNOWN_PREFIXES = ("nv/", "bj/process/", "bj/kernel/", MEMORY, COUNT)

# How nvbench starts the skip reason of a state that raised.
FAILURE_PREFIX = "Unexpected error"

UNIT_OF_HINT = {
    "duration": "s",
    "item_rate": "items/s",
    "byte_rate": "B/s",
    "flop_rate": "FLOP/s",
    "bytes": "B",
    "frequency": "Hz",
    "percentage": "fraction",
    "rate": "/s",  # of anything
    "cost": "events",  # that a program causes, such as instructions or page faults
}


def failure(message: str) -> str:
    """The skip reason of a state that failed."""
    return f"{FAILURE_PREFIX}: {message}"


def is_failure(skip_reason: str | None) -> bool:
    return skip_reason is not None and skip_reason.startswith(FAILURE_PREFIX)


def is_custom(tag: str) -> bool:
    """A counter, or another figure that the benchmark's author named."""
    return tag.startswith(CUSTOM_PREFIX) or not tag.startswith(("nv/", "bj/"))


def phase(timing: str) -> str:
    """`nv/cold` for a cold time, and so on."""
    return timing.partition("/time/")[0]


@lru_cache(maxsize=1024)
def sample_size(timing: str) -> str:
    return f"{phase(timing)}/sample_size"


@lru_cache(maxsize=1024)
def replicate(timing: str, number: int) -> str:
    return f"bj/replicate/{number}:{timing}"


@lru_cache(maxsize=1024)
def known_hint(tag: str) -> str | None:
    """The hint that one of nvbench's own tags should carry; files often have it wrong."""
    tag = OVER_GPU_TIME.get(tag, tag)
    if tag in FLOP_RATES:
        return "flop_rate"
    if tag in (CPU_FLOOR, LAUNCH_TIME):
        return "duration"
    if not tag.startswith(_KNOWN_PREFIXES) or tag.startswith(CUSTOM_PREFIX):
        return None
    if tag.endswith("/sample_size"):
        return "sample_size"
    if tag.endswith(("/relative", "/percent", "/utilization", ".pct", "_elapsed")):
        return "percentage"
    if tag.endswith("/walltime") or tag.startswith(TIMINGS):
        return "duration"
    if tag.startswith(("nv/gmem/", MEMORY)):
        return "bytes"
    if tag in BANDWIDTHS:
        return "byte_rate"
    if tag in ITEM_RATES:
        return "item_rate"
    return "frequency" if tag == CLOCK_RATE else None


def own_tag(name: str) -> str:
    """For a figure that another harness's benchmark reports."""
    is_taken = name.startswith(("nv/", "bj/")) or name in ("time", "gpu", "batch", "cpu")
    return CUSTOM_PREFIX + name if is_taken else name


def rate_hint(name: str) -> str | None:
    return "item_rate" if name.lower().endswith(("/s", "/sec", "per_second", "per_sec")) else None
