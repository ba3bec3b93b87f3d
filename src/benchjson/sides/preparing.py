"""From what the user named to sides that are ready: checked out, built and installed."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec import Struct

from benchjson.errors import UsageError, Warnings, some_of
from benchjson.paths import is_inside
from benchjson.sides import trees
from benchjson.sides.git import (
    Checkout,
    GitError,
    describe_checkout,
    describe_commit,
    repository_root,
    resolve_revision,
)
from benchjson.sides.interpreter import describe_interpreter
from benchjson.sides.projects import CONFIGURATIONS, find_projects, is_built_in_place
from benchjson.sides.sharing import SharedFiles
from benchjson.sides.side import Side
from benchjson.sides.watch import Watch


class SideChoice(Struct):
    """As the user gave it."""

    name: str  # ref or cmp
    source: str | None  # a revision or a directory; None is the working tree
    python: str | None
    env: Mapping[str, str]

    @property
    def is_given(self) -> bool:
        return bool(self.source or self.python or self.env)


class Preparation(Struct):
    """What both bench-run and bench-ab prepare their sides with."""

    scratch: str
    files: Sequence[str]  # of benchmarks
    build: str | bool  # a command; else whether to build the projects that need it
    warnings: Warnings
    announce: Callable[[str], None]
    command: str = ""  # that is run in place of benchmarks

    @property
    def mentions(self) -> str:
        """The text in which the benchmarks name what they use."""
        texts = (Path(file).read_text("utf-8", errors="replace") for file in self.files)
        return "\n".join([self.command, *texts])


class _Source(Struct):
    original: str
    commit: str | None = None
    in_git: bool = True


def prepare_working_tree(how: Preparation, outputs: Sequence[str]) -> tuple[Side, Watch]:
    """bench-run's side: the tree of the benchmarks, in place. `outputs` do not make it dirty."""
    here, repository = os.path.realpath(os.getcwd()), None
    try:
        repository = repository_root(os.path.dirname(how.files[0])) or repository_root(here)
    except GitError as error:
        how.warnings.add("provenance", f"no commit is recorded; {error}")
    source = _Source(repository or here, in_git=bool(repository))
    side = _side(SideChoice("", None, None, {}), source, True, how.scratch, outputs)
    side.directory, watch = here, Watch(side)  # before a build, which may take long
    _build([side], how)
    side.install([], [])
    return side, watch


def prepare_sides(
    ref: SideChoice, cmp: SideChoice, how: Preparation
) -> tuple[tuple[Side, Side], SharedFiles]:
    here = os.path.realpath(os.getcwd())
    home, sources = _sources((ref, cmp), here)
    # One directory for both stays where it is, unless a command is to write to it.
    in_place = sources[0] == sources[1] and not (sources[0].commit or isinstance(how.build, str))
    with ThreadPoolExecutor() as threads:
        first, second = threads.map(
            lambda choice, source: _side(choice, source, in_place, how.scratch, []),
            (ref, cmp),
            sources,
        )
    sides = first, second
    for side in sides:
        place = os.path.normpath(os.path.join(side.tree, os.path.relpath(here, home)))
        if side.original == home:  # a revision may lack the working directory
            os.makedirs(place, exist_ok=True)
        side.directory = place if os.path.isdir(place) else side.tree
    _build(sides, how)
    shared = SharedFiles(sides, how.files)
    for side in sides:
        side.install([p for s in sides for p in (s.tree, s.original)], shared.folders)
    if isinstance(how.build, str):
        for side in sides:
            if (done := side.shell(how.build, "--build")).status != 0:
                raise UsageError(f"--build failed for {side.title}: {done}")
            side.forget_loads()
            side.was_built = True
    if not in_place:
        as_found = not any(s.commit for s in sources) and not any(s.was_built for s in sides)
        _add_ignored(sides, as_found, shared, how)
    return sides, shared


def _sources(choices: Sequence[SideChoice], here: str) -> tuple[str, list[_Source]]:
    """The working tree, and what each choice names."""
    try:
        repository = repository_root(here)
    except GitError:
        if any(choice.source and not os.path.isdir(choice.source) for choice in choices):
            raise
        repository = None
    commits = [_revision(choice, repository) if choice.source else None for choice in choices]
    named = [None if commit else c.source for c, commit in zip(choices, commits, strict=True)]
    home = repository or here
    if repository and any(named) and not all(choice.source for choice in choices):
        # Against a directory, the level of the repository that looks most like that directory.
        names = set(os.listdir(named[0] or named[1]))
        levels = [str(p) for p in (Path(here), *Path(here).parents) if is_inside(str(p), home)]
        home = max(reversed(levels), key=lambda level: len(names & set(os.listdir(level))))
    return home, [
        _Source(os.path.realpath(directory) if directory else home, commit, bool(repository))
        for directory, commit in zip(named, commits, strict=True)
    ]


def _revision(choice: SideChoice, repository: str | None) -> str | None:
    """The commit that `choice` names; None for a directory."""
    source = choice.source or ""
    is_directory = os.path.isdir(source)
    plainly_a_path = (
        source.startswith(".") or source.endswith(("/", os.sep)) or os.path.isabs(source)
    )
    commit = resolve_revision(repository, source) if repository and not plainly_a_path else None
    if commit and is_directory:
        raise UsageError(
            f"--{choice.name} {source} is both a revision and a directory; "
            f"write {source}~0 or ./{source}"
        )
    if not (commit or is_directory):
        where = (
            "a git revision here; git fetch brings one, with --unshallow in a shallow clone"
            if repository
            else "a revision, outside a git repository"
        )
        raise UsageError(f"--{choice.name} {source} is neither a directory nor {where}")
    return commit


def _side(
    choice: SideChoice, source: _Source, in_place: bool, scratch: str, outputs: Sequence[str]
) -> Side:
    python = shutil.which(choice.python) if choice.python else sys.executable
    if python is None:
        raise UsageError(f"--{choice.name}-python {choice.python}: no such program")
    original, commit = source.original, source.commit
    home, tree = os.path.join(scratch, choice.name or "run"), original
    if not in_place:
        tree = os.path.join(home, "tree", os.path.basename(original) or "root")
    os.makedirs(home)
    with ThreadPoolExecutor() as threads:
        interpreter = threads.submit(describe_interpreter, python, dict(choice.env))
        checkout = (
            describe_commit(original, commit) if commit else describe_checkout(original, outputs)
        )
        try:
            files = _fill(tree, source, checkout)
        except OSError as error:
            raise UsageError(f"cannot copy the tree for {choice.name} to {home}: {error}") from None
    words = [f"{choice.source} ({commit[:8]})" if commit else choice.source or "the working tree"]
    words = [commit[:8]] if commit and choice.source == commit else words
    words += [f"on {choice.python}"] if choice.python else []
    words += [f"with {', '.join(choice.env)} set"] if choice.env else []  # values may be secret
    return Side(
        name=choice.name,
        label=" ".join(words),
        home=home,
        tree=tree,
        original=original,
        directory=tree,
        python=os.path.abspath(python),
        interpreter=interpreter.result(),
        env=dict(choice.env),
        checkout=checkout,
        files=set(files),
    )


def _fill(tree: str, source: _Source, checkout: Checkout) -> list[str]:
    """Gives its files."""
    if tree == source.original:
        # Without either sign it may be any directory, such as the user's home.
        is_project = source.in_git or any(Path(tree, name).exists() for name in CONFIGURATIONS)
        return trees.list_files(tree) if is_project else []
    if source.commit:
        trees.export_revision(source.original, source.commit, tree)
    else:
        trees.copy_tree(source.original, tree, checkout.commit)
    return trees.walk_files(tree)


def _build(sides: Sequence[Side], how: Preparation) -> None:
    """Gives each side its roots, and builds those of its projects that need it."""
    mentions, files = how.mentions, [os.path.realpath(file) for file in how.files]
    for side in sides:
        own = [side.tree + f[len(side.original) :] for f in files if is_inside(f, side.original)]
        roots, projects = find_projects(side, [side.directory, *own], mentions)
        bases = [(base, os.path.join(base, "src")) for base in (side.directory, side.tree)]
        side.roots = list(dict.fromkeys([*bases[0], *bases[1], *roots]))
        projects = projects if how.build is True else []
        if projects := [
            p for p in projects if not (side.is_in_place and is_built_in_place(p, side))
        ]:
            from benchjson.sides.building import build_side

            build_side(side, projects, how.announce)


def _add_ignored(
    sides: Sequence[Side], with_products: bool, shared: SharedFiles, how: Preparation
) -> None:
    """A directory keeps what was built in it. A revision gets only the benchmarks' data."""
    mentions, added = how.mentions + shared.helpers_text(), []
    for original in dict.fromkeys(side.original for side in sides):
        paths = trees.ignored_paths(original)
        if not with_products:
            paths = [p for p in paths if shared.is_data_of_benchmarks(original, p, mentions)]
        for side in (side for side in sides if side.original == original):
            absent = [path for path in paths if not os.path.lexists(os.path.join(side.tree, path))]
            trees.add_files(original, side.tree, absent)
            side.has_own_products = with_products
            added += [] if with_products else absent
    if added:
        how.warnings.add("shared code", f"both sides use your {some_of(added)}, which git ignores")
