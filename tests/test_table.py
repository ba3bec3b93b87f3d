import csv
import io
import json
import re
import subprocess
from pathlib import Path

import pytest

import benchjson

from builders import A100, B200, benchmark, cpu, gpu, mixed_pair, result, state, summary, write


@pytest.fixture
def sweep():
    def make(name="run.json", factor=1.0):
        states = [
            state(
                cpu(n * cost * factor / threads * 1e-6, median=1.0, **{"iqr/relative": spread}),
                {"n": n, "impl": impl, "threads": threads},
                device=None,
            )
            for threads in (1, 2)
            for n in (16, 1024)
            for impl, cost, spread in (("plain", 1.23456, 0.01), ("fast", 0.30864, 0.12))
        ]
        return write(Path(name), result(benchmark("add", *states, pow2=["n"]), devices=()))

    return make


def cells(report):
    return [[cell and cell.speedup for cell in row.cells] for row in report.tables[0].rows]


def test_flat(command, pair, golden):
    pair(*mixed_pair())
    golden("table.md", command("table", "ref.json", "cmp.json", "-b", "copy", "-b", "scan").out)


def test_pivot(command, sweep, golden):
    flags = ["--rows", "n", "--columns", "impl", "--group", "threads"]
    outputs = [
        command("table", sweep(), *flags, *more).out
        for more in ([], ["--trim"], ["--baseline", "plain"])
    ]
    golden("pivot.md", "\n".join(outputs))


def test_what_is_not_named_goes_to_the_rows(sweep):
    [table] = benchjson.table(sweep(), sweep("b.json"), columns="impl").tables
    assert (table.row_by, len(table.rows)) == (["file", "n", "threads"], 8)


@pytest.mark.parametrize(
    ("options", "first_rows"),
    [
        ({"columns": "impl", "baseline": "plain"}, [[1, 4]]),
        ({"baseline": "fast"}, [[0.25, 1]]),
        ({"columns": "impl", "rows": "n", "baseline": "2^10"}, [[64, 64], [1, 1]]),
        ({"columns": "impl", "baseline": "threads=2"}, [[0.5, 0.5, 1, 1]]),
    ],
)
def test_baselines(sweep, options, first_rows):
    assert cells(benchjson.table(sweep(), **options))[: len(first_rows)] == [
        pytest.approx(row) for row in first_rows
    ]


def test_a_file_or_a_device_as_the_baseline_of_a_rate():
    for name, device, rate in (("d/a.json", A100, 1e9), ("d/b.json", B200, 3e9)):
        figures = [*gpu(), summary("nv/cold/bw/item_rate", rate)]
        write(Path(name), result(benchmark("k", state(figures)), devices=[device]))
    for options in (
        {"columns": "file", "baseline": "d/a.json"},
        {"columns": "device", "baseline": A100["name"]},
    ):
        assert cells(benchjson.table("d", metric="items", **options)) == [[1, 3]]


def test_repeats_and_failures_keep_their_cells(command):
    states = [state(gpu(t), {"T": "a"}) for t in (1e-3, 2e-3)]
    states.append(state(None, {"T": "b"}, skip="Unexpected error: no"))
    out = command(
        "table", write(Path("a.json"), result(benchmark("k", *states))), "--columns", "T"
    ).out
    assert re.findall(r"#\d|\d\.000|FAILED", out) == ["#1", "1.000", "FAILED", "#2", "2.000"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rows m", "no axis 'm'"),
        ("--rows n --columns n", "named twice"),
        ("--columns impl --baseline best", "impl takes plain, fast"),
        ("--metric bandwidth", "no state records"),
        ("-o run.json", "--force replaces it"),
    ],
)
def test_wrong_requests(command, sweep, flags, message):
    status, out, err = command("table", sweep(), *flags.split())
    assert (status, out, message in err) == (2, "", True)


def test_formats_agree(command, sweep):
    arguments = ("table", sweep(), "--columns", "impl", "--format")
    rows = list(csv.DictReader(io.StringIO(command(*arguments, "csv").out)))
    table = json.loads(command(*arguments, "json").out)["tables"][0]
    assert [float(r["value"]) for r in rows] == [
        c["value"] for r in table["rows"] for c in r["cells"]
    ]


def test_cells_are_those_of_nvbenchs_summary(command, public_data, nvbench_tool):
    def table_cells(text):
        lines = (line for line in text.splitlines() if line.startswith("| "))
        return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]

    path = public_data / "real" / "nvbench" / "2022-01_test_ref.json"
    theirs = subprocess.run(
        [nvbench_tool("json-summary"), path], capture_output=True, text=True
    ).stdout.replace("CPU Time", "Host Time")
    ours = [
        row for row in table_cells(command("table", path).out) if not row[-1].startswith("skipped")
    ]
    for mine, other in zip(ours, table_cells(theirs), strict=True):
        assert mine[: len(other)] == other


def test_reports_feed_notebooks_and_data_frames(pair, sweep):
    hostile = "<script>a|b $x^$"
    states = [state(gpu(walltime=1.0), {"v": value}) for value in (1, hostile)]
    ref, cmp = pair(*[result(benchmark(hostile, *states))] * 2)
    for report in (
        benchjson.compare(ref, cmp),
        benchjson.walltime(ref),
        benchjson.walltime(ref, by="state"),
        benchjson.table(ref),
        benchjson.table(ref, rows="v"),
    ):
        assert [record["v"] for record in report.to_records()] == ["1", hostile]
        page = report._repr_html_()
        assert "<table>" in page and "<script>" not in page
        assert "&lt;script&gt;a|b $x^$</td>" in page


def test_extreme_figures_do_not_crash(command):
    states = [state(gpu(time, noise=5e-324), {"N": n}) for n, time in enumerate((1e308, 1e-320))]
    path = write(Path("a.json"), result(benchmark("k", *states)))
    assert command("table", path, "--baseline", "0", "--trim").status == 0
