"""bench-bisect on real repositories. The code under test says what it costs."""

import importlib
import json
import shlex
import sys
from pathlib import Path

import jsonschema
import pytest

import benchjson
from benchjson.analysis.bisection import Answer, Bisector
from benchjson.analysis.comparison import Row
from benchjson.analysis.rules import Rules
from benchjson.errors import Warnings
from benchjson.sides.lineage import Lineage

from builders import gpu, single
from conftest import ROOT
from projects import PRETEND, put, snapshot
from suites import git, suite


@pytest.fixture(autouse=True)
def repository():
    git("init", "-b", "main")


def commit(subject, **files):
    """Each keyword is a module, and its cost."""
    put({f"{name}.py": f"COST = {cost}" for name, cost in files.items()})
    git("add", "--all")
    git("commit", "--allow-empty", "-m", subject)
    return git("rev-parse", "HEAD").strip()


def fillers(count, name="other"):
    return [commit(f"Edit {name}", **{name: n}) for n in range(count)]


def merge(branch, **files):
    git("merge", "--no-ff", "--no-commit", branch)
    return commit(f"Merge {branch}", **files)


def search(good, states=("a",)):
    """With comparisons that read each commit's costs, and start no process."""
    asked = []

    def cost(revision, name):
        return int(git("show", f"{revision}:{name}.py").split()[-1])

    def rows(ref, cmp, names):
        for name in names:
            change = cost(cmp, name) / cost(ref, name) - 1
            verdict = "SLOW" if change > 0 else "FAST" if change < 0 else "SAME"
            figures = {"change": change, "low": change - 0.01, "high": change + 0.01}
            yield Row("", name, "cpu", {}, verdict=verdict, pairs=6, **figures)

    def ask(question):
        asked.append(question)
        try:
            return Answer(
                [*rows(question.ref, question.cmp, (s.benchmark for s in question.states))]
            )
        except ValueError:
            return Answer([], "it does not import")

    lineage = Lineage()
    first, last = lineage.ends(good, "HEAD", Warnings())
    ends = list(rows(first, last, states))
    return Bisector(lineage, ask, Rules({})).find(first, last, ends), asked


def test_states_share_comparisons_and_part_where_they_must():
    good = commit("Start", a=100, b=100, c=100, d=100)
    fillers(5)
    both = commit("Slow a and b", a=120, b=150)
    fillers(6)
    quick = commit("Speed up c", c=50)
    findings, asked = search(good, "abcd")
    assert [(f.benchmark, f.commit, f.verdict) for f in findings] == [
        ("a", both, "SLOW"),
        ("b", both, "SLOW"),
        ("c", quick, "FAST"),
    ]
    assert len({question[:2] for question in asked if question.errors}) == sum(
        bool(question.errors) for question in asked
    )
    assert findings[0].change == pytest.approx(0.2) and findings[0].candidates == [both]


def test_the_search_goes_into_a_branch_that_merged_main_on_its_way():
    good = commit("Start", a=100)
    git("switch", "-c", "topic")
    fillers(2, "topic")
    culprit = commit("Slow a", a=130)
    git("switch", "main")
    fillers(3)
    git("switch", "topic")
    merge("main")
    commit("More", topic=9)
    git("switch", "main")
    merged = merge("topic")
    fillers(2)
    [finding], _ = search(good)
    assert (finding.commit, finding.merge) == (culprit, merged)


@pytest.mark.parametrize("on_branch", [100, "broken"])
def test_a_merge_is_named_only_if_its_branch_is_cleared(on_branch):
    good = commit("Start", a=100)
    git("switch", "-c", "topic")
    tip = commit("Topic", topic=1, a=on_branch)
    git("switch", "main")
    fillers(2)
    merged = merge("topic", a=130)
    [finding], _ = search(good)
    expected = (merged, [merged]) if on_branch == 100 else (None, [tip, merged])
    assert (finding.commit, finding.candidates) == expected and "merge" in finding.reason


def test_good_on_a_release_branch_and_prose_that_is_passed_over():
    commit("Start", a=100)
    git("switch", "-c", "release")
    good = commit("Release", version=1)
    git("switch", "main")
    for number in range(24):
        put({"README.md": str(number)})
        commit("Write")
        if number == 4:
            culprit = commit("Slow a", a=130)
    [finding], asked = search(good)
    assert finding.commit == culprit and len(asked) <= 3


def test_broken_commits_give_a_range():
    good = commit("Start", a=100)
    fillers(3)
    hidden = [commit("Break", a="broken"), commit("Mend", a=130)]
    fillers(2)
    [finding], _ = search(good)
    assert (finding.commit, finding.candidates) == (None, hidden)
    assert "cannot be measured" in finding.reason


def test_the_command_from_start_to_resumption(command, monkeypatch):
    good = commit("Start", lib=1)
    commit("Edit", other=1)
    broken = commit("Break", lib="(")
    commit("Mend", lib=1)
    culprit = commit("Slow <b>it</b> \x1b[31m down", lib=2)
    body = """
import lib

@bj.benchmark(axes={"n": [0, 1]})
def work(state, n):
    pretend(state, lambda: lib.COST**n)
"""
    suite(PRETEND + body, "benchmarks/suite.py")  # no commit has it
    before, arguments = snapshot(), ["bisect", "benchmarks", "--good", good]
    module, asked, stop_at = importlib.import_module("benchjson.api.bisect"), [], 3
    compare = module._compare

    def counted(ends, question, *rest):
        asked.append(question)
        if len(asked) == stop_at:
            raise KeyboardInterrupt
        return compare(ends, question, *rest)

    monkeypatch.setattr(module, "_compare", counted)
    status, out, err = command(*arguments)
    assert status == 130 and "Not settled" in out and "--resume" in out
    assert f"2. {broken[:8]} (Break) against {good[:8]}: " in err

    status, out, _ = command(*arguments, "--resume", "--format", "json")
    assert status == 0 and asked[3] == asked[2]
    found = json.loads(out)
    jsonschema.validate(found, json.loads((ROOT / "schemas/bisect.schema.json").read_text()))
    [finding] = found["findings"]
    assert (finding["commit"], finding["axes"]["n"]) == (culprit, 1)
    assert finding["low"] > 0.9 and finding["row"]["verdict"] == "SLOW"
    assert "SyntaxError" in found["unmeasurable"][broken]

    asked.clear()
    _, out, err = command(*arguments, "--resume")
    assert rf"# {culprit[:8]} Slow \<b>it" in out and "\x1b" not in out + err
    assert "work n=1 is SLOW" in out  # the title of its causes
    assert not asked and snapshot() == before


def test_a_program(command):
    def version(seconds):
        Path("result.txt").write_text(json.dumps(single(gpu(seconds))))
        return commit(f"Take {seconds} s")

    put({"copy.py": "import sys\nopen(sys.argv[1], 'w').write(open('result.txt').read())"})
    good, _, quick = version(2.0), version(2.0), version(1.0)
    program = f"{shlex.quote(sys.executable)} -S copy.py {{out}}"
    [finding] = benchjson.bisect(good=good, command=program).findings
    assert (finding.commit, finding.verdict, finding.subject) == (quick, "FAST", "Take 1.0 s")
    status, out, _ = command("bisect", "--good", good, "--bad", "HEAD~", "--exec", program, "-q")
    assert status == 0 and "nothing to search for" in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--good"),
        ("--good nowhere", "--good nowhere is not a git revision"),
        ("--good HEAD", "are one commit"),
        ("--good HEAD --bad HEAD~", "swap them"),
        ("--good HEAD~ absent.py", "No such file"),
        ("--good HEAD~ --exec true a.py", "takes the place of"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message):
    fillers(2)
    status, out, err = command("bisect", *arguments.split())
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err
