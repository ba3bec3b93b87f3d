"""What the two sides of a pair can share: packages from outside both trees, imported once."""

import contextlib
import importlib
import importlib.util
import mmap
import os
import sys
import sysconfig
import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from benchjson.paths import is_inside, is_installed
from benchjson.running.messages import Modules, Preload, Preloaded, SideSettings
from benchjson.running.worker.forking import can_fork
from benchjson.sides.activation import ACTIVE
from benchjson.timers.gpu_guard import has_cuda_context
from benchjson.timers.isolation import settle_imports

_OURS = ("__main__", "__mp_main__", "benchjson", "sitecustomize", ACTIVE)
_ALL = "="  # no variable's name
_VARIABLES_AT_START = dict(os.environ)


class _OwnModuleError(BaseException):
    """Not an ImportError, which a package would take for an optional module that is absent."""


class _OwnModules:
    """First on sys.meta_path. A side's module that were imported here would serve both sides."""

    def __init__(self, names: Collection[str]) -> None:
        self._names, self.were_wanted = names, False

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.partition(".")[0] in self._names:
            self.were_wanted = True
            raise _OwnModuleError(name)


def loaded_modules() -> Modules:
    found, standard = Modules({}, [], _changed_variables()), sysconfig.get_path("stdlib")
    for name, module in list(sys.modules.items()):
        top, file = name.partition(".")[0], None
        if isinstance(module, type(sys)):
            file = object.__getattribute__(module, "__dict__").get("__file__")
        if top in _OURS or not (isinstance(file, str) and os.path.isabs(file)):
            continue
        if is_installed(file) or (top in sys.stdlib_module_names and is_inside(file, standard)):
            found.installed[name] = file
        elif top not in found.own and top not in sys.stdlib_module_names:
            found.own.append(top)
    return found


def preload(request: Preload) -> Preloaded:
    blocker, refused = _OwnModules(request.own), []
    sys.meta_path.insert(0, blocker)
    with (
        _variables_read() as read,
        warnings.catch_warnings(record=True),
    ):
        filters = list(warnings.filters)
        for name in request.modules:
            with contextlib.suppress(Exception, _OwnModuleError):  # whoever needs it will say why
                importlib.import_module(name)
            refused += [name.partition(".")[0]] * blocker.were_wanted
            blocker.were_wanted = False
        added = [entry for entry in warnings.filters if entry not in filters]
    warnings.filters[:0] = added  # type: ignore[index]
    sys.meta_path.remove(blocker)
    settle_imports()
    ours = _changed_variables()
    theirs = {
        n for n, value in request.set_by_sides.items() if value is None or ours.get(n) != value
    }
    names = {*request.differing, *theirs}
    is_read = not names.isdisjoint(read) or (_ALL in read and _python_code_names(names))
    is_read = is_read or _native_code_names(names)
    return Preloaded(can_fork(), has_cuda_context(), refused, is_read)


def enter_side(side: SideSettings) -> None:
    """Makes a forked worker what it would be if it had been started for that side."""
    for name, value in side.variables.items():
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})
    _VARIABLES_AT_START.update({name: os.environ.get(name, "") for name in side.variables})
    os.chdir(side.directory)
    preloaded = loaded_modules().installed.values() if side.is_checked else ()
    spec = importlib.util.spec_from_file_location("sitecustomize", side.sitecustomize)
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.relocator.logged.update(preloaded)


def _changed_variables() -> dict[str, str]:
    changed = os.environ.items() - _VARIABLES_AT_START.items()
    return {name: value for name, value in changed if not name.startswith("PYTEST_")}


@contextlib.contextmanager
def _variables_read() -> Iterator[set[str]]:
    """By Python code. It holds `_ALL` if some went through the whole environment."""
    read = set[str]()
    kind: Any = type(os.environ)
    look_up, go_through = kind.__getitem__, kind.__iter__

    def recording(environment: object, name: str | bytes) -> object:
        read.add(os.fsdecode(name))
        return look_up(environment, name)

    def recording_all(environment: object) -> object:
        read.add(_ALL)
        return go_through(environment)

    kind.__getitem__, kind.__iter__ = recording, recording_all
    try:
        yield read
    finally:
        kind.__getitem__, kind.__iter__ = look_up, go_through


def _python_code_names(variables: Collection[str]) -> bool:
    """Code that goes through the environment looks for a name, or a prefix such as its own name."""
    prefixes = {name.partition("_")[0] for name in variables if "_" in name}
    if not variables or any(prefix.lower() in sys.modules for prefix in prefixes):
        return bool(variables)
    wanted = [*variables, *(f"{prefix}_" for prefix in prefixes)]
    quoted = [os.fsencode(f"{quote}{text}{quote}") for text in wanted for quote in "'\""]
    files = (file for file in loaded_modules().installed.values() if file.endswith(".py"))
    sources = (Path(file).read_bytes() for file in files if os.path.isfile(file))
    return any(text in source for source in sources for text in quoted)


def _native_code_names(variables: Collection[str]) -> bool:
    """Nothing shows a call of getenv, but its argument must be somewhere in the loaded code."""
    if not variables or sys.platform != "linux":
        return False
    with open("/proc/self/maps", "rb") as maps:
        regions = [line.rstrip(b"\n").split(maxsplit=5) for line in maps]
    programs = {parts[5] for parts in regions if len(parts) == 6 and b"x" in parts[1]}
    for path in filter(os.path.isfile, programs):
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as code:
            if any(code.find(os.fsencode(name) + b"\0") >= 0 for name in variables):
                return True
    return False
