"""Importing a user's file, and saying in one line how its code failed."""

import importlib
import os
import sys
import traceback
import types

from benchjson.errors import BenchjsonError
from benchjson.paths import OUR_CODE, is_installed
from benchjson.suites.protocol import CheckFailed

_LONGEST_MESSAGE = 400


def import_file(path: str, seen_as: str) -> types.ModuleType:
    directory, parts = os.path.dirname(path), [os.path.splitext(os.path.basename(path))[0]]
    while os.path.isfile(os.path.join(directory, "__init__.py")):
        directory, package = os.path.split(directory)
        parts.insert(0, package)
    for root in (os.getcwd(), directory):
        add_import_root(root)
    name, package = ".".join(parts), ".".join(parts[:-1])
    if package:
        importlib.import_module(package)
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("__file__") == path:
            return module
    while name in sys.modules or name in sys.stdlib_module_names:
        name += "_"
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__, module.__package__ = seen_as, package
    # From source: cached bytecode misses an edit made in the same second as the last.
    with open(path, "rb") as file:
        exec(compile(file.read(), path, "exec", dont_inherit=True), module.__dict__)
    return module


def add_import_root(root: str) -> None:
    """Ahead of installed packages, but behind the standard library, which copy.py must not hide."""
    if root not in sys.path:
        installed = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(installed, len(sys.path)), root)


def describe_failure(error: BaseException) -> str:
    message = " ".join(str(error).split())
    if isinstance(error, CheckFailed):
        message = f"check failed: {message}"
    elif not isinstance(error, BenchjsonError):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    lines = [
        f" ({os.path.basename(frame.filename)}:{frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((OUR_CODE + os.sep, "<"))
        and not is_installed(frame.filename)
        and "importlib" not in frame.filename
    ]
    return message + (lines[-1] if lines else "")
