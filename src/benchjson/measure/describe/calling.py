"""Users' functions take the axes that they name, and no others."""

import inspect
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import Any


def call_with_axes(
    function: Callable[..., Any], first: tuple[Any, ...], axes: dict[str, Any]
) -> Any:
    parameters = _parameters(function)[len(first) :]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        axes = {p.name: axes[p.name] for p in parameters if p.name in axes}
    return function(*first, **axes)


def unfilled_parameters(function: Callable[..., Any], axes: Collection[str]) -> list[str]:
    """Required parameters after the first that no axis fills."""
    return [
        p.name
        for p in _parameters(function)[1:]
        if p.default is p.empty
        and p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        and p.name not in axes
    ]


@lru_cache(maxsize=256)
def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    return list(inspect.signature(function).parameters.values())
