"""Which Python files hold benchmarks."""

import os
import re
from collections.abc import Iterator, Sequence

from benchjson.errors import UsageError

# Importing runs a file, so a directory's other scripts are told apart by their text.
_DEFINES_BENCHMARKS = re.compile(rb"@[\w.]*\bbenchmark\b|\bbenchmark\(")


def find_benchmark_files(paths: Sequence[str]) -> list[str]:
    """Absolute paths, each once."""
    found = []
    for path in paths:
        if os.path.isdir(path):
            if not (inside := sorted(_search(path))):
                raise UsageError(f"{path}: no Python file here uses @benchjson.benchmark")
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


def _search(root: str) -> Iterator[str]:
    for path in files_below(root):
        if path.endswith(".py") and not os.path.basename(path).startswith("_"):
            with open(path, "rb") as file:
                text = file.read()
            if b"benchjson" in text and _DEFINES_BENCHMARKS.search(text):
                yield path
