"""Built sides, kept between runs. A cache that cannot be used only costs a build."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from benchjson import deps
from benchjson.errors import UsageError
from benchjson.sides.scratch import try_lock

MOST_BYTES = 4 << 30
MOST_ENTRIES = 64


def cache_home() -> Path:
    home = os.environ.get("BENCHJSON_CACHE")
    return Path(home or deps.require("platformdirs").user_cache_dir("benchjson"))


def fetch(key: str, target: str) -> bool:
    try:
        with _opened() as cache:
            os.utime(cache / key)
            shutil.copytree(cache / key, target, symlinks=True)
            return True
    except (OSError, UsageError):
        shutil.rmtree(target, ignore_errors=True)
        return False


def store(key: str, source: str) -> None:
    """The least recently used entries make room."""
    with contextlib.suppress(OSError, UsageError), _opened() as cache:
        # Entries come and go by renaming, so that a killed run leaves no half of one.
        shutil.rmtree(spare := cache / "spare", ignore_errors=True)
        os.utime(shutil.copytree(source, spare, symlinks=True))
        spare.rename(cache / key)
        entries = [path for path in cache.iterdir() if re.fullmatch(r"[0-9a-f]{32}", path.name)]
        total = 0
        for number, entry in enumerate(sorted(entries, key=os.path.getmtime, reverse=True)):
            total += sum(path.lstat().st_size for path in entry.rglob("*"))
            if number >= MOST_ENTRIES or total > MOST_BYTES:
                shutil.rmtree(entry.rename(spare))


@contextlib.contextmanager
def _opened() -> Iterator[Path]:
    cache = cache_home() / "builds"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        while not try_lock(lock):
            time.sleep(0.05)
        yield cache
