"""Loads suites, and tells the parent what they hold."""

import os
import platform
import random
import sys

from benchjson.paths import is_inside, is_installed
from benchjson.running.messages import Failed, Inventory, ListStates
from benchjson.sides.relocation import BecomeSide, Relocator
from benchjson.suites.files import load_suite
from benchjson.suites.protocol import Suite
from benchjson.suites.user_code import add_import_root, describe_failure
from benchjson.timers import torch_gpu
from benchjson.timers.isolation import settle_imports


class Loader:
    def __init__(self) -> None:
        self.relocator: Relocator | None = None
        self._suites: dict[str, Suite | Failed] = {}
        self._padding: list[bytes] = []

    def become(self, side: BecomeSide) -> None:
        # Else each side's paths would give it one memory layout, lucky or not, in every pair.
        self._padding = [bytes(random.randrange(1, 700)) for _ in range(random.randrange(2000))]
        self.relocator = Relocator(side)
        sys.meta_path.insert(0, self.relocator)
        for root in filter(os.path.isdir, side.import_roots):
            add_import_root(root)
        for path in side.files:
            self.suite(path)

    def suite(self, path: str) -> Suite | Failed:
        """A file that cannot be imported fails its own states only, when they are asked for."""
        if path not in self._suites:
            # What the file finds relative to itself must be this side's.
            moved = self.relocator.moved(path) if self.relocator else path
            try:
                seen_as = moved if os.path.isdir(os.path.dirname(moved)) else path
                self._suites[path] = load_suite(path, seen_as)
            except BaseException as error:
                self._suites[path] = Failed(describe_failure(error))
            settle_imports()
        return self._suites[path]

    def inventory(self, request: ListStates) -> Inventory | Failed:
        found = Inventory()
        for path in request.files:
            if isinstance(suite := self.suite(path), Failed):
                return Failed(f"{os.path.basename(path)}: {suite.reason}")
            found.benchmarks += suite.benchmarks()
        if request.with_gpus and any("cuda" in listed.devices for listed in found.benchmarks):
            try:
                found.gpus, found.no_gpu_reason = torch_gpu.find_gpus()
            except Exception as error:
                return Failed(describe_failure(error))
        found.versions = _versions(bool(found.gpus))
        found.local_code = _local_code([os.getcwd(), *map(os.path.dirname, request.files)])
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


def _versions(has_gpu: bool) -> dict[str, str]:
    versions = {"python": f"{platform.python_implementation()} {platform.python_version()}"}
    for package in ("numpy", "torch", "triton"):
        if version := getattr(sys.modules.get(package), "__version__", None):
            versions[package] = str(version)
    if has_gpu:
        found = {"cuda": sys.modules["torch"].version.cuda, "driver": torch_gpu.driver_version()}
        versions |= {name: version for name, version in found.items() if version}
    return versions
