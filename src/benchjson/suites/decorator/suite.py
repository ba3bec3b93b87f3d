"""The first kind of suite: a Python file whose functions are marked with `@benchmark`."""

import ast
import os
import warnings
from collections.abc import Callable

from benchjson.errors import UsageError
from benchjson.suites.decorator.benchmark import MODULE_ATTRIBUTE, Benchmark
from benchjson.suites.protocol import Declared, ListedBenchmark, ListedPoint, Target, Work
from benchjson.suites.user_code import import_file


class DecoratorSuite:
    @staticmethod
    def claims(path: str) -> bool:
        with open(path, "rb") as file:
            source = file.read()
        if os.path.basename(path).startswith("_") or b"benchjson" not in source:
            return False
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the import will give them
                nodes = list(ast.walk(ast.parse(source)))
        except (SyntaxError, ValueError, RecursionError):
            return b"benchmark" in source  # so that its error is reported, and not passed over
        used = [node.func for node in nodes if isinstance(node, ast.Call)]
        used += [marker for node in nodes for marker in getattr(node, "decorator_list", ())]
        aliases = (node for node in nodes if isinstance(node, ast.alias))
        names = {"benchmark", *(a.asname for a in aliases if a.name == "benchmark" and a.asname)}
        return any(getattr(node, "attr", getattr(node, "id", None)) in names for node in used)

    def __init__(self, path: str, seen_as: str) -> None:
        self._path = path
        self._benchmarks: dict[str, Benchmark] = {}
        for made in vars(import_file(path, seen_as)).get(MODULE_ATTRIBUTE, ()):
            if self._benchmarks.setdefault(made.name, made) is not made:
                raise UsageError(f"two benchmarks are called {made.name!r}; give one a name=")

    def benchmarks(self) -> list[ListedBenchmark]:
        return [_listed(self._path, made) for made in self._benchmarks.values()]

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        if target.benchmark not in self._benchmarks:
            raise UsageError("this benchmark is not defined here")
        return self._benchmarks[target.benchmark].run(target, measure)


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
