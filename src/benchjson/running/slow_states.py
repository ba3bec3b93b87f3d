"""Names the state that keeps a run waiting, which a bar that stands still does not."""

import contextlib
import sys
from collections.abc import Iterator
from contextvars import ContextVar

from benchjson import deps
from benchjson.suites.protocol import Target

SLOW_SECONDS = 20.0

# The benchmarks that have been named as slow. None where no one is to be told.
_named: ContextVar[set[str] | None] = ContextVar("named", default=None)


@contextlib.contextmanager
def naming_slow_states(show: bool) -> Iterator[None]:
    token = _named.set(set() if show else _named.get())
    try:
        yield
    finally:
        _named.reset(token)


def name_if_slow(target: Target, seconds: float) -> None:
    """While a worker has been busy with it for `seconds`."""
    named = _named.get()
    if named is None or seconds < SLOW_SECONDS or not target.file or target.benchmark in named:
        return
    named.add(target.benchmark)
    state = " ".join([target.benchmark, *(f"{a}={v}" for a, v in target.labels.items())])
    text = f"{state} has run for {seconds:.0f} s; -k or --without can leave it out"
    deps.require("tqdm").tqdm.write("".join(filter(str.isprintable, text)), sys.stderr)
