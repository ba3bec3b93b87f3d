"""Any result as current nvbench JSON, with the fields that the model does not know."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from benchjson.errors import UsageError
from benchjson.paths import PathLike, is_directory
from benchjson.results.export import Export
from benchjson.results.inputs import Candidate, Reader, find_candidates
from benchjson.results.json_text import decode_file
from benchjson.results.privacy import clean_result, clean_unknown
from benchjson.results.unknown import decode_whole
from benchjson.results.writer import check_writable, write_result, writing


class Converted(Struct):
    files: list[str]  # those written
    text: str | None  # only without `output`
    warnings: list[str]


def convert_files(
    paths: Sequence[PathLike], output: str | None, cpu_as_gpu: bool, force: bool, reader: Reader
) -> Converted:
    sources = [os.fspath(path) for path in paths] or reader.results((), lambda path, _: path)
    files = [file for source in sources for file in find_candidates(source)]
    if len(sources) == 1 and not (is_directory(sources[0]) or is_directory(output or "")):
        targets = {files[0].real_path: output}
    elif output is None or (
        output.lower().endswith((".json", ".gz")) and not os.path.isdir(output)
    ):
        raise UsageError(
            "several inputs need -o DIRECTORY; name one file's output with -o, "
            "or join files with bench-json merge"
        )
    else:
        targets = {f.real_path: os.path.join(output, f.name.removesuffix(".gz")) for f in files}
    for target, uses in Counter(filter(None, targets.values())).items():
        if uses > 1:
            raise UsageError(f"two inputs would be written to {target}; convert them one at a time")
        check_writable(target, force)
    done = reader.each(sources, partial(_convert, targets, cpu_as_gpu))
    for text in (text for one in done for text in one.warnings):
        reader.warnings.add("export", text)
    return Converted([f for one in done for f in one.files], done[0].text, reader.warnings.texts())


def _convert(targets: Mapping[str, str | None], cpu_as_gpu: bool, file: Candidate) -> Converted:
    source, target, done = file.path, targets[file.real_path], Converted([], None, [])
    export = Export(source, target, cpu_as_gpu)

    result, original, export.writes_nulls = decode_file(source, partial(decode_whole, source))
    with writing(target or "the output"):
        content: Any = export.prepare(result)
        clean_result(content)
        if original is not None:
            content = _graft(msgspec.to_builtins(content), original)
        if target:
            write_result(target, content)
            done.files.append(target)
        else:
            done.text = msgspec.json.encode(content).decode() + "\n"
    if export.lost_samples:
        cause = "are missing or do not fit their states" if target else "are written only with -o"
        done.warnings.append(f"{source}: {export.lost_samples} sample sidecar(s) {cause}")
    if export.has_cpu_times:
        done.warnings.append("nvbench's comparers show CPU times only if you add --cpu-as-gpu")
    return done


def _graft(new: Any, old: Any) -> Any:
    """`new`, with every field of `old` that the model does not know."""
    if new == old:
        return old
    if isinstance(new, dict) and isinstance(old, dict):
        old |= {key: clean_unknown(key, old[key]) for key in old.keys() - new.keys()}
        for key, value in new.items():
            before = old.get(key)
            if before is None and key in old and value == [] and key != "devices":
                continue  # nvbench's own way to write an empty list
            old[key] = _graft(value, before) if isinstance(value, dict | list) else value
        return old
    if not (isinstance(new, list) and isinstance(old, list) and new and isinstance(new[0], dict)):
        return new
    if "tag" in new[0] and [s["tag"] for s in new] != [s["tag"] for s in old]:
        by_tag = {summary["tag"]: summary for summary in old}
        return [_graft(summary, by_tag.pop(summary["tag"], None)) for summary in new]
    return [*map(_graft, new, old), *new[len(old) :]]
