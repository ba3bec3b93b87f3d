"""Which of a plan's states one of several jobs measures. Each job works that out alone."""

import hashlib
import heapq
import re
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from benchjson.errors import UsageError
from benchjson.results.model import MAX_SHARDS, Shard
from benchjson.running.plan import Plan
from benchjson.stats.summary import median


class Sharding:
    def __init__(
        self, shard: str | tuple[int, int] | None, walltimes: Mapping[bytes, float] | None
    ) -> None:
        """`walltimes` go by the digest of a state's key."""
        self._walltimes, self._share, self.suffix = walltimes, (0, 0), ""
        if shard is not None:
            text = shard if isinstance(shard, str) else "/".join(map(str, shard))
            found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
            if not (found and 1 <= int(found[1]) <= int(found[2]) <= MAX_SHARDS):
                raise UsageError(
                    f"--shard {text!r}: write I/N, where I counts from 1 to N, such as 1/4"
                )
            self._share = int(found[1]), int(found[2])
            self.suffix = "-shard{}of{}".format(*self._share)

    def take(self, plan: Plan) -> tuple[Plan, Shard | None]:
        """By hash, so that no state moves when others come or go; or evenly, by walltimes."""
        index, count = self._share
        if not count:
            return plan, None
        keys = [key.digest() for key in plan.keys]
        if self._walltimes is None:
            owners = {key: int.from_bytes(key, "big") % count for key in keys}
        else:
            owners = _balanced(set(keys), count, self._walltimes)
        own = [owners[key] == index - 1 for key in keys]
        chosen = iter(own)
        kept = [replace(b, states=[s for s in b.states if next(chosen)]) for b in plan.benchmarks]
        split = hashlib.sha256(msgspec.json.encode(sorted(owners.items()))).hexdigest()[:12]
        positions = [position for position, is_own in enumerate(own) if is_own]
        plan = replace(plan, benchmarks=[benchmark for benchmark in kept if benchmark.states])
        return plan, Shard(index, count, split, positions)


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
