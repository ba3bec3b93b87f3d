"""`benchjson.history` and `benchjson.report`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, cast

from benchjson.analysis.circumstances import CommitLabel
from benchjson.analysis.history import make_history
from benchjson.analysis.rules import Rules
from benchjson.analysis.series import Series, run_figures
from benchjson.api.compare import read_comparison
from benchjson.errors import UsageError
from benchjson.options import StepOptions, VerdictOptions, check_names
from benchjson.paths import PathLike, path_text
from benchjson.render.comparison import ComparisonReport
from benchjson.render.history import HistoryReport
from benchjson.render.page import comparison_page, history_page
from benchjson.results.inputs import RESULTS_DIRECTORY, Reader
from benchjson.results.privacy import clean_text
from benchjson.results.writer import check_writable, write_text

if TYPE_CHECKING:
    from typing_extensions import Unpack


def history(
    *paths: PathLike,
    jobs: int | None = None,
    progress: bool = False,
    **options: "Unpack[StepOptions]",
) -> HistoryReport:
    """Put the runs in files and directories in order, and find where each state changed.

    `options` are `metric`, `higher_is_better`, `min_change`, `config`, `benchmarks` and `axes`,
    as for `compare`.
    """
    check_names(options, StepOptions)
    return read_history(paths, Rules(cast(VerdictOptions, options)), Reader(jobs, progress))[0]


def report(
    *paths: PathLike,
    output: PathLike | None = None,
    jobs: int | None = None,
    progress: bool = False,
    **options: "Unpack[VerdictOptions]",
) -> ComparisonReport | HistoryReport:
    """Two paths give a comparison, and any other number a history. `output` gets it as a page.

    `options` are those of `compare`, or of `history`.
    """
    check_names(options, VerdictOptions)
    target, rules, reader = path_text(output), Rules(options), Reader(jobs, progress)
    if target is not None:
        # Only a page is replaced unasked, so that a slip cannot cost a result.
        if not target.lower().endswith((".html", ".htm")):
            raise UsageError(f"{target}: a page's name must end in .html; for text, add --format")
        check_writable(target, force=True)
    if len(paths) == 2:
        comparison = read_comparison(paths[0], paths[1], rules, reader)
        if target:
            write_text(target, comparison_page(comparison))
        return comparison
    for name, value in options.items():
        if value and name not in StepOptions.__annotations__:
            flag = f"--{name.replace('_', '-')}"
            raise UsageError(f"{flag} is for a comparison, which takes two paths")
    found, series = read_history(paths, rules, reader)
    if target:
        notes = reader.warnings.texts(without="default input")
        write_text(target, history_page(found, series, notes))
    return found


def read_history(
    paths: Sequence[PathLike], rules: Rules, reader: Reader
) -> tuple[HistoryReport, list[Series]]:
    if len(rules.metrics) > 1:
        reader.warnings.add("left out", f"a history follows one metric, here {rules.metric.name}")
    if not paths:
        reader.warnings.add("default input", f"using all of {RESULTS_DIRECTORY}/")
    reduce = partial(run_figures, rules.metric, {})
    runs = reader.results(paths or [RESULTS_DIRECTORY], reduce, rules.metric.needs_labels)
    found, series = make_history(runs, rules, reader.warnings, _commits_in_local_git)
    return HistoryReport.of(found), series


def _commits_in_local_git(after: str, last: str) -> list[CommitLabel]:
    from benchjson.sides.git import GitError, is_ancestor, list_commits

    try:
        found = list_commits(".", after, last) if is_ancestor(".", after, last) else []
    except GitError:
        return []
    return [CommitLabel(commit.hash, clean_text(commit.subject)) for commit in found]
