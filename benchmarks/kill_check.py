"""Kill bench-run at random moments. What was finished must stay, and --resume must end it."""

import argparse
import random
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import benchjson

from _processes import installed, print_table

STATES, PROCESSES = 6, 3
SUITE = f"""
import benchjson as bj

@bj.benchmark(axes={{"n": list(range(1, {STATES + 1}))}}, min_time=0.02)
def total(state, n):
    state.exec(lambda: sum(range(n)))
"""


def visits(path):
    """For each state, the mean of each process that has measured it."""
    return [
        [
            d.value
            for s in state.summaries
            if "replicate" in s.tag
            for d in s.data
            if d.name == "mean"
        ]
        for benchmark in benchjson.load(path).benchmarks
        for state in benchmark.states
    ]


def trial(home, command, delay, replacing):
    """How far the run had come."""
    output = home / "out.json"
    earlier = output.read_bytes() if replacing else None
    process = subprocess.Popen([*command, "--force"], cwd=home, stderr=subprocess.DEVNULL)
    time.sleep(delay)
    process.kill()
    process.wait()

    journal, partial = (home / f"out.json.{suffix}" for suffix in ("journal", "partial"))
    working = partial if partial.exists() else output
    saved = visits(working) if working.exists() else []
    if replacing and output.read_bytes() == earlier:
        assert benchjson.validate(output).valid, "the earlier result was harmed"
        saved = saved if partial.exists() else []
    stage = (
        "during the run" if journal.exists() else "after its end" if saved else "before its start"
    )

    subprocess.run([*command, "--resume"], cwd=home, check=True, stderr=subprocess.DEVNULL)
    final = visits(output)
    assert benchjson.validate(output).valid and not benchjson.load(output).unfinished
    assert [len(own) for own in final] == [PROCESSES] * STATES
    assert all(own[: len(kept)] == kept for kept, own in zip(saved, final, strict=False))
    assert not (journal.exists() or partial.exists())
    return stage


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    kills, generator, stages = parser.parse_args().kills, random.Random(1), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        (home / "suite.py").write_text(SUITE)
        command = [
            installed("bench-run"),
            "suite.py",
            "-q",
            "-o",
            "out.json",
            f"--processes={PROCESSES}",
        ]
        began = time.monotonic()
        subprocess.run(command, cwd=home, check=True, stderr=subprocess.DEVNULL)
        length = time.monotonic() - began
        for number in range(kills):
            if not (replacing := number % 2):
                (home / "out.json").unlink()
            stages[trial(home, command, generator.uniform(0, length), replacing)] += 1
    print_table(["Killed", "Resumed to a whole result"], stages.most_common())


if __name__ == "__main__":
    main()
