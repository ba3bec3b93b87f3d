"""The code that is sent to a cluster's workers with each run."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from benchjson.errors import UsageError
from benchjson.paths import PYTEST_CONFIGURATIONS, is_inside
from benchjson.sides.projects import ASIDE
from benchjson.sides.side import Side
from benchjson.suites.files import files_below
from benchjson.suites.pytest_suite.finding import holds_benchmarks

MAX_BYTES = 64 << 20
_CODE = (".py", ".so")


class Bundle(Struct):
    """Paths are relative to `root`, with forward slashes."""

    files: dict[str, bytes]
    directory: str  # where benchmarks run
    import_roots: list[str]

    def unpack(self, root: str) -> tuple[str, dict[str, str]]:
        """The directory and the variables to start workers with."""
        for name, content in self.files.items():
            os.makedirs(os.path.dirname(path := os.path.join(root, name)), exist_ok=True)
            with open(path, "wb") as file:
                file.write(content)
        os.makedirs(directory := os.path.join(root, self.directory), exist_ok=True)
        roots = [
            *(os.path.join(root, name) for name in self.import_roots),
            os.environ.get("PYTHONPATH"),
        ]
        return directory, {"PYTHONPATH": os.pathsep.join(filter(None, roots))}


def make_bundle(
    benchmark_files: Sequence[str], side: Side, local_code: Sequence[str], extras: Sequence[str]
) -> tuple[Bundle, str]:
    """The bundle, and its root here. `local_code` is the project's modules that were imported."""
    here = os.getcwd()
    paths = [*benchmark_files, *_beside(benchmark_files), *_for_pytest(benchmark_files, here)]
    local_code = [*local_code, *_importable(side, local_code)]
    for path in local_code:
        paths += (
            [p for p in files_below(path) if p.endswith(_CODE)] if os.path.isdir(path) else [path]
        )
    for path in map(os.path.abspath, extras):
        if not os.path.exists(path):
            raise UsageError(f"--send {path}: No such file or directory; check the path")
        paths += files_below(path) if os.path.isdir(path) else [path]
    paths = list(dict.fromkeys(paths))
    if sum(map(os.path.getsize, paths)) > MAX_BYTES:
        raise UsageError(
            f"the code and data to send exceed {MAX_BYTES >> 20} MiB; install the large parts "
            "on the workers, or put them on a shared disk"
        )
    root = os.path.commonpath([here, *map(os.path.dirname, paths)])
    # A worker finds by itself what lies in its directory or beside a benchmark.
    found_anyway = {here, *map(os.path.dirname, benchmark_files)}
    import_roots = [
        d for d in dict.fromkeys(map(os.path.dirname, local_code)) if d not in found_anyway
    ]
    files = {}
    for path in paths:
        with open(path, "rb") as file:
            files[relative(path, root)] = file.read()
    return Bundle(files, relative(here, root), [relative(d, root) for d in import_roots]), root


def relative(path: str, root: str) -> str:
    assert is_inside(path, root)
    return os.path.relpath(path, root).replace(os.sep, "/")


def _importable(side: Side, imported: Sequence[str]) -> Iterator[str]:
    """The project's other code. A late import would else take a worker's installed copy."""
    names = set(map(os.path.basename, imported))
    for root in filter(os.path.isdir, [side.built, *side.roots] if side.files else ()):
        for entry in os.scandir(root):
            is_code = entry.name.endswith(_CODE) or os.path.isfile(f"{entry.path}/__init__.py")
            if is_code and entry.name not in names and not ASIDE.match(entry.name + os.sep):
                names.add(entry.name)
                yield entry.path


def _for_pytest(benchmark_files: Sequence[str], here: str) -> Iterator[str]:
    """Its configuration decides the tests' names as well."""
    for file in filter(holds_benchmarks, benchmark_files):
        for folder in (p for p in Path(file).parents if is_inside(str(p), here)):
            paths = (str(folder / name) for name in (*PYTEST_CONFIGURATIONS, "conftest.py"))
            yield from filter(os.path.isfile, paths)


def _beside(benchmark_files: Sequence[str]) -> Iterator[str]:
    """A benchmark may import these only once it runs."""
    for directory in dict.fromkeys(map(os.path.dirname, benchmark_files)):
        for entry in os.scandir(directory):
            if entry.name.endswith(".py") and entry.is_file():
                yield entry.path
