"""The examples in the README, the docs and each --help, run on a small project."""

import contextlib
import importlib
import io
import re
import shlex
import shutil
from pathlib import Path

import pytest

import benchjson

from builders import benchmark, gpu, result, sidecar, state, summary, write
from conftest import ROOT
from other_tools import one_of_each, save
from suites import QUICK, git, suite

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs" / "tutorial.md"
COMMANDS = ["ab", "bisect", "compare", "json", "plot", "report", "run", "table", "walltime"]
# These need a GPU, a C++ build or other interpreters, so only their flags are checked.
ELSEWHERE = re.compile(r"--devices cuda|--exec|--ref-python")
SUITE = """
    import project

    @bj.benchmark(axes={"n": bj.pow2(10), "dtype": ["f32"]}, tags=["short"])
    def add(state, n, dtype):
        state.exec(project.work)

    AXES = {"impl": ["sdpa", "manual"], "shape": [(1, 4)], "dtype": ["f32"]}

    @bj.benchmark(axes=AXES | {"compiled": [False, True]})
    def attention(state):
        state.exec(project.work)
"""


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL
    )


def help_text(*words):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.suppress(SystemExit):
        importlib.import_module(f"benchjson.cli.{words[0]}").main([*words[1:], "--help"])
    return out.getvalue()


def command_lines():
    for page in PAGES:
        if lines := re.findall(r"^bench-.*", "".join(blocks(page, "sh")), re.MULTILINE):
            yield pytest.param(lines, id=page.name)
    for name in COMMANDS:
        yield pytest.param(
            help_text(name).partition("examples:\n")[2].splitlines(), id=f"{name} --help"
        )


def write_result(name, factor):
    path = Path(name)
    figures = [
        *gpu(factor * 1e-3, walltime=1.0),
        summary("nv/cold/bw/global/bytes_per_second", 1e9),
    ]
    states = [
        state(
            [*figures, sidecar(path, [factor * 0.5e-3, factor * 1.5e-3], number=n)],
            {"N": 2**n, "n": n, "dtype": "f32", "threads": 1},
        )
        for n in (20, 21)
    ]
    write(path, result(benchmark("copy", *states, pow2=["N"])))


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    home = tmp_path_factory.mktemp("project")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        for name in ("benchmarks/suite.py", "ops.py", "attention.py"):
            suite(SUITE, name)
        suite("work = int", "project.py")
        git("init", "-q", "-b", "main"), git("add", "."), git("commit", "-qm", "First")
        git("tag", "v1.0"), git("commit", "--allow-empty", "-qm", "Second")
        git("tag", "v1.4", "v1.0")
        suite("work = float", "project.py")
        names = "after a b run run1 run2 run3 main1 main2 main3 branch/x shards/x"
        for number, name in enumerate(names.split()):
            write_result(f"{name}.json", 1 + number / 1000)
        for name in ("gbench", "gbench-before", "gbench-after"):
            content = one_of_each()["gbench"]
            save(
                f"{name}.json",
                content
                | {
                    "benchmarks": [row | {"bytes_per_second": 1e9} for row in content["benchmarks"]]
                },
            )
        for _ in range(2):
            path = benchjson.run("benchmarks", processes=1, min_time=0.002).path
        shutil.copy(path, "baseline.json")
        write_result("before.json", 1.0)
    return home


@pytest.fixture
def project(template):
    shutil.copytree(template, ".", dirs_exist_ok=True)


@pytest.mark.parametrize("lines", list(command_lines()))
def test_command_lines(project, command, lines):
    assert lines
    for line in lines:
        program, *words = shlex.split(line, comments=True)
        name = program.removeprefix("bench-")
        if ELSEWHERE.search(line):
            parser = importlib.import_module(f"benchjson.cli.{name}")._parser()
            parsed = str(vars(parser.parse_intermixed_args(words)))
            assert all(repr(word)[1:-1] in parsed for word in words if word[0] != "-"), line
            continue
        quick = {"run": [*QUICK, "--processes", "1"], "ab": ["--budget", "0.01"]}.get(name, [])
        quick += ["--budget", "0.01"] if name == "bisect" else []
        if "main/" in words:  # not earlier, when main must be the revision alone
            shutil.copytree("branch", "main")
        if "--shard 1/" in line:
            shutil.rmtree("shards")
        if "convert gbench.json" in line:
            Path("run.json").unlink()
        status, out, err = command(name, *words, *quick)
        assert "error" not in err and "FAILED" not in out + err, f"{line}\n{out}\n{err}"
        if name in ("ab", "compare"):
            # Real times may differ by chance, but then the summary must say so.
            assert re.search(
                r"^- (Gate passed|This is no gate|No regression was shown|Gate failed: .*SLOW$)",
                out,
                re.M,
            ), f"{line}\n{out}"
            assert status == ("- Gate failed" in out), line
        else:
            assert status == 0, f"{line}\n{err}"
            written = out.splitlines() if name == "plot" else re.findall(r"wrote ([^:\s]+)", err)
            assert written or re.search(r"^\| |^- |valid\.$|^\w+,\w+", out, re.M), line
            assert all(Path(path).stat().st_size for path in written), line


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "python") and p != TUTORIAL], ids=lambda page: page.name
)
def test_python_blocks(project, page):
    for code in blocks(page, "python"):
        if "import torch" in code:
            pytest.importorskip("torch")
        if "@bj.benchmark" in code or "def test_" in code:
            Path("example.py").write_text(code, encoding="utf-8")
            assert not benchjson.run("example.py", profile=True, devices="cpu").failed
        else:
            shutil.copy("baseline.json", "before.json")
            exec(code, {})


def test_the_tutorial_is_the_example_that_the_demo_runs():
    library, benchmarks, edit, functions = blocks(TUTORIAL, "python")
    shutil.copytree(ROOT / "examples" / "tutorial", ".", dirs_exist_ok=True)
    assert Path("words.py").read_text() == library
    assert Path("benchmarks/bench_words.py").read_text() == benchmarks
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Count words")
    Path("words.py").write_text(library.replace('    return word.rstrip("s")\n', edit))
    assert edit.split()[1] in (ROOT / "scripts" / "demo").read_text()
    assert len(benchjson.ab("benchmarks", ref="HEAD", budget=0.01).rows) == 6
    exec(functions, {})


def test_the_gates_configuration(project):
    [text] = blocks(ROOT / "docs" / "gate.md", "toml")
    Path("pyproject.toml").write_text(text)
    found = benchjson.compare("baseline.json", "baseline.json")
    assert [metric.name for metric in found.metrics] == ["time", "memory"]


def test_the_configuration_example(project):
    [text] = blocks(ROOT / "docs" / "compare.md", "toml")
    Path("pyproject.toml").write_text(text)
    write(
        Path("other.json"),
        result(
            benchmark("copy", state(gpu(), {"N": 2**20, "n": 20, "dtype": "f32", "threads": 1}))
        ),
    )
    assert benchjson.compare("a.json", "other.json").failed_on == ["REMOVED"]


@pytest.mark.parametrize("words", [*COMMANDS, "json validate", "json convert", "json merge"])
def test_each_help_ends_with_examples(words):
    assert re.search(rf"\nexamples:\n(  bench-{words} .*\n)+$", help_text(*words.split()))


def test_links_lead_somewhere_and_the_api_is_listed():
    for page in PAGES:
        for target, anchor in re.findall(
            r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                ], f"{page.name}: {anchor}"
    reference = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in benchjson._HOMES if f"`{name}" not in reference] == []
