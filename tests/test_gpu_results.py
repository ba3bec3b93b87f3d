"""Verdicts, tables and histories of GPU results, measured on the virtual device."""

import json

import pytest

import benchjson as bj
from benchjson.results import tags
from benchjson.results.kernels import short_names

from virtual import Gpu, Time, gpu_result


@pytest.fixture
def gpu():
    return Gpu(Time())


def measured(path, gpu, call, **limits):
    def function(state):
        state.count(flops=1e6, bytes_read=1e6)
        state.exec(call)

    return gpu_result(path, {"f": function}, gpu, min_time=0.005, **limits)


def two_kernels(gpu, first=50e-6, wait=False):
    def call():
        gpu.launch(first, name="void at::first_kernel<4>(int)", host=20e-6)
        if wait:
            gpu.synchronize()
        gpu.launch(30e-6, name="second", host=20e-6, gap=1000)

    return call


@pytest.mark.parametrize(
    ("metric", "source"), [(None, tags.KERNEL), ("flops", "bj/kernel/flop_rate")]
)
def test_kernel_time_is_the_headline_where_both_sides_have_it(gpu, metric, source):
    ref = measured("a.json", gpu, two_kernels(gpu))
    [row] = bj.compare(ref, measured("b.json", gpu, two_kernels(gpu, 60e-6)), metric=metric).rows
    assert (row.metric, row.verdict) == (source, "SLOW")
    assert row.ref == pytest.approx(1e6 / 80e-6 if metric else 80e-6)
    [row] = bj.compare(ref, measured("c.json", gpu, two_kernels(gpu), trace=False)).rows
    assert (row.metric, row.verdict, row.ref) == (tags.COLD_GPU, "SAME", pytest.approx(81e-6))


@pytest.mark.parametrize("first", [50e-6, 40e-6])
@pytest.mark.parametrize("metric", [None, "bandwidth", "median"])
def test_an_added_synchronization_is_slow_although_the_kernels_are_not(gpu, first, metric):
    ref = measured("a.json", gpu, two_kernels(gpu))
    cmp = measured("b.json", gpu, two_kernels(gpu, first, wait=True))
    [row] = bj.compare(ref, cmp, metric=metric).rows
    assert (row.verdict, "/cold/" in row.metric) == ("SLOW", True)
    assert bj.compare(ref, cmp, metric="kernel").passed


def test_runs_of_different_methods_get_no_verdict_step_or_merge(gpu, command):
    paths = [
        measured(f"{n}.json", gpu, two_kernels(gpu, 50e-6 if n < 8 else 30e-6), flush=flush)
        for n, flush in enumerate(["write"] * 8 + ["clean"] * 2)
    ]
    for words in (["compare"], ["json", "merge", "-o", "merged.out"]):
        done = command(*words, paths[0], paths[-1])
        assert (done.status, "timing method changed" in done.err) == (2, True)
    anyway = bj.compare(paths[0], paths[-1], ignore_devices=True)
    assert "bench-run --flush write restores" in anyway.warnings[0]
    assert bj.compare(paths[0], paths[-1], metric="batch").rows[0].verdict == "FAST"
    history = bj.report(*paths)
    assert (history.states, history.steps) == (2, [])
    assert "bench-run --flush write restores" in history.warnings[0]


def test_merged_runs_keep_their_kernels(gpu, command):
    paths = [measured(f"{n}.json", gpu, two_kernels(gpu)) for n in range(2)]
    assert command("json", "merge", *paths, "-o", "merged.json").status == 0
    assert command("json", "validate", "merged.json").status == 0
    assert bj.compare("merged.json", paths[0]).rows[0].metric == tags.KERNEL
    assert len(bj.table("merged.json", kernels=True).tables[0].rows) == 2


def test_the_table_of_kernels(gpu, command):
    path = measured("a.json", gpu, two_kernels(gpu))
    lines = command("table", path, "--kernels").out.splitlines()
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines[-2:]] == [
        ["first_kernel", "1", "50.000 us", "62.50%"],
        ["second", "1", "30.000 us", "37.50%"],
    ]
    [table] = json.loads(command("table", path, "--kernels", "--format", "json").out)["tables"]
    assert table["rows"][0]["values"]["name"] == "void at::first_kernel<4>(int)"
    untraced = command("table", measured("b.json", gpu, two_kernels(gpu), trace=False), "--kernels")
    assert (untraced.status, "no selected state records its kernels" in untraced.err) == (2, True)


def test_a_call_that_is_bound_by_its_launches_says_so_with_both_times(gpu, command):
    slow_host = measured("a.json", gpu, lambda: gpu.launch(68e-6, host=365e-6))
    text = command("table", slow_host).out
    assert "bound by its launches: 365.000 us on the host, 68.000 us on the GPU" in text
    assert "(headline: kernel time)" in text
    assert "bound by" not in command("table", measured("b.json", gpu, two_kernels(gpu))).out


@pytest.mark.parametrize("kind", ["bandwidth", "histogram", "timeline"])
def test_plots(gpu, command, kind):
    path = measured("a.json", gpu, two_kernels(gpu))
    assert command("plot", path, "--kind", kind, "-o", "plot.svg").status == 0
    with open("plot.svg", encoding="utf-8") as picture:
        assert "kernel time" not in picture.read()  # the samples are the events'


def test_short_names():
    names = {
        "void lib::(anonymous namespace)::norm_kernel<half, false>(int)": "norm_kernel",
        "void a::reduce_kernel<512, a::ReduceOp<float, a::sum_functor<float>>>(int)": (
            "reduce_kernel[sum]"
        ),
        "void a::each<4, a::BinaryFunctor<float, a::MulFunctor<float>>>(int)": "each[Mul]",
        "void a::each<4, a::gelu_kernel_cuda(T&)::{lambda()#1}>(int)": "each[gelu]",
        "void scan<1>(int)": "scan #1",
        "void scan<2>(int)": "scan #2",
        "Memcpy DtoH (Device -> Pageable)": "Memcpy DtoH",
        "triton_poi_fused_add_0": "triton_poi_fused_add_0",
        "x" * 100: "x" * 57 + "...",
    }
    assert short_names(list(names)) == list(names.values())
