"""The step after a verdict: profile the rows that changed, and say where their time went."""

import glob
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchjson.analysis.causes import find_causes
from benchjson.analysis.comparison import Comparison, Row
from benchjson.paths import PathLike
from benchjson.results.identity import StateKey
from benchjson.results.privacy import clean_text
from benchjson.results.profiles import Profiles, pstats_bytes
from benchjson.running.ab.benchmarks import BenchmarkPairs
from benchjson.running.ab.profiles import Profiler, kernel_profiles
from benchjson.stats.summary import median

# Of a run's time. A fifth is promised, and the rest of that is for reading the profiles.
_TIME_SHARE = 0.17
_FOLDER, _PAGE = "profiles", "causes.html"
_APART = "its sides cannot be set up at the same time, so it was not profiled"


def add_causes(
    comparison: Comparison,
    pairs: object,
    run_seconds: float,
    output: PathLike | None = None,
) -> None:
    """Fills in `causes` on the FAST and SLOW rows, while the `pairs` of `open_pairs` are open.

    It takes at most a fifth of `run_seconds`. Neither a failure nor Ctrl-C in it costs a verdict.
    """
    if not isinstance(pairs, BenchmarkPairs):
        return
    rows = [row for row in comparison.rows if row.verdict in ("FAST", "SLOW") and _is_time(row)]
    rows.sort(key=lambda row: (row.verdict != "SLOW", -abs(row.change or 0)))
    states = {row.key: row for row in rows}  # several metrics share one profile
    try:
        profiles = _profiles(states, pairs, _TIME_SHARE * run_seconds)
        for row in rows:
            causes, row.causes_note = find_causes(profiles[row.key], *_seconds(row, pairs))
            row.causes = tuple(causes)
        if output is not None:
            _save(comparison, states, profiles, Path(output, _FOLDER))
    except KeyboardInterrupt:
        comparison.warnings.append("the search for causes was interrupted")
    except Exception as error:
        problem = clean_text(f"{type(error).__name__}: {error}")
        comparison.warnings.append(f"the search for causes failed ({problem}); see --no-causes")


def _is_time(row: Row) -> bool:
    """Or a rate. A profile says nothing about memory, or a benchmark's own figures."""
    is_timed = row.unit == "s" or (row.unit or "").endswith("/s")
    return is_timed and bool(row.ref) and row.change is not None and row.change > -1


def _seconds(row: Row, pairs: BenchmarkPairs) -> tuple[float, float]:
    """Of a call on each side, as far apart as the verdict found them."""
    assert row.ref and row.change is not None
    if row.unit == "s":
        return row.ref, row.ref * (1 + row.change)
    ref = median(pairs.measured(row.key)[1].samples)
    return ref, ref / (1 + row.change)


def _profiles(
    keys: Iterable[StateKey], pairs: BenchmarkPairs, seconds: float
) -> dict[StateKey, Profiles]:
    found, jobs = {}, {}
    for key in keys:
        job, ref, cmp, is_apart = pairs.measured(key)
        if job.states[1].target.device != "cpu":
            found[key] = kernel_profiles(ref.measured, cmp.measured)
        elif is_apart:
            found[key] = Profiles(problem=_APART)
        else:
            jobs[key] = job
    taken = Profiler(pairs.workers, seconds).profile(list(jobs.values()))
    return found | dict(zip(jobs, taken, strict=True))


def _save(
    comparison: Comparison,
    rows: Mapping[StateKey, Row],
    profiles: Mapping[StateKey, Profiles],
    folder: Path,
) -> None:
    """An earlier run's files go, since they would pass for this one's."""
    for pattern in ("[0-9]*-*.ref.prof", "[0-9]*-*.cmp.prof", _PAGE):
        for path in glob.glob(os.path.join(glob.escape(str(folder)), pattern)):
            os.remove(path)
    if not any(own.pairs for own in profiles.values()):
        return
    from benchjson.render.page import comparison_page

    folder.mkdir(exist_ok=True)
    (folder / _PAGE).write_text(comparison_page(comparison), "utf-8")
    for number, (key, row) in enumerate(rows.items(), 1):
        words = " ".join([row.benchmark, *(f"{axis}={value}" for axis, value in row.axes.items())])
        name = re.sub(r"[^\w=.]+", "-", words, flags=re.ASCII)[:100]
        for side, label in enumerate(("ref", "cmp")):
            own = [pair[side] for pair in profiles[key].pairs]
            if not profiles[key].of_kernels and any(profile.functions for profile in own):
                (folder / f"{number}-{name}.{label}.prof").write_bytes(pstats_bytes(own))
