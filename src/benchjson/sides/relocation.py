"""Makes a worker import one side's code, wherever an install or a path would lead it."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType

from benchjson.paths import OUR_CODE, is_inside, is_installed

_NEVER_UNDER_TEST = sys.stdlib_module_names | {"benchjson", "__main__"}


@dataclass
class BecomeSide:
    """Makes a worker one side of bench-ab."""

    tree: str
    other_trees: list[str]
    import_roots: list[str]
    helper_directories: list[str]
    files: list[str]  # to import now


@dataclass
class Origins:
    """The files of a side's modules and libraries, by name."""

    own: dict[str, str] = field(default_factory=dict)
    foreign: dict[str, str] = field(default_factory=dict)  # from another side's tree
    helpers: dict[str, str] = field(default_factory=dict)  # from beside the benchmark files
    outside: dict[str, str] = field(default_factory=dict)  # installed


class _TracelessLoader(SourceFileLoader):
    """Writes no bytecode into the user's tree, and trusts none that an edit may have outdated."""

    def path_stats(self, path: str) -> dict[str, float]:
        raise OSError


class Relocator:
    """First on sys.meta_path. What the other finders find in another tree, it takes from ours."""

    def __init__(self, side: BecomeSide) -> None:
        self._side = side
        self._trees = sorted({side.tree, *side.other_trees}, key=len, reverse=True)

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in finders)), None)
        if spec is None:
            return None
        folders = list(spec.submodule_search_locations or ())
        if not spec.has_location:  # a namespace package, or built in
            if any(self._is_foreign(folder) for folder in folders):
                spec.submodule_search_locations = list(
                    dict.fromkeys(self.moved(p) if self._is_foreign(p) else p for p in folders)
                )
            return spec
        origin = str(spec.origin)
        if self._is_foreign(origin):
            holder = os.path.dirname(self.moved(origin))
            spec = PathFinder.find_spec(name, [os.path.dirname(holder) if folders else holder])
            if spec is None:
                raise ModuleNotFoundError(f"No module named {name!r} on this side", name=name)
        if type(spec.loader) is SourceFileLoader and (
            self._tree_of(str(spec.origin)) or self._is_helper(origin)
        ):
            spec.loader = _TracelessLoader(name, str(spec.origin))
        return spec

    def moved(self, path: str) -> str:
        """What `path`, of any side's tree, is in ours."""
        tree = self._tree_of(path)
        if tree is None:
            return path
        return os.path.join(self._side.tree, os.path.relpath(os.path.realpath(path), tree))

    def origins(self) -> Origins:
        files = {
            name: os.path.realpath(file)
            for name, module in list(sys.modules.items())
            if name.partition(".")[0] not in _NEVER_UNDER_TEST
            and isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
            and getattr(module, "__dict__", {}).get("__spec__")  # benchmark files have none
            and os.path.isabs(file)
        }
        files |= {path: path for path in _native_libraries()}
        found = Origins()
        for name, file in files.items():
            if self._is_helper(file):
                found.helpers[name] = file
            elif self._tree_of(file) == self._side.tree:
                found.own[name] = file
            elif self._tree_of(file):
                found.foreign[name] = file
        for name, file in files.items():
            top = name.partition(".")[0]
            if name != file and not self._tree_of(file) and (name == top or top in found.own):
                found.outside[name] = file
        return found

    def _is_foreign(self, path: str) -> bool:
        return self._tree_of(path) not in (None, self._side.tree) and not self._is_helper(path)

    def _is_helper(self, path: str) -> bool:
        path = os.path.realpath(path)
        return any(is_inside(path, directory) for directory in self._side.helper_directories)

    def _tree_of(self, path: str) -> str | None:
        if is_installed(path):
            return None
        path = os.path.realpath(path)
        tree = next((tree for tree in self._trees if is_inside(path, tree)), None)
        # A virtual environment, or benchjson itself, may live inside the user's tree.
        nested = (os.path.realpath(sys.prefix), os.path.realpath(OUR_CODE))
        if tree and any(is_inside(path, other) and not is_inside(tree, other) for other in nested):
            return None
        return tree


def _native_libraries() -> set[str]:
    if sys.platform != "linux":
        return set()
    with open("/proc/self/maps", errors="replace") as maps:
        lines = [line.rstrip("\n").split(maxsplit=5) for line in maps]
    return {
        parts[5]
        for parts in lines
        if len(parts) == 6 and "x" in parts[1] and parts[5].startswith("/")
    }
