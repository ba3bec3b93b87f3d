"""The benchmarks that a module holds, and the attributes that each gets from its surroundings."""

import inspect
import itertools
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any

from benchjson.errors import UsageError
from benchjson.results.asv_names import axis_labels, axis_names
from benchjson.suites.asv.finding import kind_of
from benchjson.suites.protocol import MAX_STATES, Label


class Instance:
    """A benchmark's function, on a new object if it is a method."""

    def __init__(self, module: ModuleType, member: str, method: str | None) -> None:
        owners = [getattr(module, member)()] if method else []
        self.function = getattr(owners[0], method) if method else getattr(module, member)
        self._sources = [self.function, *owners, module]

    def setting(self, name: str, default: Any = None) -> Any:
        """The function's, else the object's, else the module's."""
        found = (getattr(source, name, None) for source in self._sources)
        return next((value for value in found if value is not None), default)

    def hooks(self, name: str) -> list[Callable[..., Any]]:
        """Those of every level, innermost first. unittest's spelling counts too."""
        found = (getattr(s, key) for s in self._sources for key in dir(s) if key.lower() == name)
        return [hook for hook in found if hook is not None]


@dataclass
class Benchmark:
    name: str
    kind: str
    module: ModuleType
    member: str  # the module's name for its function or class
    method: str | None

    def instance(self) -> Instance:
        return Instance(self.module, self.member, self.method)

    @cached_property
    def declared(self) -> Instance:
        """For its settings. It is never set up."""
        return self.instance()

    @cached_property
    def axes(self) -> dict[str, dict[Label, Any]]:
        """Each parameter's values, by their labels."""
        try:
            params = list(self.declared.setting("params", []))
            is_flat = params and not isinstance(params[0], tuple | list)
            lists = [params] if is_flat else list(map(list, params))
            names = list(map(str, self.declared.setting("param_names", [])))
        except TypeError:
            raise UsageError(
                f"{self.name}: params must be a list, or a list of lists, and param_names a list"
            ) from None
        if (size := math.prod(map(len, lists))) > MAX_STATES:
            raise UsageError(f"{self.name}: params give {size} states; {MAX_STATES} are allowed")
        return {
            name: dict(zip(axis_labels(list(map(repr, values))), values, strict=True))
            for name, values in zip(axis_names(names, len(lists)), lists, strict=True)
        }

    def points(self) -> list[dict[str, Label]]:
        every = itertools.product(*self.axes.values())
        return [dict(zip(self.axes, labels, strict=True)) for labels in every]

    def values_at(self, labels: dict[str, Label]) -> tuple[Any, ...]:
        if labels.keys() != self.axes.keys():
            raise UsageError("it has other parameters here")
        for axis, label in labels.items():
            if label not in self.axes[axis]:
                raise UsageError(
                    f"{axis}={label} is not defined here; a parameter's repr must be the same "
                    "in every process"
                )
        return tuple(values[labels[axis]] for axis, values in self.axes.items())

    def line_in(self, source: str) -> int:
        """Of the statement that defines it. 0, for the whole module, if that is not plain."""
        found = re.search(rf"^(class|def) {re.escape(self.member)}\b", source, re.MULTILINE)
        return source.count("\n", 0, found.start()) + 1 if found else 0


def benchmarks_of(module: ModuleType, prefix: list[str]) -> Iterator[Benchmark]:
    """`prefix` is the module's path below benchmark_dir. What it imports counts, as in asv."""
    for member, value in list(vars(module).items()):
        found: list[tuple[str | None, Any]] = []
        if inspect.isfunction(value):
            found = [(None, value)]
        elif inspect.isclass(value) and not inspect.isabstract(value):
            found = [(name, inspect.getattr_static(value, name, None)) for name in dir(value)]
        for method, function in () if member.startswith("_") else found:
            if isinstance(function, staticmethod | classmethod):
                function = function.__func__
            if not inspect.isfunction(function) or getattr(function, "skip_benchmark", False):
                continue
            given = getattr(function, "benchmark_name", None)
            if kind := kind_of(given.rpartition(".")[2] if given else method or member):
                name = given or ".".join([*prefix, value.__name__, *filter(None, [method])])
                yield Benchmark(name, kind, module, member, method)
