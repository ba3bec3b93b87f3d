"""Importing a user's file, and saying in one line how its code failed."""

import importlib
import os
import sys
import traceback
import types

from benchjson.errors import BenchjsonError, UsageError
from benchjson.paths import OUR_CODE, is_installed
from benchjson.sides.activation import add_import_root
from benchjson.suites.protocol import CheckFailed

_LONGEST_MESSAGE = 400
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def package_root(path: str) -> str:
    """The directory from which a file is imported."""
    directory = os.path.dirname(path)
    while os.path.isfile(os.path.join(directory, "__init__.py")):
        directory = os.path.dirname(directory)
    return directory


def import_file(path: str) -> types.ModuleType:
    directory = package_root(path)
    parts = os.path.splitext(os.path.relpath(path, directory))[0].split(os.sep)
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
    module.__file__, module.__package__ = path, package
    # From source: cached bytecode misses an edit made in the same second as the last.
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, module.__dict__)
    for imported in () if package else code.co_names:
        _check_not_hidden(imported, directory)
    return module


def _check_not_hidden(name: str, directory: str) -> None:
    beside = os.path.join(directory, f"{name}.py")
    found = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    if found and name not in sys.stdlib_module_names and os.path.isfile(beside):
        with open(beside, "rb") as file:  # benchmarks are often named after their subject
            if b"benchjson" not in file.read() and not os.path.samefile(found, beside):
                raise UsageError(
                    f"{name} is imported from {found}, and not from the {name}.py beside this "
                    "file; rename one of them"
                )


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
        if not frame.filename.startswith((OUR_CODE + os.sep, _STANDARD_LIBRARY, "<"))
        and not is_installed(frame.filename)
        and "importlib" not in frame.filename
        and os.path.basename(frame.filename) != "sitecustomize.py"  # a side's copy of our code
    ]
    return message + (lines[-1] if lines else "")
