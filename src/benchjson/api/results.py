"""`benchjson.load`, `benchjson.to_text` and `benchjson.to_records`."""

import os
from typing import Any

from benchjson.errors import UsageError
from benchjson.options import check_count
from benchjson.paths import PathLike
from benchjson.render.report import Format, Report
from benchjson.results.model import Result, Summary
from benchjson.results.reader import read_result


def load(path: PathLike) -> Result[Summary]:
    """Read one result file, in any supported format, into the typed model."""
    return read_result(os.fspath(path), Summary)


def to_text(
    report: Report,
    format: Format = "markdown",
    *,
    color: bool = False,
    split_axes: bool = False,
    verbose: bool = False,
    width: int | None = None,
) -> str:
    """A report as the commands print it. "html" is the fragment that a notebook shows.

    "text" fits `width`, which is the terminal's unless given.
    """
    check_count("width", width)
    return "".join(_checked(report).pieces(format, color, split_axes, verbose, width))


def to_records(report: Report) -> list[dict[str, Any]]:
    """The rows of a report's CSV, as dicts for `pandas.DataFrame` or `polars.DataFrame`."""
    return _checked(report).to_records()


def _checked(report: object) -> Report:
    if not isinstance(report, Report):
        raise UsageError(f"a {type(report).__name__} is not a report")
    return report
