"""The event loop of one state, on which ordinary code can wait for a coroutine.

asyncio takes longer to import than all of a worker, so only an awaitable brings it in.
"""

import contextlib
import inspect
import sys
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeGuard


def needs_awaiting(value: object) -> TypeGuard[Awaitable[Any]]:
    """A finished future is what work leaves behind, and not work still to do."""
    if not inspect.isawaitable(value):
        return False
    done = getattr(value, "done", None)
    return not (callable(done) and done() is True)


class EventLoop:
    """The loop that this thread runs or has set, since the set-up's objects are bound to that.

    Where there is none, it has one of its own until `close`.
    """

    def __init__(self) -> None:
        self._loop: Any = None
        self._is_ours = False

    def run(self, awaitable: Awaitable[Any]) -> Any:
        import asyncio

        if self._loop is None:
            self._loop = _loop_of_thread()
        if self._loop is None:
            self._loop, self._is_ours = asyncio.new_event_loop(), True
        task = asyncio.ensure_future(awaitable, loop=self._loop)
        with _outer_task_suspended():
            if self._loop.is_running():
                _reenter(self._loop, task)
                return task.result()
            with _outer_loop_suspended():
                return self._loop.run_until_complete(task)

    def result(self, outcome: Any) -> Any:
        """What a call gives in the end, whether or not it has to be awaited."""
        return self.run(outcome) if outcome is not None and needs_awaiting(outcome) else outcome

    def blocking(self, call: Callable[..., Any]) -> Callable[..., Any]:
        """For calls that no clock surrounds, since each pays for starting the loop."""
        return lambda *arguments: self.result(call(*arguments))

    def close(self) -> None:
        if self._is_ours:
            try:
                self.run(_wind_down())
            finally:
                self._loop.close()
        self._loop, self._is_ours = None, False


def _loop_of_thread() -> Any:
    import asyncio

    if running := asyncio._get_running_loop():
        return running if isinstance(running, asyncio.BaseEventLoop) else None  # not uvloop's
    loop = None
    if sys.version_info >= (3, 14):
        with contextlib.suppress(RuntimeError):
            loop = asyncio.get_event_loop()
    else:  # get_event_loop would make one, which nothing closes
        loop = getattr(getattr(asyncio.get_event_loop_policy(), "_local", None), "_loop", None)
    return None if loop is None or loop.is_closed() or loop.is_running() else loop


def _reenter(loop: Any, task: Any) -> None:
    """Turn a loop from inside one of its own callbacks, which asyncio has no public way to do."""
    waiting = len(loop._ready)
    try:
        while not task.done():
            loop._run_once()
    finally:
        task.cancel()  # after Ctrl-C
        for _ in range(waiting):  # the outer turn has counted its callbacks, and pops as many
            loop.call_soon(int)


@contextlib.contextmanager
def _outer_task_suspended() -> Iterator[None]:
    """asyncio starts no task while another is the current one."""
    import asyncio

    loop = asyncio._get_running_loop()
    if not (loop and (task := asyncio.current_task(loop))):
        yield
        return
    asyncio._leave_task(loop, task)
    try:
        yield
    finally:
        asyncio._enter_task(loop, task)


@contextlib.contextmanager
def _outer_loop_suspended() -> Iterator[None]:
    import asyncio

    outer = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)


async def _wind_down() -> None:
    """As asyncio.run does, so that a state's tasks and threads do not outlive it."""
    import asyncio

    left = asyncio.all_tasks() - {asyncio.current_task()}
    for task in left:
        task.cancel()
    await asyncio.gather(*left, return_exceptions=True)
    await asyncio.get_running_loop().shutdown_asyncgens()
    await asyncio.get_running_loop().shutdown_default_executor()
