"""bench-run --commits."""

import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import benchjson
from benchjson.running.commit_run import CommitRun
from benchjson.sides.git import list_commits

from projects import benchmark, commit, cost_in, put, snapshot
from suites import git

QUICK = {"processes": 1, "min_time": 0.002}


def make_commits(*modules):
    """All within one second, as after a rebase. Only the working tree has the benchmarks."""
    commit({"lib.py": "COST = 99"})
    for text in modules:
        commit({"lib.py": text})
    benchmark("lib.COST", "import lib")
    return f"HEAD~{len(modules)}..HEAD"


def costs(done):
    return [row.path and cost_in(row.path) for row in done.commits]


@pytest.fixture(autouse=True)
def one_commit_time(monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z")


@pytest.fixture
def turns(monkeypatch):
    taken, measure = [], CommitRun.measure_round
    monkeypatch.setattr(
        CommitRun, "measure_round", lambda run, show: (taken.append(run.path), measure(run, show))
    )
    return taken


def test_each_commit_runs_its_own_code_and_a_broken_one_stops_nothing(tmp_path_factory):
    span, output = make_commits("COST = 1", "def (", "COST = 3"), tmp_path_factory.mktemp("out")
    put({"lib.py": "COST = 7"})
    before = snapshot()
    done = benchjson.run_commits("benchmarks", commits=span, output=output, **QUICK)
    assert (costs(done), done.failed, snapshot()) == ([1, None, 3], 1, before)
    assert "SyntaxError" in done.commits[1].reason
    assert len(list(output.glob("*.json"))) == 2 and not list(output.glob("*.journal"))
    info = benchjson.load(done.commits[2].path).info
    assert (info.subject, info.parent) == ("Change", done.commits[1].commit)
    assert (info.paths, info.dirty) == (["benchmarks"], False)


def test_done_commits_are_skipped_and_a_history_keeps_their_order(command):
    span = make_commits("COST = 1", "COST = 2", "COST = 3")
    assert costs(benchjson.run_commits("benchmarks", commits=span, every=2, **QUICK)) == [1, 3]
    words = ["--commits", span, "--processes", "1", "--min-time", "0.002", "--format", "json"]
    status, out, err = command("run", "benchmarks", *words)
    rows = json.loads(out)["commits"]
    assert [row["status"] for row in rows] == ["done already", "measured", "done already"]
    assert (status, "1 of 1" in err) == (0, True)
    assert [run.commit for run in benchjson.history().runs] == [row["commit"] for row in rows]


def test_a_commit_is_due_again_for_states_that_it_lacks():
    span = make_commits("COST = 1")
    first = benchjson.run_commits("benchmarks", commits=span, **QUICK).commits[0]
    second = benchjson.run_commits("benchmarks", commits=span, threads=2, **QUICK).commits[0]
    assert second.status == "measured" and second.path != first.path


def test_commits_take_turns_and_an_interruption_loses_nothing(turns, monkeypatch):
    span, measure = make_commits("COST = 1", "COST = 2"), CommitRun.measure_round

    def interrupted(run, show):
        if len(turns) == 3:
            raise KeyboardInterrupt
        measure(run, show)

    options = QUICK | {"processes": 2}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="same command"):
        patch.setattr(CommitRun, "measure_round", interrupted)
        benchjson.run_commits("benchmarks", commits=span, **options)
    assert turns[0] != turns[1] and len(list(Path("results").glob("*.json"))) == 1
    done = benchjson.run_commits("benchmarks", commits=span, **options)
    assert (costs(done), len(turns)) == ([1, 2], 4)


def test_a_filling_disk_makes_batches(turns, monkeypatch):
    span, free = make_commits("COST = 1", "COST = 2", "COST = 3"), itertools.cycle([100, 10])
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=next(free)))
    done = benchjson.run_commits("benchmarks", commits=span, **QUICK | {"processes": 2})
    assert (costs(done), len(set(turns[:4]))) == ([1, 2, 3], 2)


def test_benchmarks_that_use_no_code_of_the_commit_are_refused(command):
    span = make_commits("COST = 1")
    benchmark("5")
    status, _, err = command("run", "benchmarks", "--commits", span)
    assert (status, "import nothing from" in err, Path("results").exists()) == (2, True, False)


def test_a_merge_stands_for_its_branch():
    commit({"a": ""})
    git("checkout", "-b", "side")
    commit({"b": ""})
    git("checkout", "-")
    git("merge", "--no-ff", "side", "-m", "Merge it")
    (merge,) = list_commits(".", "HEAD~1", "HEAD")
    assert (merge.subject, len(merge.parents)) == ("Merge it", 2)
    assert len(list_commits(".", "HEAD~1", "HEAD", first_parent=False)) == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--commits HEAD", "write A..B"),
        ("--commits HEAD~1...HEAD", "write A..B"),
        ("--commits nope..HEAD", "nope is not a git revision"),
        ("--commits HEAD..HEAD~1", "older one first"),
        ("--commits HEAD~1.. -o a.json", "name a directory"),
        ("--commits HEAD~1.. --shard 1/2", "--shard does not go with"),
        ("--commits HEAD~1.. -b nope", "nope"),
        ("--every 2", "needs --commits"),
    ],
)
def test_bad_input_gets_one_line(command, words, message):
    make_commits("COST = 1")
    status, _, err = command("run", "benchmarks", *words.split())
    assert (status, message in err, err.count("\n")) == (2, True, 1)


def test_a_commit_that_does_not_build_is_named(command):
    span = make_commits("COST = 1", "COST = 2 # broken", "COST = 3")
    benchmark("made.COST", "import made")
    put({"made.py": "COST = 0", ".gitignore": "made.py"})
    build = "! grep broken lib.py && cp lib.py made.py"
    words = ["--commits", span, "--build", build, "--processes", "1", "--min-time", "0.002"]
    status, out, err = command("run", "benchmarks", *words, "--format", "json")
    assert [row["path"] and cost_in(row["path"]) for row in json.loads(out)["commits"]] == [
        1,
        None,
        3,
    ]
    assert (status, "--build failed for this commit" in err) == (1, True)


def test_timed_code_beside_the_benchmarks_is_each_commits_own():
    commit()
    for cost in (1, 2):
        commit({"benchmarks/kernel.py": f"def cost():\n    return {cost}\n"})
    benchmark("kernel.cost()", "import kernel")
    assert costs(benchjson.run_commits("benchmarks", commits="HEAD~2..", **QUICK)) == [1, 2]
