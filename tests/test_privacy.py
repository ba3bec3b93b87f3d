"""No result names a host, a user or a home directory."""

import copy
import platform
import re
from pathlib import Path

import msgspec
import pytest

import benchjson
from benchjson.results import privacy
from benchjson.results.model import Result, Summary
from benchjson.results.privacy import clean_argv, clean_name, clean_names, clean_result, clean_text

from builders import benchmark, gpu, result, state, write
from suites import PLAIN, QUICK, states_of, suite


@pytest.fixture(autouse=True)
def as_wanda_on_kestrel(monkeypatch):
    monkeypatch.setenv("USER", "wanda")
    monkeypatch.setenv("LOGNAME", "root")
    monkeypatch.setenv("HOME", "/srv/people/w123")
    monkeypatch.setattr(platform, "node", lambda: "kestrel.physics.example")
    privacy._own_names.cache_clear()
    yield
    privacy._own_names.cache_clear()


HOMES = [
    *("/home/zoe", "/Users/zoe", "/mnt/c/Users/zoe", "/export/home/zoe.b", "/srv/people/w123"),
    *(r"C:\Users\zoe", r"C:\\Users\\zoe", "c:/users/zoe", r"C:\Users\Ann Zoe", "%2Fhome%2Fzoe"),
    "/root",
]


@pytest.mark.parametrize("home", HOMES)
def test_a_home_goes_however_it_is_quoted(home):
    assert (clean_name(home), clean_name(f"cat {home}/a/b")) == ("~", "cat ~/a/b")
    for frame in ("{}", "`{}`", "<{}>", "a:{},b", "-I{}/x", "file://{}/x", "db:///{}/x", "in {}."):
        cleaned = clean_text(frame.format(home))
        assert not any(word in cleaned.lower() for word in ("zoe", "w123", "root")), cleaned
        assert clean_text(cleaned) == cleaned


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("GET https://zoe:pw@hub.example:8443/zoe/x?k=1 failed", "GET https://<host> failed"),
        ("ssh zoe@box7: refused", "ssh <user>@<host>: refused"),
        ("Pool(host='db1', port=5)", "Pool(host='<host>', port=5)"),
        ('no password for user "zoe"', 'no password for user "<user>"'),
        ("db.site.example:5432, box-7:8786, 10.1.2.3, [fe80::1]:80", ", ".join(["<host>"] * 4)),
        ("cannot connect to head:8786", "cannot connect to <host>"),
        ("Wanda on kestrel, kestrel.physics.example", "<user> on <host>, <host>"),
        ("/scratch/zoe/set/a.bin and /tmp/of-wanda", ".../a.bin and .../of-<user>"),
        (r"\\filer\zoe\a.bin", ".../a.bin"),
        ("~zoe/a.bin", "~/a.bin"),
    ],
)
def test_hosts_and_users_go_from_text(text, cleaned):
    assert clean_text(text) == clean_text(cleaned) == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "the square root of a rwandan kestrels' nest",
        "ValueError: a@b needs cuda:0, size:1024 and 3 items/s (suite.py:1234)",
        "recall@10 at 12:30:45 with cublas==12.4.5.8, scipy.io and threading.local",
        "see docs/home/index.md; x[1:2]/2",
    ],
)
def test_ordinary_text_survives(text):
    assert clean_text(text) == text


def test_a_cluster_is_never_named_in_argv():
    for words in (["--cluster", "head"], ["--cluster=head:1"], ["--cluster", "tls://head:1"]):
        cleaned = clean_argv([*words, str(Path("a.py").resolve())])
        assert (cleaned[-2].endswith("<host>"), cleaned[-1]) == (True, "a.py")


def test_names_lose_only_a_home_and_stay_distinct():
    assert clean_names(["/data/a/x", "wanda", "me@there", "/api/home/feed", "/rooted", 3]) == {}
    assert clean_names(["/home/b/x", "~/x", "/home/a/x"]) == {
        "/home/a/x": "~/x (2)",
        "/home/b/x": "~/x (3)",
    }


def test_a_whole_result_is_cleaned_and_its_figures_kept():
    text = {"name": "value", "type": "string", "value": "on kestrel"}
    said = {"tag": "size of /home/zoe/x", "name": "/home/zoe/x", "data": [text]}
    states = [state([*gpu(), said], {"file": f"/home/{who}/x"}) for who in ("zoe", "zoey")]
    states[0]["skip_reason"] = "ask zoe@example.org"
    content = result(benchmark("cat /Users/zoe/y", *states))
    content["meta"] = {"argv": ["/home/zoe/bin/bench"]}
    found = msgspec.convert(content, Result[Summary])
    figures = copy.deepcopy(found.benchmarks[0].states[0].summaries[:-1])
    clean_result(found)
    assert not any(word in msgspec.json.encode(found) for word in (b"zoe", b"kestrel"))
    first, second = found.benchmarks[0].states
    assert (first.name != second.name, first.summaries[:-1]) == (True, figures)


LEAKY = """
    @bj.benchmark(name="read /home/zoe", axes={"f": ["/home/zoe/a", "/home/zoey/a"]})
    def read(state, f):
        assert "~" not in f
        state.summary("From /Users/zoe", f"wanda on kestrel read {f}")
        state.exec(int)

    @bj.benchmark
    def absent(state):
        state.skip("nothing in [/home/zoe]")
"""


@pytest.mark.parametrize(
    ("words", "path"),
    [
        (["run", *QUICK, "--processes", "1", "-o", "a.json"], "a.json"),
        (["ab", "--self-test", "--budget", "0.01", "-o", "out"], "out/ref.json"),
    ],
)
def test_measured_results_are_clean_in_every_field(command, words, path):
    assert command(*words, suite(LEAKY)).status == 0
    assert not any(word in Path(path).read_text() for word in ("zoe", "wanda", "kestrel"))
    skipped = {name: found["is_skipped"] for name, found in states_of(path).items()}
    assert skipped == {"read ~ f=~/a": False, "read ~ f=~/a (2)": False, "absent": True}
    assert benchjson.validate(path).valid


@pytest.mark.parametrize("action", ["convert", "merge"])
def test_converted_and_merged_results_are_clean_in_every_field(command, action):
    states = [state(gpu(), {"file": "/home/zoe/x"}), state(skip="no /home/zoe/y on kestrel")]
    content = result(benchmark("cat /Users/zoe/y", *states))
    content["meta"] = {"argv": ["/home/zoe/bench"], "site": {"hostname": "osprey", "rack": "7b"}}
    content["benchmarks"][0]["states"][0]["input"] = "/home/zoe/z"
    assert command("json", action, write(Path("a.json"), content), "-o", "b.json").status == 0
    text = Path("b.json").read_text()
    assert not any(word in text for word in ("zoe", "kestrel", "osprey"))
    assert ('"rack":"7b"' in text, '"input":"~/z"' in text) == (True, True)


def test_another_harnesss_file_matches_its_converted_copy(command):
    run = {"command": "/home/zoe/bin/tool -x", "mean": 1, "times": [0.99, 1, 1.01]}
    write(Path("a.json"), {"results": [run]})
    command("json", "convert", "a.json", "-o", "b.json")
    assert [row.benchmark for row in benchjson.compare("a.json", "b.json").rows] == [
        "~/bin/tool -x"
    ]


@pytest.mark.parametrize("copy", ["zoe/other/b.json", "outside/b.json"])
def test_a_copy_finds_its_samples_without_naming_the_home(command, monkeypatch, copy):
    monkeypatch.setenv("HOME", str(Path("zoe").resolve()))
    flags = [*QUICK, "--processes", "1", "-o", "zoe/project/a.json", "-o", copy]
    assert command("run", suite(PLAIN), *flags).status == 0
    sidecars = re.findall(r'"([^"]+\.bin)"', Path(copy).read_text())
    assert {("zoe" in name, Path(copy).parent.joinpath(name).exists()) for name in sidecars} == {
        (False, True)
    }
