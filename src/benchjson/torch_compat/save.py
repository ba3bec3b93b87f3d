"""`benchjson.save`."""

import os
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from benchjson.errors import UsageError
from benchjson.paths import PathLike
from benchjson.results import tags
from benchjson.results.export import Export
from benchjson.results.formats import building
from benchjson.results.view import Axes
from benchjson.results.writer import check_writable, writing
from benchjson.running.provenance import new_run_id, run_meta
from benchjson.sides.git import describe_checkout
from benchjson.torch_compat.measurement import Measurement, TaskSpec, replicates_by_spec


def save(measurements: Iterable[Any] | Any, path: PathLike, *, force: bool = False) -> str:
    """Write measurements, ours or torch's, as a result file. Returns its path.

    The label, or else the statement, is the benchmark. The sub-label, description, env and
    thread count are axes. Replicates are merged. An existing file needs `force`.
    """
    if callable(own := getattr(measurements, "save", None)):  # of `measure` or `ab`
        return str(own(path, force=force))
    target = os.fspath(path)
    check_writable(target, force, "force=True")
    groups = replicates_by_spec(
        measurements if isinstance(measurements, Iterable) else [measurements]
    )
    if not groups:
        raise UsageError(f"there are no measurements to save in {target}")
    checkout = describe_checkout(os.curdir, [target])
    info = run_meta(new_run_id(), checkout, {}, []).benchjson
    assert info
    # They may have been unpickled, so this machine says nothing about them.
    info = replace(info, cpu=None, cores=None, system=None, versions=None, threads=None)
    info.source, info.complete, info.estimated_walltime = "Timer", True, True
    result = building.build_result((_entry(*group) for group in groups.items()), info)
    with writing(target):
        Export(target, target).write(result)
    return target


def _entry(spec: TaskSpec, group: list[Measurement]) -> building.Entry:
    row = spec.sub_label or (None if spec.label is None else spec.stmt)
    labels = {"sub_label": row, "description": spec.description, "env": spec.env}
    axes: Axes = {name: str(label) for name, label in labels.items() if label is not None}
    entry = building.Entry(
        spec.stmt if spec.label is None else str(spec.label),
        axes | {"threads": int(spec.num_threads)},
        [],
        tiebreak=(
            "code",
            spec.stmt if spec.setup in ("", "pass") else f"{spec.setup}; {spec.stmt}",
        ),
    )
    if times := [float(time) for measurement in group for time in measurement.times]:
        calls = sum(own.number_per_run * len(own.raw_times) for own in group)
        seconds = sum(float(sum(own.raw_times)) for own in group)
        entry.summaries += building.sample_figures(tags.CPU_ONLY, times)
        entry.summaries += building.calls_and_walltime(int(calls), seconds / (calls or 1))
    else:
        entry.skip_reason = "no samples"
    return entry
