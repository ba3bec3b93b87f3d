"""Large files in other harnesses' formats, with random figures."""

import json
import random
import statistics


def _times(generator, level, count):
    return [level * generator.lognormvariate(0, 0.02) for _ in range(count)]


def google_benchmark(generator, levels, repetitions):
    rows = []
    for number, level in enumerate(levels):
        name = f"BM_family{number // 20}/{8 << number % 20}"
        common = {"family_index": number // 20, "per_family_instance_index": number % 20}
        common |= {"run_name": name, "repetitions": repetitions, "threads": 1, "time_unit": "ns"}
        times = _times(generator, level * 1e9, repetitions)
        figures = {
            "mean": statistics.fmean,
            "median": statistics.median,
            "stddev": statistics.stdev,
        }
        runs = [
            (name, time, {"run_type": "iteration", "repetition_index": k})
            for k, time in enumerate(times)
        ]
        runs += [
            (f"{name}_{label}", figure(times), {"run_type": "aggregate", "aggregate_name": label})
            for label, figure in (figures.items() if repetitions > 1 else ())
        ]
        for label, time, kind in runs:
            clocks = {"iterations": 1000, "real_time": time, "cpu_time": time * 0.99}
            rows.append({"name": label, **common, **kind, **clocks, "bytes_per_second": 1e9 / time})
    return {"context": {"date": "2026-01-01T00:00:00+00:00", "num_cpus": 2}, "benchmarks": rows}


def pytest_benchmark(generator, levels, rounds):
    """With `rounds` of 0 there is no raw data, as after --benchmark-save."""
    tests = []
    for number, level in enumerate(levels):
        times = _times(generator, level, rounds or 20)
        q1, median, q3 = statistics.quantiles(times)
        mean = statistics.fmean(times)
        stats = {"min": min(times), "max": max(times), "mean": mean, "stddev": level * 0.02}
        stats |= {"rounds": len(times), "median": median, "iqr": q3 - q1, "q1": q1, "q3": q3}
        stats |= {"iqr_outliers": 0, "stddev_outliers": 1, "outliers": "1;0", "ld15iqr": q1}
        stats |= {"hd15iqr": q3, "ops": 1 / mean, "total": sum(times), "iterations": 1}
        params = {"n": 8 << number % 10, "kind": "ab"[number // 10 % 2]}
        case = f"{params['n']}-{params['kind']}"
        name = f"test_family{number // 20}[{case}]"
        options = {"disable_gc": False, "timer": "perf_counter", "min_rounds": 5, "max_time": 1.0}
        tests.append(
            {"group": None, "name": name, "fullname": f"tests/test_all.py::{name}"}
            | {"params": params, "param": case, "extra_info": {}, "options": options}
            | {"stats": stats | ({"data": times} if rounds else {})}
        )
    return {"machine_info": {}, "commit_info": {}, "benchmarks": tests, "version": "5.0.0"}


def pyperf(generator, levels, processes):
    def run(level):
        metadata = {"date": "2026-01-01 00:00:00", "duration": generator.random()}
        metadata |= {"mem_max_rss": 1 << 24, "uptime": 1e5, "load_avg_1min": 0.4}
        return {
            "metadata": metadata,
            "warmups": [[64, level]],
            "values": _times(generator, level, 3),
        }

    benchmarks = [
        {
            "metadata": {"name": f"case{n}", "loops": 64},
            "runs": [run(level) for _ in range(processes)],
        }
        for n, level in enumerate(levels)
    ]
    return {"version": "1.0", "metadata": {"unit": "second"}, "benchmarks": benchmarks}


def write_pair(directory, make, count, size):
    generator = random.Random(count)
    levels = [10 ** generator.uniform(-7, -2) for _ in range(count)]
    paths = [directory / f"{make.__name__}-{count}-{size}-{side}.json" for side in "ab"]
    for path in paths:
        indent = None if make is pyperf else 2
        path.write_text(json.dumps(make(generator, levels, size), indent=indent))
    return list(map(str, paths))
