"""`benchjson.report`."""

from typing import Any

from msgspec.structs import replace

from benchjson.analysis.comparison import Comparison
from benchjson.analysis.history.values import History
from benchjson.api.compare import compare
from benchjson.api.history import USING_ALL, read_history
from benchjson.api.inputs import PathLike, path_text
from benchjson.api.outputs import check_writable, write_text
from benchjson.errors import UsageError
from benchjson.render.page.comparison import comparison_page
from benchjson.render.page.history import history_page

_ONLY_FOR_COMPARISONS = ("same_within", "ignore_devices")


def report(
    *paths: PathLike, output: PathLike | None = None, **options: Any
) -> Comparison | History:
    """Two paths give a comparison, and any other number a history. `output` gets it as a page.

    `options` are those of `compare`, or of `history`.
    """
    target = path_text(output)
    if target is not None:
        # Only a page is replaced unasked, so that a slip cannot cost a result.
        if not target.lower().endswith((".html", ".htm")):
            raise UsageError(f"{target}: a page's name must end in .html; for text, add --format")
        check_writable(target, force=True)
    if len(paths) == 2:
        comparison = compare(*paths, **options)
        if target:
            write_text(target, comparison_page(comparison))
        return comparison
    for name in _ONLY_FOR_COMPARISONS:
        if options.pop(name, None):
            raise UsageError(
                f"--{name.replace('_', '-')} is for a comparison, which takes two paths"
            )
    history, series = read_history(paths, **options)
    if target:
        notes = [warning for warning in history.warnings if warning != USING_ALL]
        write_text(target, history_page(replace(history, warnings=notes), series))
    return history
