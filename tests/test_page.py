"""bench-report's page, in a real Chromium. These skip without it or Playwright."""

import itertools
import shutil
from pathlib import Path

import pytest

from builders import benchmark, gpu, mixed_pair, result, state
from histories import commits, failing, step, steps, write_history

HOSTILE = "</script><img src=x onerror=document.title='hacked'>|$x^$ {{script}} <!--"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = (
        shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no Chromium")
    )
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def open_page(browser, command):
    problems, pages = [], []

    def show(*paths, **options):
        assert command("report", *paths, "-o", "page.html").status == 0
        address = Path("page.html").resolve().as_uri()
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda request: request.url == address or problems.append(request))
        page.set_default_timeout(10_000)
        pages.append(page)
        page.goto(address)
        return page

    yield show
    for page in pages:
        page.close()
    assert problems == []


def column(page, header):
    place = page.locator("#rows th").all_inner_texts().index(header) + 1
    return page.locator(f"#rows td:nth-child({place})").all_inner_texts()


def test_a_comparison_sorts_filters_and_draws(open_page, pair):
    page = open_page(*pair(*mixed_pair()))
    assert "Gate failed: 1 SLOW, 1 FAILED" in page.inner_text("#summary")
    assert column(page, "Verdict")[:3] == ["FAILED", "SLOW", "FAST"]
    page.click("th:has-text('Change')")
    assert column(page, "Change")[0] == "+25.00%"
    page.click("th:has-text('Change')")
    assert (column(page, "Change")[0], column(page, "Change")[-1]) == ("-20.00%", "")
    page.fill("#filter", "COPY i32")
    assert page.inner_text("#shown") == "2 matching, of 9 rows"
    page.select_option("#verdict", "SLOW")
    page.click("#rows tbody tr")
    assert page.inner_text("#chart-title") == "copy T=I32 N=2^20 on NVIDIA A100"
    assert page.locator("#chart .dot").count() == 1


def test_a_history_draws_each_run_and_step(open_page):
    levels = {"flat": step(0, 1), "gaps": lambda run: None if run in (5, 6) else step(20, 1.5)(run)}
    page = open_page(write_history(levels, info=commits, noise=0))
    assert (column(page, "Brought by"), column(page, "Runs")) == (
        ["1919191919..2020202020", ""],
        ["38", "40"],
    )
    assert page.locator("#chart line.step").count() == 1
    page.locator("#chart .run").nth(5).hover(force=True)
    assert page.inner_text("#readout") == "about 1 ms · 2026-01-01 · 0707070707 · run7.json"
    page.click("td:has-text('flat')")
    assert (page.locator("#chart .run").count(), page.locator("#chart line.step").count()) == (
        40,
        0,
    )


def test_light_and_dark(open_page, pair):
    page = open_page(*pair(*mixed_pair()), color_scheme="dark")
    colors = [page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")]
    page.click("#theme")
    colors.append(page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))
    assert colors == ["rgb(18, 20, 23)", "rgb(255, 255, 255)"]


def test_names_stay_text(open_page, pair):
    content = result(benchmark(HOSTILE, state(gpu(), {HOSTILE: HOSTILE})))
    history = write_history({HOSTILE: step(5, 2)}, runs=10, directory="<b>")
    for paths in (pair(content, content), [history]):
        page = open_page(*paths)
        assert column(page, "Benchmark") == [HOSTILE]
        assert (page.locator("img, b").count(), page.title() == "hacked") == (0, False)
    assert HOSTILE in page.inner_text("#summary")


def test_many_rows_come_a_page_at_a_time(open_page, pair):
    content = result(benchmark("k", *(state(gpu(), {"N": n}) for n in range(450))))
    page = open_page(*pair(content, content))
    page.click("#more")
    assert page.inner_text("#shown") == "the first 400 of 450 rows"


def test_a_step_shows_its_command_and_subject_as_text(open_page):
    def info(run):
        versions = {"torch": "2.8" if run < 20 else "2.9"}
        return commits(run) | {"subject": HOSTILE, "paths": [HOSTILE], "versions": versions}

    page = open_page(write_history({"a": step(20, 2)}, info=info))
    assert page.locator("#notes code").inner_text().startswith("bench-bisect '</script><img")
    page.click("#summary summary")
    assert HOSTILE in page.locator("#summary").inner_text()
    assert column(page, "Also changed") == ["torch 2.8 to 2.9"]


def grid(factor=lambda kind, n: 1, name="copy", sizes=(2**10, 2**13, 81920, 2**20)):
    states = (
        state(gpu(1e-3 * factor(kind, n)), {"T": kind, "Out": out, "Elements": n})
        for kind, out in (("F32", "F64"), ("F64", "F32"))
        for n in sizes
    )
    return result(benchmark(name, *states, pow2=["Elements"]))


def view(page):
    controls = [page.input_value(control) for control in ("#filter", "#verdict", "#along")]
    return controls, column(page, "Axes"), page.inner_text("#chart-title")


def overprinted(page):
    """The pairs of the chart's labels that overlap, and the labels that leave the chart."""
    frame, *boxes = page.locator("#chart, #chart text").evaluate_all(
        "all => all.map(one => ({...one.getBoundingClientRect().toJSON(), text: one.textContent}))"
    )
    outside = [b for b in boxes if b["left"] < frame["left"] - 1 or b["right"] > frame["right"] + 1]
    return [box["text"] for box in outside] + [
        (a["text"], b["text"])
        for a, b in itertools.combinations(boxes, 2)
        if min(a["right"], b["right"]) > max(a["left"], b["left"])
        and min(a["bottom"], b["bottom"]) > max(a["top"], b["top"]) + 2
    ]


def chart_is_in_view(page):
    box = page.locator("#chart").bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def test_the_address_holds_the_view(open_page, pair, browser):
    page = open_page(*pair(grid(), grid(lambda kind, n: 2 if n > 2**10 else 1)))
    at_first = view(page)
    page.locator("#filter").press_sequentially("T=F32")
    filtered = view(page)
    page.select_option("#verdict", "SLOW")
    page.click("th:has-text('Axes')")
    page.click("th:has-text('Axes')")
    page.click("#rows td:has-text('81920')")
    page.select_option("#along", "Elements")
    wanted = view(page)
    assert [axes.split("=")[-1] for axes in wanted[1]] == ["2^20", "81920", "2^13"]
    assert "81920" in wanted[2]
    with browser.new_page() as elsewhere:
        elsewhere.goto(page.url)
        assert view(elsewhere) == wanted
    page.reload()
    assert view(page) == wanted
    page.goto("about:blank")
    page.go_back()
    assert view(page) == wanted
    for _ in range(5):
        page.go_back()
    assert view(page) == filtered
    page.go_back()
    assert view(page) == at_first
    page.goto(page.url + "#row=gone&sort=-Nothing&verdict=ODD&along=%22")
    assert view(page) == at_first


def test_a_filter_names_one_value_of_one_axis(open_page, pair):
    page = open_page(*pair(grid(name="k[n=5]"), grid(name="k[n=5]")))
    for text, count, part in [
        ("Elements=8192", 2, "Elements=2^13"),
        ("elements=1024", 2, "Elements=2^10"),
        ("Elements=2^10 T=F32", 1, "T=F32 Out=F64 Elements=2^10"),
        ("T=F32", 4, "T=F32 Out=F64"),
        ("n=5", 8, ""),
        ("Elements=8", 0, ""),
    ]:
        page.fill("#filter", text)
        assert [part in axes for axes in column(page, "Axes")] == [True] * count, text
    assert page.inner_text("#chart-title") == "No row matches"


def test_axes_sort_as_numbers(open_page, pair):
    values = [0.001, -1.0, 0.0, 1e-05, -8.0, 0.0001, 10.0, 2.5]
    content = result(benchmark("k", *(state(gpu(), {"X": x}) for x in values)))
    page = open_page(*pair(content, content))
    page.click("th:has-text('Axes')")
    assert [float(text[2:]) for text in column(page, "Axes")] == sorted(values)


def test_a_series_shows_its_present_state_and_every_step(open_page):
    levels = {
        "gained": steps((12, 1.03), (26, 0.5)),
        "repaired": steps((12, 1.3), (26, 1 / 1.3)),
        "half repaired": steps((12, 2), (26, 0.8)),
        "lost again": steps((12, 0.5), (26, 1.2)),
    }
    page = open_page(write_history(levels, noise=0.001))
    verdicts = dict(zip(column(page, "Benchmark"), column(page, "Verdict"), strict=True))
    assert [verdicts[name] for name in levels] == ["FAST", "undone", "SLOW", "SLOW"]
    page.select_option("#verdict", "any FAST step")
    assert len(column(page, "Benchmark")) == 4
    page.select_option("#verdict", "FAST")
    assert column(page, "Overall")[0].startswith("-48.")
    for every_step in ("#rows .stepsText span", "#notes .told", "#chart line.step"):
        assert page.locator(every_step).count() == 2


def test_failures_and_new_jumps_are_marked(open_page):
    levels = {"flat": step(0, 1), "tripled": step(38, 3), "broke": failing(30), "never": failing(0)}
    page = open_page(write_history(levels))
    assert column(page, "Verdict") == ["FAILED", "FAILED", "SLOW?", "steady"]
    assert "last 10 runs: Unexpected error: out of memory" in page.inner_text("#notes")
    assert page.locator("#chart .cross").count() == 10
    page.click("#rows td:has-text('never')")
    assert page.locator("#chart .cross").count() == 40
    page.click("#rows td:has-text('tripled')")
    assert "in the last 2 runs" in page.inner_text("#notes")


def test_pointing_tapping_and_keys_read_the_nearest_run(open_page):
    def nightly(run):
        return commits(run) | {"commit_time": f"2026-03-{run + 1:02}T02:00:00Z"}

    page = open_page(write_history({"a": step(10, 2)}, 20, info=nightly, noise=0), has_touch=True)
    assert page.locator("#chart .date").first.text_content().startswith("2026-03-")
    dots = page.locator("#chart .run")
    low, high = dots.nth(3).bounding_box(), dots.nth(14).bounding_box()
    page.mouse.move(low["x"] + 9, high["y"])
    assert page.inner_text("#readout") == "about 1 ms · 2026-03-04 · 0303030303 · run3.json"
    page.touchscreen.tap(high["x"] - 4, low["y"])
    assert page.inner_text("#readout") == "about 2 ms · 2026-03-15 · 1414141414 · run14.json"
    for key, file in [("ArrowLeft", "run13.json"), ("Home", "run0.json"), ("End", "run19.json")]:
        page.press("#chart", key)
        assert page.inner_text("#readout").endswith(file)


def test_the_chart_follows_the_filter_and_an_axis(open_page, pair):
    page = open_page(*pair(grid(), grid(lambda kind, n: 1 + n.bit_length() / 50)))
    page.fill("#filter", "T=F64")
    sizes = ["2^10", "2^13", "81920", "2^20"]
    names = page.locator("#chart .name").all_text_contents()
    assert names == [f"Elements={size}" for size in reversed(sizes)]
    page.select_option("#along", "Elements")
    assert page.locator("#chart .value").all_text_contents() == sizes
    heights = [float(dot.get_attribute("cy")) for dot in page.locator("#chart .dot").all()]
    assert len(heights) == 4 and heights == sorted(heights, reverse=True)
    page.fill("#filter", "")
    assert page.locator("#chart polyline").count() == 2
    page.locator("#chart .dot").first.click(force=True)
    assert "Elements=2^10" in page.inner_text("#rows tr.chosen")


def test_one_wild_night_does_not_flatten_the_chart(open_page):
    page = open_page(write_history({"a": lambda run: 0.1 if run == 7 else step(20, 1.1)(run)}))
    first, second = (line.get_attribute("y1") for line in page.locator("#chart .level").all())
    assert float(first) - float(second) > 50
    page.locator("#chart .clipped").hover(force=True)
    readout = page.inner_text("#readout")
    assert "ms (beyond the scale)" in readout and 97 < float(readout.split()[1]) < 103


def test_close_steps_keep_their_labels_apart(open_page):
    levels = {"a": steps((50, 1.5), (62, 1.5), (74, 1.5), (86, 1.5))}
    page = open_page(write_history(levels, runs=140), viewport={"width": 390, "height": 800})
    assert page.locator("#chart line.step").count() == page.locator("#notes .told").count() == 4
    assert page.locator("#chart .toned").count() >= 2 and overprinted(page) == []


def test_a_change_beyond_the_scale_is_marked(open_page, pair):
    page = open_page(*pair(grid(), grid(lambda kind, n: 30 if (kind, n) == ("F32", 1024) else 1.1)))
    assert page.locator("#chart .clipped").count() == 0  # the chosen row is always in scale
    page.click("#rows tbody tr:nth-child(2)")
    assert page.locator("#chart .clipped").count() == 1 and overprinted(page) == []
    assert "beyond the scale" in page.inner_text("#notes")


@pytest.mark.parametrize("kind", ["history", "comparison"])
def test_small_windows_and_long_names(open_page, pair, kind):
    long = "a_long_namespace::" * 8
    if kind == "history":
        paths = [write_history({f"{long}{n}": step(6, 2) for n in range(20)}, 12, info=commits)]
    else:
        paths = pair(*(grid(lambda *_, f=f: f, long, range(1, 12)) for f in (1, 1.5)))
    page = open_page(*paths)
    for width, height in [(390, 650), (1000, 650), (1280, 650), (800, 390)]:
        page.set_viewport_size({"width": width, "height": height})
        page.locator("#rows tbody tr").last.click()
        assert chart_is_in_view(page) and overprinted(page) == [], (width, height)
        cut_off = page.locator(
            "html, #summary > div, #chart-title, #readout, #notes p"
        ).evaluate_all(
            """all => all.filter(one => one.scrollWidth > one.clientWidth
                || (one.id && one.scrollHeight > one.clientHeight))
                .map(one => one.id || one.tagName)"""
        )
        assert cut_off == [], (width, height)


def test_summary_rows_open_their_charts(open_page):
    levels = {"a": step(10, 2), "b": step(25, 1.5), "c": failing(35)}
    page = open_page(write_history(levels), viewport={"width": 390, "height": 650})
    page.fill("#filter", "nothing")
    for name in "abc":
        page.click(f"#summary tr:has-text('{name} N=8')")
        assert page.inner_text("#chart-title").startswith(f"{name} N=8") and chart_is_in_view(page)


def test_arrow_keys_move_between_rows_and_across_pages(open_page, pair):
    content = result(benchmark("k", *(state(gpu(), {"N": n}) for n in range(450))))
    page = open_page(*pair(content, content))
    page.click("#rows tbody tr:nth-child(200)")
    for key, n in [("ArrowDown", 200), ("ArrowUp", 199), ("End", 449), ("ArrowUp", 448)]:
        page.keyboard.press(key)
        assert page.inner_text("#chart-title").startswith(f"k N={n} ")
    page.reload()
    assert "N=448" in page.inner_text("#rows tr.chosen")
    page.click("#earlier")
    assert page.inner_text("#shown") == "201 to 450 of 450 rows"


def test_many_warnings_fold_and_none_is_lost(open_page):
    page = open_page(write_history({"a": step(0, 1)}, 15, info=lambda run: {"complete": False}))
    notes = page.locator("#summary details li")
    assert notes.count() == 15 and not notes.first.is_visible()
    page.click("#summary summary:has-text('15 notes')")
    assert notes.last.is_visible()
