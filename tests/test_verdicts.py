import math
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import benchjson
from benchjson.stats.evidence import critical_t

from builders import (
    BATCH,
    CPU,
    GPU,
    benchmark,
    cpu,
    datum,
    gpu,
    result,
    sidecar,
    single,
    state,
    summary,
    timing,
    write,
)

TICK = 1.024e-6


@pytest.fixture
def row(compare):
    return lambda ref, cmp, **options: compare(single(ref), single(cmp), **options).rows[0]


def beside_a_measured_state(summaries, **options):
    """A comparison needs one row that was measured on both sides."""
    return result(benchmark("kernel", state(summaries, **options)), benchmark("ok", state(gpu())))


@pytest.fixture
def unmeasured_row(compare):
    return lambda *sides: compare(*map(beside_a_measured_state, sides)).rows[0]


@pytest.mark.parametrize(
    ("rate", "freedom", "expected"),
    [(0.05, 1, 12.706), (0.05, 2, 4.303), (0.01, 9, 3.250), (0.001, 4, 8.610), (0.05, 60, 2.000)],
)
def test_critical_t_matches_the_tables(rate, freedom, expected):
    assert critical_t(rate, freedom) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("factor", "verdict"), [(1.0, "SAME"), (1.02, "SAME"), (1.05, "SLOW"), (0.95, "FAST")]
)
def test_gpu_times(row, factor, verdict):
    found = row(gpu(1e-3), gpu(1e-3 * factor))
    assert (found.verdict, found.metric, found.statistic) == (verdict, GPU, "mean")
    assert found.change == pytest.approx(factor - 1)
    assert found.high == pytest.approx(factor * math.exp(0.025) - 1)


@given(
    st.sampled_from([gpu, cpu]),
    st.floats(1e-9, 10),
    st.floats(0.2, 5),
    st.floats(0, 2),
    st.integers(2, 10**6),
)
def test_swapping_the_sides_mirrors_the_interval(row, kind, mean, factor, noise, samples):
    a, b = kind(mean, noise=noise, samples=samples), kind(mean * factor, noise=noise / 2)
    forth, back = row(a, b), row(b, a)
    assert forth.low <= forth.change <= forth.high
    assert (1 + forth.high) * (1 + back.low) == pytest.approx(1, rel=1e-3)
    assert (forth.verdict == "SLOW") == (back.verdict == "FAST")


def test_a_clock_change_that_explains_the_time_is_not_a_regression(row):
    def at(mean, clock):
        return [*gpu(mean), summary("nv/cold/sm_clock_rate/mean", clock)]

    assert row(at(1e-3, 1.8e9), at(1.2e-3, 1.5e9)).reason == "GPU clock moved"
    assert row(at(1e-3, 1.8e9), at(2e-3, 1.5e9)).verdict == "SLOW"


def test_cpu_times_need_the_minimum_to_move_too(row):
    assert row(cpu(1e-3, min=9e-4), cpu(2e-3, min=9e-4)).verdict == "UNSURE"
    assert row(cpu(1e-3, min=9e-4), cpu(2e-3, min=18e-4)).verdict == "SLOW"


def test_filters_change_no_interval(compare):
    def side(factor):
        noisy = [state(cpu(noise=0.08), {"N": n}) for n in range(30)]
        return result(benchmark("quiet", state(cpu(1e-3 * factor))), benchmark("noisy", *noisy))

    (alone,) = compare(side(1), side(1.2), benchmarks=["quiet"]).rows
    assert alone == compare(side(1), side(1.2)).rows[0]
    assert alone.verdict == "UNSURE"


def test_a_large_unchanged_suite_passes(compare):
    generator = random.Random(1)

    def side():
        means = (1e-3 * generator.gauss(1, 0.006) for _ in range(3000))
        return result(benchmark("k", *(state(gpu(m), {"N": n}) for n, m in enumerate(means))))

    assert compare(side(), side()).passed


@pytest.mark.parametrize(
    ("odd", "reason"),
    [
        *((gpu(noise=noise), "noise is unknown") for noise in (math.inf, math.nan, None)),
        ([*gpu()[:2], summary(f"{GPU}/stdev/relative", "-nan")], "noise is unknown"),
        (gpu()[:2], "noise is unknown"),
        (gpu(samples=1, noise=0.0), "one sample"),
        *((gpu(mean), "value is zero, negative or not finite") for mean in (0.0, math.nan, -1.0)),
    ],
)
def test_unusable_figures_are_unsure(row, odd, reason):
    for sides in ((odd, odd), (odd, gpu()), (gpu(), odd)):
        assert (row(*sides).verdict, row(*sides).reason) == ("UNSURE", reason)


def test_no_accepted_samples(unmeasured_row):
    row = unmeasured_row
    empty = [summary("nv/cold/sample_size", 0), *timing(BATCH, 1e-3)]
    assert (row(empty, empty).verdict, row(empty, gpu()).reason) == (
        "UNSURE",
        "no accepted samples",
    )
    assert row(gpu() + timing(BATCH, 1e-3), empty).verdict == "FAILED"
    assert row(gpu(), None).verdict == "FAILED"


@pytest.mark.parametrize(
    ("ref_skip", "cmp_skip", "verdict", "status"),
    [
        (None, "Unexpected error: boom", "FAILED", 1),
        (None, "Not for this type.", "SKIPPED", 0),
        ("Not for this type.", None, "SKIPPED", 0),
        ("Unexpected error: boom", "Unexpected error: boom", "SKIPPED", 0),
    ],
)
def test_skips_and_failures(command, pair, ref_skip, cmp_skip, verdict, status):
    sides = [beside_a_measured_state(None if s else gpu(), skip=s) for s in (ref_skip, cmp_skip)]
    outcome = command("compare", *pair(*sides))
    assert outcome.status == status
    assert f"1 {verdict}" in outcome.out
    assert (cmp_skip or ref_skip) in outcome.out


def ticked(name, ticks, with_samples):
    samples = [count * TICK for count in ticks]
    mean = sum(samples) / len(samples)
    noise = math.sqrt(sum((s - mean) ** 2 for s in samples) / len(samples)) / mean
    if with_samples:
        summaries = [*gpu(mean, noise=noise), sidecar(Path(name), samples)]
    else:
        summaries = gpu(mean, noise=noise, min=min(samples), max=max(samples))
    return write(Path(name), single(summaries))


@pytest.mark.parametrize("with_samples", [True, False])
@pytest.mark.parametrize(
    ("ref", "cmp", "verdict"),
    [
        ([4] * 100, [5] * 100, "UNSURE"),
        ([4] * 90 + [5] * 10, [4] * 10 + [5] * 90, "UNSURE"),
        ([4] * 100, [8] * 100, "SLOW"),
        ([4] * 90 + [5] * 10, [6] * 90 + [7] * 10, "SLOW"),
        ([4, 4.03125] * 50, [4.5, 4.53125] * 50, "SLOW"),  # a timer with steps of 32 ns
    ],
)
def test_one_tick_is_no_regression_and_ties_hide_nothing(ref, cmp, verdict, with_samples):
    files = ticked("a.json", ref, with_samples), ticked("b.json", cmp, with_samples)
    assert benchjson.compare(*files).rows[0].verdict == verdict


def test_jitter_around_a_coarse_tick_does_not_pass_for_a_fine_one():
    ref, cmp = ([tick] * 94 + [tick - 0.03125] * 6 for tick in (4, 5))
    (found,) = benchjson.compare(ticked("a.json", ref, True), ticked("b.json", cmp, True)).rows
    assert found.reason == "one timer tick"


def test_only_a_measure_and_statistic_that_both_sides_have_is_used(row, unmeasured_row):
    found = row(gpu(5e-3) + timing(BATCH, 1e-3), timing(BATCH, 1e-3))
    assert (found.metric, found.verdict) == (BATCH, "SAME")
    only_median = [s for s in gpu(median=1e-3) if not s["tag"].endswith("/mean")]
    found = row(gpu(5e-3, median=1e-3), only_median)
    assert (found.statistic, found.verdict) == ("median", "SAME")
    assert unmeasured_row(gpu(), cpu()).reason == "metric not recorded on both sides"


def test_batch_only_and_cpu_only_states_get_verdicts(row):
    assert row(timing(BATCH, 1e-3), timing(BATCH, 1.1e-3)).verdict == "SLOW"
    assert (row(cpu(), cpu(5e-4)).verdict, row(cpu(), cpu()).verdict) == ("FAST", "SAME")


@pytest.mark.parametrize(
    ("metric", "tag", "hint", "options", "verdict", "unit"),
    [
        ("bandwidth", "nv/cold/bw/global/bytes_per_second", None, {}, "FAST", "B/s"),
        ("items", "nv/cold/bw/item_rate", None, {}, "FAST", "items/s"),
        (None, "nv/cupti/lts__t_sector_hit_rate.pct", None, {}, "FAST", "fraction"),
        (None, f"{GPU}/median", None, {}, "SLOW", "s"),
        (None, "ratio", None, {}, "SLOW", None),
        (None, "ratio", None, {"higher_is_better": True}, "FAST", None),
        (None, "tokens", "item_rate", {}, "FAST", "items/s"),
        (None, "peak", "bytes", {}, "SLOW", "B"),
    ],
)
def test_metrics_know_their_direction(row, metric, tag, hint, options, verdict, unit):
    sides = [[*gpu(), summary(tag, value, hint=hint)] for value in (0.2, 0.3)]
    found = row(*sides, metric=metric or tag, **options)
    assert (found.verdict, found.unit, found.change) == (verdict, unit, pytest.approx(0.5))


@pytest.mark.parametrize(
    ("before", "after", "verdict"), [(0, 0, "SAME"), (0, 64, "SLOW"), (64, 0, "FAST")]
)
def test_sizes_of_zero_are_exact(row, before, after, verdict):
    sides = [
        [*gpu(), summary("bj/cold/peak_memory", size, hint="bytes")] for size in (before, after)
    ]
    assert row(*sides, metric="memory").verdict == verdict


def test_an_unknown_metric_lists_the_choices(row):
    with pytest.raises(benchjson.UsageError, match="choose from ratio, time"):
        row([*gpu(), summary("ratio", 2.0)], gpu(), metric="ration")


def test_files_without_any_time_do_not_pass(row):
    with pytest.raises(benchjson.UsageError, match="ratio"):
        row([summary("ratio", 2.0)], [summary("ratio", 2.0)])


def test_geomean_is_over_measured_pairs_and_unrounded(compare):
    def side(first, second, other):
        measured = [state(cpu(mean), {"N": n}) for n, mean in enumerate((first, second))]
        return result(benchmark("k", *measured, state(cpu(), {"N": other}), state(skip="no")))

    comparison = compare(side(1.01e-9, 1.2e-9, 7), side(1.04e-9, 4.8e-9, 8))
    assert comparison.geomean_change == pytest.approx(math.sqrt(1.04 / 1.01 * 4) - 1, rel=1e-12)


def replicated(medians, side):
    summaries = cpu(sum(medians) / len(medians), noise=0.001)
    for number, median in enumerate(medians):
        fields = {"samples": 50, "mean": median, "median": median, "run": "r"}
        fields |= {"pair": number, "side": side} if side else {}
        summaries.append(
            {"tag": f"bj/replicate/{number}:{CPU}", "data": [datum(*f) for f in fields.items()]}
        )
    return summaries


def test_pairs_cancel_the_spells_that_leave_separate_processes_unsure(row):
    ref = [1.0, 1.6, 1.1, 1.4, 1.0, 1.7]
    cmp = [time * (1.08 + number / 1000) for number, time in enumerate(ref)]
    assert row(replicated(ref, "ref"), replicated(cmp, "cmp")).verdict == "SLOW"
    assert row(replicated(ref, None), replicated(cmp, None)).verdict == "UNSURE"
