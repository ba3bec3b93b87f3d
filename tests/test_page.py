"""bench-report's page, in a real Chromium. These skip without it or Playwright."""

import shutil
from pathlib import Path

import pytest

from builders import benchmark, gpu, mixed_pair, result, state
from histories import commits, step, write_history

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
    problems = []

    def show(*paths, **options):
        assert command("report", *paths, "-o", "page.html").status == 0
        address = Path("page.html").resolve().as_uri()
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", problems.append)
        page.on("console", problems.append)
        page.on("request", lambda request: request.url == address or problems.append(request))
        page.goto(address)
        return page

    yield show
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
    assert page.locator("#chart circle").count() == 4


def test_a_history_draws_each_run_and_step(open_page):
    levels = {"flat": step(0, 1), "gaps": lambda run: None if run in (5, 6) else step(20, 1.5)(run)}
    page = open_page(write_history(levels, info=commits, noise=0))
    assert (column(page, "Brought by"), column(page, "Runs")) == (
        ["1919191919..2020202020", ""],
        ["38", "40"],
    )
    assert page.locator("#chart line.step").count() == 1
    tips = page.locator("#chart circle title").all_text_contents()
    assert tips[5].startswith("run7.json") and tips[-1].endswith("about 1.5 ms")
    page.click("td:has-text('flat')")
    assert (page.locator("#chart circle").count(), page.locator("#chart line.step").count()) == (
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
    assert page.locator("#bisects code").inner_text().startswith("bench-bisect '</script><img")
    assert HOSTILE in page.locator("#summary").inner_text()
    assert column(page, "Also changed") == ["torch 2.8 to 2.9"]
