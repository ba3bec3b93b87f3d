"""`benchjson.merge`."""

import hashlib
import os

import msgspec
from msgspec import Struct
from msgspec.structs import replace

import benchjson
from benchjson.api.inputs import PathLike, Reader
from benchjson.api.outputs import check_writable, writing
from benchjson.errors import UsageError
from benchjson.results import sidecars
from benchjson.results.export import Export
from benchjson.results.model import BENCHJSON_FORMAT, MAX_SHARDS, Meta, Result, RunInfo, Summary
from benchjson.results.pooling import Pool, share_labels
from benchjson.results.selection import listing
from benchjson.results.view import benchmark_views


class Merged(Struct):
    path: str
    inputs: list[str]
    states: int
    repeated: int  # states that more than one input has
    warnings: list[str]


class _Part(Struct):
    path: str
    result: Result[Summary]
    info: RunInfo


def merge(
    *paths: PathLike,
    output: PathLike,
    allow_missing: bool = False,
    mix_commits: bool = False,
    force: bool = False,
) -> Merged:
    """Join shards into a whole run, and repeats of a state into its replicates."""
    target, warnings = os.fspath(output), list[str]()
    if not paths:
        raise UsageError("name the files or directories to merge")
    check_writable(target, force)
    found = Reader(_part, with_labels=True, jobs=1).read_paths(paths, warnings)
    named = {os.path.realpath(path) for path in paths}
    # An earlier output that lies among the inputs is being replaced, and is no input itself.
    earlier = {os.path.realpath(target)} - named
    parts = _each_run_once([p for p in found if os.path.realpath(p.path) not in earlier], warnings)
    _check_commits(parts, mix_commits, warnings)
    gaps = [
        *_missing_shards(parts),
        *(f"{p.path} is unfinished" for p in parts if not p.info.complete),
    ]
    if gaps and not allow_missing:
        raise UsageError(f"{'; '.join(gaps)}; finish the runs, or pass --allow-missing")
    warnings += [f"{gap}, so the result is marked unfinished" for gap in gaps]

    pool = Pool(with_samples=True)
    for part in parts:
        pool.add(part.path, part.result, part.info.run)
    warnings += _doubts(parts, pool)
    first = parts[0].result.meta or Meta()
    result = pool.result(
        Meta(["bench-json", "merge"], first.version, _joined_info(parts, not gaps))
    )
    with writing(target):
        Export(target, target).write(result)
    states = sum(len(benchmark.states or ()) for benchmark in result.benchmarks or ())
    return Merged(target, [part.path for part in parts], states, len(pool.repeated()), warnings)


def _part(path: str, result: Result[Summary]) -> _Part:
    share_labels(result)
    if result.info:
        return _Part(path, result, result.info)
    run = hashlib.sha256(msgspec.json.encode(result)).hexdigest()[:12]
    return _Part(
        path, result, RunInfo(BENCHJSON_FORMAT, benchjson.__version__, run, True, source="nvbench")
    )


def _each_run_once(parts: list[_Part], warnings: list[str]) -> list[_Part]:
    """A run that counted twice would seem to agree with itself."""
    holders: dict[str, _Part] = {}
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
            warnings.append(f"skipped {part.path}: it is the same run as {other.path}")
        else:
            raise UsageError(
                f"{other.path} and {part.path} hold the same run; leave one of them out"
            )
    if not kept:
        raise UsageError("there is nothing to merge but the output itself")
    return kept


def _check_commits(parts: list[_Part], allowed: bool, warnings: list[str]) -> None:
    commits = {part.info.commit: part.path for part in reversed(parts) if part.info.commit}
    if len(commits) > 1:
        which = listing(f"{commit[:10]} ({path})" for commit, path in reversed(commits.items()))
        if not allowed:
            raise UsageError(
                f"the runs are of different commits: {which}; --mix-commits merges them anyway"
            )
    elif dirty := [part.path for part in parts if part.info.dirty]:
        warnings.append(f"{listing(dirty)}: measured with uncommitted changes, which may differ")


def _missing_shards(parts: list[_Part]) -> list[str]:
    splits: dict[tuple[int, str], set[int]] = {}
    for shard in filter(None, (part.info.shard for part in parts)):
        splits.setdefault((shard.count, shard.split), set()).add(shard.index)
    gaps = [
        f"missing shards: {listing(f'{n}/{count}' for n in absent)}"
        for (count, _), present in splits.items()
        if (absent := [n for n in range(1, min(count, MAX_SHARDS) + 1) if n not in present])
    ]
    if gaps and len(splits) > 1:
        gaps[-1] += " (the shards were cut from different states, counts or --balance files)"
    return gaps


def _doubts(parts: list[_Part], pool: Pool) -> list[str]:
    doubts = []
    if len({tuple(sorted(p.info.versions.items())) for p in parts if p.info.versions}) > 1:
        doubts.append("the runs used different versions of Python or its libraries")
    programs = {
        part.path: os.path.basename(part.result.meta.argv[0])
        for part in parts
        if part.info.source == "nvbench" and part.result.meta and part.result.meta.argv
    }
    for repeats in pool.repeated():
        if len(names := {programs.get(repeat.view.path) for repeat in repeats} - {None}) > 1:
            name, which = repeats[0].view.benchmark.name, listing(sorted(map(str, names)))
            doubts.append(f"pooled {name!r} from different programs: {which}")
            break
    for part in parts:
        views = (view for _, _, own in benchmark_views(part.path, part.result) for view in own)
        if any(sidecars.describe_problem(view, tag) for view in views for tag in sidecars.KINDS):
            doubts.append(
                f"{part.path}: sample sidecars are missing, so those states keep no samples"
            )
    return doubts


def _joined_info(parts: list[_Part], complete: bool) -> RunInfo:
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
        "version": benchjson.__version__,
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
