"""A worker's life: secure the channel, then load suites and answer until the parent hangs up."""

import contextlib
import dataclasses
import json
import os
import platform
import queue
import sys
import threading
from dataclasses import is_dataclass
from typing import Any, cast

from benchjson import deps
from benchjson.errors import MissingDependencyError
from benchjson.paths import is_inside, is_installed
from benchjson.running.messages import (
    MARK,
    TYPES,
    CloseState,
    Exit,
    Failed,
    Fork,
    GpuInfo,
    Inspect,
    Inventory,
    ListModules,
    ListStates,
    Measure,
    OpenProfile,
    OpenState,
    Preload,
    Prepare,
    Profile,
    Reap,
    Turn,
)
from benchjson.running.worker import forking, preloading
from benchjson.running.worker.measuring import call_for_profiler, measure_state, serve_turns
from benchjson.sides.activation import ACTIVE, Relocator
from benchjson.suites.command import CommandSuite
from benchjson.suites.files import load_suite
from benchjson.suites.protocol import Label, Suite, Target
from benchjson.suites.user_code import describe_failure
from benchjson.timers import nvml, torch_gpu
from benchjson.timers.clock import Clocks
from benchjson.timers.gpu_guard import has_cuda_context
from benchjson.timers.isolation import pad_heap, settle_imports, skip_type_versions


class Channel:
    """Takes over stdin and stdout, so that a benchmark's own printing goes to stderr."""

    def __init__(self) -> None:
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._next_line = self._read_line
        # Linux ends a worker whose parent is gone, and one with a thread could not be forked.
        if sys.platform != "linux":
            requests = queue.SimpleQueue[bytes]()
            threading.Thread(target=self._listen, args=[requests], daemon=True).start()
            self._next_line = requests.get

    def move_to(self, incoming: int, outgoing: int) -> None:
        for pipe, stream in ((incoming, self._incoming), (outgoing, self._outgoing)):
            os.dup2(pipe, stream.fileno(), inheritable=False)

    def receive(self) -> object:
        """The next request. One that cannot be understood is answered, and not returned."""
        while True:
            line = self._next_line()
            try:
                name, body = json.loads(line)
                return _built(TYPES[name], body)
            except (ValueError, KeyError, TypeError):
                self.refuse(line[:80].decode(errors="replace").strip())

    def refuse(self, request: str) -> None:
        self.send(Failed(f"the worker cannot serve the request {request}", spoiled=True))

    def send(self, reply: object) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        text = json.dumps([type(reply).__name__, reply], default=vars, ensure_ascii=False)
        self._outgoing.write(b"\n" + MARK + text.encode(errors="replace") + b"\n")
        self._outgoing.flush()

    def _read_line(self) -> bytes:
        if not (line := self._incoming.readline()):
            os._exit(0)  # the parent is gone
        return line

    def _listen(self, requests: "queue.SimpleQueue[bytes]") -> None:
        while True:
            requests.put(self._read_line())


def serve() -> None:
    forking.protect_the_parent()
    channel, loader = Channel(), Loader()
    dismissed = False

    def exchange(turn: Turn) -> object:
        nonlocal dismissed
        channel.send(turn)
        dismissed = isinstance(asked := channel.receive(), Exit)  # as after Ctrl-C
        return CloseState() if dismissed else asked

    while not dismissed:
        match channel.receive():
            case ListStates() as asked:
                channel.send(loader.inventory(asked))
            case Measure() as request:
                for path in request.files:
                    loader.suite(path)
                suite = loader.suite(request.target.file)
                channel.send(measure_state(suite, request, Clocks()))
            case Prepare() as pair:
                loader.prepare(pair)
                channel.send(Turn())
            case OpenState() as opened:
                suite = loader.suite_of(opened.target)
                channel.send(serve_turns(suite, opened, Clocks(), exchange))
            case Inspect() as once:
                from benchjson.running.worker.inspection import inspect_state

                suite = loader.suite_of(once.target)
                channel.send(
                    suite if isinstance(suite, Failed) else inspect_state(suite, once, Clocks())
                )
            case OpenProfile() as followed:
                from benchjson.running.worker.profiling import serve_profile

                suite = loader.suite_of(followed.target)
                channel.send(serve_profile(suite, followed, Clocks(), exchange))
            case Profile() as profiled:
                suite = loader.suite(profiled.target.file)
                channel.send(call_for_profiler(suite, profiled, Clocks()))
            case Preload() as shared:
                for path in shared.files:
                    loader.suite(path)
                channel.send(preloading.preload(shared))
            case Fork() as wanted:
                if answer := forking.fork(wanted, channel.move_to):
                    channel.send(answer)
                elif wanted.side.sitecustomize:
                    preloading.enter_side(wanted.side)
                    loader = Loader()
            case ListModules():
                channel.send(preloading.loaded_modules())
            case Reap() as child:
                channel.send(forking.reap(child))
            case Exit():
                dismissed = True
            case other:
                channel.refuse(type(other).__name__)
    forking.exit_if_forked()  # or else by the ordinary way out, so that profilers write traces


def _built(kind: Any, body: Any) -> Any:
    if not is_dataclass(kind):
        return body
    types = {own.name: own.type for own in dataclasses.fields(kind)}
    return cast(Any, kind)(**{name: _built(types[name], value) for name, value in body.items()})


class Loader:
    def __init__(self) -> None:
        # A cluster's workers have none.
        self._side: Relocator | None = getattr(sys.modules.get(ACTIVE), "relocator", None)
        if self._side:
            self._side.process = "worker"
        self._suites: dict[str, Suite | Failed] = {}
        self._padding: object = None
        skip_type_versions()

    def prepare(self, request: Prepare) -> None:
        self._padding = pad_heap()
        for path in request.files:
            self.suite(path)
        if request.command.line:
            self._suites[""] = CommandSuite(request.command)

    def suite(self, path: str) -> Suite | Failed:
        """A file that cannot be imported fails its own states only, when they are asked for."""
        if path not in self._suites:
            copy = self._side.layout.moved(path) if self._side else path
            if self._side:
                self._side.log("import", copy)
            try:
                self._suites[path] = load_suite(path, copy)
            except BaseException as error:
                self._suites[path] = Failed(describe_failure(error))
            settle_imports()
        return self._suites[path]

    def _as_original(self, label: Label) -> Label:
        """A path made from __file__ must name one state on both sides."""
        if self._side and isinstance(label, str):
            return label.replace(self._side.layout.tree, self._side.layout.original)
        return label

    def suite_of(self, target: Target) -> Suite | Failed:
        """Gives `target` this side's labels."""
        suite, layout = self.suite(target.file), self._side and self._side.layout
        if layout and layout.tree != layout.original and layout.original in str(target.labels):
            listed = [] if isinstance(suite, Failed) else suite.benchmarks()
            labels = (v for one in listed for point in one.points for v in point.labels.values())
            own = {self._as_original(label): label for label in labels if isinstance(label, str)}
            target.labels = {axis: own.get(label, label) for axis, label in target.labels.items()}
        return suite

    def inventory(self, request: ListStates) -> Inventory | Failed:
        found = Inventory()
        for path in request.files:
            if isinstance(suite := self.suite(path), Failed):
                return Failed(f"{os.path.basename(path)}: {suite.reason}")
            found.benchmarks += suite.benchmarks()
        found.uses_gpu = has_cuda_context()
        for point in (point for listed in found.benchmarks for point in listed.points):
            point.labels = {axis: self._as_original(v) for axis, v in point.labels.items()}
        if request.with_gpus and any("cuda" in listed.devices for listed in found.benchmarks):
            try:
                with contextlib.suppress(MissingDependencyError):
                    deps.require("torch")
                found.gpus, found.no_gpu_reason, found.versions = forking.in_child(_gpus)
            except Exception as error:
                return Failed(describe_failure(error))
        found.versions = loaded_versions() | found.versions
        places = [os.getcwd(), *map(os.path.dirname, request.files)]
        found.local_code = _local_code(
            [*places, self._side.layout.tree, self._side.layout.built] if self._side else places
        )
        return found


def _local_code(directories: list[str]) -> list[str]:
    """Top-level modules and packages that were imported from below `directories`."""
    found = []
    for name, module in list(sys.modules.items()):
        if not (
            "." in name or name in sys.stdlib_module_names or name in ("benchjson", "__main__")
        ):
            attributes = getattr(module, "__dict__", {})
            paths = attributes.get("__path__") or [attributes.get("__file__")]
            found += [os.path.abspath(path) for path in paths if isinstance(path, str)]
    return [
        path
        for path in found
        if os.path.exists(path)
        and not is_installed(path)
        and any(is_inside(path, d) or is_inside(d, path) for d in directories)
    ]


def loaded_versions() -> dict[str, str]:
    versions = {"python": f"{platform.python_implementation()} {platform.python_version()}"}
    for package in ("numpy", "torch", "triton"):
        if version := getattr(sys.modules.get(package), "__version__", None):
            versions[package] = str(version)
    return versions


def _gpus() -> tuple[list[GpuInfo], str, dict[str, str]]:
    """Asking starts CUDA, after which a process can no longer be forked."""
    gpus, reason = torch_gpu.find_gpus()
    cuda = getattr(getattr(sys.modules.get("torch"), "version", None), "cuda", None)
    versions = {"cuda": cuda, "driver": nvml.driver_version()} if gpus else {}
    return gpus, reason, {name: version for name, version in versions.items() if version}
