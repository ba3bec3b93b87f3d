import itertools
from pathlib import Path

import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import benchjson

from builders import (
    A100,
    benchmark,
    gpu,
    mixed_pair,
    result,
    sidecar,
    single,
    state,
    summary,
    write,
)


def suite(name, kinds=2, sizes=3, factor=1.0, label="copy"):
    path = Path(name)
    states = []
    for number, (kind, power) in enumerate(itertools.product(range(kinds), range(sizes))):
        mean = factor * (kind + 1) * 4.0**power * 1e-6
        rate = summary("nv/cold/bw/global/bytes_per_second", 1e11 * (power + 1))
        samples = sidecar(path, [mean * (1 + (i - 9.5) / 100) for i in range(20)], number=number)
        axes = {"T": f"type{kind}", "N": 2 ** (10 + power)}
        states.append(state([*gpu(mean, walltime=1.0 + power), rate, samples], axes))
    device = A100 | {"global_memory_bus_bandwidth": 10**12}
    return write(path, result(benchmark(label, *states, pow2=["N"]), devices=[device]))


@pytest.mark.parametrize(
    ("suffix", "magic"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")]
)
def test_formats(command, suffix, magic):
    status, out, err = command("plot", suite("a.json"), "-o", f"new/plot.{suffix}", "--dark")
    assert (status, out, err) == (0, f"new/plot.{suffix}\n", "")
    assert Path(out.strip()).read_bytes().startswith(magic)


def test_scaling_overlays_files_on_log_scales():
    (figure,) = benchjson.plot(suite("a.json"), suite("b.json", factor=2), kind="scaling").figures
    (axes,) = figure.axes
    assert (axes.get_xscale(), axes.get_yscale(), axes.get_xlabel()) == ("log", "log", "N")
    assert [label.get_text() for label in axes.get_yticklabels()][:2] == ["1 us", "2 us"]
    lines = {line.get_label(): list(line.get_ydata()) for line in axes.lines}
    assert len(lines) == len(axes.collections) == 4
    assert lines["T=type1 · b.json"] == pytest.approx([4e-6, 16e-6, 64e-6])


def test_change_is_sorted_worst_first(pair):
    (figure,) = benchjson.plot(*pair(*mixed_pair())).figures
    labels = [label.get_text() for label in figure.axes[0].texts]
    assert labels[0].startswith("copy T=I32 N=2^20")
    assert labels[-1].startswith("copy T=F64 N=2^16")


def test_bandwidth_is_a_share_of_the_peak():
    (figure,) = benchjson.plot(suite("a.json", kinds=1), kind="bandwidth").figures
    assert [bar.get_width() for bar in figure.axes[0].patches] == pytest.approx([0.1, 0.2, 0.3])


def test_the_kind_fits_the_input():
    assert benchjson.plot(suite("a.json")).kind == "scaling"
    assert benchjson.plot("a.json", suite("b.json")).kind == "change"
    assert benchjson.plot("a.json", suite("c.json", label="other")).kind == "scaling"
    assert benchjson.plot(suite("d.json", sizes=1)).kind == "histogram"
    (figure,) = benchjson.plot(write(Path("e.json"), single(gpu(2e-3)))).figures
    assert figure.axes[0].patches[0].get_width() == 2e-3


def test_zipped_axes_become_bars():
    rows = [state(gpu(), {"M": size, "N": size}) for size in (1, 2, 4)]
    (figure,) = benchjson.plot(write(Path("a.json"), result(benchmark("k", *rows)))).figures
    assert len(figure.axes[0].patches) == 3


def assert_nothing_overlaps(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    renderer = canvas.get_renderer()
    for axes in figure.axes:
        for labels in (axes.get_xticklabels(), axes.texts):
            boxes = [label.get_window_extent(renderer) for label in labels if label.get_text()]
            assert not any(a.overlaps(b) for a, b in itertools.pairwise(boxes))
    panels = [axes.get_tightbbox(renderer) for axes in figure.axes]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(panels, 2))


@pytest.mark.parametrize(
    "kind", ["scaling", "change", "bandwidth", "walltime", "histogram", "speedup"]
)
@pytest.mark.parametrize(("kinds", "sizes"), [(1, 2), (50, 10)])
def test_readable_at_2_states_and_at_500(monkeypatch, kind, kinds, sizes):
    monkeypatch.setattr("benchjson.render.plots.output.MAX_PAGES", 1)  # pages are alike, and slow
    paths = [suite(name, kinds, sizes) for name in ("a.json", "b.json")]
    drawing = benchjson.plot(*paths, kind=kind)
    assert_nothing_overlaps(drawing.figures[0])
    assert any("pages" in warning for warning in drawing.warnings) == (kinds == 50)


def test_pages_hold_every_state(command):
    figures = benchjson.plot(suite("a.json", 12, 10), kind="walltime").figures
    assert sum(len(figure.axes[0].patches) for figure in figures) == 120
    out = command("plot", "a.json", "--kind", "walltime", "-o", "w.svg").out
    assert out.split() == ["w.svg", "w-page2.svg", "w-page3.svg"]


def test_without_a_display_a_new_file_is_written(command):
    Path("bench-scaling.png").write_text("mine")
    assert command("plot", suite("a.json")).out == "bench-scaling-2.png\n"
    assert Path("bench-scaling.png").read_text() == "mine"


def test_names_stay_text(command):
    status, _, err = command("plot", suite("a.json", label="$x^$ <b>\x1b"), "-o", "a.svg")
    assert (status, err) == (0, "")
    assert "$x^$ &lt;b&gt;\\x1b" in Path("a.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--kind histogram", "--jsonbin"),
        ("--kind walltime", "records no walltime"),
        ("--kind bandwidth", "bandwidth"),
        ("--kind change", "two paths"),
        ("--kind speedup", "--baseline"),
        ("--baseline 7", "no value here"),
        ("--baseline N=1", "no state differs"),
        ("--kind scaling --baseline 1", "--kind speedup"),
        ("--kind heatmap", "two axes"),
        ("--kind roofline", "state.count"),
        ("--series M", "choose from: file, benchmark, device, N"),
        ("--series N --panels N", "named twice"),
        ("--kind walltime --series N", "do not apply"),
        ("--along M", "the axes are: N"),
        ("-o a.jpg", ".png, .svg or .pdf"),
        ("-o a.json/x.png", "cannot write"),
    ],
)
def test_what_cannot_be_drawn_says_why(command, flags, message):
    status, _, err = command(
        "plot", write(Path("a.json"), single(gpu(), axes={"N": 1})), *flags.split()
    )
    assert (status, err.count("\n"), message in err) == (2, 1, True)


def test_plots_from_bench_compare(command):
    paths = suite("a.json", label="../up"), suite("b.json", factor=2, label="../up")
    flags = "--plot --plot-output c.png --plot-along N --plot-along-output "
    flags += "p/{benchmark}-{axis}{pair}.svg"
    status, out, _ = command("compare", *paths, *flags.split())
    assert (status, "6 SLOW" in out) == (1, True)
    assert Path("c.png").exists()
    assert "cmp: b.json" in Path("p/up-N0.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize("suffix", ["png", "svg", "pdf"])
def test_a_failed_write_leaves_the_earlier_picture(command, suffix):
    resource, source = pytest.importorskip("resource"), suite("a.json")
    Path(name := f"plot.{suffix}").write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        status, _, err = command("plot", source, "-o", name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (status, err.count("\n"), Path(name).read_text()) == (2, 1, "earlier")
    assert not list(Path().glob(".*"))


def test_no_page_is_replaced_unless_all_can_be(command):
    many = result(
        *(benchmark(f"k{n}", state(gpu(), {"N": 1}), state(gpu(), {"N": 2})) for n in range(13))
    )
    Path("plot.svg").write_text("earlier")
    Path("plot-page2.svg").mkdir()
    status, _, err = command("plot", write(Path("a.json"), many), "-o", "plot.svg")
    assert (status, "plot-page2.svg" in err, Path("plot.svg").read_text()) == (2, True, "earlier")
