import csv
import io
import random
import re
import subprocess
from pathlib import Path

import pytest

import benchjson
from benchjson.render.units import format_clock

from builders import (
    BATCH,
    benchmark,
    gpu,
    mixed_pair,
    result,
    single,
    state,
    summary,
    timing,
    write,
)


@pytest.fixture
def run():
    return write(Path("run.json"), mixed_pair()[0])


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("walltime.md", ""),
        ("walltime-top-states.md", "--by state --top 3 --split-axes"),
        ("walltime-axes.md", "--by axis --sort time -b copy"),
    ],
)
def test_markdown(command, run, golden, name, flags):
    status, out, err = command("walltime", run, *flags.split())
    assert (status, err) == (0, "")
    golden(name, out)


def test_a_terminal_gets_no_table_for_a_benchmark_of_one_state(command):
    path = write(Path("one.json"), single([*gpu(1e-3), summary("nv/cold/walltime", 2.0)]))
    shown = [command("walltime", path, "--format", "text", *f).out for f in ([], ["--verbose"])]
    assert ["Benchmark: kernel" in text for text in shown] == [False, True]


def test_cpu_only_batch_and_skipped_states_are_counted(run):
    total = benchjson.walltime(run).total
    assert (total.cpu_only, total.batch, total.states, total.skipped) == (2.0, 0.5, 8, 1)


@pytest.mark.parametrize("by", ["file", "benchmark", "state"])
def test_csv_rows_add_up_to_the_total(command, run, by):
    rows = list(
        csv.DictReader(io.StringIO(command("walltime", run, "--by", by, "--format", "csv").out))
    )
    assert sum(float(row["walltime"]) for row in rows) == pytest.approx(68.978224)
    assert sum(float(row["share"]) for row in rows) == pytest.approx(1)


def test_top_keeps_the_longest_and_the_totals(run):
    report = benchjson.walltime(run, top=1)
    (longest,) = report.files[0].benchmarks
    assert (longest.name, len(longest.states)) == ("scan", 1)
    assert report.total == benchjson.walltime(run).total


def test_things_with_one_name_are_summed_apart():
    states = [state(gpu(walltime=t), {"Q": q}) for t, q in ((1.0, 0.1000001), (2.0, 0.1000002))]
    report = benchjson.walltime(write(Path("a.json"), result(*[benchmark("k", *states)] * 2)))
    assert [b.times.walltime for b in report.files[0].benchmarks] == [3.0, 3.0]
    assert [entry.times.walltime for entry in report.files[0].benchmarks[0].axes["Q"]] == [1.0, 2.0]
    text = benchjson.to_text(report)
    assert all(label in text for label in ("| k #2 ", "Q=0.1 #2", "| 0.1000002 "))


def test_a_file_without_walltimes_says_so(command):
    status, out, err = command("walltime", write(Path("old.json"), single(gpu())))
    assert (status, "No walltime is recorded" in out) == (0, True)
    assert err == "bench-walltime: old.json records no walltime\n"


def test_clock_format():
    assert [format_clock(t) for t in (0.0, 59.9999, 61.5, 3600.25)] == [
        "0.000",
        "59.999",
        "01:01.500",
        "01:00:00.250",
    ]


def cells(text):
    """Headings and table cells, with numbers as numbers: nvbench drops trailing zeros."""
    lines = [line for line in text.splitlines() if line and not line.startswith("|-")]
    rows = [[cell.strip().replace("\\", "") for cell in line.split("|")] for line in lines]
    return [[float(c) if re.fullmatch(r"[\d.]+(e[+-]\d+)?", c) else c for c in row] for row in rows]


def assert_same_as_nvbench(command, nvbench_tool, path):
    theirs = subprocess.run(
        [nvbench_tool("walltime"), path], capture_output=True, text=True, check=True
    )
    assert cells(command("walltime", path).out) == cells(theirs.stdout)


def test_same_tables_as_nvbench(command, nvbench_tool):
    generator = random.Random(2)

    def measured(axes):
        cold, batch, cupti = (generator.uniform(0, 10 ** generator.randint(0, 3)) for _ in range(3))
        return state(
            [
                *gpu(walltime=cold),
                *timing(BATCH, 1e-3, walltime=batch),
                summary("nv/cupti/walltime", cupti),
            ],
            axes,
        )

    for name in "ba":
        points = [
            {"T": t, "N": n, "Q": q} for t in ("I8", "F32") for n in (64, 4) for q in (0.25, 3.0)
        ]
        content = result(
            benchmark("x", *map(measured, points), pow2=["N"]), benchmark("y", measured({}))
        )
        write(Path("suite", f"{name}.json"), content)
    assert_same_as_nvbench(command, nvbench_tool, "suite")


@pytest.mark.parametrize("name", ["copy1d_run1", "copy1d_run2", "lz4_run1", "lz4_run2"])
def test_same_tables_as_nvbench_on_public_files(command, nvbench_tool, public_data, name):
    assert_same_as_nvbench(command, nvbench_tool, public_data / "real" / "nvbench" / f"{name}.json")


def test_an_absurd_walltime_counts_as_none(command):
    path = write(Path("a.json"), result(benchmark("k", *[state(gpu(walltime=1e308))] * 2)))
    assert "No walltime is recorded" in command("walltime", path).out
