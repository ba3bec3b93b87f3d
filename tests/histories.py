"""Directories of runs whose steps are known."""

import math
import random
from pathlib import Path

from builders import A100, benchmark, gpu, result, state, write


def write_history(
    levels, runs=40, directory="results", info=None, device=lambda run: A100, noise=0.01
):
    """`levels` maps a benchmark to a function from the run to its time, to None if absent, or to
    the reason why it was skipped.
    """
    generator = random.Random(5)

    def measured(time):
        if isinstance(time, str):
            return state(None, {"N": 8}, skip=time)
        return state(gpu(time * math.exp(generator.gauss(0, noise)), walltime=1.0), {"N": 8})

    for run in range(runs):
        benchmarks = [
            benchmark(name, measured(time))
            for name, level in levels.items()
            if (time := level(run))
        ]
        content = result(*benchmarks, devices=[device(run)])
        if info:
            own = {"format": 1, "version": "0.1.0", "run": str(run), "complete": True}
            content["meta"]["benchjson"] = own | info(run)
        write(Path(directory, f"run{run}.json"), content)
    return directory


def step(place, factor, level=1e-3):
    return lambda run: level * (factor if run >= place else 1)


def steps(*changes):
    """Each is a run, and the factor that applies from it on."""
    return lambda run: 1e-3 * math.prod(factor for place, factor in changes if run >= place)


def failing(first, end=math.inf):
    return lambda run: "Unexpected error: out of memory" if first <= run < end else 1e-3


def commits(run):
    return {"commit": f"{run:02}" * 20, "commit_time": f"2026-01-01T00:{run:02}:00Z"}
