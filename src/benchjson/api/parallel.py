"""Spread the reading of large inputs over processes."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from benchjson import deps
from benchjson.errors import InputError

Item = TypeVar("Item")
Output = TypeVar("Output")

# Starting a worker costs about as much as reading this much JSON; a spawned one, far more.
_BYTES_PER_FORKED_WORKER = 24 << 20
_BYTES_PER_SPAWNED_WORKER = 96 << 20
_BYTES_WORTH_A_PROGRESS_BAR = 512 << 20
_MOST_WORKERS = 8  # past this the parent, which collects everything, is the limit


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def map_in_order(
    function: Callable[[Item], Output],
    items: Sequence[Item],
    total_bytes: int,
    jobs: int | None,
    progress: bool,
) -> list[Output]:
    """`jobs` of None uses other processes only where they cannot disturb the caller."""
    outputs = _map(function, items, total_bytes, jobs)
    if progress and total_bytes > _BYTES_WORTH_A_PROGRESS_BAR:
        outputs = deps.require("tqdm").tqdm(outputs, "reading", len(items), False, unit="file")
    return list(outputs)


def _map(
    function: Callable[[Item], Output], items: Sequence[Item], total_bytes: int, jobs: int | None
) -> Iterator[Output]:
    # Forking is unsafe beside threads, and spawning runs an unguarded caller's script again.
    can_fork = sys.platform == "linux" and threading.active_count() == 1
    workers = min(
        jobs or (_MOST_WORKERS if can_fork else 1),
        usable_cores(),
        total_bytes // (_BYTES_PER_FORKED_WORKER if can_fork else _BYTES_PER_SPAWNED_WORKER),
        len(items),
        _MOST_WORKERS,
    )
    if workers < 2 or _is_daemon():
        return map(function, items)

    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        workers, multiprocessing.get_context("fork" if can_fork else "spawn")
    )
    outputs = pool.map(function, items, chunksize=max(1, len(items) // (workers * 16)))

    def collect() -> Iterator[Output]:
        try:
            yield from outputs
        except BrokenProcessPool:
            raise InputError(
                "a reading process died, perhaps out of memory; try --jobs 1"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)

    return collect()


def _is_daemon() -> bool:
    """A pool's own workers may not have children."""
    multiprocessing = sys.modules.get("multiprocessing")
    return bool(multiprocessing and multiprocessing.current_process().daemon)
