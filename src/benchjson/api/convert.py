"""`benchjson.convert`."""

import os
from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct

from benchjson.analysis.tables import file_tables, select_tables
from benchjson.api.inputs import PathLike, Reader, default_paths, load, path_text, skip_notice
from benchjson.api.outputs import check_writable, write_text, writing
from benchjson.api.parallel import map_in_order
from benchjson.errors import InputError, NotAResultError, UsageError
from benchjson.render.result_text import tidy_sheet
from benchjson.render.table import csv_table
from benchjson.results import tags
from benchjson.results.discovery import Candidate, file_sizes, find_candidates
from benchjson.results.export import Export
from benchjson.results.reader import read_nvbench_root
from benchjson.results.selection import Selection
from benchjson.results.unknown_fields import with_unknown_fields
from benchjson.results.writer import write_result


class Converted(Struct):
    files: list[str]  # those written
    text: str | None  # only without `output`
    warnings: list[str]


def convert(
    *paths: PathLike,
    output: PathLike | None = None,
    format: Literal["json", "csv"] | None = None,
    cpu_as_gpu: bool = False,
    force: bool = False,
) -> Converted:
    """Write results of any format as current nvbench JSON, or as one tidy CSV.

    The default format follows `output`'s suffix. As JSON, a directory needs a directory.
    """
    target = path_text(output)
    format = format or ("csv" if target and target.lower().endswith(".csv") else "json")
    if format not in ("json", "csv"):
        raise UsageError(f"format is {format!r}; choose json or csv")
    done = Converted([], None, [])
    sources = default_paths(paths, done.warnings)
    if format == "csv":
        _to_csv(sources, target, force, done)
    elif len(sources) == 1 and not any(map(_is_directory, (sources[0], target or ""))):
        if target:
            check_writable(target, force)
        _to_json(sources[0], target, cpu_as_gpu, done)
    else:
        _to_directory(sources, target, cpu_as_gpu, force, done)
    done.warnings = list(dict.fromkeys(done.warnings))
    return done


def _is_directory(path: str) -> bool:
    return os.path.isdir(path) or path.endswith(("/", os.sep))


def _to_csv(sources: list[str], target: str | None, force: bool, done: Converted) -> None:
    if target:
        check_writable(target, force)
    files = Reader(partial(file_tables, with_hidden=True), True).read_paths(sources, done.warnings)
    text = csv_table(tidy_sheet(select_tables(files, Selection(), done.warnings)))
    if target:
        write_text(target, text)
        done.files.append(target)
    else:
        done.text = text


def _to_directory(
    sources: list[str], directory: str | None, cpu_as_gpu: bool, force: bool, done: Converted
) -> None:
    if directory is None or (
        directory.lower().endswith((".json", ".gz")) and not os.path.isdir(directory)
    ):
        raise UsageError(
            "several inputs need -o DIRECTORY; name one file's output with -o, "
            "or join files with bench-json merge"
        )
    candidates = [candidate for source in sources for candidate in find_candidates(source)]
    targets = [os.path.join(directory, c.name.removesuffix(".gz")) for c in candidates]
    if len(set(targets)) < len(targets):
        twice = next(target for target in targets if targets.count(target) > 1)
        raise UsageError(f"two inputs would be written to {twice}; convert them one at a time")
    for target in targets:
        check_writable(target, force)
    jobs = list(zip(candidates, targets, strict=True))
    for own in map_in_order(
        partial(_one_of_many, cpu_as_gpu), jobs, file_sizes(candidates), None, False
    ):
        done.files += own.files
        done.warnings += own.warnings
    if not done.files:
        raise InputError(f"{', '.join(sources)}: no result files here; check the path")


def _one_of_many(cpu_as_gpu: bool, job: tuple[Candidate, str]) -> Converted:
    done, (candidate, target) = Converted([], None, []), job
    try:
        _to_json(candidate.path, target, cpu_as_gpu, done)
    except NotAResultError as error:
        if candidate.named:
            raise
        done.warnings.append(skip_notice(error))
    return done


def _to_json(source: str, target: str | None, cpu_as_gpu: bool, done: Converted) -> None:
    result = load(source)
    export = Export(source, target, cpu_as_gpu)
    with writing(target or "the output"):
        prepared = export.prepare(result)
        # A pipe cannot be read twice.
        original = read_nvbench_root(source) if os.path.isfile(source) else None
        content = prepared if original is None else with_unknown_fields(prepared, original)
        if target:
            write_result(target, content)
            done.files.append(target)
        else:
            done.text = msgspec.json.encode(content).decode() + "\n"
    if export.lost_samples:
        cause = "are missing or of the wrong size" if target else "are written only with -o"
        done.warnings.append(f"{source}: {export.lost_samples} sample sidecar(s) {cause}")
    found = {
        s.tag for b in result.benchmarks or () for t in b.states or () for s in t.summaries or ()
    }
    if f"{tags.CPU_ONLY}/mean" in found and tags.CPU_AS_GPU not in found:
        done.warnings.append("nvbench's comparers show CPU times only if you add --cpu-as-gpu")
