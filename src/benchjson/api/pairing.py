"""Which file of ref is compared with which file of cmp."""

import os
from collections import Counter

from benchjson.analysis.matching import FilePair, StateKey, keyed
from benchjson.analysis.observations import Observations
from benchjson.api.inputs import Reader, check_holds_results, skip_notice
from benchjson.errors import InputError, NotAResultError, NothingToCompareError, UsageError
from benchjson.results.discovery import RESULTS_DIRECTORY, Candidate, find_candidates

Outcome = Observations | NotAResultError | None


def read_pairs(
    ref: str | None, cmp: str | None, reader: Reader[Observations], warnings: list[str]
) -> tuple[str, str, list[FilePair]]:
    """The two paths that were used, and their files. A missing side comes from results/."""
    if ref is None and cmp is not None:
        raise UsageError("cmp was given without ref; give both, only ref, or neither")
    if ref is None or cmp is None:
        ref, cmp = _from_results_directory(ref, reader)
        warnings.append(f"using {ref} as ref and {cmp} as cmp")
    for path in (ref, cmp):
        if not os.path.exists(path):
            raise InputError(f"{path}: No such file or directory; check the path")
    if os.path.isdir(ref) and not os.path.isdir(cmp):
        ref = _namesake(cmp, ref)
    elif os.path.isdir(cmp) and not os.path.isdir(ref):
        cmp = _namesake(ref, cmp)

    ref_files, cmp_files = find_candidates(ref), find_candidates(cmp)
    outcomes = reader.read_each(ref_files + cmp_files)
    before, after = outcomes[: len(ref_files)], outcomes[len(ref_files) :]
    if os.path.isdir(ref):
        ref_names, cmp_names = _pairing_names(ref_files), _pairing_names(cmp_files)
    else:
        ref_names = cmp_names = [cmp_files[0].name]
    ref_by_name = dict(zip(ref_names, before, strict=True))
    cmp_by_name = dict(zip(cmp_names, after, strict=True))
    pairs = [
        _pair(name, ref_by_name.get(name), cmp_by_name.get(name), warnings)
        for name in sorted({*ref_names, *cmp_names})
    ]
    check_holds_results(ref, before)
    check_holds_results(cmp, after)
    return ref, cmp, [pair for pair in pairs if pair.ref or pair.cmp]


def _pair(name: str, ref: Outcome, cmp: Outcome, warnings: list[str]) -> FilePair:
    for this, other in ((ref, cmp), (cmp, ref)):
        if isinstance(this, NotAResultError):
            if isinstance(other, Observations):
                raise InputError(f"{this}, but {other.path} is a result; run it again")
            warnings.append(skip_notice(this))
    return FilePair(
        name,
        ref if isinstance(ref, Observations) else None,
        cmp if isinstance(cmp, Observations) else None,
    )


def _pairing_names(files: list[Candidate]) -> list[str]:
    """An archived a.json.gz meets a fresh a.json, unless its own side has both."""
    plain = [file.name.removesuffix(".gz") for file in files]
    uses = Counter(plain)
    return [name if uses[name] == 1 else f.name for name, f in zip(plain, files, strict=True)]


def _namesake(file: str, directory: str) -> str:
    path = os.path.join(directory, os.path.basename(file))
    if not os.path.isfile(path):
        raise UsageError(
            f"{directory} is a directory without a {os.path.basename(file)} to compare with "
            f"{file}; give two files or two directories"
        )
    return path


def _from_results_directory(ref: str | None, reader: Reader[Observations]) -> tuple[str, str]:
    """The newest run, and the newest earlier one that holds all its states, or else the most."""
    runs = iter(reader.newest_runs())
    newest, observations = next(runs)
    if ref is not None:
        if os.path.exists(ref) and os.path.samefile(ref, newest.path):
            raise UsageError(f"{ref} is itself the newest run; name the file to compare it with")
        return ref, newest.path
    wanted = _identities(observations)
    best, most_shared = None, 0
    for earlier, observations in runs:
        shared = 0 if observations.unfinished else len(wanted & _identities(observations))
        if shared > most_shared:
            best, most_shared = earlier, shared
        if best and shared == len(wanted):
            break
    if best is None:
        raise NothingToCompareError(
            f"no earlier run in {RESULTS_DIRECTORY}/ holds the states of {newest.path}; "
            "run the benchmarks again, or name two files"
        )
    return best.path, newest.path


def _identities(file: Observations) -> set[tuple[str, StateKey]]:
    return {
        (file.device_name(state.device_id), (*key[:2], 1))
        for key, state in keyed(file.states).items()
    }
