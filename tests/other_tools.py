"""Small files in other harnesses' formats, written as those tools write them."""

import json
import statistics
from pathlib import Path


def save(name, content):
    """Python's json writes NaN bare, as Google Benchmark does."""
    path = Path(name)
    path.write_text(json.dumps(content, indent=2), encoding="utf-8")
    return path


def gbench_rows(name, times, unit="ns", aggregates=True, old=False, iterations=1000, **extra):
    def row(label, time, **fields):
        new = {} if old else {"run_name": name, "repetitions": len(times), "threads": 1, **fields}
        clocks = {"real_time": time, "cpu_time": time / 2, "time_unit": unit}
        return {"name": label, "iterations": iterations, **new, **clocks, **extra}

    rows = [row(name, time, run_type="iteration") for time in times]
    figures = {"mean": statistics.mean, "median": statistics.median, "stddev": statistics.stdev}
    for label, figure in figures.items() if aggregates and len(times) > 1 else ():
        rows.append(
            row(f"{name}_{label}", figure(times), run_type="aggregate", aggregate_name=label)
        )
    return rows


def gbench(*row_lists, mhz=2400):
    context = {"date": "2026-03-01T10:00:00+01:00", "host_name": "secret", "mhz_per_cpu": mhz}
    return {"context": context, "benchmarks": [row for rows in row_lists for row in rows]}


def pytest_case(function, times, params=None, case=None, with_data=True):
    name = function if case is None else f"{function}[{case}]"
    stats = {"mean": statistics.mean(times), "median": statistics.median(times), "min": min(times)}
    stats |= {"stddev": statistics.stdev(times) if len(times) > 1 else 0, "max": max(times)}
    stats |= {"rounds": len(times), "iterations": 2}
    stats |= {"data": times, "ops": 1 / stats["mean"]} if with_data else {}
    labels = {"name": name, "fullname": f"tests/test_a.py::{name}", "group": None}
    return labels | {"params": params, "param": case, "stats": stats}


def pytest_file(*cases, cpu="Some CPU @ 2.00GHz"):
    return {
        "machine_info": {"node": "secret", "cpu": {"brand_raw": cpu, "count": 4}},
        "commit_info": {"id": "abc123", "time": "2026-02-01T00:00:00+00:00", "dirty": False},
        "benchmarks": list(cases),
        "version": "5.0.0",
    }


def pyperf(benchmarks, unit="second"):
    """`benchmarks` maps a name to each process's values."""
    calibration = {"metadata": {"calibrate_loops": 8, "duration": 0.5}, "warmups": [[1, 99.0]]}
    entries = [
        {
            "metadata": {"name": name, "loops": 8},
            "runs": [
                calibration,
                *(
                    {"metadata": {"duration": 1.0}, "warmups": [[8, 99.0]], "values": v}
                    for v in runs
                ),
            ],
        }
        for name, runs in benchmarks.items()
    ]
    return {
        "version": "1.0",
        "metadata": {"unit": unit, "hostname": "secret"},
        "benchmarks": entries,
    }


def hyperfine_command(command, times, codes=None, **parameters):
    found = {"command": command, "mean": statistics.mean(times), "times": times, "user": 0.001}
    found |= {} if codes == "absent" else {"exit_codes": codes or [0] * len(times)}
    return found | ({"parameters": parameters} if parameters else {})


def hyperfine(*commands):
    return {"results": list(commands)}


def hyperfine_2(*commands):
    def converted(old):
        runs = zip(old["times"], old["exit_codes"], strict=True)
        return {
            "command": old["command"],
            "parameters": {name: {"value": v} for name, v in old.get("parameters", {}).items()},
            "measurements": [
                {"time_wall_clock": {"value": time, "unit": "second"}, "exit_code": code}
                for time, code in runs
            ],
            "summary": {
                "time_wall_clock": {"unit": "second", "mean": old["mean"], "stddev": None},
                "time_user": {"unit": "second", "mean": old["user"]},
                "instructions": {"mean": 7e6},
            },
        }

    metadata = {"start_time": "2026-11-01T00:00:00Z"}
    return {"schema_version": 2, "metadata": metadata, "results": list(map(converted, commands))}


def steady(level, count=10):
    return [level * (1 + 0.001 * (number % 3 - 1)) for number in range(count)]


def asv_file(results, commit="a" * 40, day=0, **fields):
    """`results` has each benchmark's columns, by name."""
    columns = "result params started_at stats_q_25 stats_q_75 stats_number stats_repeat samples"
    machine = {"machine": "secret-host", "cpu": "Some CPU", "num_cpu": "4", "os": "Linux 6-secret"}
    return {
        "commit_hash": commit,
        "env_name": "existing-py_home_secret_bin_python",
        "date": 1_700_000_000_000 + day * 86_400_000,
        "params": machine,
        "python": "3.12",
        "result_columns": columns.split(),
        "results": {name: [row.get(c) for c in columns.split()] for name, row in results.items()},
        "version": 2,
    } | fields


def asv_times(*medians, params=(), **columns):
    quartiles = {
        f"stats_q_{q}": [m and m * (1 + (q - 50) / 25_000) for m in medians] for q in (25, 75)
    }
    counts = {"stats_number": [3] * len(medians), "stats_repeat": [10] * len(medians)}
    return {"result": medians, "params": params, **quartiles, **counts, **columns}


def codspeed(times):
    """`times` are seconds, by node id."""

    def test(uri, seconds):
        stats = dict.fromkeys(("min", "max", "mean", "q1", "median", "q3"), seconds * 1e9)
        stats = {f"{name}_ns": value for name, value in (stats | {"stdev": seconds * 1e6}).items()}
        stats |= {"rounds": 50, "iter_per_round": 4}
        return {"name": uri.partition("::")[2], "uri": uri, "config": {}, "stats": stats}

    return {
        "creator": {"name": "pytest-codspeed", "version": "5.1.0", "pid": 1},
        "python": {"sysconfig": {"py_version": "3.12.1", "prefix": "/home/secret"}},
        "instrument": {"type": "walltime"},
        "benchmarks": [test(*item) for item in times.items()],
    }


def one_of_each(factor=1.0):
    return {
        "gbench": gbench(
            *(gbench_rows(f"copy/{n}", steady(n * factor), hits=3.0) for n in (8, 64))
        ),
        "pytest": pytest_file(
            *(pytest_case("test_f", steady(n * factor), {"n": n}, str(n)) for n in (1, 2))
        ),
        "pyperf": pyperf({name: [steady(1e-3 * factor, 3)] * 5 for name in "ab"}),
        "hyperfine": hyperfine(
            *(hyperfine_command(f"nap {n}", steady(n * factor), n=str(n)) for n in (1, 2))
        ),
        "hyperfine2": hyperfine_2(
            *(hyperfine_command(f"nap {n}", steady(n * factor), n=str(n)) for n in (1, 2))
        ),
    }
