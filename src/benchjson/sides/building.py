"""Builds a side's projects with their own backends, into a directory of the side's."""

import contextlib
import hashlib
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from benchjson import deps
from benchjson.errors import UsageError
from benchjson.sides import cache, processes
from benchjson.sides.git import OUR_OUTPUT
from benchjson.sides.interpreter import Interpreter, distribution_name
from benchjson.sides.projects import Project
from benchjson.sides.side import Side
from benchjson.sides.trees import copy_tree

_CHANGES_A_BUILD = re.compile(r"CC|CXX|\w*FLAGS|(CMAKE|CUDA|TORCH|SKBUILD|SETUPTOOLS|HATCH)_\w+")
_AN_ERROR = re.compile(r"(?i)error(\[\w+\])?:|CMake Error")
_PIP_WORDS = re.compile(
    r"\s*(note:|hint:|error: (subprocess|metadata)|[\xd7│╰\[]|ERROR: (Failed|Could not b)"
    r"|Failed to build|See above|$)"
)


def build_side(side: Side, projects: list[Project], announce: Callable[[str], None]) -> None:
    """Fills `side.built`, from the cache if it can."""
    key, side.was_built = _key(side, projects), True
    if cache.fetch(key, side.built):
        return
    # In a copy, since a side from the cache would lack what a build leaves in its tree.
    work = os.path.join(side.home, "building")
    source = os.path.join(work, os.path.basename(side.tree))
    if side.is_in_place:
        copy_tree(side.tree, source, side.checkout.commit)
    else:
        shutil.copytree(side.tree, source, symlinks=True)
    for number, project in enumerate(projects):
        what = f"{project.name} for {side.title}"
        announce(f"building {what}")
        target = os.path.join(work, f".built-{number}")
        directory = os.path.join(source, project.directory)
        if failure := _build(project, directory, target, side):
            escape = "--no-build uses it as it is" if side.is_in_place else "see --build"
            raise UsageError(f"cannot build {what}: {failure}; {escape}")
        shutil.copytree(target, side.built, symlinks=True, dirs_exist_ok=True)
    shutil.rmtree(work, ignore_errors=True)
    cache.store(key, side.built)


def _build(project: Project, source: str, target: str, side: Side) -> processes.Outcome | None:
    """Against the user's packages first, as an extension of torch or NumPy must be."""
    tools, python = target + "-tools", side.interpreter
    env = os.environ | side.env

    def install(directory: str, *arguments: str, **variables: str) -> processes.Outcome:
        command = [sys.executable, "-m", "pip", "--python", python.executable, "install"]
        command += ["--quiet", "--no-input", "--disable-pip-version-check", "--no-compile"]
        command += ["--root-user-action=ignore", "--no-user", "--target", directory, *arguments]
        done = processes.run(command, env | variables, side.home)
        return done._replace(output=_cause(done.output))

    missing = list(_missing(project.requires, python))
    done = install(tools, *missing) if missing else processes.Outcome(0, "")
    if done.status == 0:
        programs = [os.path.join(tools, "bin"), os.path.dirname(python.executable)]
        done = install(
            *(target, "--no-deps", "--no-build-isolation", "--use-pep517", source),
            PATH=os.pathsep.join([*programs, env.get("PATH", "")]),
            PYTHONPATH=os.pathsep.join(filter(None, [tools, env.get("PYTHONPATH")])),
        )
    if done.status == 0 or install(target, "--no-deps", "--use-pep517", source).status == 0:
        return None
    return done


def _cause(output: str) -> str:
    """The backend's first error, without pip's words around it."""
    lines = [line for line in output.splitlines() if not _PIP_WORDS.match(line)]
    first = next((n for n, line in enumerate(lines) if _AN_ERROR.search(line)), None)
    return "\n".join(lines if first is None else lines[first : first + 3])


def _missing(requires: list[str], python: Interpreter) -> Iterable[str]:
    installed = python.distributions()
    parse = deps.require("packaging.requirements").Requirement
    # Before 70.1, setuptools makes no wheel by itself.
    if "wheel" not in installed:
        requires = [
            *requires,
            *("setuptools>=70.1" for r in requires if r.startswith("setuptools")),
        ]
    absent = set()
    for text in requires:
        with contextlib.suppress(ValueError):  # pip will name it
            wanted = parse(text)
            own = installed.get(name := distribution_name(wanted.name))
            if not (own and wanted.specifier.contains(own.version, prereleases=True)):
                absent.add(name)
    return (r for r in requires if distribution_name(re.split(r"[^\w.-]", r)[0]) in absent)


def _key(side: Side, projects: list[Project]) -> str:
    """All that a build may depend on: the tree, the interpreter, its packages and the flags."""
    python, env = side.interpreter, os.environ | side.env
    versions = sorted((name, own.version) for name, own in python.distributions().items())
    flags = sorted((k, v) for k, v in env.items() if _CHANGES_A_BUILD.fullmatch(k) or k in side.env)
    facts = [python.executable, python.version, versions, flags, projects]
    digest = hashlib.sha256(ascii([*facts, side.checkout.commit, side.checkout.changes]).encode())
    packages = {os.path.dirname(p) for p in side.files if p.endswith("__init__.py")}
    for path in sorted(side.files):
        in_package = not packages.isdisjoint(map(str, Path(path).parents))
        if side.checkout.commit and OUR_OUTPUT.search(path) and not in_package:
            continue  # if git tracks it, the commit and the changes cover it
        with contextlib.suppress(OSError), open(os.path.join(side.tree, path), "rb") as file:
            digest.update(os.fsencode(f"\0{path}\0"))
            while chunk := file.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()[:32]
