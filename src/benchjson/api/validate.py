"""`benchjson.validate`."""

import os
import re

from benchjson.analysis.validation import Problem, Validation
from benchjson.api.inputs import PathLike, default_paths, load, skip_notice
from benchjson.api.parallel import map_in_order
from benchjson.errors import InputError, NotAResultError
from benchjson.results import sidecars
from benchjson.results.discovery import Candidate, file_sizes, find_candidates, printable_path
from benchjson.results.reader import read_nvbench_root
from benchjson.results.validation import check_root
from benchjson.results.view import benchmark_views


def validate(*paths: PathLike, jobs: int | None = None, progress: bool = False) -> Validation:
    """Check files and directories. A damaged file is a finding; a missing one raises."""
    warnings: list[str] = []
    candidates: list[Candidate] = []
    for path in default_paths(paths, warnings):
        if not os.path.exists(path):
            raise InputError(f"{path}: No such file or directory; check the path")
        candidates += find_candidates(path)
    outcomes = map_in_order(_check, candidates, file_sizes(candidates), jobs, progress)
    files, problems = [], []
    for candidate, outcome in zip(candidates, outcomes, strict=True):
        if isinstance(outcome, NotAResultError):
            warnings.append(printable_path(skip_notice(outcome)))
        else:
            files.append(printable_path(candidate.path))
            problems += outcome
    if not files:
        raise InputError(f"{', '.join(map(str, paths))}: no result files here; check the path")
    return Validation(not problems, files, problems, warnings)


def _check(candidate: Candidate) -> list[Problem] | NotAResultError:
    path, name = candidate.path, printable_path(candidate.path)
    try:
        if (root := read_nvbench_root(path)) is not None:
            return [Problem(name, *finding) for finding in check_root(path, root)]
        # Another tool's file has no schema but its reader.
        for view in (view for _, _, views in benchmark_views(path, load(path)) for view in views):
            for tag in sidecars.KINDS:
                sidecars.find_sidecar(view, tag)
        return []
    except InputError as error:
        if isinstance(error, NotAResultError) and not candidate.named:
            return error
        message = printable_path(str(error).removeprefix(f"{path}:").strip())
        place = re.search(r"(?: - at)? `(\$(?:\.\w+|\[[\d.]+\])*)`", message)
        if place and place[0].startswith(" - at"):
            message = message.replace(place[0], "")
        return [Problem(name, place[1] if place else "$", re.sub(r"^(?=\d)", "line ", message))]
