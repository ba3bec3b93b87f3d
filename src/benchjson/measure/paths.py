"""Questions about paths that the parent and its workers both ask."""

import os
import re


def is_inside(path: str, directory: str) -> bool:
    """Both must be absolute and normalized."""
    return path == directory or path.startswith(directory.rstrip(os.sep) + os.sep)


def is_installed(path: str) -> bool:
    return bool(re.search(r"[\\/](site|dist)-packages([\\/]|$)", path))
