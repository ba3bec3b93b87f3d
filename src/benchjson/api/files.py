"""`benchjson.validate`, `benchjson.convert` and `benchjson.merge`. Each loads only its own code."""

import os
from functools import partial
from typing import TYPE_CHECKING, Literal

from benchjson.errors import UsageError
from benchjson.options import check_choice
from benchjson.paths import PathLike, path_text
from benchjson.results.inputs import Reader
from benchjson.results.selection import Selection
from benchjson.results.writer import check_writable, write_text

if TYPE_CHECKING:
    from benchjson.render.validation import ValidationReport
    from benchjson.results.convert import Converted
    from benchjson.results.merge import Merged


def validate(
    *paths: PathLike, jobs: int | None = None, progress: bool = False
) -> "ValidationReport":
    """Check files and directories. A damaged file is a finding; a missing one raises."""
    from benchjson.render.validation import ValidationReport
    from benchjson.results.validation import check_file

    reader = Reader(jobs, progress)
    checked = reader.each(paths, check_file)
    problems = [problem for _, own in checked for problem in own]
    files = [name for name, _ in checked]
    return ValidationReport(not problems, files, problems, reader.warnings.texts())


def convert(
    *paths: PathLike,
    output: PathLike | None = None,
    format: Literal["json", "csv"] | None = None,
    cpu_as_gpu: bool = False,
    force: bool = False,
) -> "Converted":
    """Write results of any format as current nvbench JSON, or as one tidy CSV.

    The default format follows `output`'s suffix. As JSON, a directory needs a directory.
    """
    from benchjson.results.convert import Converted, convert_files

    check_choice("format", format, ("json", "csv"))
    target, reader = path_text(output), Reader()
    if format == "json" or not (format or (target or "").lower().endswith(".csv")):
        return convert_files(paths, target, cpu_as_gpu, force, reader)
    from benchjson.analysis.tables import file_tables, select_tables
    from benchjson.render.report import csv_text
    from benchjson.render.tables import tidy_sheet

    if target:
        check_writable(target, force)
    files = reader.results(paths, partial(file_tables, with_hidden=True), with_labels=True)
    text = csv_text(tidy_sheet(select_tables(files, Selection(), reader.warnings).tables))
    if target:
        write_text(target, text)
    return Converted([target] if target else [], None if target else text, reader.warnings.texts())


def merge(
    *paths: PathLike,
    output: PathLike,
    allow_missing: bool = False,
    mix_commits: bool = False,
    force: bool = False,
) -> "Merged":
    """Join shards into a whole run, and repeats of a state into its replicates."""
    from benchjson.results.merge import merge_files

    if not paths:
        raise UsageError("name the files or directories to merge")
    check_writable(os.fspath(output), force)
    return merge_files(paths, os.fspath(output), allow_missing, mix_commits, Reader())
