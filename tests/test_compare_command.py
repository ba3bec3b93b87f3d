import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

import benchjson
from benchjson.render import units

from builders import benchmark, gpu, mixed_pair, result, sidecar, single, state, write


@pytest.fixture
def files(pair):
    return pair(*mixed_pair())


def shown(outcome):
    return [(row["benchmark"], *row["axes"].values()) for row in json.loads(outcome.out)["rows"]]


def test_markdown(command, files, golden):
    status, out, err = command("compare", *files)
    assert (status, err) == (1, "")
    golden("compare.md", out)


def test_json_has_the_documented_shape(command, files):
    report = json.loads(command("compare", *files, "--format", "json").out)
    assert report["counts"] == {
        "FAST": 1,
        "SLOW": 1,
        "SAME": 2,
        "UNSURE": 1,
        "SKIPPED": 1,
        "FAILED": 1,
        "ADDED": 1,
        "REMOVED": 1,
    }
    expected = {
        "file": "cmp.json",
        "benchmark": "copy",
        "device": "NVIDIA A100",
        "axes": {"T": "I32", "N": 2**20},
        "metric": "nv/cold/time/gpu",
        "statistic": "mean",
        "unit": "s",
        "change": pytest.approx(0.25),
        "verdict": "SLOW",
        "reason": None,
    }
    assert {key: report["rows"][1][key] for key in expected} == expected


def test_csv_has_one_header_for_all_axes(command, files):
    rows = list(csv.DictReader(io.StringIO(command("compare", *files, "--format", "csv").out)))
    assert [(row["T"], row["N"], row["Q"]) for row in (rows[0], rows[4], rows[-1])] == [
        ("I32", "65536", ""),
        ("", "", "0.5"),
        ("", "", ""),
    ]


def test_256_regressions_exit_1(command, pair):
    sides = [
        result(benchmark("k", *(state(gpu(t), {"N": n}) for n in range(256)))) for t in (1.0, 2.0)
    ]
    assert command("compare", *pair(*sides)).status == 1


@pytest.mark.parametrize(
    ("fail_on", "status"),
    [("never", 0), ("slow", 0), ("slow,removed", 1), ("FAILED", 1), ("slo", 2)],
)
def test_fail_on(command, files, fail_on, status):
    assert command("compare", *files, "-b", "[sp]*", "--fail-on", fail_on).status == status


@pytest.mark.parametrize("threshold", ["30", "30%"])
def test_threshold_diff_hides_rows_but_keeps_the_exit_status(command, files, threshold):
    status, out, _ = command("compare", *files, "-b", "copy", "--threshold-diff", threshold)
    assert (status, "## copy" in out, "4 rows hidden" in out) == (1, False, True)


def test_changed(command, files):
    report = json.loads(command("compare", *files, "--changed", "--format", "json").out)
    assert [row["verdict"] for row in report["rows"]] == [
        "SLOW",
        "FAST",
        "FAILED",
        "REMOVED",
        "ADDED",
    ]
    assert (report["hidden"], report["counts"]["SAME"]) == (4, 2)


def test_unsure_rows_are_never_called_a_pass(command, files):
    arguments = ["compare", *files, "-a", "T=F64"]
    line = (
        "No regression was shown; 1 of 2 rows undecided (UNSURE), "
        "which could hide a change of up to +10.5% (copy T=F64 N=2^20)"
    )
    command("report", *files, "-a", "T=F64", "-o", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    for text in (command(*arguments).out, command(*arguments, "--format", "csv").err, page):
        assert line in text
        assert "passed" not in text
    allowed = command("compare", *files, "--fail-on", "never").out
    assert "Allowed by --fail-on: 1 SLOW, 1 FAILED; 1 of 9 rows undecided" in allowed


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("-b parse", [("parse",)]),
        ("-b 2", [("parse",)]),
        ("-b p*", [("parse",)]),
        ("-a N[pow2]=16 -a T=F64", [("copy", "F64", 65536)]),
        ("-a N=2^16 -a T=[F64,I8]", [("copy", "F64", 65536)]),
        ("-a N[pow2]=[17:20] -b copy -a T=I32", [("copy", "I32", 2**20)]),
        ("-b scan -a Q=[0.5:1.5:1] -b parse", [("scan", 0.5), ("scan", 1.5), ("parse",)]),
        ("-b scan -a Q=.50 -b parse", [("scan", 0.5), ("parse",)]),
    ],
)
def test_filters(command, files, flags, expected):
    assert shown(command("compare", *files, *flags.split(), "--format", "json")) == expected


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-b copy -b scna", "the benchmarks are: copy, scan, parse"),
        ("-a M=1", "the axes are: T, N, Q"),
        ("-a T=I8", "T takes: I32, F64"),
        ("-a T=I32 -a T=F64", "NAME=[A,B]"),
        ("-a N=", "a name and a value"),
        ("-a N[pow2]=64", "0 to 63"),
        ("-a N=[1:99999999999]", "at most 100000"),
        ("--threshold-diff lots", "not a percentage"),
        ("--plot-along-output x.png", "needs --plot-along"),
        ("--preset strict", "unrecognized arguments"),
    ],
)
def test_bad_flags_give_one_line(command, files, flags, message):
    status, out, err = command("compare", *files, *flags.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


CONFIG = """
[tool.benchjson]
fail-on = ["slow"]
min-change = 2
[tool.benchjson.benchmarks."co*"]
min-change = "30%"
same-within = 40
"""


def test_thresholds_by_benchmark_pattern(command, files, monkeypatch):
    Path("pyproject.toml").write_text(CONFIG)
    assert "0 SLOW, 5 SAME" in command("compare", *files).out
    assert command("compare", *files).status == 0
    assert command("compare", *files, "--min-change", "10").status == 1
    Path("own.toml").write_text("[benchmarks.scan]\nmin-change = 50")
    assert "1 SLOW" in command("compare", *files, "--config", "own.toml").out
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert command("compare", "../ref.json", "../cmp.json").status == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("min_change = 5", "unknown field `min_change`"),
        ("[benchmarks.a]\nsame-within = -1", "benchmarks.'a'"),
        ("min-change = ", "Invalid value"),
        ("fail-on = 'late'", "'late' is not a verdict"),
    ],
)
def test_bad_configuration_is_named(command, files, text, message):
    Path("own.toml").write_text(text)
    status, _, err = command("compare", *files, "--config", "own.toml")
    assert (status, "own.toml" in err, message in err) == (2, True, True)


def test_colour_only_on_request_or_a_terminal(command, files, monkeypatch):
    assert "\x1b[31mSLOW" in command("compare", *files, "--color").out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b" in command("compare", *files).out
    assert "\x1b" not in command("compare", *files, "--no-color").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in command("compare", *files).out


NAMES = [
    "a|b",
    "a\\|b",
    "`x`",
    "two\nlines",
    "<script>",
    "\x1b[2J",
    "=SUM(A1)",
    "$x^$",
    "排序",
    "end\\",
]


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text(command, pair, name):
    content = result(benchmark(name, state(gpu(walltime=1.0), {name: name}), state(skip=name)))
    files = pair(content, content)
    for arguments in (["compare", *files], ["walltime", files[0], "--split-axes"]):
        out = command(*arguments).out
        bare = re.sub(r"\\.|</?details>|</?summary>", "", out)
        assert not set(bare) & set("\x1b`<$")
        for table in re.findall(r"(?:^\|.*\n)+", bare, re.MULTILINE):
            assert len({line.count("|") for line in table.splitlines()}) == 1
        cells = csv.reader(io.StringIO(command(*arguments, "--format", "csv").out))
        assert not any(cell.startswith(("=", "\x1b")) for row in cells for cell in row)
    assert shown(command("compare", *files, "--format", "json"))[0] == (name, name)


@pytest.mark.parametrize(
    "recorded",
    ["old/place/run.json-bin/0.bin", "/gone/x.json-bin/0.bin", "C:\\a\\run.json-bin\\0.bin"],
)
def test_stale_sidecar_paths_are_found_beside_the_json(command, recorded):
    path = Path("moved/run.json")
    write(path, single([*gpu(), sidecar(path, [1e-3] * 5, recorded)]))
    assert command("compare", path, path).err == ""
    shutil.rmtree("moved/run.json-bin")
    status, out, err = command("compare", path, path)
    assert (status, "1 SAME" in out, err.count("\n"), "sidecars" in err) == (0, True, 1, True)


def test_a_renamed_result_keeps_its_own_samples():
    write(Path("run.json"), single([*gpu(), sidecar(Path("run.json"), [1e-3] * 5)]))
    Path("run.json").rename("old.json")
    Path("run.json-bin").rename("old.json-bin")
    sidecar(Path("run.json"), [5.0] * 5)
    (figure,) = benchjson.plot("old.json", kind="histogram").figures
    assert figure.axes[0].get_xlabel() == "GPU time"
    assert figure.axes[0].get_xlim()[1] < 1


@pytest.mark.parametrize(
    ("values", "unit", "expected"),
    [
        ((999.9996e-6, None), "s", ("1.000 ms", "")),
        ((999e-6, 1.1e-3), "s", ("999.000 us", "1100.000 us")),
        ((0.0, 3e-10), "s", ("0.000 ns", "0.300 ns")),
        ((2048, 4096), "B", ("2.000 KiB", "4.000 KiB")),
        ((1.5e12, None), "B/s", ("1.500 TB/s", "")),
        ((1.23456789, 0.5), None, ("1.2346", "0.5")),
    ],
)
def test_units(values, unit, expected):
    assert units.format_pair(*values, unit) == expected
