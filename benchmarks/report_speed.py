"""bench-report on a year of runs, and its pages of 10,000 rows in Chromium."""

import argparse
import random
import re
import shutil
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from _processes import installed, print_table, run_once
from _suites import Shape, write_suite

_MEAN = re.compile(r'("nv/cold/time/gpu/mean".*?"value": ")([^"]+)', re.DOTALL)


def write_history(template, directory, runs):
    """Copies of one file with 1% noise in its means. One state in 20 has a step somewhere."""
    if (directory / f"run{runs - 1}.json").exists():
        return str(directory)
    directory.mkdir(exist_ok=True)
    generator, pieces = random.Random(runs), _MEAN.split(template.read_text())
    levels = list(map(float, pieces[2::3]))
    places = [generator.randrange(runs * 20) for _ in levels]
    for run in range(runs):
        pieces[2::3] = (
            repr(level * generator.gauss(1, 0.01) * (1.1 if run >= place else 1))
            for level, place in zip(levels, places, strict=True)
        )
        (directory / f"run{run}.json").write_text("".join(pieces))
    return str(directory)


def seconds_until_usable(browser, page_path):
    """Until it has loaded, been sorted by a click, and drawn the result."""
    page = browser.new_page()
    began = time.perf_counter()
    page.goto(page_path.as_uri())
    page.click("#rows th:has-text('Axes')")
    page.locator("#rows tbody tr").nth(3).click()
    page.screenshot()
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="where to keep the generated inputs (8 GB)")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as driver:
        home, rows = args.keep or Path(scratch), []
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))

        def history(runs, states):
            ref, _ = write_suite(home, Shape("", 1, states))
            return [
                write_history(next(Path(ref).glob("*.json")), home / f"{runs}-runs-{states}", runs)
            ]

        for number, (name, paths) in enumerate(
            (
                ("365 runs x 1,000 states", history(365, 1000)),
                ("20 runs x 10,000 states", history(20, 10_000)),
                ("A comparison of 10,000 rows", write_suite(home, Shape("", 50, 200))),
            )
        ):
            size = sum(file.stat().st_size for path in paths for file in Path(path).glob("*.json"))
            page = home / f"page{number}.html"
            command = [installed("bench-report"), *paths, "-o", page]
            seconds, memory = min(run_once(command) for _ in range(2))
            figures = [f"{size / 1e6:.0f} MB", f"{seconds:.1f} s", f"{memory:.0f} MiB"]
            figures += [
                f"{page.stat().st_size / 1e6:.1f} MB",
                f"{seconds_until_usable(browser, page):.1f} s",
            ]
            rows.append([name, *figures])
    print_table(["Input", "JSON", "Time", "Largest process", "Page", "Usable after"], rows)


if __name__ == "__main__":
    main()
