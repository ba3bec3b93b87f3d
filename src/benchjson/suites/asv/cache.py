"""setup_cache, and the directory that a benchmark runs in. A side's workers share one result."""

import contextlib
import inspect
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType

from benchjson.sides.activation import ACTIVE
from benchjson.suites.asv.benchmark import Benchmark

_FILE = "cache.pickle"


@contextlib.contextmanager
def working_directory(benchmark: Benchmark) -> Iterator[None]:
    """Where setup_cache has left its files, or else an empty one."""
    # A side's own directory goes when the run ends. A cluster's workers have none.
    side = getattr(sys.modules.get(ACTIVE), "relocator", None)
    make = benchmark.declared.setting("setup_cache")
    if is_kept := bool(make and side):
        assert side
        directory = os.path.join(side.layout.home, "asv", _key(make))
        if not os.path.exists(os.path.join(directory, _FILE)):
            shutil.rmtree(directory, ignore_errors=True)  # of an attempt that failed
            os.makedirs(directory)
    else:
        directory = tempfile.mkdtemp(prefix="asv-", dir=side.layout.home if side else None)
    before = os.getcwd()
    try:
        os.chdir(directory)
        if make and not os.path.exists(_FILE):
            _fill(benchmark, directory)
        yield
    finally:
        os.chdir(before)
        if not is_kept:
            shutil.rmtree(directory, ignore_errors=True)


def cached_arguments() -> tuple[object, ...]:
    """In the working directory. Each state gets a copy of its own."""
    if not os.path.exists(_FILE):
        return ()
    with open(_FILE, "rb") as file:
        value = pickle.load(file)
    return () if value is None else (value,)


def _key(make: Callable[[], object]) -> str:
    """Classes that inherit one setup_cache share its result."""
    import hashlib  # slow to load, and few suites need it

    code = getattr(inspect.unwrap(make), "__code__", None)
    # With its file, since bench-ab may put a side's own version of the file in place of today's.
    place = (code.co_filename, code.co_firstlineno, _source(code)) if code else make
    return hashlib.sha256(ascii(place).encode()).hexdigest()[:16]


def _source(code: CodeType) -> bytes:
    return Path(code.co_filename).read_bytes() if os.path.isfile(code.co_filename) else b""


def _fill(benchmark: Benchmark, directory: str) -> None:
    instance = benchmark.instance()
    for setup in reversed(instance.hooks("setup")):
        if _needs_nothing(setup):  # such as a module's, which seeds a generator
            setup()
    value = instance.setting("setup_cache")()
    os.chdir(directory)
    with open(f"{_FILE}.part", "wb") as file:
        pickle.dump(value, file)
    os.replace(file.name, _FILE)


def _needs_nothing(setup: Callable[..., object]) -> bool:
    try:
        inspect.signature(setup).bind()
    except TypeError:
        return False
    return not inspect.ismethod(setup)
