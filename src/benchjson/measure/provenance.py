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
from typing import NamedTuple

import benchjson
from benchjson.measure.process import THREAD_VARIABLES
from benchjson.results.discovery import printable_path
from benchjson.results.making import NVBENCH_FORMAT
from benchjson.results.model import BENCHJSON_FORMAT, Meta, RunInfo

# Untracked files that benchmarking itself leaves about; they do not change what is measured.
_OUR_OUTPUT = re.compile(
    r"(^|/)(results|__pycache__)/|\.json(\.gz)?(\.\w+)*$|-bin/|\.(csv|md|html|png|svg|pdf)$"
)


class Checkout(NamedTuple):
    commit: str | None = None
    commit_time: str | None = None
    dirty: bool | None = None
    changes: bytes = b""  # uncommitted edits to tracked files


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
        version=benchjson.__version__,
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
    )
    return Meta(
        [printable_path(without_private_paths(word)) for word in argv], NVBENCH_FORMAT, info
    )


def repository_root(directory: str) -> str | None:
    found = git(directory, "rev-parse", "--show-toplevel")
    return os.path.realpath(os.fsdecode(found.rstrip(b"\n"))) if found else None


def describe_commit(directory: str, commit: str) -> Checkout:
    found = git(directory, "log", "-1", "--no-show-signature", "--format=%H %cI", commit, "--")
    if not found:
        return Checkout()
    full, when = found.decode().split()
    return Checkout(full, when, dirty=False)


def describe_checkout(directory: str, outputs: Sequence[str]) -> Checkout:
    head = describe_commit(directory, "HEAD")
    top = repository_root(directory)
    if not (head.commit and top):
        return Checkout()
    ours = {os.path.realpath(path) for path in outputs}
    edited, untracked = [], []
    status = git(top, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames")
    for entry in filter(None, os.fsdecode(status or b"").split("\0")):
        path = entry[3:]
        if os.path.realpath(os.path.join(top, path)) in ours or re.search(
            r"\.json-[\w-]*bin/", path
        ):
            continue
        if not entry.startswith("??"):
            edited.append(path)
        elif not _OUR_OUTPUT.search(path):
            untracked.append(path)
    changes = (
        git(top, "--literal-pathspecs", "diff", "--no-ext-diff", "HEAD", "--", *edited[:500])
        if edited
        else b""
    )
    return head._replace(dirty=bool(edited or untracked), changes=changes or b"")


def git(directory: str, *arguments: str) -> bytes | None:
    """None if git is absent or fails, as it does outside a repository."""
    try:
        command = ["git", "--no-optional-locks", "-C", directory, *arguments]
        return subprocess.run(command, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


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


def without_private_paths(text: str) -> str:
    """Absolute paths often hold a user's name, so only their last part stays."""
    text = text.replace(os.getcwd() + os.sep, "")
    if len(home := os.path.expanduser("~")) > 1:
        text = re.sub(re.escape(home) + r"(?![\w.-])", "~", text)
    return re.sub(
        r"""(?<![^\s'"(=])(?:[A-Za-z]:|~)?(?:[\\/][^\s\\/'"]+)+[\\/](?=[^\s'"])""", ".../", text
    )
