"""The Python projects in a tree: where they import from, and whether they need building."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from benchjson import deps
from benchjson.paths import is_inside
from benchjson.sides.interpreter import distribution_name
from benchjson.sides.side import Side
from benchjson.sides.trees import NATIVE_SOURCE, ignored_paths, walk_files

CONFIGURATIONS = ("pyproject.toml", "setup.py", "setup.cfg")
# Folders whose packages are not the tree's own work, or are not meant to be imported.
ASIDE = re.compile(
    r"(^|[\\/])([._]\w[^\\/]*|tests?|testing|testdata|fixtures|docs?|examples?|samples?|templates?"
    r"|stubs|vendor(ed)?|third.?party|3rdparty|extern(al)?|deps|build|dist)[\\/]",
    re.I,
)

# Backends that only copy files, unless one of these settings of theirs asks for more.
_COPYING = ("setuptools", "hatchling", "flit_core", "poetry", "pdm", "uv_build")
_THEIR_TABLES = ("setuptools", "setuptools_scm", "setuptools-rust", "poetry", "pdm")
_MAKES_FILES = re.compile(
    r"(^|\.)(ext-modules|cmdclass|hooks|force-include|write_to|version_file)(\.|$)|^poetry\.build"
)
_PLACES_FILES = re.compile(r"(^|\.)(package-dir|where|from|module-root|sources)(\.|$)")
_SETUP_BUILDS = re.compile(
    r"ext_modules|cffi_modules|rust_extensions|skbuild|build_(py|ext|clib)\b|write_to|version_file"
    r"""|write_text\(|open\(.*,\s*["']w"""
    r"""|package_dir\s*=(?!\s*(\{\s*(''|"")\s*:\s*["'](src|\.)/?["'],?\s*\}|=\s*(src|\.)\s))"""
)
_PLAIN_PLACES = ("", ".", "src")


class Project(Struct):
    directory: str  # relative to the tree
    name: str  # empty if nothing there says how to build it
    requires: list[str]  # to build
    needs_build: bool


def find_projects(side: Side, near: list[str], mentions: str) -> tuple[list[str], list[Project]]:
    """The directories to import from, and the projects to build.

    `near` are the working directory and those of the benchmarks, whose text is `mentions`.
    """
    files, tree, python = side.files, side.tree, side.interpreter
    folders = {os.path.dirname(p) for p in files if os.path.basename(p) in CONFIGURATIONS}
    folders |= {p.partition(f"{os.sep}src{os.sep}")[0] for p in files if _is_in_src(p)}
    installed, roots, to_build = python.distributions() if folders else {}, [], []
    names = set[str]()
    # Code that git ignores inside a package was made by some build, whatever the settings say.
    ignored = ignored_paths(side.original) if folders and not side.is_in_place else []
    generated = [path for path in ignored if path.endswith((".py", ".so", ".pyd"))]
    for folder in sorted(folders, key=lambda folder: (len(folder), folder)):
        directory = os.path.normpath(os.path.join(tree, folder))
        is_near = any(is_inside(path, directory) for path in near)
        is_aside = ASIDE.search(folder + os.sep) or Path(directory, "__init__.py").exists()
        if is_aside and not is_near:
            continue
        project = _read_project(directory, folder)
        if project.name in names and not is_near:  # another checkout of it, kept in the tree
            continue
        names |= {project.name} - {""}
        packages = _packages(directory)
        inside = [os.path.relpath(package, tree) for package in packages]
        if project.name and (
            project.needs_build
            or any(is_inside(path, package) for path in generated for package in inside)
            or (project.name not in installed and any(map(_asks_for_its_version, packages)))
        ):
            words = "|".join(
                map(re.escape, [project.name, *(package.name for package in packages)])
            )
            is_used = project.name in installed or re.search(rf"\b({words})\b", mentions)
            if not (is_near or is_used):
                continue
            to_build.append(project)
        roots += [directory, os.path.join(directory, "src")]
    return roots, to_build


def is_built_in_place(project: Project, side: Side) -> bool:
    """Whether the user's own build of it is there, and is newer than what it is compiled from."""
    directory, python = (
        os.path.normpath(os.path.join(side.tree, project.directory)),
        side.interpreter,
    )
    own = python.distributions().get(project.name)
    is_editable = bool(own and own.source() == (directory, True))
    files, ignored = walk_files(directory), tuple(ignored_paths(directory))
    generated = {p for p in files if any(is_inside(p, folder) for folder in ignored)}
    code_folders = {os.path.dirname(p) for p in files if p.endswith(".py") and p not in generated}
    sources = [p for p in files if NATIVE_SOURCE.search(p) and p not in generated]
    sources = [p for p in sources if not p.startswith(("doc", "example", "test"))]
    plain = re.compile(rf"[^.]+({'|'.join(map(re.escape, python.extension_suffixes))})")
    products = [
        path
        for path in files
        if (is_editable or os.path.dirname(path) in code_folders)
        and (plain.fullmatch(os.path.basename(path)) or (path in generated and not sources))
    ]
    if not sources:
        return is_editable or any(path.endswith(".py") for path in products)

    def newest(paths: list[str]) -> float:
        return max((os.lstat(os.path.join(directory, p)).st_mtime for p in paths), default=0)

    return newest(products) > newest(sources)


def _is_in_src(path: str) -> bool:
    return path.endswith("__init__.py") and f"{os.sep}src{os.sep}" in path


def _packages(directory: str) -> list[Path]:
    found = (Path(directory).glob(pattern) for pattern in ("*/__init__.py", "*/*/__init__.py"))
    paths = (path for paths in found for path in paths)
    return [p.parent for p in paths if not ASIDE.search(os.path.relpath(p, directory))]


def _asks_for_its_version(package: Path) -> bool:
    """Of its metadata, which only an installed package has, and without a fallback."""
    text = (package / "__init__.py").read_bytes()
    return bool(
        re.search(rb"importlib.{1,8}metadata", text) and re.search(rb"(?m)^\w.*version\(", text)
    )


def _read_project(directory: str, folder: str) -> Project:
    texts = dict.fromkeys(CONFIGURATIONS, "")
    for file in CONFIGURATIONS:
        with contextlib.suppress(OSError):
            texts[file] = Path(directory, file).read_text("utf-8-sig", errors="replace")
    setup, config = texts["setup.py"] + "\n" + texts["setup.cfg"], dict[str, Any]()
    with contextlib.suppress(ValueError):  # if it matters, the build or the import says so
        config = deps.toml().loads(texts["pyproject.toml"]) if texts["pyproject.toml"] else {}
    settings = dict(_flattened(config))
    named = re.search(r"(?m)^name\s*=\s*([\w.-]+)", texts["setup.cfg"]) or re.search(
        r"""(?i)\bname\s*=\s*["']([\w.-]+)""", texts["setup.py"]
    )
    name = (
        settings.get("project.name.") or settings.get("tool.poetry.name.") or (named and named[1])
    )
    backend = str(settings.get("build-system.build-backend.", "setuptools"))
    requires = [str(v) for k, v in _flattened(config) if k == "build-system.requires."]
    needs_build = (
        not backend.startswith(_COPYING)
        or Path(directory, "pdm_build.py").exists()
        or (backend.startswith("setuptools") and bool(_SETUP_BUILDS.search(setup)))
        or any(_asks_for_a_build(key, value) for key, value in _flattened(config.get("tool", {})))
    )
    if not name and (texts["setup.py"] or needs_build):
        name = os.path.basename(directory)
    return Project(
        folder, distribution_name(str(name or "")), requires or ["setuptools"], needs_build
    )


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each value under its dotted key, which ends in a dot."""
    if isinstance(value, dict) and value:
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}{name}.")
    elif isinstance(value, list):
        for inner in value:
            yield from _flattened(inner, key)
    else:
        yield key, value


def _asks_for_a_build(key: str, value: Any) -> bool:
    tool = key.partition(".")[0]
    if tool not in _THEIR_TABLES and not key.startswith(("hatch.build.", "uv.build-backend.")):
        return False
    if re.search(r"\.(sdist|dependencies|dev-dependencies|scripts)\.", key):
        return False
    place = str(value).strip("/").removeprefix("./")
    if tool == "hatch" and key.endswith(".packages."):
        return os.path.dirname(place) not in _PLAIN_PLACES
    return bool(
        _MAKES_FILES.search(key) or (_PLACES_FILES.search(key) and place not in _PLAIN_PLACES)
    )
