"""Checks that each side really ran its own code. A false SAME is the worst answer."""

import filecmp
import glob
import os
import re
import shutil
from collections.abc import Sequence

from benchjson.errors import SharedCodeError, Warnings, some_of
from benchjson.paths import is_inside
from benchjson.sides.relocation import Origins
from benchjson.sides.side import PLACEHOLDER, Side

_BENCHMARK_FOLDER = re.compile(r"(micro)?bench(es|marks?|marking)?|perf", re.IGNORECASE)
# Programs that run whatever they find in the working directory.
_LAUNCHER = re.compile(
    r"(python[\d.]*|pytest|(ba|z)?sh|c?make|ninja|bazel|cargo|go|bench-run)(\.exe)?"
)
_ESCAPE = "--trust-sides skips this check"


def helper_directories(files: Sequence[str], sides: Sequence[Side]) -> list[str]:
    """Folders such as benchmarks/, whose modules belong to the benchmarks and not to a side."""
    found = set()
    for file in map(os.path.realpath, files):
        for tree in {side.original for side in sides if is_inside(file, side.original)}:
            folders = os.path.relpath(file, tree).split(os.sep)[:-1]
            depth = next((n for n, f in enumerate(folders, 1) if _BENCHMARK_FOLDER.fullmatch(f)), 0)
            if depth:
                found.add(os.path.join(tree, *folders[:depth]))
    return sorted(found)


def check_imports(ref: Side, cmp: Side, origins: Sequence[Origins], complete: bool) -> None:
    """`complete` says that the states have been set up, so that late imports are in too."""
    if ref.tree == cmp.tree:
        return
    for side, found in zip((ref, cmp), origins, strict=True):
        for file in found.foreign.values():
            raise SharedCodeError(
                f"{side.name} ({side.label}) loaded {file}, which is not in its own tree; find it "
                f"by a relative path, and build it with --build; {_ESCAPE}"
            )
    shared = {
        name: file
        for name, file in origins[0].outside.items()
        if origins[1].outside.get(name) == file
    }
    for name, file in shared.items():
        if "." in name:
            raise SharedCodeError(
                f"both sides loaded {name} from {file}; build it in each with --build; {_ESCAPE}"
            )
    for name, relative in _packages(ref.tree, cmp.tree).items():
        if name in shared and _differs(
            os.path.join(ref.tree, relative), os.path.join(cmp.tree, relative)
        ):
            raise SharedCodeError(
                f"both sides imported {name} from {shared[name]}, and not their own {relative}; "
                f"install it in editable mode, or add {os.path.dirname(relative)} to PYTHONPATH; "
                f"{_ESCAPE}"
            )
    other_difference = (ref.python, ref.env) != (cmp.python, cmp.env)
    if complete and not (other_difference or origins[0].own or origins[1].own):
        common = some_of([*origins[1].helpers, *shared])
        raise SharedCodeError(
            "the benchmarks import nothing from either side's tree, so both would measure the same "
            f"code (they share the benchmark files and: {common}); move the code under test into "
            f"a module of the project; {_ESCAPE}"
        )


def changed_helpers(ref: Side, cmp: Side, origins: Origins) -> list[str]:
    """Helpers that both sides share, although ref's tree has another version."""
    paths = [
        os.path.relpath(f, cmp.original)
        for f in origins.helpers.values()
        if is_inside(f, cmp.original)
    ]
    theirs = {relative: os.path.join(ref.tree, relative) for relative in paths}
    return [
        p
        for p, old in theirs.items()
        if os.path.exists(old) and _differs(old, os.path.join(cmp.original, p))
    ]


def _packages(*trees: str) -> dict[str, str]:
    """Top-level packages and modules up to two folders deep, by name."""
    found: dict[str, str] = {}
    for tree in trees:
        for pattern in ("*/*/__init__.py", "*/*/*/__init__.py", "*/*.py"):
            for path in glob.glob(pattern, root_dir=tree):
                relative = os.path.dirname(path) if path.endswith("__init__.py") else path
                if not os.path.exists(os.path.join(tree, os.path.dirname(relative), "__init__.py")):
                    found.setdefault(os.path.basename(relative).removesuffix(".py"), relative)
    return found


def _differs(a: str, b: str) -> bool:
    if os.path.isdir(a) and os.path.isdir(b):
        names = {*os.listdir(a), *os.listdir(b)} - {"__pycache__"}
        return any(_differs(os.path.join(a, name), os.path.join(b, name)) for name in names)
    return not (os.path.isfile(a) and os.path.isfile(b) and filecmp.cmp(a, b, shallow=False))


def check_runs_own_code(command: str, ref: Side, cmp: Side, warnings: Warnings) -> None:
    """Refuse a program that is plainly shared. Warns where that cannot be told."""
    if ref.tree == cmp.tree or (ref.python, ref.env) != (cmp.python, cmp.env):
        return
    words = re.findall(r"[^\s'\";&|<>()]+", command)
    paths = [word.rpartition("=")[2] for word in words if PLACEHOLDER not in word]
    program = next((word for word in words if "=" not in word), "")
    shared = [
        path
        for path in filter(os.path.isabs, paths)
        if any(is_inside(os.path.realpath(path), side.original) for side in (ref, cmp))
        and os.path.isfile(path)
        and (path.endswith(".py") or os.access(path, os.X_OK))
        and not _LAUNCHER.fullmatch(os.path.basename(path))
    ]
    relative = any(
        p and not os.path.isabs(p) and os.path.exists(os.path.join(cmp.directory, p)) for p in paths
    )
    if (
        not relative
        and shutil.which(program)
        and not _LAUNCHER.fullmatch(os.path.basename(program))
    ):
        shared.append(program)
    if shared:
        raise SharedCodeError(
            f"--exec runs {shared[0]} for both sides; name it relative to the tree, and build it "
            f"with --build; {_ESCAPE}"
        )
    if not relative:
        text = "--exec names no file of the tree; be sure that it runs each side's code"
        warnings.add("shared code", text)
