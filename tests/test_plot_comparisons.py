"""What shares a panel, what the ticks and bands say, and the kinds that draw ratios."""

import itertools
from pathlib import Path

import pytest

import benchjson
from benchjson.render.plots import ticks

from builders import A100, benchmark, gpu, result, sidecar, single, state, summary, write

COSTS = {"loop": 100, "builtin": 10, "numpy": 1}
SIZES = (16, 256, 4096)
TIMES = "\N{MULTIPLICATION SIGN}"


def rivals(name="a.json", dtypes=("f32",), factor=1.0):
    path, states = Path(name), []
    for number, (dtype, impl, n) in enumerate(itertools.product(dtypes, COSTS, SIZES)):
        mean = factor * COSTS[impl] * n * 1e-9 * (1 + dtypes.index(dtype))
        samples = sidecar(path, [mean * (0.9 + i / 100) for i in range(21)], number=number)
        states.append(state([*gpu(mean), samples], {"dtype": dtype, "impl": impl, "n": n}))
    return write(path, result(benchmark("sum", *states, pow2=["n"])))


def panels(*inputs, **options):
    return [axes for figure in benchjson.plot(*inputs, **options).figures for axes in figure.axes]


def lines(axes):
    named = (line for line in axes.lines if not line.get_label().startswith("_"))
    return {line.get_label(): list(line.get_ydata()) for line in named}


def texts(labels):
    return [label.get_text() for label in labels]


def test_implementations_share_a_panel_and_panels_share_scales():
    found = panels(rivals(dtypes=("f16", "f32", "f64")))
    assert [list(lines(axes)) for axes in found] == [[f"impl={name}" for name in COSTS]] * 3
    assert len({(axes.get_xlim(), axes.get_ylim()) for axes in found}) == 1
    assert {"100 ns", "1 us", "1 ms"} <= set(texts(found[0].get_yticklabels()))


def test_benchmarks_over_the_same_axes_share_a_panel():
    each = [
        benchmark(name, *(state(gpu(cost * n * 1e-9), {"n": n}) for n in SIZES))
        for name, cost in COSTS.items()
    ]
    path = write(Path("a.json"), result(*each))
    assert [list(lines(axes)) for axes in panels(path)] == [list(COSTS)]
    assert len(panels(path, panels="benchmark")) == 3


@pytest.mark.parametrize("options", [{"series": "dtype"}, {"panels": ["impl"]}])
def test_series_and_panels_override_the_choice(options):
    found = panels(rivals(dtypes=("f32", "f64")), **options)
    assert [list(lines(axes)) for axes in found] == [["dtype=f32", "dtype=f64"]] * 3


@pytest.mark.parametrize("kind", ["scaling", "histogram", "heatmap", "change", "speedup"])
def test_the_title_is_text(command, kind):
    paths = rivals(), rivals("b.json")
    status, _, err = command("plot", *paths, "--kind", kind, "--title", "$x^$ <b>", "-o", "a.svg")
    assert (status, err) == (0, "")
    assert "$x^$ &lt;b&gt;" in Path("a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (1e-6, "s", "1 us"),
        (0.00099999999, "s", "1 ms"),
        (1e7, None, "10M"),
        (1e-5, None, "0.00001"),
        (2**20, "B", "1 MiB"),
        (0.4, "fraction", "40%"),
        (-2e9, "B/s", "-2 GB/s"),
    ],
)
def test_ticks(value, unit, text):
    assert ticks.quantity(value, unit) == text


def test_bands_are_quartiles_or_absent():
    def bands(**quartiles):
        states = [state(gpu(1e-3, noise=3.0, **quartiles), {"n": n}) for n in SIZES]
        (axes,) = panels(write(Path("a.json"), result(benchmark("k", *states))))
        return [set(band.get_paths()[0].vertices[:, 1]) for band in axes.collections]

    assert bands(q1=0.8e-3, q3=1.1e-3) == [{0.8e-3, 1.1e-3}]
    assert bands() == []


def test_speedup_over_a_value_or_a_file():
    (axes,) = panels(rivals(), baseline="loop")
    assert (axes.get_yscale(), "impl=loop" in axes.get_ylabel()) == ("log", True)
    assert lines(axes) == {
        "impl=builtin": pytest.approx([10] * 3),
        "impl=numpy": pytest.approx([100] * 3),
    }
    paths = "a.json", rivals("b.json", factor=2)
    for baseline, speedup in ((None, 0.5), ("b.json", 2)):
        (axes,) = panels(*paths, kind="speedup", baseline=baseline)
        assert list(lines(axes).values()) == [pytest.approx([speedup] * 3)] * 3


def test_a_higher_rate_is_a_speedup(pair):
    sides = (single([*gpu(), summary("nv/cold/bw/item_rate", rate)]) for rate in (1e9, 4e9))
    (axes,) = panels(*pair(*sides), kind="speedup", metric="items")
    assert f" 4{TIMES}" in texts(axes.texts)


def test_heatmaps_of_a_metric_and_of_a_change():
    axes, _ = panels(rivals(), kind="heatmap")
    assert (axes.get_xlabel(), texts(axes.get_yticklabels())) == ("n", list(COSTS))
    assert texts(axes.texts)[:3] == ["1.6 us", "25.6 us", "410 us"]
    for factor, text in ((3, f"3{TIMES}"), (1.25, "+25.0%"), (1, "(+0.0%)")):
        axes, _ = panels("a.json", rivals("b.json", factor=factor), kind="heatmap")
        assert texts(axes.texts) == [text] * 9


def counted(peak):
    rates = [
        summary("bj/cold/flop_rate", 8e11),
        summary("nv/cold/bw/global/bytes_per_second", 2e11),
    ]
    each = benchmark("counted", state([*gpu(), *rates])), benchmark("other", state(gpu()))
    device = A100 | {"global_memory_bus_bandwidth": peak}
    return write(Path("a.json"), result(*each, devices=[device]))


@pytest.mark.parametrize("peak", [10**12, 0])
def test_a_roofline_has_only_the_roof_that_the_file_states(peak):
    drawing = benchjson.plot(counted(peak), kind="roofline")
    point, *roofs = drawing.figures[0].axes[0].lines
    assert point.get_xydata().tolist() == [[4, 8e11]]
    slopes = [y / x for roof in roofs for x, y in roof.get_xydata()]
    assert slopes == pytest.approx([peak] * 2 if peak else [])
    assert "other" in drawing.warnings[0]
    assert drawing.warnings[1].endswith("--peak-flops" if peak else "and --peak-bandwidth")


@pytest.mark.parametrize(("bandwidth", "ridge"), [(None, 500), (2e12, 250)])
def test_given_peaks_complete_the_roof(bandwidth, ridge):
    path = counted(10**12)
    drawing = benchjson.plot(path, kind="roofline", peak_flops=5e14, peak_bandwidth=bandwidth)
    (axes,) = drawing.figures[0].axes
    _, corner, end = axes.lines[1].get_xydata().tolist()
    assert (corner, end[1]) == ([ridge, 5e14], 5e14)
    assert axes.get_xlim()[1] > ridge and axes.get_ylim()[1] > 5e14 and len(drawing.warnings) == 1


@pytest.mark.parametrize("peak", ["0", "-1", "nan", "inf"])
def test_a_peak_must_be_a_rate(command, peak):
    status, _, err = command("plot", counted(0), "--kind", "roofline", "--peak-flops", peak)
    assert status == 2 and "give a rate per second" in err


def test_changes_lie_on_a_ratio_scale(pair):
    def side(*means):
        return result(benchmark("k", *(state(gpu(m), {"n": n}) for n, m in enumerate(means))))

    (axes,) = panels(*pair(side(1e-3, 1e-3), side(32e-3, 1e-3 / 32)))
    assert axes.get_xscale() == "log"
    assert [line.get_xdata()[0] for line in axes.lines[:2]] == pytest.approx([32, 1 / 32])
    assert f"10{TIMES}" in texts(axes.get_xticklabels())


def test_a_fall_to_zero_is_named(pair):
    comparison = benchjson.compare(*pair(single(gpu()), single(gpu())))
    comparison.rows[0].change = -1.0
    (axes,) = panels(comparison)
    assert "  -100%" in texts(axes.texts)


def test_histograms_overlay_the_implementations():
    found = panels(rivals(), kind="histogram")
    assert [(len(axes.collections), axes.get_xscale()) for axes in found] == [(3, "log")] * 3


def test_the_baseline_of_an_axis_is_drawn_once():
    comparison = benchjson.compare(rivals(), axis="impl", baseline="loop")
    (axes,) = panels(comparison, along="n")
    assert list(lines(axes)) == [f"impl={name}" for name in COSTS]
    assert lines(axes)["impl=loop"] == pytest.approx([100e-9 * n for n in SIZES])
