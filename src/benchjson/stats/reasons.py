"""The reasons for an UNSURE verdict, and what would settle each."""

from collections.abc import Collection

NOISY = "noisy samples"
DRIFT = "within run-to-run drift"
CPU_DRIFT = "within CPU drift"
CLOCK_MOVED = "GPU clock moved"
ELAPSED_GREW = "elapsed GPU time may have grown"
UNEVEN = "only some calls changed"
FEW_SAMPLES = "too few samples"
FEW_REPLICATES = "processes disagree"
FEW_PAIRS = "too few pairs"
PAIRS_VARY = "pairs vary"
ONE_PROCESS = "within the luck of one process"
MACHINE_MOVED = "machine's speed changed"
ONE_TICK = "one timer tick"
SMALL_CHANGE = "below --min-change, beyond --same-within"
ONE_SAMPLE = "one sample"
ONE_REPETITION = "one repetition"
ONE_PEAK = "one peak for all runs"
MEMORY_ESTIMATED = "memory was only estimated"
NO_SAMPLES = "no accepted samples"
NO_NOISE = "noise is unknown"
NOT_POSITIVE = "value is zero, negative or not finite"
NO_METRIC = "metric not recorded on both sides"

_REMEDIES = {
    NOISY: "give each call more work, or try --metric batch",
    DRIFT: "interleave the sides with {ab}, merge several runs, or widen --same-within",
    CPU_DRIFT: "one process a side cannot tell; merge several runs, or use {ab}",
    CLOCK_MOVED: "lock the GPU's clocks (nvidia-smi --lock-gpu-clocks) and run both again",
    ELAPSED_GREW: "see --metric gpu for a new wait or launch; {ab} can settle it",
    UNEVEN: "look at the samples (bench-plot --kind histogram) for slow calls or a slow period",
    **dict.fromkeys((FEW_SAMPLES, ONE_SAMPLE, NO_NOISE), "collect more samples ({samples})"),
    FEW_REPLICATES: "{processes}merge more runs, or use {ab}",
    **dict.fromkeys((FEW_PAIRS, PAIRS_VARY), "raise bench-ab --budget"),
    ONE_PROCESS: "give ab a setup= that makes the inputs anew, or use bench-ab",
    MACHINE_MOVED: "interleave the sides with {ab}, which cancels that",
    ONE_TICK: "the timer cannot resolve it; give each call more work, or try --metric batch",
    SMALL_CHANGE: "widen --same-within to accept changes of this size",
    ONE_REPETITION: "repeat it ({samples}), or use {ab}",
    ONE_PEAK: "merge several runs, or use {ab}",
    MEMORY_ESTIMATED: "measure both sides with bench-run --trace-memory, or use {ab}",
    NO_SAMPLES: "every trial was rejected; check for throttling, or collect more ({samples})",
    NOT_POSITIVE: "check that the benchmark does measurable work",
    NO_METRIC: "choose a --metric that both sides record",
}
# By harness: what gives more samples, and what gives more processes.
_FLAGS = {
    "bench-run": ("bench-run --min-samples, --timeout", "bench-run --processes"),
    "bench-ab": ("bench-ab --budget", "bench-ab --budget"),
    "nvbench": ("nvbench's --min-samples, --timeout", None),
    "Google Benchmark": ("--benchmark_repetitions=10", None),
    "pytest-benchmark": ("--benchmark-min-rounds, --benchmark-max-time", None),
    "pytest-codspeed": ("--codspeed-max-time, --codspeed-max-rounds", None),
    "asv": ("asv run -a repeat=20 --record-samples", None),
    "pyperf": ("pyperf's --values, --processes", "pyperf's --processes"),
    "hyperfine": ("hyperfine --runs", None),
    "Timer": ("blocked_autorange with a longer min_run_time", None),
}
_OUR_BENCHMARKS = ("bench-run", "bench-ab", "Timer")


def remedy(reason: str, harnesses: Collection[str]) -> str:
    """With the flags of the harnesses that measured."""
    flags = [own for name, own in _FLAGS.items() if name in harnesses]
    return _REMEDIES[reason].format(
        samples="; ".join(samples for samples, _ in flags) or "see the harness's manual",
        processes="".join(f"raise {processes}, " for _, processes in flags if processes),
        ab="bench-ab" if any(name in harnesses for name in _OUR_BENCHMARKS) else "bench-ab --exec",
    )
