import gzip
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchjson
from benchjson.results import json_text

from builders import GPU, benchmark, gpu, mixed_pair, result, single, state, summary, write

TEXT = json.dumps(mixed_pair()[0], indent=1)


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace("\n", "\r\n").encode(),
        gzip.compress(TEXT.encode("utf-8-sig")),
        json.dumps(json.loads(TEXT), sort_keys=True).encode(),
    ],
    ids=["bom", "utf-16", "crlf", "gzip", "reordered"],
)
def test_saved_forms_read_like_the_clean_file(data):
    Path("clean.json").write_text(TEXT)
    Path("saved.json").write_bytes(data)
    assert benchjson.load("saved.json") == benchjson.load("clean.json")


def old_format(mean, as_text):
    def typed(kind, value):
        return {"type": kind, "value": str(value) if as_text else value}

    summaries = {
        "Number of Samples (Cold)": {"value": typed("int64", 200)},
        "Average GPU Time (Cold)": {
            "short_name": typed("string", "GPU Time"),
            "value": typed("float64", mean),
        },
        "GPU Relative Standard Deviation (Cold)": {"value": typed("float64", 0.002)},
        "Input Buffer Size: ": {"short_name": typed("string", "Size"), "value": typed("int64", 64)},
    }
    point = {"device": 0, "axis_values": {"N": typed("int64", 8)}, "summaries": summaries}
    axes = {"N": {"type": "int64", "flags": "pow2", "values": [{"input_string": "3", "value": 8}]}}
    old = {"name": "kernel", "devices": [0], "axes": axes, "states": {"Device=0 N=2^3": point}}
    return {"devices": [{"id": 0, "name": "NVIDIA A100"}], "benchmarks": [old]}


@pytest.mark.parametrize("as_text", [True, False])
def test_2021_format_compares_with_todays(compare, as_text):
    (row,) = compare(old_format(1e-3, as_text), single(gpu(2e-3), axes={"N": 8})).rows
    assert (row.axes, row.ref, row.ref_noise, row.verdict) == ({"N": 8}, 1e-3, 0.002, "SLOW")
    summaries = benchjson.load("ref.json").benchmarks[0].states[0].summaries
    assert (summaries[1].name, summaries[3].tag) == ("GPU Time", "nv/gmem/reads/Size")


def test_odd_summaries_are_read_and_known_tags_keep_their_unit(compare):
    odd = [
        {"tag": "no data"},
        {"tag": "no value", "hide": "", "data": [{"name": "other", "type": "int64"}]},
        summary(f"{GPU}/mean", 1e-3, hint="percentage"),
        summary(f"{GPU}/stdev/relative", 0.01),
        summary(f"{GPU}/stdev/absolute", 1e-5, hint="percentage"),
    ]
    for metric in (None, f"{GPU}/stdev/absolute"):
        (row,) = compare(single(odd), single(odd), metric=metric).rows
        assert (row.unit, row.verdict) == ("s", "SAME")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "bad.json: the file is empty"),
        ("[1]", "bad.json: not a result"),
        ('{"context": {}, "benchmarks": [{"name": "x"}]}', "not a result"),
        ('{"context": {}, "benchmarks": []}', "not a result"),
        ('{\n "benchmarks": [\n  {"name"', "bad.json:3:10: truncated JSON"),
        ('{\n "benchmarks": [,]}', "bad.json:2:17: malformed JSON"),
        (
            '{"benchmarks": [{"name": "x", "states": [{"name": 3}]}]}',
            "$.benchmarks[0].states[0].name",
        ),
        ('{"meta": {"version": {"json": {"major": 1}}}}', "missing required field `benchmarks`"),
        (
            '{"meta": {"version": {"json": {"major": 2, "string": "2.1.0"}}}}',
            "version 2.1.0 is newer",
        ),
        (
            TEXT.replace('"major": 1', '"major": 3').replace("1.0.0", "3.0.0"),
            "version 3.0.0 is newer",
        ),
        (
            TEXT.replace('"0.004"', '"fast"'),
            f"state 'Device=0 T=I32 N=65536', {GPU}/stdev/relative",
        ),
        (
            TEXT.replace('"value": "65536"', '"value": "many"'),
            "axis 'N': 'many' is not a valid int64",
        ),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(13),
)
def test_bad_files_give_one_line_with_name_and_place(command, text, message):
    Path("bad.json").write_text(text)
    status, out, err = command("compare", "bad.json", "bad.json")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "bad.json" in err
    assert message in err


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_size_limit_counts_decompressed_bytes(monkeypatch, compress):
    monkeypatch.setattr(json_text, "MAX_BYTES", 1000)
    Path("big.json").write_bytes(compress(b" " * 2000))
    with pytest.raises(benchjson.InputError, match="over the limit"):
        benchjson.load("big.json")


@given(st.integers(1, len(TEXT) - 1), st.booleans())
def test_truncated_results_never_pass_even_in_a_directory(cut, compress):
    write(Path("suite/whole.json"), single(gpu()))
    data = gzip.compress(TEXT.encode()) if compress else TEXT.encode()
    Path("suite/cut.json").write_bytes(data[: cut % (len(data) - 1) + 1])
    with pytest.raises(benchjson.InputError, match=r"cut\.json"):
        benchjson.walltime("suite")


def leaves(node):
    for key, child in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(child, dict | list):
            yield from leaves(child)


ODD_VALUES = [
    None,
    "",
    "nan",
    "-1",
    "0",
    "1e999",
    "1e-320",
    "1e308",
    0,
    -1,
    2.5,
    True,
    [],
    {},
    "x" * 5000,
]


@given(st.randoms(use_true_random=False))
def test_mutated_files_give_a_report_or_one_line(command, random):
    for original in (json.loads(TEXT), old_format(1e-3, True)):
        write(Path("clean.json"), original)
        for node, key in random.sample(list(leaves(original)), 3):
            node[key] = random.choice(ODD_VALUES)
        write(Path("odd.json"), original)
        for arguments in (["compare", "clean.json", "odd.json"], ["walltime", "odd.json"]):
            status, out, err = command(*arguments)
            assert "Traceback" not in err
            assert out if status < 2 else err.count("\n") == 1


def test_directories_are_searched_deeply_and_strangers_get_a_notice(command):
    write(Path("suite/deep/er/a.JSON"), single(gpu(walltime=1.0)))
    Path("suite/b.json.gz").write_bytes(
        gzip.compress(json.dumps(single(gpu(walltime=2.0))).encode())
    )
    write(Path("suite/package.json"), {"name": "x"})
    Path("suite/empty.json").touch()
    status, out, err = command("walltime", "suite", "suite/b.json.gz", "--format", "json")
    assert (status, json.loads(out)["total"]["walltime"]) == (0, 3.0)
    assert [line.split()[1] for line in err.splitlines()] == ["skipped", "skipped"]


def test_a_directory_without_results_is_an_error(command):
    write(Path("good/a.json"), single(gpu()))
    write(Path("other/package.json"), {})
    assert command("walltime", "good", "other").status == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs pipes and links")
def test_link_loops_and_pipes_do_not_hang():
    write(Path("suite/a.json"), single(gpu(walltime=1.0)))
    os.symlink(".", "suite/again")
    os.mkfifo("suite/pipe.json")
    assert benchjson.walltime("suite").total.walltime == 1.0


def test_workers_give_the_same_report_and_the_same_errors(monkeypatch):
    from benchjson.results import parallel

    monkeypatch.setattr(parallel, "_BYTES_PER_FORKED_WORKER", 1)
    monkeypatch.setattr(parallel, "_BYTES_PER_SPAWNED_WORKER", 1)
    for side, content in zip(("ref", "cmp"), mixed_pair(), strict=True):
        write(Path(side, "a.json"), content)
        write(Path(side, "b.json"), result(benchmark("b", state(gpu()))))
        write(Path(side, "notes.json"), {})
    serial = benchjson.compare("ref", "cmp", jobs=1)
    assert benchjson.compare("ref", "cmp", jobs=2) == serial
    monkeypatch.setattr(parallel.threading, "active_count", lambda: 2)  # rules out forking
    assert benchjson.compare("ref", "cmp", jobs=2) == serial
    Path("cmp/b.json").write_text("{")
    with pytest.raises(benchjson.InputError, match="truncated"):
        benchjson.compare("ref", "cmp", jobs=2)


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace('"0.004"', "NaN").encode(),
        lambda text: text[:-9].encode(),
        lambda text: f"log\n{text}".encode(),
        lambda text: b" " * 100,
    ],
)
def test_a_large_file_is_read_as_a_small_one_is(command, monkeypatch, saved):
    Path("a.json").write_bytes(saved(TEXT))
    small = command("compare", "a.json", "a.json")
    monkeypatch.setattr(json_text, "_WORTH_HUGE_PAGES", 0)
    assert command("compare", "a.json", "a.json") == small
