"""How often bench-compare and nvbench's comparers are right on runs whose truth is known.

--record DIR makes a fresh set of noise recordings in about two minutes, and --noise DIR judges it.
"""

import argparse
import contextlib
import io
import itertools
import json
import random
import tempfile
from collections import Counter
from pathlib import Path

import benchjson

from _peers import NVBENCH_COMPARERS, as_gpu, nvbench_verdicts
from _processes import ROOT, SHARED, print_table

RUNS, SECONDS_PER_STATE = 40, 0.12  # as in the sample files
SUITE_FACTORS = (1, 1.25, 1.5, 2.1)


def states(result):
    return [s for b in result["benchmarks"] for s in b["states"] if not s["is_skipped"]]


def scaled(result, factor, positions=None):
    """A copy in which the chosen states, or all, take `factor` times as long."""
    result = json.loads(json.dumps(result))
    for position, state in enumerate(states(result)):
        for summary in state["summaries"] if positions is None or position in positions else ():
            if "/time/" in summary["tag"] and not summary["tag"].endswith("/relative"):
                summary["data"][0]["value"] = repr(float(summary["data"][0]["value"]) * factor)
    return result


def judge(tool, ref, cmp):
    """The verdict of each measured row, and whether the tool's exit status is not zero."""
    if tool == "bench-compare":
        comparison = benchjson.compare(ref, cmp)
        return [r.verdict for r in comparison.rows if r.verdict != "SKIPPED"], not comparison.passed
    return nvbench_verdicts(tool, ref, cmp)


def saved(path, result):
    path.write_text(json.dumps(result))
    return path


def record(directory, runs):
    """One process a run, reduced to what nvbench would record."""
    directory.mkdir(parents=True)
    for number in range(1, runs + 1):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "run.json")
            limits = {"min_time": SECONDS_PER_STATE, "timeout": SECONDS_PER_STATE}
            benchjson.run(ROOT / "benchmarks" / "workloads.py", output=path, processes=1, **limits)
            result = json.loads(path.read_text())
        del result["meta"]["benchjson"]
        for state in states(result):
            state["summaries"] = [s for s in state["summaries"] if s["tag"].startswith("nv/cpu_")]
        saved(directory / f"run{number:02}.json", result)


def suite_rows(directory, scratch):
    """The share of pairs that exit 1 when every state changes alike."""
    runs = [json.loads(path.read_text()) for path in sorted(directory.glob("*.json"))]

    def joined(parts):
        benchmarks = [
            b | {"name": f"{b['name']}{n}"}
            for n, run in enumerate(parts)
            for b in run["benchmarks"]
        ]
        return parts[0] | {"benchmarks": benchmarks}

    suites = {
        "One run": runs,
        "Five runs in a row": [joined(runs[n : n + 5]) for n in range(0, len(runs) - 4, 5)],
        "17 copies of one run": [joined([run] * 17) for run in runs[::3]],
    }
    for name, sides in suites.items():
        refs, cells = [saved(scratch / f"ref{n}", side) for n, side in enumerate(sides)], []
        for factor in SUITE_FACTORS:
            failed = []
            for side, own in zip(sides, refs, strict=True):
                cmp = saved(scratch / "cmp", scaled(side, factor))
                failed += [judge("bench-compare", ref, cmp)[1] for ref in refs if ref != own]
            cells.append(f"{sum(failed) / len(failed):.1%}")
        yield [f"{name}: {len(states(sides[0]))} rows, {len(failed)} pairs", *cells]


def noise_rows(directory, scratch, tools):
    runs = [json.loads(path.read_text()) for path in sorted(directory.glob("*.json"))]
    for factor in (1, 2, 3):
        cells = []
        for tool in tools:
            convert = (lambda result: result) if tool == "bench-compare" else as_gpu
            generator, counts, failed = random.Random(1), Counter(), []
            for ref, cmp in itertools.permutations(runs, 2):
                everything = range(len(states(cmp)))
                chosen = everything if factor == 1 else generator.sample(everything, 2)
                sides = convert(ref), convert(scaled(cmp, factor, chosen))
                verdicts, fails = judge(tool, *map(saved, (scratch / "a", scratch / "b"), sides))
                counts.update(verdicts[position] for position in chosen)
                failed.append(fails)
            share = {verdict: count / counts.total() for verdict, count in counts.items()}
            if factor == 1:
                alarms = share.get("FAST", 0) + share.get("SLOW", 0)
                cells.append(f"{alarms:.1%} FAST or SLOW, {sum(failed) / len(failed):.1%} exit 1")
            else:
                cells.append(f"{share.get('SLOW', 0):.1%} SLOW, {share.get('SAME', 0):.1%} SAME")
        yield ["CPU noise, " + ("unchanged" if factor == 1 else f"two states x{factor}"), *cells]


def merged_rows(directory, scratch):
    """Five consecutive runs a side, as someone who runs a program five times would have them."""
    paths = sorted(directory.glob("*.json"))
    runs_of_all = [json.loads(path.read_text()) for path in paths]
    sides = [runs_of_all[start : start + 5] for start in range(0, len(paths) - 4, 5)]
    for factor in (1, 1.25, 1.5, 2):
        counts, single = Counter(), Counter()
        for ref, cmp in itertools.permutations(sides, 2):
            for name, runs in (("a", ref), ("b", [scaled(run, factor) for run in cmp])):
                files = [saved(scratch / f"{name}{n}", run) for n, run in enumerate(runs)]
                benchjson.merge(*files, output=scratch / name, force=True)
            counts.update(judge("bench-compare", scratch / "a", scratch / "b")[0])
            single.update(judge("bench-compare", scratch / "a0", scratch / "b0")[0])
        yield [
            "Unchanged" if factor == 1 else f"x{factor}",
            *(
                ", ".join(f"{n / c.total():.1%} {v}" for v, n in c.most_common())
                for c in (single, counts)
            ),
        ]


def gpu_rows(directory, scratch, tools):
    ref, cmp = directory / "2022-01_test_ref.json", directory / "2022-01_test_cmp.json"
    pairs = {
        "2022-01 pair": (ref, cmp),
        "2022-01 pair, +5%": (ref, saved(scratch / "c", scaled(json.loads(cmp.read_text()), 1.05))),
        "copy1d pair": (directory / "copy1d_run1.json", directory / "copy1d_run2.json"),
        "lz4 pair": (directory / "lz4_run1.json", directory / "lz4_run2.json"),
    }
    for name, pair in pairs.items():
        counts = [Counter(judge(tool, *pair)[0]) for tool in tools]
        yield [name, *(", ".join(f"{n} {v}" for v, n in c.most_common()) for c in counts)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=SHARED / "data")
    parser.add_argument("--noise", type=Path, help="recordings in place of the sample files")
    parser.add_argument("--alone", action="store_true", help="without nvbench's comparers")
    parser.add_argument("--record", type=Path, help="only make recordings, in this new directory")
    parser.add_argument("--runs", type=int, default=RUNS, help="how many to record")
    args = parser.parse_args()
    if args.record:
        return record(args.record, args.runs)
    noise = args.noise or args.data / "noise"
    tools = ["bench-compare", *(() if args.alone else NVBENCH_COMPARERS)]
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stderr(io.StringIO()):
        rows = list(noise_rows(noise, Path(scratch), tools))
        if not args.noise:
            rows += gpu_rows(args.data / "real" / "nvbench", Path(scratch), tools)
        merged = list(merged_rows(noise, Path(scratch)))
        suites = list(suite_rows(noise, Path(scratch)))
    print_table(["Data", *tools], rows)
    print_table(["CPU noise", "One run a side", "Five, merged"], merged)
    print_table(["All states changed: exit 1", *(f"x{f}" for f in SUITE_FACTORS)], suites)


if __name__ == "__main__":
    main()
