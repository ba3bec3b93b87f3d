"""Refuses a call that returns its work undone, since only the making of that would be timed.

Kinds that are known to put work off are refused, and not every iterator: a file, a cursor or a
reader is what real work leaves behind.
"""

import inspect
from collections.abc import AsyncGenerator, Coroutine, Generator
from itertools import islice
from typing import Any

from benchjson.errors import UsageError
from benchjson.suites.awaiting import needs_awaiting

# The last is what re.finditer gives.
_LAZY_ITERATORS = (map, filter, zip, enumerate, type(iter(int, 0)))
_ITEMS_LOOKED_AT = 8


def refuse_lazy(outcome: Any, source: str = "the timed call") -> None:
    """Also a list, tuple or dict of lazy things, such as coroutines that were never gathered."""
    items = outcome.values() if type(outcome) is dict else outcome
    if type(outcome) not in (list, tuple, dict):
        items = [outcome]
    remedies = [_remedy(item) for item in islice(items, _ITEMS_LOOKED_AT)]
    if not (remedies and all(remedies)):
        return
    for item in items:
        if isinstance(item, Coroutine):
            item.close()  # or Python would warn of it as well
    name = type(next(iter(items))).__name__
    raise UsageError(
        f"{source} returned a lazy {name} that nothing runs; {remedies[0]}, "
        "or return None if making it is all the work"
    )


def _remedy(value: Any) -> str | None:
    """None if it is not lazy."""
    if inspect.isgenerator(value) and inspect.getgeneratorstate(value) != inspect.GEN_CREATED:
        return None  # something has run it
    if isinstance(value, AsyncGenerator):
        return "consume it with `async for` in an `async def`, and pass that"
    if needs_awaiting(value):
        return "await it in an `async def` and pass that, on a GPU through asyncio.run()"
    if isinstance(value, (Generator, *_LAZY_ITERATORS)) or type(value).__module__ == "itertools":
        return "consume it inside the call, as list() does"
    return None
