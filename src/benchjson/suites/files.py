"""Which files hold benchmarks, and of which kind."""

import os
from collections.abc import Iterator, Sequence

from benchjson.errors import UsageError
from benchjson.paths import PathLike
from benchjson.suites.asv.finding import is_configuration, named_directory
from benchjson.suites.asv.suite import AsvSuite
from benchjson.suites.decorator.benchmark import DecoratorSuite
from benchjson.suites.protocol import FileSuite, Suite
from benchjson.suites.pytest_suite.finding import without_passed_over
from benchjson.suites.pytest_suite.suite import PytestSuite
from benchjson.suites.user_code import package_root

# The last gets what none claims.
KINDS: tuple[type[FileSuite], ...] = (PytestSuite, AsvSuite, DecoratorSuite)


def find_benchmark_files(paths: Sequence[PathLike]) -> list[str]:
    """Absolute paths, each once."""
    found = []
    for path in (os.fspath(path) for path in paths):
        path = named_directory(path) if is_configuration(path) else path
        if os.path.isdir(path):
            if not (inside := without_passed_over(sorted(_search(path)))):
                raise UsageError(
                    f"{path}: no Python file here uses @benchjson.benchmark, pytest-benchmark, "
                    "CodSpeed or asv"
                )
            found += inside
        elif not os.path.isfile(path):
            raise UsageError(f"{path}: No such file or directory; check the path")
        elif not path.endswith(".py"):
            raise UsageError(f"{path}: not a Python file; name benchmarks, and results with -o")
        else:
            found.append(path)
    if not found:
        raise UsageError("name a benchmark file or a directory of them")
    return list(dict.fromkeys(map(os.path.abspath, found)))


def files_below(root: str) -> Iterator[str]:
    """Without hidden files, caches and virtual environments."""
    for directory, folders, names in os.walk(root):
        folders[:] = [
            folder
            for folder in folders
            if not folder.startswith((".", "__"))
            and not os.path.exists(os.path.join(directory, folder, "pyvenv.cfg"))
        ]
        paths = (os.path.join(directory, name) for name in names if not name.startswith("."))
        yield from filter(os.path.isfile, paths)


def import_groups(files: list[str]) -> list[list[str]]:
    """Files that can share a process. Two folders that each have an impl.py cannot."""
    by_root: dict[str, list[str]] = {}
    for file in files:
        by_root.setdefault(package_root(file), []).append(file)
    groups: list[tuple[set[str], list[str]]] = []
    for root, own in by_root.items() if len(by_root) > 1 else ():
        entries = [entry for entry in os.scandir(root) if not entry.name.startswith((".", "__"))]
        names = {
            e.name.partition(".")[0]
            for e in entries
            if e.name.endswith((".py", ".so", ".pyd")) or e.is_dir()
        }
        if not (group := next((g for g in groups if g[0].isdisjoint(names)), None)):
            groups.append(group := (set(), []))
        group[0].update(names)
        group[1].extend(own)
    return [own for _, own in groups] if len(groups) > 1 else [files]


def load_suite(path: str, seen_as: str) -> Suite:
    kind = next((kind for kind in KINDS[:-1] if kind.claims(seen_as)), KINDS[-1])
    return kind(path, seen_as)


def _search(root: str) -> Iterator[str]:
    scripts = (path for path in files_below(root) if path.endswith(".py"))
    return (path for path in scripts if any(kind.claims(path) for kind in KINDS))
