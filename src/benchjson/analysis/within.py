"""One file as two sides: the baseline of an axis, and each of its other values."""

from msgspec.structs import replace

from benchjson.analysis.compare import compare_pairs
from benchjson.analysis.comparison import Comparison, find_winners
from benchjson.analysis.matching import match_pair
from benchjson.analysis.rules import Rules
from benchjson.errors import Warnings
from benchjson.results.baseline import baseline_numbers
from benchjson.results.observations import Observations
from benchjson.results.pairs import FilePair


def compare_within(
    by_metric: list[Observations], axis: str, baseline: str, rules: Rules, warnings: Warnings
) -> Comparison:
    states = by_metric[0].states
    numbers = baseline_numbers([state.key for state in states], axis, baseline)
    value = states[next(iter(numbers.values()))].axes[axis]
    pairs = []
    for file in by_metric:
        others = [file.states[number] for number in numbers]
        # Under its partner's axes, a baseline matches it as a state of another file would.
        bases = [replace(file.states[base], axes=states[n].axes) for n, base in numbers.items()]
        ref, cmp = replace(file, states=bases, lost_sidecars=0), replace(file, states=others)
        pairs.append([match_pair(rules, FilePair(file.path, ref, cmp))])
    found = compare_pairs(f"{axis}={baseline}", f"each other {axis}", pairs, rules, warnings)
    found.winners = find_winners(found, axis, value)
    return found
