"""How a state's processes share a criterion, and which parameters go with it."""

import itertools
import random

import pytest

import benchjson as bj
from benchjson.results import tags
from benchjson.stats.stopping import Limits, make_limits

from suites import suite
from virtual import Time, measure, pooled


def measured(seconds, spread, offsets, **limits):
    time, generator, levels = Time(), random.Random(0), itertools.cycle(offsets)

    def function(state):
        level = seconds * next(levels)
        state.exec(lambda: time.spend(level * generator.uniform(1, 1 + spread)))

    return measure(function, time, **limits)


@pytest.mark.parametrize("offsets", [[1], [1, 1.05, 0.97]])
@pytest.mark.parametrize(
    ("seconds", "spread", "limits"),
    [
        (1e-3, 0.1, {"stopping_criterion": "entropy"}),
        (1e-3, 4e-6, {"stopping_criterion": "entropy"}),
        (1e-3, 0.0, {"stopping_criterion": "entropy"}),
        (1e-3, 0.1, {"stopping_criterion": "sample-count", "target_samples": 53}),
        (1e-3, 1.0, {"max_noise": 1e-4}),
        (0.02, 0.1, {"max_noise": 0.005}),
        (0.05, 0.001, {"max_noise": 0.005}),
    ],
)
def test_processes_get_even_shares(seconds, spread, limits, offsets):
    found = measured(seconds, spread, offsets, **limits)
    shares = [len(part.samples[tags.CPU_ONLY]) for part in found.parts]
    assert (len(shares), max(shares) <= 1.1 * min(shares) + 1) == (5, True), shares
    assert pooled(found, tags.STOP_REASON) != "timeout"


def test_five_processes_need_about_as_many_samples_for_entropy_as_one():
    one, five = (
        measured(1e-3, 0.1, [1], stopping_criterion="entropy", processes=n) for n in (1, 5)
    )
    assert len(five.samples) == pytest.approx(len(one.samples), rel=0.2)
    assert pooled(five, tags.STOP_REASON) == "entropy"


def test_a_noise_target_that_the_processes_together_miss_is_not_claimed():
    found = measured(0.05, 0.001, [1, 1.05], max_noise=0.005)
    assert pooled(found, tags.STOP_REASON) == "even shares"


@pytest.mark.parametrize(
    ("options", "needed"),
    [
        ({"target_samples": 7}, "sample-count"),
        ({"max_angle": 1}, "entropy"),
        ({"min_r2": 0.5, "stopping_criterion": "sample-count"}, "entropy"),
        ({"min_time": 1, "stopping_criterion": "entropy"}, "stdrel"),
        ({"max_noise": 0.1, "stopping_criterion": "sample-count"}, "stdrel"),
    ],
)
def test_a_parameter_of_another_criterion_is_refused(options, needed):
    with pytest.raises(bj.UsageError, match=f"to {needed}$"):
        bj.benchmark(**options)
    with pytest.raises(bj.UsageError, match=f"^copy: .* to {needed}$"):
        make_limits({}, options, "copy")


def test_a_flag_without_its_criterion_is_one_line(command):
    path = suite("@bj.benchmark\ndef f(state): state.exec(int)")
    status, _, err = command("run", path, "--target-samples", "7")
    assert (status, err.count("\n"), "--stopping-criterion" in err) == (2, 1, True)


def test_flags_override_a_declared_criterion_or_its_parameters():
    declared = {"stopping_criterion": "sample-count", "target_samples": 7, "timeout": 2}
    assert make_limits(declared, {"target_samples": 9}).target_samples == 9
    assert make_limits(declared, {"stopping_criterion": "sample-count"}).target_samples == 7
    entropy = {"stopping_criterion": "entropy"}
    assert make_limits(declared, entropy) == Limits(timeout=2, **entropy)
    assert make_limits({"min_time": 2}, entropy) == Limits(**entropy)
