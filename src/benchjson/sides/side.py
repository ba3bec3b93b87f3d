"""One version of the user's code, and how to start a process in it."""

import math
import os
import py_compile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from benchjson.errors import UsageError
from benchjson.paths import OUR_CODE, is_installed
from benchjson.sides import activation, processes
from benchjson.sides.activation import Layout
from benchjson.sides.git import Checkout
from benchjson.sides.interpreter import Interpreter

PLACEHOLDER = "{out}"  # in --exec, where the program is to write its result


class Load(NamedTuple):
    """A file that a process under a side used, or looked for."""

    process: str  # worker or child
    kind: str  # import, open, run or missing
    module: str
    path: str


class Side(Struct, kw_only=True):
    name: str
    label: str
    home: str  # our directory for all that it needs
    tree: str  # where its code lies during the run
    original: str  # the user's directory that `tree` is, or stands for
    directory: str  # its working directory
    python: str  # as it is started
    interpreter: Interpreter
    env: dict[str, str]  # as the user gave it
    checkout: Checkout
    files: set[str]  # of its tree, before anything was built or added
    roots: list[str] = []
    has_own_products: bool = False  # the user's ignored files are this side's
    was_built: bool = False  # by its backend or by a command
    layout: Layout | None = None
    loads: dict[str, Load] = {}  # by real path; `new_loads` adds to it
    _logged: set[bytes] = set()
    _log_read: int = 0

    @property
    def title(self) -> str:
        return f"{self.name} ({self.label})" if self.name else self.label

    @property
    def built(self) -> str:
        return os.path.join(self.home, "built")

    @property
    def sitecustomize(self) -> str:
        return os.path.join(self.home, "startup", "sitecustomize.py")

    @property
    def is_in_place(self) -> bool:
        return self.tree == self.original

    def install(self, other_trees: list[str], shared: list[str]) -> None:
        """Write what makes a Python this side's. `shared` are the benchmarks' folders."""
        python, startup = self.interpreter, Path(self.home, "startup")
        scripts = os.path.join(self.built, "bin")
        self.layout = Layout(
            home=self.home,
            tree=self.tree,
            built=self.built,
            roots=self.roots,
            shared=[os.path.join(self.tree, folder) for folder in shared],
            original=self.original,
            other_trees=other_trees,
            not_in_trees=[
                os.path.realpath(path)
                for path in (python.prefixes[0], OUR_CODE, os.path.dirname(self.home))
            ],
            log=os.path.join(self.home, "loads"),
            launcher=python.make_launcher(os.path.join(self.home, "env"), str(startup), scripts),
            prefixes=python.prefixes,
            site_directories=python.site_directories,
        )
        Path(self.layout.log).touch()
        startup.mkdir()
        source = Path(activation.__file__).read_text("utf-8")
        script = Path(self.sitecustomize)
        script.write_text(f"{source}\nactivate(Layout(**{vars(self.layout)!a}))\n", "utf-8")
        if os.environ.get("PYTHONDONTWRITEBYTECODE"):  # or every child would compile it
            py_compile.compile(str(script))

    def variables(self) -> dict[str, str]:
        """The environment of its processes. A path into another tree now leads into its own."""
        layout = self.layout
        assert layout

        def moved(path: str) -> str:
            own = layout.moved(path) if path.startswith(tuple(layout.other_trees)) else path
            return own if own == path or os.path.exists(own) else path

        env = dict(os.environ)
        if entries := env.get("PYTHONPATH"):
            env["PYTHONPATH"] = os.pathsep.join(map(os.path.realpath, entries.split(os.pathsep)))
        for name in env.keys() - {"HOME", "TMPDIR"}:
            env[name] = os.pathsep.join(map(moved, env[name].split(os.pathsep)))
        env |= self.env
        for name, first in (
            ("PATH", os.path.dirname(layout.launcher or self.interpreter.executable)),
            ("PYTHONPATH", os.path.join(self.home, "startup")),
        ):
            env[name] = os.pathsep.join(filter(None, [first, env.get(name)]))
        return env

    def shell(self, command: str, what: str, seconds: float = math.inf) -> processes.Outcome:
        try:
            return processes.run(command, self.variables(), self.directory, seconds)
        except OSError as error:
            raise UsageError(f"{what} cannot start for {self.name}: {error.strerror}") from None

    def new_loads(self) -> list[Load]:
        """What its processes have logged since the last call, and had not before."""
        found = list(self._read_log())
        for load in found:
            if load.path not in self.loads or load.process == "child" or load.kind == "run":
                self.loads[load.path] = load
        return found

    def forget_loads(self) -> None:
        self.new_loads()
        self.loads, self._logged = {}, set()

    def _read_log(self) -> Iterator[Load]:
        assert self.layout
        with open(self.layout.log, "rb") as file:
            file.seek(self._log_read)
            *entries, _ = file.read().split(b"\0")
        for entry in entries:
            self._log_read += len(entry) + 1
            if entry not in self._logged:
                self._logged.add(entry)
                process, kind, module, path = os.fsdecode(entry).split("\t", 3)
                if not path.endswith(".pyc"):
                    real = path if is_installed(path) else os.path.realpath(path)
                    yield Load(process, kind, module, real)
