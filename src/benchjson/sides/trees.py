"""Copies of a revision or a directory, made alike, that never touch the original."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from benchjson.errors import UsageError
from benchjson.sides.git import SAMPLES, GitError, git, git_entries, run_git
from benchjson.sides.scratch import PREFIX

NATIVE_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|cu|cuh|pyx|pxd|pxi|rs|f|f90|zig|go)$", re.I)
NATIVE_CODE = re.compile(r"\.(so(\.\d+)*|pyd|dll|dylib|a|o|exe|ptx|cubin|fatbin|wasm|jar)$")

_LARGEST_COPY = 256 << 20  # a larger file is data, and is linked
_CACHES = {".git", "__pycache__", "node_modules", ".tox", ".nox"}
# What would make git write to the user's repository, or leave files out.
_PLAIN_CHECKOUT = [
    word
    for name in ("splitIndex", "sparseCheckout", "fsmonitor", "bare")
    for word in ("-c", f"core.{name}=false")
] + ["-c", f"core.hooksPath={os.devnull}", "-c", "submodule.recurse=false"]


def list_files(directory: str) -> list[str]:
    """Relative paths of what git would keep; of everything, where git keeps nothing."""
    listed = git_entries(directory, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    if not listed:
        return walk_files(directory)
    found = []
    for path in dict.fromkeys(map(os.path.normpath, listed)):
        full = os.path.join(directory, path)
        if os.path.islink(full) or os.path.isfile(full):
            found += [] if SAMPLES.search(path) else [path]
        elif os.path.exists(os.path.join(full, ".git")):  # a submodule that was fetched
            found += [os.path.join(path, inner) for inner in list_files(full)]
    environments = tuple(
        p[: -len("pyvenv.cfg")] for p in found if p.endswith(f"{os.sep}pyvenv.cfg")
    )
    return [path for path in found if not path.startswith(environments)]


def walk_files(directory: str) -> list[str]:
    found = []
    for parent, folders, names in os.walk(directory):
        folders[:] = [name for name in folders if not _is_cache(os.path.join(parent, name))]
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        prefix = os.path.join(parent, "")[len(os.path.join(directory, "")) :]
        found += [prefix + name for name in (*names, *links) if name != ".git"]
    return [path for path in found if not SAMPLES.search(path)]


def ignored_paths(directory: str) -> list[str]:
    """Files, and whole folders, that git ignores; without caches and virtual environments."""
    listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    found: list[str] = []
    for path in sorted(git_entries(directory, *listing)):
        if not (found and found[-1].endswith("/") and path.startswith(found[-1])):
            found.append(path)
    paths = map(os.path.normpath, found)
    return [p for p in paths if p != os.curdir and not _is_cache(os.path.join(directory, p))]


def _is_cache(path: str) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    name = os.path.basename(path)
    return (
        name in _CACHES
        or name.startswith(PREFIX)
        or any(os.path.exists(os.path.join(path, mark)) for mark in marks)
    )


def is_code(path: str) -> bool:
    """Or, for a folder, holds some."""
    if os.path.isdir(path):
        return any(is_code(os.path.join(path, inner)) for inner in walk_files(path))
    is_program = os.access(path, os.X_OK) and not os.path.splitext(path)[1]
    return is_program or path.endswith((".py", ".pyc")) or bool(NATIVE_CODE.search(path))


def differ(a: str, b: str) -> bool:
    if os.path.isfile(a) and os.path.isfile(b):
        return not (os.path.samefile(a, b) or filecmp.cmp(a, b, shallow=False))
    return os.path.isfile(a) or os.path.isfile(b)


def make_room(tree: str, path: str) -> str | None:
    """Where to write `path`. None if a link on the way there leads out of the copy."""
    target = os.path.join(tree, path)
    if not Path(target).parent.resolve().is_relative_to(tree):
        return None
    os.makedirs(os.path.dirname(target), exist_ok=True)
    return target


def add_files(source: str, tree: str, paths: Iterable[str]) -> None:
    """Those that `tree` lacks. Folders and very large files are linked."""
    folders: dict[str, str | None] = {}
    for path in paths:
        original, copy = os.path.join(source, path), os.path.join(tree, path)
        if (folder := os.path.dirname(path)) not in folders:
            folders[folder] = make_room(tree, path)
        if not folders[folder] or os.path.lexists(copy):
            continue
        if os.path.islink(original) or (
            os.path.isfile(original) and os.path.getsize(original) <= _LARGEST_COPY
        ):
            shutil.copy2(original, copy, follow_symlinks=False)
        elif os.path.exists(original):
            os.symlink(original, copy)


def copy_tree(source: str, tree: str, commit: str | None) -> None:
    """With its uncommitted changes. `commit` is the one that it has checked out."""
    os.makedirs(tree)
    add_files(source, tree, list_files(source))
    if commit and os.path.exists(os.path.join(source, ".git")):
        _borrow_repository(_git_directory(source), commit, tree)


def export_revision(root: str, commit: str, tree: str) -> None:
    """What `git checkout` would give. `git archive` would drop export-ignore files."""
    _check_out(_git_directory(root), root, commit, tree)


def _git_directory(root: str) -> str:
    return os.fsdecode(run_git(root, "rev-parse", "--absolute-git-dir").rstrip(b"\n"))


def _check_out(repository: str, root: str, commit: str, tree: str) -> None:
    os.makedirs(tree, exist_ok=True)
    # The user's repository has the filters, such as LFS; the attributes are the revision's.
    theirs = [f"--git-dir={repository}", f"--work-tree={tree}"]
    try:
        index = _borrow_repository(repository, commit, tree)
        run_git(tree, *theirs, *_PLAIN_CHECKOUT, "checkout-index", "--all", "-u", index=index)
    except GitError as error:
        raise UsageError(
            f"cannot check out {commit[:10]} of {root} ({error}); if objects are missing, "
            f"run there: git fetch origin {commit}"
        ) from None
    listing = ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"\.path$"]
    has_modules = os.path.exists(os.path.join(tree, ".gitmodules"))
    for entry in git_entries(tree, *listing) if has_modules else ():
        key, _, path = entry.partition("\n")
        name = key.removeprefix("submodule.").removesuffix(".path")
        details = (git(tree, *theirs, "ls-tree", commit, "--", path) or b"").split()
        if details[:1] != [b"160000"]:
            continue
        # By its name first, since it may have moved since.
        own, here = os.path.join(repository, "modules", name), os.path.join(root, path)
        if not (os.path.isdir(own) and git(tree, *theirs, "config", f"submodule.{name}.url")):
            if not os.path.exists(os.path.join(here, ".git")):
                continue  # the user has not fetched it
            own = _git_directory(here)
        place = here if os.path.exists(os.path.join(here, ".git")) else own
        _check_out(own, place, details[2].decode(), os.path.join(tree, path))


def _borrow_repository(repository: str, commit: str, tree: str) -> str:
    """A .git on the user's objects and tags, from which builds take a version. Gives its index."""
    theirs, ours = [f"--git-dir={repository}", f"--work-tree={tree}"], Path(tree, ".git")
    places = run_git(tree, *theirs, "rev-parse", "--git-path", "objects", "--git-path", "shallow")
    objects, shallow = (os.path.join(tree, line) for line in os.fsdecode(places).splitlines())
    tags = run_git(tree, *theirs, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (ours / "objects" / "info").mkdir(parents=True)
    (ours / "refs").mkdir()
    (ours / "objects" / "info" / "alternates").write_bytes(os.fsencode(objects) + b"\n")
    (ours / "packed-refs").write_bytes(tags)
    (ours / "HEAD").write_text(f"{commit}\n")
    if len(commit) == 64:
        text = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
        (ours / "config").write_text(text)
    if os.path.exists(shallow):
        shutil.copyfile(shallow, ours / "shallow")
    run_git(tree, *theirs, *_PLAIN_CHECKOUT, "read-tree", commit, index=str(ours / "index"))
    return str(ours / "index")
