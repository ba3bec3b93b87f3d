"""Which of a plan's states one of several jobs measures. Each job works that out alone."""

import hashlib
import heapq
import re
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from benchjson.errors import UsageError
from benchjson.measure.plan import Plan
from benchjson.results.model import MAX_SHARDS, Shard
from benchjson.results.view import Axes
from benchjson.stats.summary import median


def parse_shard(shard: str | tuple[int, int]) -> tuple[int, int]:
    text = shard if isinstance(shard, str) else "/".join(map(str, shard))
    found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not (found and 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS):
        raise UsageError(f"--shard {text!r}: write I/N, where I counts from 1 to N, such as 1/4")
    return int(found[1]), int(found[2])


def state_key(benchmark: str, axes: Axes) -> bytes:
    """The same on every machine. A state's devices all go to one shard."""
    plain = {
        name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in axes.items()
    }
    return hashlib.sha256(msgspec.json.encode([benchmark, plain], order="sorted")).digest()[:12]


def take_shard(
    plan: Plan, index: int, count: int, walltimes: Mapping[bytes, float] | None
) -> tuple[Plan, Shard]:
    """By hash, so that no state moves when others come or go; or, with `walltimes`, evenly."""
    keys = [state_key(b.name, state.axes) for b in plan.benchmarks for state in b.states]
    if walltimes is None:
        owners = {key: int.from_bytes(key, "big") % count for key in keys}
    else:
        owners = _balanced(set(keys), count, walltimes)
    own = [owners[key] == index - 1 for key in keys]
    chosen = iter(own)
    benchmarks = [replace(b, states=[s for s in b.states if next(chosen)]) for b in plan.benchmarks]
    benchmarks = [benchmark for benchmark in benchmarks if benchmark.states]
    split = hashlib.sha256(msgspec.json.encode(sorted(owners.items()))).hexdigest()[:12]
    positions = [position for position, is_own in enumerate(own) if is_own]
    return replace(plan, benchmarks=benchmarks), Shard(index, count, split, positions)


def _balanced(keys: set[bytes], count: int, walltimes: Mapping[bytes, float]) -> dict[bytes, int]:
    """The longest state first, each to the shard with the least so far."""
    known = [walltimes[key] for key in keys if walltimes.get(key)]
    if not known:
        raise UsageError(
            "--balance: that run has no walltime for any of these states; name a run of them"
        )
    usual = median(known)
    loads = [(0.0, 0, shard) for shard in range(count)]
    owners = {}
    for seconds, key in sorted(((walltimes.get(key, usual), key) for key in keys), reverse=True):
        load, states, owners[key] = loads[0]
        heapq.heapreplace(loads, (load + seconds, states + 1, owners[key]))
    return owners
