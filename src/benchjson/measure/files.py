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


def _search(root: str) -> Iterator[str]:
    for directory, folders, names in os.walk(root):
        folders[:] = [
            folder
            for folder in folders
            if not folder.startswith((".", "__"))
            and not os.path.exists(os.path.join(directory, folder, "pyvenv.cfg"))
        ]
        for name in names:
            path = os.path.join(directory, name)
            if name.endswith(".py") and not name.startswith((".", "_")) and os.path.isfile(path):
                with open(path, "rb") as file:
                    text = file.read()
                if b"benchjson" in text and _DEFINES_BENCHMARKS.search(text):
                    yield path
