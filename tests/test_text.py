"""What people read: text that fits a terminal, LaTeX, rst, and Markdown that fits a comment."""

import json
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from wcwidth import wcswidth

import benchjson
from benchjson.render import escape, units
from benchjson.render.document import Bullets, Column, Grid, Span
from benchjson.render.text import text_pieces

from builders import benchmark, cpu, gpu, mixed_pair, result, single, state, write


@pytest.fixture
def files(pair):
    return pair(*mixed_pair())


@pytest.fixture
def terminal(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_COLOR", "1")
    return lambda: monkeypatch.setattr("sys.stdout.isatty", lambda: True)


def suite(*times):
    states = (state(cpu(time), {"threads": 1}, device=None) for time in times)
    return result(*(benchmark(f"job_{n}", own) for n, own in enumerate(states)), devices=())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("compare.txt", ["compare", "--format", "text"]),
        ("compare-verbose.txt", ["compare", "--format", "text", "--verbose"]),
        ("compare.tex", ["compare", "--format", "latex"]),
        ("compare.rst", ["compare", "--format", "rst"]),
        ("table.txt", ["table", "--format", "text"]),
        ("walltime.txt", ["walltime", "--format", "text", "--by", "state"]),
    ],
)
def test_golden(command, files, golden, terminal, name, arguments):
    golden(name, command(*arguments, *files).out)


def test_a_terminal_gets_text_and_a_file_markdown(command, files, terminal):
    report, piped = benchjson.compare(*files), command("table", *files).out
    assert str(report).startswith("# Failed: ")
    terminal()
    text = command("compare", *files).out
    assert text == benchjson.to_text(report, "text") == f"{report}\n" == f"{report!r}\n"
    command("table", *files, "-o", "table.md")
    assert Path("table.md").read_text("utf-8") == piped


@pytest.mark.parametrize("seed", range(30))
def test_no_line_is_too_wide_and_no_figure_is_cut(pair, seed):
    generator = random.Random(seed)

    def word():
        letters = generator.choice(["abc_", "ab c", "排序x", "a:/.é", "e\u0301🚀", "a\x1b\n"])
        return "".join(generator.choices(letters, k=generator.choice([1, 5, 20, 130])))

    axes = [f"{word()}{n}" for n in range(generator.randrange(4))]
    points = [{axis: f"{word()}{n}" for axis in axes} for n in range(3 if axes else 1)]
    names = [f"{word()}{n}" for n in range(generator.randint(1, 3))]

    def states():
        for point in points:
            skip = f"Unexpected error: {word()}" if generator.random() < 0.1 else None
            yield state(None if skip else gpu(10 ** generator.uniform(-6, -3)), point, skip=skip)

    def side():
        return result(benchmark("k", state(gpu())), *(benchmark(n, *states()) for n in names))

    paths, width = pair(side(), side()), generator.choice([80, 80, 97, 132])
    comparison = benchjson.compare(*paths)
    for report in (comparison, benchjson.table(*paths), benchjson.walltime(*paths)):
        for verbose in (False, True):
            text = benchjson.to_text(report, "text", width=width, verbose=verbose)
            assert all(0 <= wcswidth(line) <= width for line in text.split("\n"))
            colored = benchjson.to_text(report, "text", width=width, verbose=verbose, color=True)
            assert re.sub(r"\x1b\[\d+m", "", colored).split() == text.split()
    text = benchjson.to_text(comparison, "text", width=width)
    for row in comparison.rows:
        figures = [
            *units.format_pair(row.ref, row.cmp, row.unit),
            units.describe_change(row.change, row.unit),
            units.describe_interval(row.change, row.low, row.high),
        ]
        assert all(figure in text for figure in (*figures, row.verdict))


def test_a_table_of_many_figures_is_drawn_in_parts_that_repeat_its_labels():
    figures = [Column(f"c{n}", [f"{n}.000 ms"]) for n in range(100, 112)]
    grid = Grid([Column("name", ["copy"], left=True, role="label"), *figures])
    rows = [line for line in "".join(text_pieces([grid], False, 80)).split("\n") if "ms" in line]
    assert [(row.split()[0], row.count("ms")) for row in rows] == [("copy", 6)] * 2


def test_benchmarks_share_a_table_and_say_the_rest_once(command, pair, terminal):
    paths = pair(suite(*[1e-3] * 20), suite(31.73e-3, *[1e-3] * 19))
    terminal()
    text = command("compare", *paths).out
    assert [text.count(word) for word in ("Verdict", "threads", "CPU", "noise")] == [1, 1, 1, 0]
    assert ("31.7× slower" in text, len(text.splitlines()) < 35) == (True, True)
    assert "Ref noise" in command("compare", *paths, "--verbose").out
    assert len(command("table", paths[0]).out.splitlines()) == 23


def test_wall_time_is_cpu_time_only_in_data(command):
    content = single(cpu())
    for summary in content["benchmarks"][0]["states"][0]["summaries"]:
        summary["name"] = "CPU Time" if summary["tag"].endswith("/mean") else summary["tag"]
    path = write(Path("a.json"), content)
    for form in ("text", "markdown", "latex", "rst"):
        text = command("table", path, "--format", form, "--verbose").out
        assert ("Wall Time" in text, "CPU Time" in text) == (True, False)
    assert "CPU Time (sec)" in command("table", path, "--format", "csv").out


@pytest.mark.parametrize(
    ("change", "unit", "text"),
    [
        (0.99, "s", "+99.00%"),
        (30.7285, "s", "31.7× slower"),
        (-0.9, "s", "10.0× faster"),
        (8.999, "B/s", "10.0× faster"),
        (1233.0, "B", "1230× more"),
        (-0.5, None, "2.00× lower"),
        (-1.0, "B", "-100.00%"),
    ],
)
def test_large_changes_are_ratios(change, unit, text):
    assert units.describe_change(change, unit) == text


def test_ratios_have_three_digits_and_their_intervals_ascend():
    assert list(map(units.format_ratio, (0.1, 0.01234, 99.97))) == ["0.100x", "0.0123x", "100x"]
    assert units.describe_interval(-0.75, -0.8, -0.5) == "[2.00×, 5.00×]"
    assert units.describe_interval(0.01, -0.938, 15.0) == "[0.0620×, 16.0×]"


def test_only_chooses_rows_and_leaves_the_gate(command, files):
    status, out, _ = command("compare", *files, "--only", "slow,FAST", "--format", "json")
    assert (status, [row["verdict"] for row in json.loads(out)["rows"]]) == (1, ["SLOW", "FAST"])
    status, out, _ = command("compare", *files, "--only", "same")
    assert (status, "Worst rows" in out, "+25.00%" in out, "-20.00%" in out) == (
        1,
        True,
        True,
        False,
    )
    status, _, err = command("compare", *files, "--only", "slower")
    assert (status, err.count("\n"), "'slower' is not a verdict" in err) == (2, 1, True)


def test_markdown_folds_the_unchanged_unless_they_fail_the_gate(command, files):
    seen, folded = command("compare", *files).out.split("<details>")
    assert ("| SLOW" in seen, "| SAME" in seen, "| SLOW" in folded) == (True, False, False)
    assert "<details>" not in command("compare", *files, "--fail-on", "skipped").out


@pytest.mark.parametrize("slow", [3, 2500])
def test_markdown_fits_a_comment_and_keeps_the_worst(compare, slow):
    def side(times):
        return result(benchmark("k", *(state(gpu(t), {"N": n}) for n, t in enumerate(times))))

    report = compare(side([1.0] * 3000), side([1.0] * (3000 - slow) + [1.5] * (slow - 1) + [9.0]))
    text = benchjson.to_text(report)
    assert 50_000 < len(text.encode()) < 65_536
    assert (f"{slow} SLOW" in text, "9.00× slower" in text) == (True, True)
    assert ("SLOW" in text.splitlines()[-1]) == (slow > 3)
    assert benchjson.to_text(report, verbose=True).count("| SAME") == 3000 - slow


def test_one_row_is_said_once(compare):
    assert str(compare(single(gpu(1.0)), single(gpu(1.5)))).count("+50.00%") == 1


@pytest.mark.parametrize(
    ("text", "latex", "rst"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}", r"\\input{x}"),
        ("[a] 5% a_b", r"{[}a{]} 5\% a\_b", r"\ [a] 5% a_b"),
        (".. include:: x", ".. include:: x", r"\ .. include:: x"),
        ("*a* `b`_ |c|", r"{*}a{*} {`}b{`}\_ \textbar{}c\textbar{}", r"\*a\* \`b\`\_ \|c\|"),
        ("1. --x\n", r"1. -{}-x\textbackslash{}n", r"\ 1. --x\\n"),
        ("-2.5%", r"-2.5\%", "-2.5%"),
    ],
)
def test_names_stay_text_in_papers(text, latex, rst):
    assert (escape.latex(text), escape.rst(text)) == (latex, rst)


@pytest.mark.parametrize(
    ("flag", "value", "word"),
    [("--metric", "memory", "memory"), ("--fail-on", "never,slow", "never")],
)
def test_what_is_refused_is_not_offered(command, files, flag, value, word):
    status, _, err = command("compare", *files, flag, value)
    assert (status, err.count(word)) == (2, 1)


def test_a_threshold_pattern_that_matches_nothing_gets_a_notice(command, files):
    Path("limits.toml").write_text(
        '[benchmarks."cpoy*"]\nmin-change = 50\n[benchmarks."sc*"]\nmin-change = 5\n'
    )
    status, _, err = command("compare", *files, "--config", "limits.toml")
    assert (status, err.count("\n"), "'cpoy*' matches none of copy" in err) == (1, 1, True)


def test_long_test_names_go_above_their_rows(compare):
    kinds = [f"package.converters.{name}Converter" for name in ("Base", "Json")]
    tests = [
        benchmark(
            f"bench/test_a.py::test_{name}_a_class", *(state(gpu(), {"kind": k}) for k in kinds)
        )
        for name in ("structure", "unstructure")
    ]
    lines = benchjson.to_text(compare(result(*tests), result(*tests)), "text", width=80).split("\n")
    assert [line.split()[0] for line in lines[4:13] if "--" not in line] == [
        *("bench/test_a.py", "kind"),
        *("test_structure_a_class", "BaseConverter", "JsonConverter"),
        *("test_unstructure_a_class", "BaseConverter", "JsonConverter"),
    ]


def test_a_long_text_wraps_beside_its_figures():
    names = ["short", "tests/test_models.py::TestCachedProperties::test_" + "create_a_class_" * 3]
    columns = [Column("Index", ["0", "1"]), Column("Name", names, True), Column("N", ["7", "8"])]
    head, _, first, second, rest = "".join(text_pieces([Grid(columns)], False, 80)).splitlines()
    assert (head.split(), first.split()) == (["Index", "Name", "N"], ["0", "short", "7"])
    assert second.split()[1] + rest.strip() == names[1] and len(second) <= 80


@pytest.mark.parametrize("width", [40, 55, 80])
def test_a_command_can_be_pasted_from_a_terminal(width):
    words = ["printf", "%s\\n", "--good", "27ab17327d58", "-b", "it's  a " * 9, "-a", "n=[1, 2]"]
    item = ["To find it: ", Span(shlex.join(words), "code")]
    _, command = "".join(text_pieces([Bullets([item])], False, width)).split("\n", 1)
    printed = subprocess.run(["sh", "-c", command], capture_output=True, text=True).stdout
    assert printed.splitlines() == words[2:] and command.count("\n") > 1
