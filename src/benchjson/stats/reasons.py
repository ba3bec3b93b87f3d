"""The reasons for an UNSURE verdict, and what would settle each."""

NOISY = "noisy samples"
DRIFT = "within run-to-run drift"
CPU_DRIFT = "within CPU drift"
CLOCK_MOVED = "GPU clock moved"
UNEVEN = "only some calls changed"
FEW_SAMPLES = "too few samples"
FEW_REPLICATES = "processes disagree"
FEW_PAIRS = "too few pairs"
MACHINE_MOVED = "machine's speed changed"
ONE_TICK = "one timer tick"
SMALL_CHANGE = "below --min-change, beyond --same-within"
ONE_SAMPLE = "one sample"
ONE_REPETITION = "one repetition"
NO_SAMPLES = "no accepted samples"
NO_NOISE = "noise is unknown"
NOT_POSITIVE = "value is zero, negative or not finite"
NO_METRIC = "metric not recorded on both sides"

_MORE_SAMPLES = "collect more samples (--min-samples, --timeout)"
REMEDIES = {
    NOISY: "give each call more work, or try --metric batch",
    DRIFT: "interleave the sides with bench-ab, merge several runs, or widen --same-within",
    CPU_DRIFT: "one process a side cannot tell; merge several runs, or use bench-run or bench-ab",
    CLOCK_MOVED: "lock the GPU's clocks (nvidia-smi --lock-gpu-clocks) and run both again",
    UNEVEN: "look at the samples (bench-plot --kind histogram) for slow calls or a slow period",
    FEW_SAMPLES: _MORE_SAMPLES,
    FEW_REPLICATES: "raise bench-run --processes, merge more runs, or use bench-ab",
    FEW_PAIRS: "raise bench-ab --budget",
    MACHINE_MOVED: "interleave the sides with bench-ab, which cancels that",
    ONE_TICK: "the timer cannot resolve it; give each call more work, or try --metric batch",
    SMALL_CHANGE: "widen --same-within to accept changes of this size",
    ONE_SAMPLE: _MORE_SAMPLES,
    ONE_REPETITION: "repeat it (--benchmark_repetitions=10, or blocked_autorange), or use bench-ab",
    NO_SAMPLES: "every trial was rejected; check for throttling, or raise --timeout",
    NO_NOISE: _MORE_SAMPLES,
    NOT_POSITIVE: "check that the benchmark does measurable work",
    NO_METRIC: "choose a --metric that both sides record",
}
