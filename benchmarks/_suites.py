"""Pairs of result directories of any shape, with all that a recent nvbench writes for a state."""

import itertools
import json
import math
import random
from array import array
from typing import NamedTuple

_DEVICE = {
    "id": 0,
    "name": "Made-up GPU",
    "sm_version": 900,
    "sm_default_clock_rate": 1_800_000_000,
}
_SETTINGS = {"min_samples": 10, "cold_warmup_runs": 1, "skip_time": -1.0, "timeout": 15.0}
_META = {
    "argv": ["made-up"],
    "version": {"json": {"major": 1, "minor": 0, "patch": 0, "string": "1.0.0"}},
}
_LONG_NAME = "行列の積_überlang<Ελληνικά, 🚀>" * 4


class Shape(NamedTuple):
    name: str
    files: int
    states: int  # per file
    axes: int = 3
    samples: int = 0  # per state
    long_names: bool = False


def _datum(name, value):
    kind = {int: "int64", float: "float64", str: "string"}[type(value)]
    return {"name": name, "type": kind, "value": str(value)}


def _summaries(mean, samples):
    noise = 0.01
    figures = [("nv/cold/sample_size", samples or 900, "sample_size", "Samples")]
    for clock, time in (("cpu", mean + 6e-6), ("gpu", mean)):
        prefix = f"nv/cold/time/{clock}"
        levels = {"min": 0.97, "max": 1.05, "q1": 0.993, "median": 1, "q3": 1.007}
        levels |= {"stdev/absolute": noise, "iqr/absolute": 0.014}
        figures += [
            (f"{prefix}/{name}", time * factor, "duration", None) for name, factor in levels.items()
        ]
        figures.append((f"{prefix}/mean", time, "duration", f"{clock.upper()} Time"))
        figures.append((f"{prefix}/stdev/relative", noise, "percentage", "Noise"))
        figures.append((f"{prefix}/iqr/relative", 0.014, "percentage", None))
    figures += [
        ("nv/cold/bw/global/bytes_per_second", 1e7 / mean, "byte_rate", "GlobalMem BW"),
        ("nv/cold/walltime", 0.5 + mean * 900, "duration", None),
        ("nv/cold/sm_clock_rate/mean", 1.8e9, "frequency", None),
        ("nv/batch/sample_size", 4000, "sample_size", "Samples"),
        ("nv/batch/time/gpu/mean", mean * 0.95, "duration", "Batch GPU"),
        ("nv/batch/walltime", 0.52, "duration", None),
    ]
    return [
        {"tag": tag, "name": column or tag, "description": f"What nvbench says about {tag}"}
        | {"hint": hint, "data": [_datum("value", value)]}
        | ({} if column else {"hide": "Hidden by default."})
        for tag, value, hint, column in figures
    ]


def _axes(shape):
    """All but the last have two values."""
    word = _LONG_NAME if shape.long_names else ""
    axes = {f"{word}Kind{n}": [f"{word}a", f"{word}b"] for n in range(shape.axes - 1)}
    count = math.ceil(shape.states / 2 ** len(axes))
    return axes | {"Size": [1000 * (n + 1) for n in range(count)]}


def _sidecar(path, number, mean, count, generator):
    name = f"{path.name}-bin/{number}.bin"
    (path.parent / name).parent.mkdir(exist_ok=True)
    (path.parent / name).write_bytes(
        array("f", (mean * generator.gauss(1, 0.01) for _ in range(count)))
    )
    data = [_datum("filename", name), _datum("size", count)]
    return {
        "tag": "nv/json/bin:nv/cold/sample_times",
        "hint": "file/sample_times",
        "hide": "Samples",
        "data": data,
    }


def _write_file(path, shape, name, slowed_share):
    generator, axes, states = random.Random(str(path.name) + str(slowed_share)), _axes(shape), []
    for number, values in enumerate(
        itertools.islice(itertools.product(*axes.values()), shape.states)
    ):
        point = dict(zip(axes, values, strict=True))
        mean = (1e-5 + point["Size"] * 2e-9) * (1 + number // len(axes["Size"]) % 7 / 10)
        mean *= generator.gauss(1, 0.003) * (1.2 if generator.random() < slowed_share else 1)
        summaries = _summaries(mean, shape.samples)
        summaries += (
            [_sidecar(path, number, mean, shape.samples, generator)] if shape.samples else []
        )
        label = " ".join(["Device=0", *(f"{axis}={value}" for axis, value in point.items())])
        state = {"name": label, **_SETTINGS, "device": 0, "type_config_index": 0}
        state["axis_values"] = [_datum(*item) for item in point.items()]
        states.append(state | {"summaries": summaries, "is_skipped": False})
    declared = [
        {"name": axis, "type": _datum("", values[0])["type"], "flags": ""}
        | {"values": [{"input_string": str(v), "description": "", "value": v} for v in values]}
        for axis, values in axes.items()
    ]
    benchmark = {
        "name": name,
        "index": 0,
        **_SETTINGS,
        "devices": [0],
        "axes": declared,
        "states": states,
    }
    content = {"meta": _META, "devices": [_DEVICE], "benchmarks": [benchmark]}
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False), encoding="utf-8")


def write_suite(home, shape):
    """The two directories. In cmp, one state in twenty is 20% slower. Kept ones are used again."""
    root = home / "-".join(map(str, shape[1:]))
    for side, slowed_share in () if (root / "done").exists() else (("ref", 0), ("cmp", 0.05)):
        (root / side).mkdir(parents=True, exist_ok=True)
        for number in range(shape.files):
            name = f"{_LONG_NAME if shape.long_names else 'kernel'}{number}"
            _write_file(root / side / f"{number}.json", shape, name, slowed_share)
    (root / "done").touch()
    return str(root / "ref"), str(root / "cmp")
