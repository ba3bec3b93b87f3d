"""The benchmarks and their helpers: today's on both sides, unless they hold the timed code."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from benchjson.errors import Warnings, some_of
from benchjson.paths import PYTEST_CONFIGURATIONS, is_inside
from benchjson.sides import trees
from benchjson.sides.definitions import Module
from benchjson.sides.git import OUR_OUTPUT
from benchjson.sides.side import Side

Lines = Mapping[str, Collection[int]]  # by path

_BENCHMARK_FOLDER = re.compile(r"(micro)?bench(es|marks?|marking)?|perf", re.IGNORECASE)
_PYTEST_FOLDER = re.compile(rf"{_BENCHMARK_FOLDER.pattern}|tests?", re.IGNORECASE)
_PYTEST_FILE = re.compile(rb"\bpytest\b|\bdef test|[(,]\s*(codspeed_)?benchmark\s*[,:)]")
# Any other file there may be code, such as a kernel or a script, so each side keeps its own.
_SHARED = re.compile(
    r"(?<!CMakeLists)\.(py|json|jsonl|ya?ml|csv|tsv|txt|xml|np[yz]|pt|pkl|parquet|bin|dat|gz|zip)$"
)


class _Versions(NamedTuple):
    ref: bytes | None
    cmp: bytes | None
    today: bytes


def _source_at(path: str) -> bytes | None:
    """None if there is no such file. Data is left unread."""
    if not os.path.isfile(path):
        return None
    return Path(path).read_bytes() if path.endswith(".py") else b""


def _conftests(path: str) -> list[str]:
    return [str(folder / "conftest.py") for folder in Path(path).parents]


class SharedFiles:
    """Making one lays today's files over both sides' trees. Paths are relative to those."""

    def __init__(self, sides: tuple[Side, Side], files: Sequence[str]) -> None:
        self._sides = sides
        self.benchmarks: dict[str, str] = {}  # by the path that the user gave
        self.paths: set[str] = set()  # of all that both sides share
        self._changed: dict[str, _Versions] = {}
        self._split: list[str] = []
        self._earlier_conftests: list[str] = []
        found: dict[str, str] = {}  # the directory that has today's version of each
        folders: dict[str, str] = {}
        for file in files if not sides[0].is_in_place else ():
            real = os.path.realpath(file)
            homes = [side.original for side in sides if is_inside(real, side.original)]
            if home := max(homes, key=len, default=None):
                found[path := os.path.relpath(real, home)] = home
                self.benchmarks[file] = path
                # These are read to find benchmarks, which is no use of a side's own code.
                names = (*PYTEST_CONFIGURATIONS, "conftest.py")
                self.paths |= {str(p / name) for p in Path(path).parents for name in names}
                pattern = _BENCHMARK_FOLDER
                if _PYTEST_FILE.search(Path(real).read_bytes()):
                    pattern = _PYTEST_FOLDER  # a test's helpers and data lie among the other tests
                    found |= {p: home for p in _conftests(path) if Path(home, p).is_file()}
                named = (p for p in reversed(Path(path).parents) if pattern.fullmatch(p.name))
                if outermost := next(named, None):
                    folders[str(outermost)] = home
        self.folders = list(folders)
        for folder, home in folders.items():
            for name in trees.list_files(os.path.join(home, folder)):
                if not trees.NATIVE_CODE.search(name):
                    found[os.path.join(folder, name)] = home
        for path, home in found.items():
            self._lay_over(home, path)

    def _lay_over(self, home: str, path: str) -> None:
        today = os.path.join(home, path)
        copies = [os.path.join(side.tree, path) for side in self._sides]
        if _SHARED.search(path) and os.path.isfile(today):
            self.paths.add(path)
            if any(trees.differ(today, copy) for copy in copies):
                ref, cmp, now = map(_source_at, (*copies, today))
                self._changed[path] = _Versions(ref, cmp, now or b"")
                for side in self._sides:
                    if (copy := trees.make_room(side.tree, path)) and os.path.lexists(copy):
                        os.remove(copy)
        for side in self._sides:
            trees.add_files(home, side.tree, [path])

    @property
    def has_changed_code(self) -> bool:
        return any(
            versions.ref and versions.cmp and versions.ref != versions.cmp
            for versions in self._changed.values()
        )

    def helpers_text(self) -> str:
        files = (Path(self._sides[1].tree, path) for path in self.paths if path.endswith(".py"))
        return "\n".join(f.read_text("utf-8", errors="replace") for f in files if f.is_file())

    def is_data_of_benchmarks(self, original: str, path: str, mentions: str) -> bool:
        """For an ignored path: whether they seem to read it, and no build seems to make it."""
        folders = [str(folder) for folder in Path(path).parents]
        names = "|".join(re.escape(name) for name in Path(path).parts if name not in self.folders)
        in_folder = any(is_inside(path, folder) for folder in self.folders)
        in_package = any(Path(original, folder, "__init__.py").exists() for folder in folders)
        return bool(
            (in_folder or not in_package)
            and re.search(rf"""["'/ ]({names})["'/]""", mentions)
            and not re.search(r"(?i)cache|build|target|(^|/)results$|-bin$", path)
            and not trees.is_code(os.path.join(original, path))
        )

    def split_timed_code(self, timed: Lines, callers: Lines) -> None:
        """Give each side its own version of a file whose timed code differs between them.

        `timed` are the functions that ref's timed calls reached, and `callers` the lines that
        asked for those calls to be timed.
        """
        ref, cmp = self._sides
        own = [path for path in (*timed, *ref.loads) if self._is_under_test(path)]
        enters_project = any(path in timed or trees.NATIVE_CODE.search(path) for path in own)
        # If so, the benchmarks only call the code under test. Otherwise they are that code.
        only_call = enters_project or any(
            trees.differ(path, cmp.home + path[len(ref.home) :]) for path in own
        )
        for path, versions in list(self._changed.items()):
            copy = os.path.join(ref.tree, path)
            lines, load = set(timed.get(copy, ())), ref.loads.get(copy)
            if not ((lines or load) and versions.ref and versions.cmp):
                continue
            is_benchmark = path in self.benchmarks.values() or Path(path).name == "conftest.py"
            if load and (load.process == "child" or load.kind != "import") and not is_benchmark:
                lines.add(0)
            before, after, today = (Module(version or b"") for version in versions)
            names = today.names_at(lines)
            names -= today.names_at(callers.get(copy, ())) if only_call else set()
            # A constant in a file of benchmarks is their parameter.
            a, b = (one.reached(names, only_call and is_benchmark) for one in (before, after))
            # Source text that goes to the project is its input; otherwise it is a kernel.
            if a != b or (before.embedded_code - after.embedded_code and not enters_project):
                self._restore(ref, path, versions.ref)
                self._restore(cmp, path, versions.cmp)
                self._split.append(path)
        # Code of a helper that runs in a timed call is under test, changed or not.
        helpers = self.paths - set(self.benchmarks.values())
        self.paths -= {path for path in helpers if os.path.join(ref.tree, path) in timed}

    def _is_under_test(self, path: str) -> bool:
        ref = self._sides[0]
        if is_inside(path, ref.tree):
            return os.path.relpath(path, ref.tree) not in self.paths
        return is_inside(path, ref.built)

    def use_earlier(self, file: str, failure: str = "") -> bool:
        """Give ref its own version of a benchmark file that failed there, if it has another."""
        path = self.benchmarks.get(file, "")
        for conftest in _conftests(path):
            own = self._changed.get(conftest)
            if own and own.ref and conftest in self.paths and "conftest.py" in failure:
                self._restore(self._sides[0], conftest, own.ref)
                self._earlier_conftests.append(conftest)
        versions = self._changed.get(path)
        if not (versions and versions.ref and versions.ref != versions.today):
            return False
        self._restore(self._sides[0], path, versions.ref)
        return True

    def _restore(self, side: Side, path: str, content: bytes) -> None:
        if copy := trees.make_room(side.tree, path):
            os.remove(copy)
            Path(copy).write_bytes(content)
            for bytecode in Path(copy).parent.glob(f"__pycache__/{Path(copy).stem}.*"):
                bytecode.unlink()
        self.paths.discard(path)

    def is_new_or_changed(self, file: str, line: int) -> bool:
        """Whether the benchmark that `file` defines at `line` differs from ref's."""
        if file not in self.benchmarks:  # then no revision has a version of it
            return self._sides[0].tree != self._sides[1].tree
        path = self.benchmarks[file]
        source = Path(self._sides[1].tree, path).read_bytes()
        before, _, now = self._changed.get(path, _Versions(source, source, source))
        if before is None:
            return True
        today = Module(now)
        names = today.names_at([line])
        texts = today.reached(names)
        # An unchanged helper may pass on a changed one's names, but then ref did import it.
        helpers = [p for p in self._changed if p not in self.benchmarks.values()]
        stems = {
            Path(p).parent.name if p.endswith("__init__.py") else Path(p).stem for p in helpers
        }
        return texts != Module(before).reached(names) or any(
            re.search(rf"\b{re.escape(stem)}\b", text) for stem in stems for text in texts
        )

    def explain(self, warnings: Warnings) -> None:
        ref = self._sides[0]
        used = [
            path
            for path, versions in self._changed.items()
            if versions.ref is not None
            and path in self.paths
            and os.path.join(ref.tree, path) in ref.loads
            and not (OUR_OUTPUT.search(path) and "results" in Path(path).parts)
        ]
        if used:
            text = f"both sides use today's {some_of(used)}, as part of the benchmarks"
            warnings.add("shared code", text)
        if self._earlier_conftests:
            text = f"ref cannot import today's {some_of(self._earlier_conftests)}, and runs its own"
            warnings.add("shared code", f"{text}; check that both give the same inputs")
        if self._split:
            text = (
                f"the timed code in {some_of(self._split)} has changed, so each side runs its own"
            )
            warnings.add("shared code", text)
