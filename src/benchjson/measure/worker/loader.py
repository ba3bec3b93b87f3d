"""Imports benchmark files, and tells the parent what they hold."""

import importlib
import os
import platform
import random
import sys
import types

from benchjson.errors import UsageError
from benchjson.measure.describe.benchmark import REGISTRY, Benchmark
from benchjson.measure.messages import ListedBenchmark, ListedPoint, Listing, SideRequest
from benchjson.measure.paths import is_inside, is_installed
from benchjson.measure.worker import hygiene, torch_gpu
from benchjson.measure.worker.failures import describe_failure
from benchjson.measure.worker.relocation import Relocator


class Loader:
    def __init__(self) -> None:
        self.relocator: Relocator | None = None
        self._files: dict[str, dict[str, Benchmark] | BaseException] = {}
        self._padding: list[bytes] = []

    def become(self, side: SideRequest) -> None:
        # Else each side's paths would give it one memory layout, lucky or not, in every pair.
        self._padding = [bytes(random.randrange(1, 700)) for _ in range(random.randrange(2000))]
        self.relocator = Relocator(side)
        sys.meta_path.insert(0, self.relocator)
        for root in filter(os.path.isdir, side.import_roots):
            _add_import_root(root)
        self.preload(side.files)

    def preload(self, paths: list[str]) -> None:
        """A file that cannot be imported fails its own states only, when they are asked for."""
        for path in paths:
            if path not in self._files:
                try:
                    self._files[path] = self._load(path)
                except BaseException as error:
                    self._files[path] = error
                hygiene.settle_imports()

    def benchmarks(self, path: str) -> dict[str, Benchmark]:
        """By name."""
        self.preload([path])
        if isinstance(found := self._files[path], BaseException):
            raise found
        return found

    def _load(self, path: str) -> dict[str, Benchmark]:
        # What the file finds relative to itself must be this side's.
        seen_as = self.relocator.moved(path) if self.relocator else path
        module = _import(path, seen_as if os.path.isdir(os.path.dirname(seen_as)) else path)
        found: dict[str, Benchmark] = {}
        for made in REGISTRY:
            if made.module == module.__name__ and found.setdefault(made.name, made) is not made:
                raise UsageError(f"two benchmarks are called {made.name!r}; give one a name=")
        return found

    def listing(self, paths: list[str], with_gpus: bool) -> Listing:
        listing = Listing()
        for path in paths:
            try:
                listing.benchmarks += [_listed(path, b) for b in self.benchmarks(path).values()]
            except BaseException as error:
                return Listing(error=f"{os.path.basename(path)}: {describe_failure(error)}")
        if with_gpus and any("cuda" in benchmark.devices for benchmark in listing.benchmarks):
            try:
                listing.gpus, listing.no_gpu_reason = torch_gpu.find_gpus()
            except Exception as error:
                return Listing(error=describe_failure(error))
        listing.versions = _versions(bool(listing.gpus))
        listing.local_code = _local_code([os.getcwd(), *map(os.path.dirname, paths)])
        return listing


def _import(path: str, seen_as: str) -> types.ModuleType:
    directory, parts = os.path.dirname(path), [os.path.splitext(os.path.basename(path))[0]]
    while os.path.isfile(os.path.join(directory, "__init__.py")):
        directory, package = os.path.split(directory)
        parts.insert(0, package)
    for root in (os.getcwd(), directory):
        _add_import_root(root)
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


def _add_import_root(root: str) -> None:
    """Ahead of installed packages, but behind the standard library, which copy.py must not hide."""
    if root not in sys.path:
        installed = (n for n, entry in enumerate(sys.path) if entry.endswith("-packages"))
        sys.path.insert(next(installed, len(sys.path)), root)


def _listed(path: str, made: Benchmark) -> ListedBenchmark:
    return ListedBenchmark(
        file=path,
        name=made.name,
        points=[
            ListedPoint({axis: choice.label for axis, choice in p.choices.items()}, sorted(p.tags))
            for p in made.points
        ],
        pow2_axes=[a for a, known in made.choices.items() if all(c.pow2 for c in known.values())],
        closed_axes=made.closed_axes,
        devices=made.devices,
        threads=made.threads,
        isolate=made.isolate,
        limits=made.limits,
    )


def _local_code(directories: list[str]) -> list[str]:
    """Top-level modules and packages that were imported from below `directories`."""
    found = []
    for name, module in list(sys.modules.items()):
        if not (
            "." in name or name in sys.stdlib_module_names or name in ("benchjson", "__main__")
        ):
            attributes = getattr(module, "__dict__", {})
            places = attributes.get("__path__") or [attributes.get("__file__")]
            found += [os.path.abspath(place) for place in places if isinstance(place, str)]
    return [
        path
        for path in found
        if os.path.exists(path)
        and not is_installed(path)
        and any(is_inside(path, d) or is_inside(d, path) for d in directories)
    ]


def _versions(has_gpu: bool) -> dict[str, str]:
    versions = {"python": f"{platform.python_implementation()} {platform.python_version()}"}
    for package in ("numpy", "torch", "triton"):
        if version := getattr(sys.modules.get(package), "__version__", None):
            versions[package] = str(version)
    if has_gpu:
        found = {"cuda": sys.modules["torch"].version.cuda, "driver": torch_gpu.driver_version()}
        versions |= {name: version for name, version in found.items() if version}
    return versions
