"""Stands in for asv_runner.benchmarks.mark where that is not installed. Marks set attributes."""

import functools
import importlib.util
import sys
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

Mark = Callable[[Any], Any]


class SkipNotImplemented(NotImplementedError):
    """Skips a benchmark from inside its call."""


def benchmark(**attributes: Any) -> Mark:
    def mark(marked: Any) -> Any:
        own = marked if isinstance(marked, type) else _copy_of(marked)
        for name, value in attributes.items():
            setattr(own, name, value)
        return own

    return mark


def skip_benchmark(marked: Any) -> Any:
    return skip_benchmark_if(True)(marked)


def skip_benchmark_if(condition: object) -> Mark:
    return benchmark(skip_benchmark=True) if condition else benchmark()


def skip_for_params(skip_params_list: object) -> Mark:
    return benchmark(skip_params=skip_params_list)


def skip_params_if(skip_params_list: object, condition: object) -> Mark:
    return skip_for_params(skip_params_list) if condition else benchmark()


def timeout_at(seconds: float) -> Mark:
    return benchmark(timeout=seconds)


def parameterize(param_dict: Mapping[str, Any]) -> Mark:
    def mark(marked: Any) -> Any:
        values = list(param_dict.values())
        marked.params = values[0] if len(values) == 1 else values
        marked.param_names = list(param_dict)
        return marked

    return mark


parameterize_class_with = parameterize_func_with = parameterize
timeout_class_at = timeout_func_at = timeout_at


def _copy_of(function: Any) -> Any:
    """One function may be marked in several ways, as by a subclass."""
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def stand_in() -> None:
    if "asv_runner" in sys.modules or importlib.util.find_spec("asv_runner"):
        return
    top, package = ModuleType("asv_runner"), ModuleType("asv_runner.benchmarks")
    vars(top).update(__path__=[], benchmarks=package)
    vars(package).update(__path__=[], mark=sys.modules[__name__])
    sys.modules.update({top.__name__: top, package.__name__: package})
    sys.modules["asv_runner.benchmarks.mark"] = sys.modules[__name__]
