"""Spread the reading of large inputs over processes. This one takes a share too."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, TypeVar

from benchjson import deps
from benchjson.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

# Starting a worker costs about as much as reading this much JSON; a spawned one, far more.
_BYTES_PER_FORKED_WORKER = 3 << 20
_BYTES_PER_SPAWNED_WORKER = 96 << 20
_BYTES_WORTH_A_PROGRESS_BAR = 512 << 20
_COST_OF_SENDING = 1.1  # another process must also copy its pages, and pickle what it found
_LARGEST_REUSED_BLOCK = 31 << 20
_ITEMS_PER_MESSAGE = 64  # so that the parent never holds a whole share twice
_MOST_WORKERS = 8  # past this the parent, which collects everything, is the limit


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def map_in_order(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    sizes: Sequence[int],
    jobs: int | None = None,
    progress: bool = False,
) -> list[Output]:
    """`sizes` are bytes. `jobs` of None uses other processes only where they disturb nobody.

    Of several errors, the earliest item's is raised.
    """
    workers, method = _processes(sizes, jobs)
    # Once glibc has freed a block this large, it keeps what one file frees for the next.
    bytes(min(sum(sizes), _LARGEST_REUSED_BLOCK))
    own, *others = _shares(sizes, workers)
    outcomes: dict[int, Any] = {}
    with contextlib.ExitStack() as stack:
        pipes = [_start(stack, method, function, {n: items[n] for n in share}) for share in others]
        mine: Iterable[tuple[int, Item]] = ((number, items[number]) for number in own)
        if progress and sum(sizes) > _BYTES_WORTH_A_PROGRESS_BAR:
            layout = "reading {percentage:3.0f}% |{bar}|"
            bar = deps.require("tqdm").tqdm(mine, total=len(own), leave=False, bar_format=layout)
            mine = stack.enter_context(bar)
        outcomes |= _work(function, mine)
        for pipe in pipes:
            outcomes |= _received(pipe)
    for number in range(len(items)):
        if isinstance(outcomes[number], _Raised):
            raise outcomes[number].error
    return [outcomes[number] for number in range(len(items))]


def stream_in_order(
    function: Callable[[Item], bytes], items: Sequence[Item], sizes: Sequence[int], directory: str
) -> Iterator[bytes]:
    """For more output than memory should hold. Other processes leave theirs in `directory`."""
    import tempfile

    def spool(file: Any, share: Sequence[Item]) -> None:
        file.writelines(map(function, share))
        file.flush()

    length = -(-len(items) // _processes(sizes, None)[0])
    with contextlib.ExitStack() as stack:
        later = []
        for start in range(length, len(items), length or 1):
            file = stack.enter_context(tempfile.TemporaryFile(dir=directory))
            share = {0: items[start : start + length]}
            later.append((file, _start(stack, "fork", partial(spool, file), share)))
        yield from map(function, items[:length])
        for file, pipe in later:
            if isinstance(outcome := _received(pipe)[0], _Raised):
                raise outcome.error
            file.seek(0)
            yield from iter(partial(file.read, 1 << 20), b"")


def _processes(sizes: Sequence[int], jobs: int | None) -> tuple[int, str]:
    """How many processes to use, this one included, and how to start the others."""
    # Forking is unsafe beside threads, and spawning runs an unguarded caller's script again.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    workers = min(
        jobs or (_MOST_WORKERS if can_fork else 1),
        usable_cores(),
        sum(sizes) // (_BYTES_PER_FORKED_WORKER if can_fork else _BYTES_PER_SPAWNED_WORKER),
        len(sizes),
        1 if _is_daemon() else _MOST_WORKERS,
    )
    return max(workers, 1), "fork" if can_fork else "spawn"


def _received(pipe: Any) -> dict[int, Any]:
    try:
        return dict(chain.from_iterable(iter(pipe.recv, None)))
    except (EOFError, OSError):
        raise InputError("a reading process died, perhaps out of memory; try --jobs 1") from None


class _Raised:
    def __init__(self, error: Exception) -> None:
        self.error = error


def _shares(sizes: Sequence[int], count: int) -> list[list[int]]:
    shares: list[list[int]] = [[] for _ in range(count)]
    loads = [0.0] * count
    for number in sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True):
        lightest = loads.index(min(loads))
        shares[lightest].append(number)
        loads[lightest] += (sizes[number] + 1) * (_COST_OF_SENDING if lightest else 1)
    return list(map(sorted, shares))


def _work(function: Callable[[Item], Output], share: Iterable[tuple[int, Item]]) -> dict[int, Any]:
    outcomes: dict[int, Any] = {}
    for number, item in share:
        try:
            outcomes[number] = function(item)
        except Exception as error:
            outcomes[number] = _Raised(error)
            break
    return outcomes


def _start(stack: contextlib.ExitStack, method: str, function: Any, share: dict[int, Any]) -> Any:
    import multiprocessing

    context: Any = multiprocessing.get_context(method)
    ours, theirs = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(function, share, ours, theirs), daemon=True)
    process.start()
    theirs.close()
    for step in (ours.close, process.join, process.kill):
        stack.callback(step)
    return ours


def _serve(function: Any, share: dict[int, Any], parents_end: Any, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    parents_end.close()  # so that a parent's death breaks the pipe
    with contextlib.suppress(OSError):
        outcomes = iter(_work(function, share.items()).items())
        while part := list(islice(outcomes, _ITEMS_PER_MESSAGE)):
            pipe.send(part)
        pipe.send(None)


def _is_daemon() -> bool:
    """A pool's own workers may not have children."""
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.current_process().daemon)
