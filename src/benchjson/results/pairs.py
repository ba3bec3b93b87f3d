"""Which file of ref is compared with which file of cmp, and reading the two."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import zip_longest
from typing import NamedTuple, TypeVar

from msgspec import Struct

from benchjson.errors import (
    InputError,
    NotAResultError,
    NothingToCompareError,
    UsageError,
    Warnings,
)
from benchjson.results.identity import match_devices
from benchjson.results.inputs import (
    RESULTS_DIRECTORY,
    Candidate,
    Reader,
    check_exists,
    file_sizes,
    find_candidates,
    newest_runs,
    read_reduced,
    unless_unrelated,
)
from benchjson.results.metrics import Metric, parse_metric
from benchjson.results.observations import Detail, Observations, observe, observe_each
from benchjson.results.parallel import map_in_order

Kept = TypeVar("Kept")
_Outcome = list[Observations] | NotAResultError | None


class FilePair(Struct):
    name: str
    ref: Observations | None
    cmp: Observations | None
    alone: bool = True  # no other pair is read with it


class _Files(NamedTuple):
    name: str
    ref: Candidate | None
    cmp: Candidate | None


def choose_sides(ref: str | None, cmp: str | None, warnings: Warnings) -> tuple[str, str]:
    """Two files or two directories. A missing side comes from results/."""
    if ref is None and cmp is not None:
        raise UsageError("cmp was given without ref; give both, only ref, or neither")
    if ref is None or cmp is None:
        ref, cmp = _from_results_directory(ref)
        warnings.add("default input", f"using {ref} as ref and {cmp} as cmp")
    for path in (ref, cmp):
        check_exists(path)
    if os.path.isdir(ref) == os.path.isdir(cmp):
        return ref, cmp
    folder, file = (ref, cmp) if os.path.isdir(ref) else (cmp, ref)
    if os.path.samefile(other := _namesake(file, folder), file):
        raise UsageError(f"{file} is in {folder}, so it would meet itself; name two files")
    return (other, cmp) if folder == ref else (ref, other)


def read_pairs(
    ref: str,
    cmp: str,
    metrics: Sequence[Metric],
    reduce: Callable[[FilePair], Kept],
    reader: Reader,
) -> list[list[Kept]]:
    """For each metric, what `reduce` makes of each pair and of each file that only one side has."""
    before, after = _by_name(ref), _by_name(cmp)
    if not os.path.isdir(ref):
        before = dict(zip(after, before.values(), strict=True))
    pairs = [_Files(name, before.get(name), after.get(name)) for name in sorted(before | after)]
    # The processes share out the pairs, or else the two files of the only one.
    read = partial(_read_pair, metrics, reduce, reader if len(pairs) == 1 else None)
    sizes = [sum(file_sizes(files[1:])) for files in pairs]
    done = map_in_order(read, pairs, sizes, reader.jobs, reader.progress)
    for side, path in enumerate((ref, cmp)):
        reader.note_unrelated(path, [found[side] for found, _ in done if found[side]])
    return [[kept[number] for _, kept in done if kept] for number in range(len(metrics))]


def _read_pair(
    metrics: Sequence[Metric],
    reduce: Callable[[FilePair], Kept],
    alone: Reader | None,
    files: _Files,
) -> tuple[list[object], list[Kept]]:
    """For each side, whether it has a result or why not; and what is kept of the two."""

    def read_both(detail: Detail) -> list[_Outcome]:
        read, both = partial(_read_side, metrics, detail), files[1:]
        if alone:
            return map_in_order(read, both, file_sizes(both), alone.jobs, alone.progress)
        return list(map(read, both))

    # Each state is read for its best source only, unless the other side may lack that.
    is_pipe = any(file and file.named and not os.path.isfile(file.path) for file in files[1:])
    once = is_pipe or len(metrics) > 1  # a pipe cannot be read twice
    outcomes = read_both("every source" if once else "evidence")
    if not once and _sources_differ(*outcomes):
        outcomes = read_both("every source")
    for this, other in (outcomes, outcomes[::-1]):
        if isinstance(this, NotAResultError) and isinstance(other, list):
            raise InputError(f"{this}, but {other[0].path} is a result; run it again")
    refs, cmps = (side if isinstance(side, list) else [] for side in outcomes)
    kept = [reduce(FilePair(files.name, a, b, bool(alone))) for a, b in zip_longest(refs, cmps)]
    return [isinstance(side, list) or side for side in outcomes], kept


def _read_side(metrics: Sequence[Metric], detail: Detail, file: Candidate | None) -> _Outcome:
    with_labels = any(metric.needs_labels for metric in metrics)
    read = partial(read_reduced, partial(observe_each, metrics, detail), with_labels)
    return unless_unrelated(read, file) if file else None


def _sources_differ(ref: _Outcome, cmp: _Outcome) -> bool:
    def sources(side: Observations) -> list[object]:
        return [(s.benchmark, s.axes, [e.source for e in s.estimates]) for s in side.states]

    if not (isinstance(ref, list) and isinstance(cmp, list)):
        return False
    return len(ref[0].units | cmp[0].units) > 1 and sources(ref[0]) != sources(cmp[0])


def _by_name(path: str) -> dict[str, Candidate]:
    """An archived a.json.gz meets a fresh a.json, unless its own side has both."""
    files = find_candidates(path)
    uses = Counter(plain := [file.name.removesuffix(".gz") for file in files])
    return {
        name if uses[name] == 1 and not file.named else file.name: file
        for name, file in zip(plain, files, strict=True)
    }


def _namesake(file: str, directory: str) -> str:
    path = os.path.join(directory, os.path.basename(file))
    if not os.path.isfile(path):
        raise UsageError(
            f"{directory} is a directory without a {os.path.basename(file)} to compare with "
            f"{file}; give two files or two directories"
        )
    return path


def _from_results_directory(ref: str | None) -> tuple[str, str]:
    """The newest run, and the newest earlier one that holds all its states, or else the most."""
    runs = newest_runs(
        partial(read_reduced, partial(observe, parse_metric(None), "figures"), False)
    )
    _, newest = next(runs)
    if ref is not None:
        if os.path.exists(ref) and os.path.samefile(ref, newest.path):
            raise UsageError(f"{ref} is itself the newest run; name the file to compare it with")
        return ref, newest.path
    wanted = {state.key for state in newest.states}
    best, most_shared = None, 0
    for _, run in runs:
        ids = match_devices(newest.devices, run.devices)
        own = (state.key.on(ids[state.device_id]) for state in run.states if state.device_id in ids)
        if not run.unfinished and (shared := len(wanted.intersection(own))) > most_shared:
            best, most_shared = run.path, shared
        if best and most_shared == len(wanted):
            break
    if best is None:
        raise NothingToCompareError(
            f"no earlier run in {RESULTS_DIRECTORY}/ holds the states of {newest.path}; "
            "run the benchmarks again, or name two files"
        )
    return best, newest.path
