"""Which runs may be merged, and writing them as one file."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from functools import cache, partial

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from benchjson import __version__
from benchjson.errors import UsageError, Warnings, some_of
from benchjson.paths import PathLike
from benchjson.results.export import Export, complete_outline
from benchjson.results.identity import StateKey
from benchjson.results.inputs import Candidate, Reader
from benchjson.results.joining import JoinedRuns, PackedRun, PackedState, pack_run
from benchjson.results.json_text import decode_file
from benchjson.results.model import (
    BENCHJSON_FORMAT,
    MAX_SHARDS,
    Benchmark,
    Meta,
    Result,
    RunInfo,
    Summary,
)
from benchjson.results.parallel import stream_in_order
from benchjson.results.privacy import clean_outline, clean_summaries, clean_text
from benchjson.results.reader import read_result
from benchjson.results.unknown import Unknown, decode_whole, unknown_fields, with_unknown
from benchjson.results.view import StateView
from benchjson.results.writer import write_json, writing

_STATES_PER_TASK = 50
_BYTES_LIKE_A_STATE = 40 << 10  # of JSON, in the time that they take


class Merged(Struct):
    path: str
    inputs: list[str]
    states: int
    repeated: int  # states that more than one input has
    warnings: list[str]


def merge_files(
    paths: Sequence[PathLike], target: str, allow_missing: bool, mix_commits: bool, reader: Reader
) -> Merged:
    warnings = reader.warnings
    # An earlier output that lies among the inputs is being replaced, and is no input itself.
    earlier = {os.path.realpath(target)} - {os.path.realpath(path) for path in paths}
    found = reader.each(paths, _read_run)
    parts = _each_run_once([p for p in found if os.path.realpath(p.path) not in earlier], warnings)
    _check_commits(parts, mix_commits, warnings)
    gaps = _missing_shards(parts) + [
        f"{p.path} is unfinished" for p in parts if not p.info.complete
    ]
    if gaps and not allow_missing:
        raise UsageError(f"{'; '.join(gaps)}; finish the runs, or pass --allow-missing")
    for gap in gaps:
        warnings.add("unfinished run", f"{gap}, so the result is marked unfinished")
    joined = JoinedRuns(parts)
    repeated = [repeats for repeats in joined.states.values() if len(repeats) > 1]
    _note_differences(parts, repeated, warnings)
    version = (parts[0].result.meta or Meta()).version
    meta = Meta(["bench-json", "merge"], version, _joined_info(parts, not gaps))
    with writing(target):
        write_json(target, _pieces(joined, meta, [part.unknown for part in parts], target))
    inputs = [part.path for part in parts]
    return Merged(target, inputs, len(joined.states), len(repeated), warnings.texts())


def _read_run(file: Candidate) -> PackedRun:
    result, plain, _ = decode_file(file.path, partial(decode_whole, file.path))
    clean_outline(result)
    if plain is None:
        return pack_run(file.path, _with_model_outline(result))
    outside = unknown_fields(result, plain)
    inside = [
        unknown_fields(state, own)
        for benchmark, entry in zip(result.benchmarks or (), plain["benchmarks"] or (), strict=True)
        for state, own in zip(benchmark.states or (), entry["states"] or (), strict=True)
    ]
    run = pack_run(file.path, result)
    run.unknown = outside
    for packed, found in zip(run.states, inside, strict=True):
        packed.unknown = found or None
    return run


def _with_model_outline(result: Result[Summary]) -> Result[Summary]:
    """`decode_whole` makes types of its own, which cannot be sent to another process."""
    benchmarks = result.benchmarks or []
    bare = replace(result, benchmarks=[replace(benchmark, states=None) for benchmark in benchmarks])
    outline = msgspec.convert(msgspec.to_builtins(bare), Result[Summary])
    for own, benchmark in zip(outline.benchmarks or (), benchmarks, strict=True):
        own.states = benchmark.states
    return outline


def _pieces(joined: JoinedRuns, meta: Meta, unknown: list[Unknown], target: str) -> Iterator[bytes]:
    """The JSON in order, so that it is never in memory whole."""
    outline, export = complete_outline(joined.outline(meta)), Export(target, target)
    benchmarks, tasks = outline.benchmarks or [], []
    plain = with_unknown(msgspec.to_builtins(outline), unknown)
    for entry in plain["benchmarks"]:
        entry["states"] = [Raw(b"\0")]  # no JSON holds this byte
    *openings, closing = msgspec.json.encode(plain).split(b"\0")
    for opening, benchmark, keys in zip(openings, benchmarks, joined.keys, strict=True):
        labels = {id(s.labels): s.labels for key in keys for _, s in joined.states[key]}
        walltimes = export.walltimes_of(labels.values())
        for start in range(0, len(keys), _STATES_PER_TASK):
            own = keys[start : start + _STATES_PER_TASK]
            tasks.append((b"," if start else opening, benchmark, own, walltimes))

    text = cache(clean_text)

    def encode(task: tuple[bytes, Benchmark[Summary], list[StateKey], list[str]]) -> bytes:
        before, benchmark, keys, walltimes = task
        states = list(map(joined.state, keys))
        for state in states:
            export.rewrite(StateView(target, benchmark, state), walltimes)
            clean_summaries(state, text)
        whole = [
            with_unknown(state, [packed.unknown for _, packed in joined.states[key]])
            for key, state in zip(keys, states, strict=True)
        ]
        return before + msgspec.json.encode(whole)[1:-1]

    sizes = [len(task[2]) * _BYTES_LIKE_A_STATE for task in tasks]
    yield from stream_in_order(encode, tasks, sizes, os.path.dirname(os.path.realpath(target)))
    yield closing


def _each_run_once(parts: list[PackedRun], warnings: Warnings) -> list[PackedRun]:
    """A run that counted twice would seem to agree with itself."""
    merged = {run for part in parts for run in part.info.merged or ()}
    for part in parts if merged else ():
        if not part.result.info and os.path.isfile(part.path):  # 0.2.0's files know it by this id
            whole = msgspec.json.encode(read_result(part.path, Summary))
            if (run := hashlib.sha256(whole).hexdigest()[:12]) in merged:
                part.info.run = run
    holders: dict[str, PackedRun] = {}
    kept = []
    for part in parts:
        runs = part.info.merged or [part.info.run]
        other = next((holders[run] for run in runs if run in holders), None)
        if other is None:
            holders |= dict.fromkeys(runs, part)
            kept.append(part)
        elif other.info.side != part.info.side:
            raise UsageError(
                f"{other.path} and {part.path} are two sides of bench-ab; merge each side apart"
            )
        elif (other.info.merged or [other.info.run], other.info.complete) == (
            runs,
            part.info.complete,
        ):
            warnings.add("skipped file", f"skipped {part.path}: it is the same run as {other.path}")
        else:
            raise UsageError(
                f"{other.path} and {part.path} hold the same run; leave one of them out"
            )
    if not kept:
        raise UsageError("there is nothing to merge but the output itself")
    return kept


def _check_commits(parts: list[PackedRun], allowed: bool, warnings: Warnings) -> None:
    commits = {part.info.commit: part.path for part in reversed(parts) if part.info.commit}
    if len(commits) > 1:
        which = some_of(f"{commit[:10]} ({path})" for commit, path in reversed(commits.items()))
        if not allowed:
            raise UsageError(
                f"the runs are of different commits: {which}; --mix-commits merges them anyway"
            )
    elif dirty := [part.path for part in parts if part.info.dirty]:
        warnings.add(
            "provenance", f"{some_of(dirty)}: measured with uncommitted changes, which may differ"
        )


def _missing_shards(parts: list[PackedRun]) -> list[str]:
    splits: dict[tuple[int, str], set[int]] = {}
    for shard in filter(None, (part.info.shard for part in parts)):
        splits.setdefault((shard.count, shard.split), set()).add(shard.index)
    gaps = [
        f"missing shards: {some_of(f'{n}/{count}' for n in absent)}"
        for (count, _), present in splits.items()
        if (absent := [n for n in range(1, min(count, MAX_SHARDS) + 1) if n not in present])
    ]
    if gaps and len(splits) > 1:
        gaps[-1] += " (the shards came from different states, counts or --balance files)"
    return gaps


def _note_differences(
    parts: list[PackedRun], repeated: list[list[tuple[PackedRun, PackedState]]], warnings: Warnings
) -> None:
    if len({tuple(sorted(p.info.versions.items())) for p in parts if p.info.versions}) > 1:
        warnings.add("provenance", "the runs used different versions of Python or its libraries")
    programs = {
        part.path: os.path.basename(part.result.meta.argv[0])
        for part in parts
        if part.info.source == "nvbench" and part.result.meta and part.result.meta.argv
    }
    for repeats in repeated if len(set(programs.values())) > 1 else ():
        if len(names := {programs[run.path] for run, _ in repeats if run.path in programs}) > 1:
            name, which = repeats[0][1].key.benchmark, some_of(sorted(names))
            warnings.add("provenance", f"pooled {name!r} from different programs: {which}")
            break
    for part in parts:
        if part.lost_sidecars:
            text = f"{part.path}: sample sidecars are missing, so those states keep no samples"
            warnings.add("missing samples", text)


def _joined_info(parts: list[PackedRun], complete: bool) -> RunInfo:
    """What all the runs agree on."""
    infos = [part.info for part in parts]
    runs = [run for info in infos for run in info.merged or [info.run]]
    differing = {
        name: None
        for name in RunInfo.__struct_fields__
        if any(getattr(info, name) != getattr(infos[0], name) for info in infos)
    }
    own = {
        "format": BENCHJSON_FORMAT,
        "version": __version__,
        "run": hashlib.sha256(" ".join(sorted(runs)).encode()).hexdigest()[:12],
        "complete": complete,
        "started": min(filter(None, (info.started for info in infos)), default=None),
        "dirty": any(info.dirty for info in infos) or infos[0].dirty,
        "threads": sorted({count for info in infos for count in info.threads or ()}) or None,
        "estimated_walltime": any(info.estimated_walltime for info in infos) or None,
        "shard": None,
        "merged": runs,
    }
    return replace(infos[0], **(differing | own))
