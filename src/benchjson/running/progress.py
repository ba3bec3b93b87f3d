"""Progress on stderr, as callbacks for the rounds."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from benchjson import deps
from benchjson.running.measurements import Measurements


def announcer(show: bool) -> Callable[[str], None]:
    """For a step that may take long and has no bar."""
    return lambda text: print(text, file=sys.stderr) if show else None


@contextlib.contextmanager
def run_progress(
    states: list[Measurements], planned: int, show: bool
) -> Iterator[Callable[[int], None]]:
    if not show:
        yield lambda number: None
        return
    counted = [planned if t.done else min(len(t.runs), planned) for t in states]
    layout = "measuring {percentage:3.0f}% |{bar}| {elapsed} so far, {remaining} left"
    with deps.require("tqdm").tqdm(
        total=planned * len(counted),
        initial=sum(counted),
        bar_format=layout,
        leave=False,
        smoothing=0,
    ) as bar:

        def on_progress(number: int) -> None:
            own = states[number]
            reached = planned if own.done else min(len(own.runs), planned)
            bar.update(reached - counted[number])
            counted[number] = reached

        yield on_progress


@contextlib.contextmanager
def ab_progress(show: bool) -> Iterator[Callable[[int, int | None, float], None]]:
    """A bar on a terminal; in a log, a line at each interim check."""
    if not show:
        yield lambda pairs, open_rows, budget: None
        return
    began, shown = time.monotonic(), list[int | None]([-1])
    layout = "{desc} |{bar}| {n:.0f} of at most {total:.0f} s"
    watched = sys.stderr.isatty()
    with deps.require("tqdm").tqdm(
        total=1, delay=0.01, bar_format=layout, leave=False, disable=not watched
    ) as bar:

        def on_progress(pairs: int, open_rows: int | None, budget: float) -> None:
            elapsed = time.monotonic() - began
            text = f"pair {pairs + 1}" + (f", {open_rows} still UNSURE" if open_rows else "")
            if watched:
                bar.total = budget
                bar.set_description_str(text, refresh=False)
                bar.update(min(elapsed, budget) - bar.n)
            elif open_rows != shown[0]:
                print(f"{text}, {elapsed:.0f} of at most {budget:.0f} s", file=sys.stderr)
                shown[0] = open_rows

        yield on_progress
