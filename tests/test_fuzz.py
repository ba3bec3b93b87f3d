"""Valid inputs, mutated. FUZZ_CASES=20000 makes a long run of this quick, seeded one."""

import copy
import gzip
import json
import math
import os
import random
import shutil
from pathlib import Path

import pytest

from builders import benchmark, cpu, gpu, mixed_pair, result, sidecar, state, summary
from conftest import ROOT
from other_tools import asv_file, asv_times, codspeed, gbench, gbench_rows, one_of_each
from suites import suite

CASES = int(os.environ.get("FUZZ_CASES", "60"))
ODD_VALUES = [
    *(
        None,
        True,
        False,
        0,
        -1,
        1,
        2**63,
        -(2**70),
        10**400,
        0.0,
        -0.5,
        1e308,
        5e-324,
        math.nan,
        math.inf,
    ),
    *(
        "",
        " ",
        "0",
        "-1",
        "nan",
        "inf",
        "1e999",
        "1e308",
        "1e-320",
        "9" * 5000,
        "x",
        "\x00\x1b[31m",
        "\ud800",
        "../" * 9,
    ),
    *([], [None], [[]], [0], {}, {"": {}}, "int64", "float64", "string", "type", "pow2", "mean"),
]
COMMANDS = [
    "compare good.json bad.json",
    "compare bad.json good.json --format json --metric items",
    "compare bad.json bad.json --format csv --metric cpu",
    "walltime bad.json",
    "walltime bad.json --suggest --format json",
    "table bad.json",
    "table bad.json good.json --baseline good.json --trim --color",
    "table bad.json --rows benchmark --trim",
    "report bad.json good.json -o page.html",
    "report good.json bad.json nights -o page.html",
    "json validate bad.json",
    "json convert bad.json -o out.json --force --cpu-as-gpu",
    "json convert bad.json --to csv",
    "json merge bad.json good.json -o out.json --force --mix-commits --allow-missing",
]
PLOTS = [
    f"plot bad.json --kind {kind} -o out.svg"
    for kind in ("scaling", "histogram", "walltime", "history", "heatmap", "roofline")
]


def nvbench_2021():
    figure = {
        "hint": {"type": "string", "value": "duration"},
        "value": {"type": "float64", "value": "0.5"},
    }
    point = {"device": 0, "axis_values": {"N": {"type": "int64", "value": "4"}}}
    point["summaries"] = {"Average GPU Time (Cold)": figure}
    axes = {"N": {"type": "int64", "flags": "pow2", "values": [{"input_string": "2", "value": 4}]}}
    own = {"name": "k", "devices": [0], "axes": axes, "states": {"Device=0 N=2^2": point}}
    return {"devices": [{"id": 0, "name": "Old GPU"}], "benchmarks": [own]}


def valid_input(name):
    if name == "bench-run":
        shutil.copytree(ROOT / "tests" / "frozen", ".", dirs_exist_ok=True)
        return json.loads(Path("format1.json").read_text("utf-8"))
    rate = summary("nv/cold/bw/item_rate", 1e9)
    tied = [
        *gpu(4e-6, min=3e-6, q1=4e-6, median=4e-6, walltime=16.0),
        rate,
        sidecar(Path("good.json"), [4e-6] * 9),
    ]
    timed = asv_times(1.0, 2.0, params=[["1", "'a'"]], samples=[[1.0, 1.1, 0.9], None])
    early = {"result": [1.0], "params": [["1"]], "stats": [{"q_25": 0.9, "q_75": 1.1, "n": 9}]}
    if name.startswith("asv"):
        Path("benchmarks.json").write_text('{"m.time_f": {"param_names": ["n"]}, "version": 2}')
    fit = {"name": "f_BigO", "big_o": "N", "real_coefficient": 1.0}
    return {
        "nvbench": mixed_pair()[0],
        "samples": result(
            benchmark(
                "k",
                state(tied, {"N": 4}) | {"timeout": 15},
                state(cpu(min=1e-4), {"N": 8}),
                pow2=["N"],
            )
        ),
        "2021": nvbench_2021(),
        "old gbench": gbench(gbench_rows("f/2", [1.0, 2.0], old=True, items_per_second=2.0), [fit]),
        "asv": asv_file({"m.time_f": timed, "m.track_g": {"result": [3]}}),
        "asv 1": asv_file({}, version=1) | {"results": {"m.time_f": early, "m.mem_g": 64}},
        "codspeed": codspeed({"t.py::test_f[1]": 1e-3, "t.py::test_g": 2e-3}),
        **one_of_each(),
    }[name]


INPUTS = ["bench-run", "nvbench", "samples", "2021", "old gbench", *one_of_each()]
INPUTS += ["asv", "asv 1", "codspeed"]


def slots(value):
    keys = (
        list(value)
        if isinstance(value, dict)
        else range(len(value))
        if isinstance(value, list)
        else ()
    )
    for key in keys:
        yield value, key
        yield from slots(value[key])


def mutated(generator, content):
    content = copy.deepcopy(content)
    for _ in range(generator.choice([1, 1, 2, 4])):
        places = list(slots(content)) or [(content, "x")]
        # By key first, or the commonest fields would take nearly every mutation.
        wanted = generator.choice(sorted({str(key) for _, key in places}))
        alike = [place for place in places if str(place[1]) == wanted]
        (parent, key), (other, other_key) = generator.choice(alike), generator.choice(places)
        action = generator.random()
        if action < 0.15 and places[1:]:
            del parent[key]
        elif action < 0.3 and places[1:]:
            parent[key] = copy.deepcopy(other[other_key])
        else:
            odd = generator.choice(ODD_VALUES)
            for parent, key in alike if action > 0.85 else [(parent, key)]:  # noqa: B020
                parent[key] = copy.deepcopy(odd)
    data = json.dumps(content).encode()
    if generator.random() < 0.1:
        data = gzip.compress(data, mtime=0) if generator.random() < 0.3 else data
        cut = generator.randrange(len(data))
        data = (
            data[:cut]
            + generator.randbytes(generator.randrange(3))
            + data[cut + generator.choice([1, 10**9]) :]
        )
    return data


def check(outcome, case):
    assert "Traceback" not in outcome.err, f"{case}\n{outcome.err}"
    assert outcome.status in (0, 1, 2), case
    assert outcome.status != 2 or "error: " in outcome.err.splitlines()[-1], case
    assert "\x00" not in outcome.out + outcome.err, case


@pytest.mark.parametrize("name", INPUTS)
def test_a_damaged_result_gives_a_result_or_one_line(command, name):
    content, generator = valid_input(name), random.Random(name)
    Path("nights").mkdir()
    for path in ("good.json", *(f"nights/{n}.json" for n in range(5))):
        Path(path).write_text(json.dumps(content))
    for case in range(CASES):
        Path("bad.json").write_bytes(mutated(generator, content))
        for words in generator.sample(COMMANDS, 4) + generator.sample(PLOTS, case % 30 == 0):
            outcome = command(*words.split())
            check(outcome, f"case {case}: {words}")
            if "out.json" in words and outcome.status == 0:
                again = command("json", "validate", "out.json")
                check(again, f"case {case}: validating the output of {words}")


def resaved(generator, value):
    """The same content, as another JSON tool might leave it."""
    if isinstance(value, list):
        return [resaved(generator, item) for item in value]
    if not isinstance(value, dict):
        return value
    items = [(key, resaved(generator, item)) for key, item in value.items()]
    if value.get("type") in ("int64", "float64") and isinstance(value.get("value"), str):
        items.append(("value", (int if value["type"] == "int64" else float)(value["value"])))
        return dict(items)
    return dict(generator.sample(items, len(items)))


@pytest.mark.parametrize("name", INPUTS)
def test_a_file_as_people_save_it_gives_the_clean_result(command, name):
    content, generator = valid_input(name), random.Random(name)

    def outputs():
        found = [
            command("compare", "good.json", "é b.JSON", "--format", "json"),
            command("walltime", "é b.JSON", "--format", "json"),
        ]
        return [json.loads(outcome.out) for outcome in found]

    for path in ("good.json", "é b.JSON"):
        Path(path).write_text(json.dumps(content))
    clean = outputs()
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"):
        text = json.dumps(resaved(generator, content), indent=generator.choice([None, "\t"]))
        data = text.replace("\n", "\r\n").encode(encoding)
        Path("é b.JSON").write_bytes(generator.choice([bytes, gzip.compress])(data))
        assert outputs() == clean, encoding


def garbled(generator, text):
    pieces = [
        *"[]:,=^*?.-/\\\"'%{}()\n\x00 09eé",
        "pow2",
        "2^",
        "1e400",
        "nan",
        "9" * 5000,
        "\udc80",
        "²",
        "[[",
        "!",
    ]
    for _ in range(generator.choice([1, 1, 2, 4])):
        cut = generator.randrange(len(text) + 1)
        text = text[:cut] + generator.choice(["", *pieces]) + text[cut + generator.randrange(3) :]
    return text


def test_garbled_flags_and_configuration_give_a_result_or_one_line(command, pair):
    pair(*mixed_pair())
    generator = random.Random(1)
    flags = [
        *(
            ("compare", "-a", text)
            for text in ("N[pow2]=[16:20:4]", "Q=[0.5:2.5:0.5]", "T=[I32,F64]", "N=2^16")
        ),
        *(("compare", "-b", "c[a-o]p*"), ("compare", "--metric", "nv/cold/time/gpu/mean")),
        *(("compare", "--min-change", "2.5%"), ("compare", "--fail-on", "slow,failed")),
        *(("compare", "--reference-devices", "[0,0]"), ("walltime", "--top", "10")),
        *(("table", "--baseline", "N=2^16"), ("table", "--columns", "T,file")),
    ]
    config = 'min-change = "2%"\nfail-on = ["slow"]\n[benchmarks."c*"]\nsame-within = 20\n'
    for _ in range(CASES * 5):
        name, flag, text = generator.choice(flags)
        word = f"{flag}={garbled(generator, text)}"
        check(command(name, "ref.json", "cmp.json", word), word[:99])
        text = garbled(
            generator, generator.choice([config, "[tool.benchjson]\n" + config.partition("[b")[0]])
        )
        Path("limits.toml").write_text(text, "utf-8", "surrogateescape")
        check(command("compare", "ref.json", "cmp.json", "--config", "limits.toml"), text[:199])


def test_garbled_overrides_give_a_plan_or_one_line(command):
    path = suite(
        '@bj.benchmark(axes={"n": bj.pow2(2), "x": [0.5], "s": ["a"]})\ndef f(state, n, x, s): ...'
    )
    generator = random.Random(1)
    flags = [
        ("-a", "n[pow2]=[1:3]"),
        ("-a", "x=[0.1:0.3:0.1]"),
        ("-a", "s=[b,c]"),
        ("-a", "threads=[1,2]"),
    ]
    flags += [
        ("--without", "f:n=[4,8]"),
        ("--shard", "1/20"),
        ("--range", "a-f,x"),
        ("--devices", "cpu,0"),
    ]
    for _ in range(CASES // 4):
        flag, text = generator.choice(flags)
        word = f"{flag}={garbled(generator, text)}"
        check(command("run", path, "--list", word), word[:99])
