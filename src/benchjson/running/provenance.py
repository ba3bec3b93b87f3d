"""What was measured, and on what. Nothing here names a host or a user."""

import contextlib
import hashlib
import os
import platform
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cache

from benchjson import __version__
from benchjson.paths import is_inside, printable_path
from benchjson.results.model import BENCHJSON_FORMAT, Meta, RunInfo
from benchjson.results.privacy import clean_argv, clean_name, clean_text
from benchjson.results.summaries import NVBENCH_FORMAT
from benchjson.running.process import THREAD_VARIABLES
from benchjson.sides.git import Checkout


def new_run_id() -> str:
    return os.urandom(6).hex()


def run_meta(
    run: str,
    checkout: Checkout,
    versions: dict[str, str],
    threads: Sequence[int],
    processes: int | None = None,
    side: str | None = None,
    argv: Sequence[str] = (),
) -> Meta:
    info = RunInfo(
        format=BENCHJSON_FORMAT,
        version=__version__,
        run=run,
        complete=False,
        started=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        commit=checkout.commit,
        commit_time=checkout.commit_time,
        dirty=checkout.dirty,
        versions=versions,
        system=system_name(),
        cpu=cpu_model(),
        cores=os.cpu_count(),
        threads=sorted(set(threads)),
        thread_variables=list(THREAD_VARIABLES) if threads else None,
        processes=processes,
        side=side,
        subject=checkout.subject and clean_text(checkout.subject),
        parent=checkout.parent,
    )
    return Meta(list(map(printable_path, clean_argv(argv))), NVBENCH_FORMAT, info)


def paths_in_tree(paths: Sequence[str], tree: str) -> list[str] | None:
    """None if one lies elsewhere, where its name may be private."""
    real = [os.path.realpath(path) for path in paths]
    if not (real and all(is_inside(path, tree) for path in real)):
        return None
    relative = (os.path.relpath(path, tree).replace(os.sep, "/") for path in real)
    return [clean_name(printable_path(path)) for path in relative]


def code_fingerprint(files: Sequence[str], checkout: Checkout) -> str:
    digest = hashlib.sha256((checkout.commit or "").encode() + checkout.changes)
    for path in files:
        with open(path, "rb") as file:
            digest.update(file.read())
    return digest.hexdigest()


def system_name() -> str:
    return f"{platform.system()} {platform.machine()}"


@cache
def cpu_model() -> str:
    name = ""
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        if sys.platform == "linux":
            with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as file:
                text = file.read(1 << 14)
            # Arm gives no name, only a maker and a part number.
            names = re.findall(r"^model name\s*:(.*)", text, re.MULTILINE)[:1]
            parts = re.findall(r"^CPU (?:implementer|part)\s*:(.*)", text, re.MULTILINE)[:2]
            name = " ".join(names or [platform.machine(), *parts])
        elif sys.platform == "darwin":
            name = subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True)
    return " ".join((name or platform.processor() or "CPU").split())
