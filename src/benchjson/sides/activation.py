"""Makes a Python process import one side's code, wherever an install or a path would lead it.

This file is copied to each side as its sitecustomize.py, so it runs in every Python that is
started under the side. It adds to their start-up time, and therefore imports next to nothing.
"""

import atexit
import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import CodeType, ModuleType
    from typing import Any

ACTIVE = "_benchjson_side"  # in sys.modules, this module as a side's copy of it
AUDIT_VARIABLE = "BENCHJSON_AUDIT"  # asks for every opened file to be logged, which is slow

_STANDARD = getattr(sys, "stdlib_module_names", ())


class Layout:
    """Where a side's parts lie. All paths are real ones."""

    home: str  # our directory for the side
    tree: str
    built: str  # what its projects' wheels hold
    roots: "list[str]"  # to import from
    shared: "list[str]"  # the benchmarks' own folders
    original: str  # the user's directory that `tree` is, or stands for
    other_trees: "list[str]"
    not_in_trees: "list[str]"  # an environment, benchjson or our scratch may lie in the user's
    log: str
    launcher: str  # a Python that gets this side even with -I or an empty environment
    prefixes: "list[str]"  # of the user's environment
    site_directories: "list[str]"

    def __init__(self, **fields: object) -> None:
        vars(self).update(fields)

    def tree_of(self, path: str) -> "str | None":
        if not os.path.isabs(path) or is_installed(path):
            return None
        path = os.path.realpath(path)
        trees = [tree for tree in (self.tree, *self.other_trees) if _inside(path, tree)]
        tree = max(trees, key=len, default=None)
        if tree and any(_inside(path, d) and not _inside(tree, d) for d in self.not_in_trees):
            return None
        return tree

    def moved(self, path: str) -> str:
        """What `path`, of any side's tree, is in this one's."""
        tree = self.tree_of(path)
        if tree in (None, self.tree):
            return path
        return self.tree + os.path.realpath(path)[len(tree or "") :]


class Relocator:
    """First on sys.meta_path. What the other finders find in another tree, it takes from ours."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.process = "child"  # a worker says otherwise
        self.logged = {layout.log}

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if name.partition(".")[0] in _STANDARD:
            return None
        spec = self._own_spec(name, path) or self._usual_spec(name, path, target)
        if spec is None:
            self._note_if_ignored(name, path)
        elif spec.has_location and spec.origin:
            self.log("import", spec.origin, name)
            if type(spec.loader) is SourceFileLoader and not is_installed(spec.origin):
                if self.process == "worker" and sys.dont_write_bytecode:
                    spec.loader = _CachingLoader(name, spec.origin, self.layout.home, "workers")
                elif not _inside(spec.origin, self.layout.home):
                    spec.loader = _TracelessLoader(name, spec.origin, self.layout.home, "bytecode")
            self._add_unshipped(spec)
        return spec

    def _own_spec(self, name: str, path: "Sequence[str] | None") -> "ModuleSpec | None":
        """Ahead of an editable install's finder, which may start to build in the user's tree."""
        ours = (self.layout.built, self.layout.tree)
        if path is not None and not any(_inside(str(p), d) for p in path for d in ours):
            return None
        for places in [path] if path is not None else [[self.layout.built], None]:
            spec = PathFinder.find_spec(name, places)
            if spec and spec.origin and (places or self.layout.tree_of(spec.origin) == ours[1]):
                return spec
        return None

    def _usual_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None"
    ) -> "ModuleSpec | None":
        later = sys.meta_path[sys.meta_path.index(self) + 1 :] if self in sys.meta_path else []
        found = (f.find_spec(name, path, target) for f in later if hasattr(f, "find_spec"))
        spec: ModuleSpec | None = next(filter(None, found), None)
        if spec is None:
            return None
        folders = list(spec.submodule_search_locations or ())
        if not (spec.has_location and spec.origin):  # a namespace package
            ours = dict.fromkeys(map(self.layout.moved, folders))
            ordered = sorted(ours, key=lambda folder: not _inside(folder, self.layout.built))
            if ordered != folders:
                spec.submodule_search_locations = ordered
            return spec
        origin = self.layout.moved(spec.origin)
        if origin == spec.origin:
            return spec
        # Under its file's name, which an editable install may have mapped to another.
        place = os.path.dirname(origin) if folders else origin
        own = PathFinder.find_spec(
            os.path.basename(place).partition(".")[0], [os.path.dirname(place)]
        )
        if not (own and own.origin):
            self.log("missing", spec.origin, name)
            raise ModuleNotFoundError(f"No module named {name!r} on this side", name=name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(name, own.origin)

    def _add_unshipped(self, spec: ModuleSpec) -> None:
        """A wheel may leave out a package's tests and benchmarks, or hold earlier ones."""
        folders = spec.submodule_search_locations
        if folders and _inside(folders[0], self.layout.built):
            for root in self.layout.roots:
                if os.path.isdir(source := os.path.join(root, *spec.name.split("."))):
                    is_shared = any(_inside(source, folder) for folder in self.layout.shared)
                    folders.insert(0 if is_shared else len(folders), source)

    def _note_if_ignored(self, name: str, path: "Sequence[str] | None") -> None:
        """Code may fall back silently where the copy lacks a build product of the user's."""
        tree, original = self.layout.tree, self.layout.original
        places = [str(p) for p in (sys.path if path is None else path)] if tree != original else []
        places = [original + place[len(tree) :] for place in places if _inside(place, tree)]
        if places and (spec := PathFinder.find_spec(name.rpartition(".")[2], places)):
            self.log("missing", spec.origin or "", name)

    def log(self, kind: str, path: str, name: str = "") -> None:
        if path and path not in self.logged:
            self.logged.add(path)
            try:
                file = os.open(self.layout.log, os.O_WRONLY | os.O_APPEND)
                os.write(file, os.fsencode(f"{self.process}\t{kind}\t{name}\t{path}\0"))
                os.close(file)
            except OSError:  # the run is over, and this process outlived it
                pass

    def log_all(self) -> None:
        """What came in past the finder: scripts, modules loaded by path, native libraries."""
        for name, module in list(sys.modules.items()):
            if name.partition(".")[0] not in _STANDARD and isinstance(module, type(sys)):
                file = object.__getattribute__(module, "__dict__").get("__file__")
                if isinstance(file, str) and os.path.isabs(file):
                    self.log("import", file, name)
        if sys.platform == "linux":
            with open("/proc/self/maps", "rb") as maps:
                for parts in (line.rstrip(b"\n").split(maxsplit=5) for line in maps):
                    if len(parts) == 6 and b"x" in parts[1] and parts[5].startswith(b"/"):
                        self.log("import", os.fsdecode(parts[5]))

    def audit(self, event: str, arguments: "tuple[Any, ...]") -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            if not arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.log("open", os.path.abspath(os.fsdecode(arguments[0])))
        elif event in ("subprocess.Popen", "os.system"):
            given = arguments[event != "os.system"]
            texts = map(os.fsdecode, given if isinstance(given, (list, tuple)) else [given])
            for word in (word for text in texts for word in (text, *text.split())):
                places = [os.curdir, *os.get_exec_path()]
                paths = (os.path.join(place, word.strip("'\";")) for place in places)
                if found := next(filter(os.path.isfile, paths), None):
                    self.log("run", os.path.abspath(found))


class _TracelessLoader(SourceFileLoader):
    """For a file of the user's: its bytecode is written to our directory, and not beside it."""

    def __init__(self, name: str, path: str, home: str, folder: str) -> None:
        super().__init__(name, path)
        edited = f".{os.stat(path).st_ctime_ns}.pyc"  # Python's own check knows only whole seconds
        self._bytecode = os.path.join(home, folder) + os.path.splitdrive(path)[1] + edited

    def get_data(self, path: str) -> bytes:
        if path.endswith(".pyc") and not (
            # Python takes an edit in the same second as the last for none.
            os.path.exists(path) and os.path.getmtime(path) > os.path.getctime(self.path) + 1
        ):
            path = self._bytecode
        return super().get_data(path)

    def set_data(self, path: str, data: "Any", *, _mode: int = 0o666) -> None:
        super().set_data(self._bytecode, data)


class _CachingLoader(_TracelessLoader):
    """Despite PYTHONDONTWRITEBYTECODE, or every pair would compile the whole project again.

    Its folder is its own, so that a timed command still compiles what it would outside.
    """

    def get_code(self, fullname: str) -> "CodeType | None":
        was, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            return super().get_code(fullname)
        finally:
            sys.dont_write_bytecode = was


# These two repeat benchjson.paths, which a side's Python may be unable to import.
def is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.split(os.sep))


def _inside(path: str, directory: str) -> bool:
    return (path + os.sep).startswith(directory.rstrip(os.sep) + os.sep)


def add_import_root(root: str) -> None:
    """Ahead of installed packages, but behind the standard library, which copy.py must not hide."""
    installed = next((n for n, p in enumerate(sys.path) if p.endswith("-packages")), len(sys.path))
    if root not in sys.path[:installed]:
        sys.path.insert(installed, root)


relocator: "Relocator | None" = None


def activate(layout: Layout) -> None:
    global relocator
    sys.modules[ACTIVE] = sys.modules[__name__]
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    if layout.launcher and sys.executable.startswith(os.path.dirname(layout.launcher) + os.sep):
        site.PREFIXES[:] = layout.prefixes
        sys.prefix = sys.exec_prefix = layout.prefixes[0]
        for directory in layout.site_directories:
            site.addsitedir(directory)
    _run_hidden_sitecustomize()
    if layout.launcher and sys.prefix == layout.prefixes[0]:
        sys.executable = layout.launcher
    sys.path[:] = dict.fromkeys(map(layout.moved, sys.path))
    for root in filter(os.path.isdir, [layout.built, *layout.roots]):
        add_import_root(root)
    relocator = Relocator(layout)
    sys.meta_path.insert(0, relocator)
    atexit.register(relocator.log_all)
    if os.environ.get(AUDIT_VARIABLE):
        sys.addaudithook(relocator.audit)


def _run_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        module = type(sys)(spec.name)
        module.__file__, ours = spec.origin, sys.modules[ACTIVE]
        sys.modules[spec.name] = module
        try:
            spec.loader.exec_module(module)
        except Exception:  # site would print it and go on, too
            sys.excepthook(*sys.exc_info())
        sys.modules[ACTIVE] = ours  # that one may have been an outer run's
