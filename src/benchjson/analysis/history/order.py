"""Which run came first, and which files are parts of one run."""

import os
import re
from datetime import datetime, timezone

from benchjson.analysis.history.snapshot import Snapshot

_DATE_OR_COMMIT = re.compile(r"\d{4}-?\d\d-?\d\d|(?<![a-z])(?=[a-f]*\d)[0-9a-f]{7,}")


def in_order(runs: list[Snapshot], warnings: list[str]) -> list[Snapshot]:
    """By commit time, else run time, else name. Runs without any time come first."""

    def key(run: Snapshot) -> tuple[float, float, list[str | int]]:
        committed, started = (
            seconds(run.info and getattr(run.info, name)) for name in ("commit_time", "started")
        )
        words = re.split(r"(\d{1,30})", os.path.normpath(run.path))
        return committed or started, started, [int(w) if n % 2 else w for n, w in enumerate(words)]

    keys = list(map(key, runs))
    if 0 < (untimed := sum(not key[0] for key in keys)) < len(runs):
        warnings.append(
            f"{untimed} of {len(runs)} runs record no time, so they come first, by name"
        )
    return [runs[number] for number in sorted(range(len(runs)), key=keys.__getitem__)]


def seconds(time: object) -> float:
    """Since 1970; 0 if unknown. A time without a zone counts as UTC."""
    try:
        parsed = datetime.fromisoformat(str(time).replace("Z", "+00:00"))
        return parsed.replace(tzinfo=parsed.tzinfo or timezone.utc).timestamp()
    except (ValueError, OverflowError):
        return 0.0


def nights_and_programs(paths: list[str]) -> list[tuple[str, str]] | None:
    """For a layout such as NIGHT/PROGRAM.json or PROGRAM/NIGHT.json, each file's two names."""
    split = [os.path.split(os.path.abspath(path).removesuffix(".gz")) for path in paths]
    folders, names = ({parts[side] for parts in split} for side in (0, 1))
    if len(folders) < 2 or len(names) in (1, len(paths)) or len(folders) == len(paths):
        return None
    shared = len(os.path.commonpath(list(folders))) + 1
    split = [(folder[shared:], name) for folder, name in split]

    def timeliness(side: int) -> tuple[bool, bool]:
        texts = {parts[side].lower() for parts in split}
        return all(map(_DATE_OR_COMMIT.search, texts)), all(re.search(r"\d", t) for t in texts)

    return [(name, folder) for folder, name in split] if timeliness(1) > timeliness(0) else split
