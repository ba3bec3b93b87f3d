"""What a history says of a step's commits, its machine and its software."""

import json
import shlex
from pathlib import Path

import numpy
import pytest

import benchjson
from benchjson.results import tags
from benchjson.sides.git import list_commits
from benchjson.stats.steps import find_steps

from histories import commits, step, write_history
from projects import benchmark, commit
from suites import git


def markdown(report):
    return benchjson.to_text(report, "markdown")


def test_a_step_names_every_commit_that_git_has_between_its_runs():
    commit()
    git("tag", "start")
    for number in range(36):
        git("commit", "--allow-empty", "-m", f"<b>No. {number}</b> by ann@example.com")
    hashes = [one.hash for one in list_commits(".", "start", "HEAD")]
    name = "it's $(x)"

    def info(run):
        return commits(run) | {"commit": hashes[3 * run], "paths": ["my benchmarks"]}

    report = benchjson.report(write_history({name: step(6, 2)}, 12, info=info), output="a.html")
    (group,) = report.groups
    assert ([one.commit for one in group.commits], group.unmeasured) == (hashes[16:19], 2)
    assert shlex.split(report.steps[0].bisect) == [
        *("bench-bisect", "my benchmarks", "--good", hashes[15][:12], "--bad", hashes[18][:12]),
        *("-b", name, "-a", "N=8"),
    ]
    for text in (markdown(report), Path("a.html").read_text("utf-8")):
        assert f"{hashes[15][:10]}..{hashes[18][:10]}" in text and "2 commits between" in text
        assert "No. 16" in text and "ann@" not in text and " <b>No" not in text


@pytest.mark.parametrize(
    ("more", "unmeasured", "text"),
    [
        (lambda run: {}, None, "Unmeasured commits may lie between"),
        (lambda run: {"parent": commits(run - 1)["commit"], "subject": "Oops"}, 0, "Oops"),
        (lambda run: {"parent": "ab" * 20, "depth": 1 + 6 * run}, 5, "5 commits between"),
        (lambda run: {"commit": "ab" * 20}, 0, "of the same commit"),
    ],
)
def test_without_git_the_results_say_what_they_can(more, unmeasured, text):
    report = benchjson.history(
        write_history({"a": step(6, 2)}, 12, info=lambda run: commits(run) | more(run))
    )
    assert report.steps[0].unmeasured == unmeasured and text in markdown(report)


def test_what_is_no_hash_reaches_no_command():
    directory = write_history({"a": step(6, 2)}, 12, info=lambda run: {"commit": f"--all={run}"})
    assert benchjson.history(directory).steps[0].bisect is None


def test_a_change_of_software_is_named():
    def info(run):
        versions = {"python": "3.12.1", "torch": "2.8" if run < 6 else "2.9"}
        return commits(run) | {"versions": versions, "version": "0.2.0" if run < 6 else "0.3.0"}

    report = benchjson.history(write_history({"a": step(6, 2)}, 12, info=info))
    assert report.steps[0].coincides == [
        "torch 2.8 to 2.9",
        "timing method bench-run 0.2.0 to bench-run 0.3.0",
    ]
    assert "Also changed here: torch 2.8 to 2.9" in markdown(report)


def write_probed(code, machine, python=lambda run: "3.12"):
    """Copies of a real result, whose times and probes are set."""
    benchmark("1")
    path = benchjson.run("benchmarks", output="model.json", processes=1, min_time=0.002).path
    Path("results").mkdir()
    for run in range(16):
        content = json.loads(Path(path).read_text())
        content["meta"]["benchjson"] |= commits(run) | {"versions": {"python": python(run)}}
        speed = machine(run) * (1 + run % 3 / 1000)
        for summary in content["benchmarks"][0]["states"][0]["summaries"]:
            for datum in summary.get("data", ()):
                if datum["name"] == "core_probe":
                    datum["value"] = str(1e-5 * speed)
                elif summary["tag"].startswith((tags.CPU_ONLY, tags.CPU_FLOOR)):
                    datum["value"] = (
                        str(code(run) * speed) if datum["name"] == "value" else datum["value"]
                    )
        Path(f"results/{run}.json").write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("code", "machine", "explained", "text"),
    [(1, 1.1, True, "The machine, at"), (1.5, 1.1, False, "does not explain"), (1.1, 1, False, "")],
)
def test_a_step_that_the_probe_shares_is_the_machines(code, machine, explained, text):
    write_probed(step(8, code), step(8, machine, 1))
    report = benchjson.history()
    (found,) = report.steps
    assert found.machine == explained and text in markdown(report)
    assert found.machine_change == (pytest.approx(0.1, abs=0.01) if machine > 1 else None)


def test_a_new_python_moves_the_probe_without_the_machine():
    write_probed(step(8, 1), step(8, 1.1, 1), python=lambda run: "3.12" if run < 8 else "3.13")
    (found,) = benchjson.history().steps
    assert (found.machine, found.coincides) == (False, ["python 3.12 to 3.13"])


def test_noise_that_carries_over_is_rarely_a_step():
    noise = numpy.random.default_rng(3).standard_normal((400, 100))
    for run in range(1, 100):
        noise[:, run] = 0.6 * noise[:, run - 1] + 0.8 * noise[:, run]
    assert sum(map(bool, find_steps(0.01 * noise, 0.01))) < 0.04 * len(noise)
    noise[:, 50:] += 25
    assert all(find_steps(0.01 * noise, 0.01))
