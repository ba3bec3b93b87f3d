"""Real nvbench files. These skip where the sample files are absent."""

import pytest

import benchjson


def test_every_file_goes_through_every_tool(public_data):
    paths = sorted((public_data / "real" / "nvbench").glob("*.json"))
    assert paths
    for path in paths:
        comparison = benchjson.compare(path, path)
        assert (comparison.passed, comparison.geomean_change, comparison.warnings) == (True, 0, [])
        assert benchjson.walltime(path).total.states == len(comparison.rows)
        assert benchjson.plot(path).figures


@pytest.mark.parametrize(
    ("pattern", "least_same"),
    [("2022-01_test_*", 84), ("2021-07_test_*", 84), ("copy1d_run?", 24), ("lz4_run?", 1)],
)
def test_repeat_runs_raise_no_alarm(public_data, pattern, least_same):
    counts = benchjson.compare(*(public_data / "real" / "nvbench").glob(f"{pattern}.json")).counts
    assert counts["FAST"] + counts["SLOW"] == 0
    assert counts["SAME"] >= least_same
