"""Keeps a state's time independent of the states that ran before it."""

import gc
import os
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

from benchjson import deps
from benchjson.errors import MissingDependencyError

# Sizes in bytes, and how many: for Python's own pools, for malloc's bins, and for the heap's end.
_PADDING = ((range(1, 480), 0, 600), (range(600, 9000), 0, 40), (range(1 << 17, 1 << 18), 1, 1))
_MOST_LEVELS = 40  # their frames fill about a page
_TYPE_CACHE_SLOTS = 4096
_VERSIONS_PER_TYPE = 500  # from Python 3.13, a class gets only so many

_Result = TypeVar("_Result")


def _torch_settings() -> list[tuple[Callable[[Any], object], Any]]:
    """(setter, value) for the global switches that benchmarks are known to flip."""
    torch = sys.modules.get("torch")
    if torch is None:
        return []
    cudnn = torch.backends.cudnn
    return [
        (torch.set_grad_enabled, torch.is_grad_enabled()),
        (torch.set_default_dtype, torch.get_default_dtype()),
        (lambda value: setattr(cudnn, "benchmark", value), cudnn.benchmark),
    ]


@contextmanager
def clean_slate(threads: int) -> Iterator[None]:
    """Around one state."""
    hold_threads(threads)
    if "torch._dynamo" in sys.modules:
        # Past its recompile limit Dynamo falls back to eager for every later shape.
        sys.modules["torch._dynamo"].reset()
    settings, directory = _torch_settings(), os.getcwd()
    try:
        yield
    finally:
        for restore, value in settings:
            restore(value)
        os.chdir(directory)
        gc.collect()


@contextmanager
def held_to_core(core: int) -> Iterator[None]:
    """Not while a benchmark runs, or its threads would be kept there too."""
    assert sys.platform == "linux"
    allowed = os.sched_getaffinity(0)
    with suppress(OSError):
        os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        with suppress(OSError):
            os.sched_setaffinity(0, allowed)


def pad_heap() -> object:
    """Hold this, and what is allocated next lands somewhere new.

    Else a side would have one memory layout, lucky or not, in every pair.
    """
    generator = random.Random()  # the user's code may seed the shared one
    return [
        list(map(bytes, generator.choices(sizes, k=generator.randint(least, most))))
        for sizes, least, most in _PADDING
    ]


def at_random_depth(call: Callable[[], _Result], generator: random.Random) -> _Result:
    """Data is slower where its address collides with a frame's, and fixed data cannot be moved."""

    def descend(levels: int) -> _Result:
        return partial(descend, levels - 1)() if levels else call()  # which moves C's stack too

    return descend(generator.randrange(_MOST_LEVELS))


def skip_type_versions() -> None:
    """Classes that are made after this get other slots in CPython's cache of attributes.

    A slot follows from a class's serial number and a name's address. Both repeat from process to
    process, so two hot attributes would evict each other in every one: 17% of a real benchmark.
    """
    for number in range(random.Random().randrange(_TYPE_CACHE_SLOTS)):
        if number % _VERSIONS_PER_TYPE == 0:
            kind: Any = type("Padding", (), {})
        kind.number = number  # which takes its serial number away
        hasattr(kind, "number")  # which gives it the next


def settle_imports() -> None:
    """Imported modules live for good; frozen, they cost no later collection anything."""
    gc.collect()
    gc.freeze()


def hold_threads(threads: int) -> bool:
    """Whether torch had to be set back to the count that the state is recorded with."""
    torch = sys.modules.get("torch")
    if torch is None or torch.get_num_threads() == threads:
        return False
    torch.set_num_threads(threads)
    return True


@contextmanager
def set_torch_threads(n: int, *, if_loaded: bool = False) -> Iterator[None]:
    """torch uses `n` threads inside this context. Without torch, it does nothing."""
    torch = sys.modules.get("torch")
    if torch is None and not if_loaded:
        with suppress(MissingDependencyError):
            torch = deps.require("torch")
    before = torch.get_num_threads() if torch else n
    try:
        hold_threads(n)
        yield
    finally:
        if torch:
            hold_threads(before)
