"""Small nvbench files for tests, written as nvbench writes them."""

import json
import struct

GPU = "nv/cold/time/gpu"
CPU = "nv/cpu_only/time/cpu"
BATCH = "nv/batch/time/gpu"
A100 = {"id": 0, "name": "NVIDIA A100", "sm_version": 800, "number_of_sms": 108}
B200 = {"id": 0, "name": "NVIDIA B200", "sm_version": 1000, "number_of_sms": 148}


def datum(name, value):
    kind = {int: "int64", str: "string"}.get(type(value), "float64")
    return {"name": name, "type": kind, "value": None if value is None else str(value)}


def summary(tag, value, **labels):
    return {"tag": tag, **labels, "data": [datum("value", value)]}


def timing(prefix, mean, noise=0.005, samples=500, walltime=None, **statistics):
    phase = prefix.partition("/time/")[0]
    found = [summary(f"{phase}/sample_size", samples), summary(f"{prefix}/mean", mean)]
    if prefix != BATCH:
        found.append(summary(f"{prefix}/stdev/relative", noise))
    if walltime is not None:
        found.append(summary(f"{phase}/walltime", walltime))
    return found + [summary(f"{prefix}/{name}", value) for name, value in statistics.items()]


def gpu(mean=1e-3, **options):
    return timing(GPU, mean, **options)


def cpu(mean=1e-3, **options):
    return timing(CPU, mean, **options)


def state(summaries=None, axes=None, device=0, skip=None):
    axes = axes or {}
    words = [
        f"{name}={v:.5g}" if isinstance(v, float) else f"{name}={v}" for name, v in axes.items()
    ]
    return {
        "name": " ".join(([] if device is None else [f"Device={device}"]) + words),
        "device": 32767 if device is None else device,  # nvbench leaves garbage there
        "axis_values": [datum(*item) for item in axes.items()] or None,
        "summaries": summaries,
        "is_skipped": skip is not None,
        **({} if skip is None else {"skip_reason": skip}),
    }


def benchmark(name, *states, pow2=()):
    axes = {}
    for entry in (v for s in states for v in s["axis_values"] or ()):
        axes.setdefault((entry["name"], entry["type"]), {})[entry["value"]] = None
    convert = {"int64": int, "float64": float, "string": str}
    return {
        "name": name,
        "devices": sorted({s["device"] for s in states if s["name"].startswith("Device=")}) or None,
        "axes": [
            {
                "name": axis,
                "type": kind,
                "flags": "pow2" if axis in pow2 else "",
                "values": [{"input_string": v, "value": convert[kind](v)} for v in values],
            }
            for (axis, kind), values in axes.items()
        ]
        or None,
        "states": list(states),
    }


def result(*benchmarks, devices=(A100,)):
    version = {"json": {"major": 1, "minor": 0, "patch": 0, "string": "1.0.0"}}
    return {
        "meta": {"version": version},
        "devices": list(devices) or None,
        "benchmarks": list(benchmarks),
    }


def single(summaries, **options):
    """A result with one state."""
    return result(benchmark("kernel", state(summaries, **options)))


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")
    return path


def sidecar(path, samples, recorded=None, number=0):
    """Write samples beside the result at `path`; return the summary that names them."""
    name = f"{path.name}-bin/{number}.bin"
    (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
    (path.parent / name).write_bytes(struct.pack(f"<{len(samples)}f", *samples))
    data = [datum("filename", recorded or name), datum("size", len(samples))]
    return {"tag": "nv/json/bin:nv/cold/sample_times", "hint": "file/sample_times", "data": data}


def mixed_pair():
    """Two results that give every verdict."""

    def side(factor, fails, extra):
        return result(
            benchmark(
                "copy",
                *(
                    state(
                        gpu(n * 1e-9 * change, noise=noise, walltime=0.5 + n / 1e6),
                        {"T": kind, "N": n},
                    )
                    for kind, n, change, noise in [
                        ("I32", 2**16, 1, 0.004),
                        ("I32", 2**20, factor, 0.004),
                        ("F64", 2**16, 1 / factor, 0.004),
                        ("F64", 2**20, 1, 0.2),
                    ]
                ),
                pow2=["N"],
            ),
            benchmark(
                "scan",
                state(
                    gpu(walltime=61.25) + timing(BATCH, 1e-3, walltime=0.5), {"Q": 0.5}, skip=fails
                ),
                state(None, {"Q": 1.5}, skip="Too large."),
                state(gpu(2e-3, walltime=1.0), {"Q": extra}),
            ),
            benchmark("parse", state(cpu(5e-8, walltime=2.0), device=None)),
        )

    return side(1, None, 2.5), side(1.25, "Unexpected error: out of memory", 3.5)
