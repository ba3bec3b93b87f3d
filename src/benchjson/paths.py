"""Questions about paths that every layer asks."""

import os
import re
from itertools import takewhile

PathLike = str | os.PathLike[str]

OUR_CODE = os.path.dirname(os.path.abspath(__file__))
PYTEST_CONFIGURATIONS = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)


def path_text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def is_inside(path: str, directory: str) -> bool:
    """Both must be absolute and normalized."""
    return path == directory or path.startswith(directory.rstrip(os.sep) + os.sep)


def is_installed(path: str) -> bool:
    return bool(re.search(r"[\\/](site|dist)-packages([\\/]|$)", path))


def printable_path(path: str) -> str:
    """File names may hold bytes that are not text, which JSON cannot carry."""
    return path.encode(errors="backslashreplace").decode()


def short_names(paths: list[str]) -> list[str]:
    """`paths` without the directories that they all share."""
    parts = [os.path.abspath(path).split(os.sep) for path in paths]
    levels = zip(*(part[:-1] for part in parts), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [printable_path("/".join(part[shared:])) for part in parts]


def is_directory(path: str) -> bool:
    """Or is to become one."""
    return os.path.isdir(path) or path.endswith(("/", os.sep))
