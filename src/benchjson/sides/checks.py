"""Checks that each side really ran its own code. A false SAME is the worst answer."""

import os
import re
import shutil
import time
from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path

from benchjson.errors import SharedCodeError, Warnings, some_of
from benchjson.paths import OUR_CODE, is_inside, is_installed
from benchjson.sides.projects import ASIDE
from benchjson.sides.side import PLACEHOLDER, Load, Side
from benchjson.sides.trees import (
    NATIVE_CODE,
    NATIVE_SOURCE,
    differ,
    ignored_paths,
    is_code,
    walk_files,
)
from benchjson.sides.watch import Watch

# Programs that run what they are given, or whatever they find in the working directory.
_LAUNCHER = re.compile(
    r"((ba|z)?sh|c?make|ninja|bazel|cargo|go|hyperfine|pyperf|python[\d.]*)(\.exe)?"
)
_SYSTEM = re.compile(r"(/usr)?/s?bin/")  # where no project installs itself
_LIBRARY = re.compile(r"\.(so|pyd|dll|dylib)$")
_ESCAPE = "--trust-sides skips this check"


class Counterparts:
    """Finds the files of a tree that a file from elsewhere may be a copy of."""

    def __init__(self, files: Collection[str]) -> None:
        self._files, self._by_name = files, dict[str, list[str]]()
        for path in files:
            self._by_name.setdefault(os.path.basename(path), []).append(path)

    def named_like(self, path: str) -> list[str]:
        return self._by_name.get(os.path.basename(path), [])

    def module(self, load: Load) -> str | None:
        """The file of the tree that would be imported under the same name."""
        if load.kind != "import" or load.module.partition(".")[0] in ("", "__main__", "benchjson"):
            return None
        stem = load.module.replace(".", os.sep)
        for ending in (f"{stem}.py", os.path.join(stem, "__init__.py")):
            for path in self.named_like(ending):
                root = (os.sep + path).removesuffix(os.sep + ending)[1:]
                is_top = root != path and os.path.join(root, "__init__.py") not in self._files
                # Deep in a tree, a lone module is more likely a script.
                if (
                    is_top
                    and not ASIDE.search(root + os.sep)
                    and (os.sep in ending or os.sep not in root)
                ):
                    return path
        return None


class Guard:
    """Judges what the sides' processes have loaded, by content and not by any layout."""

    def __init__(self, ref: Side, cmp: Side, trusting: bool) -> None:
        self._sides, self._files, self._trusting = (ref, cmp), ref.files | cmp.files, trusting
        self._counterparts = Counterparts(self._files)
        self._began = time.time()
        self._differs = cache(partial(_differs, ref, cmp))
        self._watches = [Watch(ref), Watch(cmp)]

    def check(self) -> None:
        """What has been loaded since the last call."""
        for side, watch in zip(self._sides, self._watches, strict=True):
            watch.check(loads := side.new_loads())
            self._check(side, loads)

    def _check(self, side: Side, loads: list[Load]) -> None:
        other = self._sides[side is self._sides[0]]
        for load in () if self._trusting or side.is_in_place else loads:
            if not _is_own(load.path, side) and (
                fault := next(self._faults(side, other, load), None)
            ):
                raise SharedCodeError(f"{fault}; {_ESCAPE}")

    def _faults(self, side: Side, other: Side, load: Load) -> Iterator[str]:
        assert side.layout
        path, is_shared = load.path, load.path in other.loads
        tree = side.layout.tree_of(path)
        relative = os.path.relpath(path, tree) if tree else ""
        if load.kind == "missing":
            is_harmless = relative in self._files or "version" in load.module.rpartition(".")[2]
            is_built = os.path.exists(os.path.join(side.built, load.module.partition(".")[0]))
            if tree and not (is_harmless or is_built):
                yield (
                    f"{side.title} lacks {relative}, which git ignores, and would run without it; "
                    "make it in each side with --build CMD"
                )
        elif tree:
            is_product = relative not in self._files and (
                load.kind != "open" or path.endswith(".py")
            )
            if self._differs(relative) or (is_product and is_code(path)):
                yield (
                    f"{side.title} used {path}, which is not in its own copy of the tree; name it "
                    "relative to __file__ or the working directory, and make it with --build if "
                    "git ignores it"
                )
        elif not is_inside(path, OUR_CODE):
            advice = "put the tree's on PYTHONPATH, or install it in editable mode"
            for relative in filter(self._differs, self._counterparts.named_like(path)):
                owners = [other, side] if is_shared else [other]
                if any(self._is_copy(path, os.path.join(s.tree, relative)) for s in owners):
                    yield f"{side.title} used {path}, and not its own {relative}; {advice}"
            module = (is_shared and self._counterparts.module(load)) or ""
            package = module.removesuffix(f"{os.sep}__init__.py")
            if package and any(self._differs(p) for p in self._files if is_inside(p, package)):
                yield (
                    f"both sides imported {load.module} from {path}, and not their own {package}; "
                    f"{advice}"
                )
            if is_shared and NATIVE_CODE.search(path) and self._is_built_from_tree(side, load):
                yield f"both sides loaded {path}; build it in each with --build"

    def _is_copy(self, path: str, version: str) -> bool:
        """Not one that the run itself made, which is then its own side's."""
        return (
            os.path.isfile(path)
            and os.path.getsize(path) > 0
            and os.path.getctime(path) < self._began
            and not differ(path, version)
        )

    def _is_built_from_tree(self, side: Side, load: Load) -> bool:
        package = load.module.rpartition(".")[0]
        if package and any(
            own.module == package and _is_own(own.path, side) for own in side.loads.values()
        ):
            return True
        stem = os.path.basename(load.path).partition(".")[0].removeprefix("lib").strip("_")
        is_top_level = not package and (load.module or "/usr/lib" not in load.path)
        named = (p for p in self._native_sources if Path(p).stem.strip("_") == stem)
        return bool(is_top_level) and any(map(self._differs, named))

    @property
    def _native_sources(self) -> list[str]:
        return [p for p in self._files if NATIVE_SOURCE.search(p) and not ASIDE.search(p)]

    def _used_own_code(self, shared: Collection[str]) -> bool:
        """Or whether the sides differ in something else."""
        ref, cmp = self._sides
        return (
            self._trusting
            or (ref.python, ref.env) != (cmp.python, cmp.env)
            or any(
                _is_own(path, side)
                and os.path.relpath(path, side.tree) not in shared
                and os.path.isfile(path)
                for side in self._sides
                for path in side.loads
            )
        )

    def check_benchmarks(self, shared: Collection[str], warnings: Warnings) -> None:
        """Once the states have been set up, so that late imports are in too."""
        if not self._used_own_code(shared):
            raise SharedCodeError(
                "the benchmarks import nothing from either side's tree, so both would measure the "
                f"same code; move the code under test into a module of the project; {_ESCAPE}"
            )
        if self._trusting or self._sides[0].is_in_place:
            return
        compiled = [
            sorted(
                one.module
                for one in s.loads.values()
                if NATIVE_CODE.search(one.path) and _is_own(one.path, s)
            )
            for s in self._sides
        ]
        for side, own, other in zip(self._sides, compiled, compiled[::-1], strict=True):
            if alone := [name for name in own if name and name not in other]:
                warnings.add("unlike sides", f"only {side.name} has a compiled {some_of(alone)}")
        changed = (
            []
            if any(compiled) or self._sides[1].was_built
            else sorted(filter(self._differs, self._native_sources))
        )
        opened = (os.path.join(s.tree, p) in s.loads for s in self._sides for p in changed)
        if changed and not any(opened):
            text = f"neither side loaded a build of {some_of(changed)}, in which they differ"
            tree = self._sides[1].original
            ignored = [os.path.join(tree, path) for path in ignored_paths(tree)]
            ignored += [os.path.join(d, p) for d in ignored for p in walk_files(d)]
            if library := next(filter(_LIBRARY.search, ignored), None):
                raise SharedCodeError(
                    f"{text}, although your tree has {os.path.relpath(library, tree)}; make that "
                    f"in each side with --build CMD; {_ESCAPE}"
                )
            warnings.add("shared code", f"{text}; if the benchmarks need one, pass --build")

    def check_command_line(self, command: str) -> None:
        """Before it runs: a path into the user's tree would be the same file for both sides."""
        ref = self._sides[0]
        programs = ref.variables()["PATH"]
        for word in _paths_in(command):
            path = word if os.sep in word else shutil.which(word, path=programs)
            if path and os.path.isabs(path) and os.path.isfile(path):
                self._check(ref, [Load("child", "run", "", os.path.realpath(path))])

    def check_command(self, command: str, warnings: Warnings) -> None:
        """After it has run. Refuses a program that is plainly shared."""
        paths, cmp = _paths_in(command), self._sides[1]
        relative = (p for p in paths if p and not os.path.isabs(p))
        if self._used_own_code(()) or any(Path(cmp.directory, p).exists() for p in relative):
            return
        own = {Path(path).stem for path in (*self._files, cmp.original)}
        for number, program in enumerate(filter(None, map(shutil.which, paths))):
            name, writes_result = os.path.basename(program), PLACEHOLDER in command and not number
            is_the_systems = _SYSTEM.match(program) and not (name in own or writes_result)
            if not (is_the_systems or _LAUNCHER.fullmatch(name)):
                raise SharedCodeError(
                    f"--exec runs {name} for both sides, and it used nothing of their trees; name "
                    f"the program relative to the tree, and build it with --build; {_ESCAPE}"
                )
        text = "--exec names no file of the tree; be sure that it runs each side's code"
        warnings.add("shared code", text)


def replaced_module(load: Load, side: Side, counterparts: Counterparts) -> str | None:
    """The module of the side's tree that `load` took the place of, unless the two are equal."""
    if _is_own(load.path, side) and not is_installed(load.path):
        return None
    own = None if is_inside(load.path, side.built) else counterparts.module(load)
    return own if own and differ(os.path.join(side.tree, own), load.path) else None


def _differs(ref: Side, cmp: Side, relative: str) -> bool:
    return differ(os.path.join(ref.tree, relative), os.path.join(cmp.tree, relative))


def _is_own(path: str, side: Side) -> bool:
    assert side.layout
    if is_inside(path, side.tree) or is_inside(path, side.built):
        return True
    return side.has_own_products and side.layout.tree_of(path) == side.original


def _paths_in(command: str) -> list[str]:
    words = re.findall(r"[^\s'\";&|<>()]+", command)
    return [word.rpartition("=")[2] for word in words if PLACEHOLDER not in word]
