"""Callables, timed in the caller's own process, which holds their closures and their GPU.

Nothing is forked or reset there. So every pair shares that process's luck, and says so.
"""

import contextlib
import dataclasses
import random
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any

import msgspec

from benchjson.errors import UsageError
from benchjson.results import tags
from benchjson.results.identity import StateKey
from benchjson.results.model import Device, Meta
from benchjson.running.ab.recorded import RecordedPairs
from benchjson.running.ab.turns import Pair
from benchjson.running.messages import CloseState, Measured, OpenState, TakeTurn, Turn
from benchjson.running.plan import Plan, PlannedBenchmark, PlannedState
from benchjson.running.provenance import cpu_model, new_run_id, run_meta
from benchjson.running.result_file import RunResult
from benchjson.running.rounds import Job, MeasureJob
from benchjson.running.worker.measuring import Sampling
from benchjson.running.worker.serve import loaded_versions
from benchjson.sides.git import Checkout
from benchjson.stats.evidence import log_ratio
from benchjson.stats.paired import FIRST_CHECK, luck_of_fixed_inputs, pairs_at_check
from benchjson.stats.stopping import Limits, ProcessStop
from benchjson.suites.protocol import Reading, Skip, Target, Work
from benchjson.timers import devices
from benchjson.timers.clock import Clocks
from benchjson.timers.gpu_guard import device_used_by, gpu_synchronizer
from benchjson.timers.isolation import at_random_depth, pad_heap
from benchjson.timers.torch_gpu import describe_gpu

AXIS = "name"

# What the place of its code and data in memory can be worth to a call, however often it is timed.
_LUCK, _LUCK_WITH_NEW_INPUTS = 0.015, 0.01
_PAIRS_THAT_SHOW_LUCK = pairs_at_check(3)
_SECONDS_PER_COMPARISON = 1.0

Function = Callable[..., Any]


@dataclasses.dataclass
class Setting:
    """How to call and time the callables."""

    setup: Callable[[], Any] | None
    before: Callable[[], Any] | None
    cuda_graph: bool
    device: str | None  # None: as the calls show
    limits: Limits
    clocks: Clocks = dataclasses.field(default_factory=lambda: Clocks())

    def work(self, function: Function) -> Work:
        """On inputs of its own, if there is a `setup`."""
        made = self.setup() if self.setup else None
        inputs = () if made is None else made if isinstance(made, tuple) else (made,)
        call = partial(function, *inputs) if inputs else function
        return Work(call, self.before, cuda_graph=self.cuda_graph, device_is_known=True)


class _Callable:
    """Answers what a worker would."""

    def __init__(self, name: str, function: Function, setting: Setting) -> None:
        if not callable(function):
            raise UsageError(f"{name} is no function; write lambda: ... around the code to time")
        self.name, self._function, self._setting = name, function, setting
        self.device = setting.device or device_used_by(setting.work(function))
        self.waits_for_gpu = False
        self._open = contextlib.ExitStack()

    def open(self, turns: OpenState | None = None) -> Sampling:
        clocks, limits = self._setting.clocks, self._setting.limits
        began, make_timer = clocks.fast(), devices.open_device(self.device, clocks)
        self._padding = pad_heap() if turns else None
        work = self._setting.work(self._function)
        if self.waits_for_gpu and (wait := gpu_synchronizer()):
            call = work.call
            work.call = lambda: (call(), wait())[0]
        timer = make_timer(work, limits)
        self._open.callback(timer.close)
        try:
            self._sampling = Sampling(timer, limits, began, turns)
        except Skip as skip:
            raise UsageError(f"{self.name}: {skip}") from None
        return self._sampling

    def ask(self, request: object, seconds: float) -> Turn | Measured:
        if isinstance(request, OpenState):
            self.open(request)
            return Turn()
        if isinstance(request, TakeTurn):
            return Turn([self._sampling.take_turn(request.core)])
        assert isinstance(request, CloseState)
        # Tracing memory begins by collecting all the process's garbage, which may take long.
        request.with_memory &= self._setting.limits.trace_memory
        self._sampling.end_turns(request)
        return self.finish()

    def finish(self) -> Measured:
        run, luck = self._sampling.close(), _LUCK_WITH_NEW_INPUTS if self._setting.setup else _LUCK
        run.readings[tags.SHARED_LUCK] = Reading(luck, "Shared Luck", "percentage", True)
        self.close()
        return run

    def close(self) -> None:
        self._open.close()
        vars(self).pop("_sampling", None)  # with its inputs

    def planned(self, axes: dict[str, Any]) -> PlannedState:
        target = Target("", self.name, {}, self.device, 1)
        return PlannedState(
            target, self.described().id, axes, [], self._setting.limits, False, None
        )

    def described(self) -> Device:
        if self.device == "cpu":
            return Device(0, cpu_model())
        return msgspec.convert(describe_gpu(int(self.device[5:])), Device)


def measure_callable(
    name: str, function: Function, setting: Setting, cpu_seconds: float
) -> RunResult:
    """`cpu_seconds` stand in for the usual `min_time`."""
    limits = setting.limits
    with devices.borrowed(), contextlib.closing(_Callable(name, function, setting)) as one:
        sampling, on_gpu = one.open(), one.device != "cpu"
        if limits.min_time is None and not on_gpu:
            limits = dataclasses.replace(limits, min_time=cpu_seconds)
        sampling.collect(ProcessStop(limits, on_gpu, [], 0.0, 0, 1))
        sampling.timer.finish(min(limits.sampling_time(on_gpu), limits.timeout), limits.batch_time)
        if limits.trace_memory:
            sampling.timer.measure_memory(True)
        plan = Plan([PlannedBenchmark(name, 0, [], [one.planned({})])], [one.described()], {})
        result = RunResult(plan, _meta(new_run_id(), None))
        result.states[0].add(one.finish())
    return result


class CallablePairs(RecordedPairs):
    """The first is the baseline of each other."""

    def __init__(self, name: str, functions: Mapping[str, Function], setting: Setting) -> None:
        self._all = [_Callable(label, function, setting) for label, function in functions.items()]
        if len({one.device for one in self._all}) > 1:  # only the host's clock is common to them
            for one in self._all:
                one.device, one.waits_for_gpu = "cpu", one.device != "cpu"
        base, *others = self._all
        self._name, self.random = name, random.Random()
        self.now = lambda: setting.clocks.fast() / 1e9
        self.usual_budget = _SECONDS_PER_COMPARISON * len(others)
        self._renews_inputs, run = bool(setting.setup), new_run_id()
        self._errors = [list[float]() for _ in others]  # of each one's pairs
        metas = [_meta(run, side) for side in ("ref", "cmp")]
        super().__init__(self._plan(others), [base.planned({AXIS: base.name})] * len(others), metas)

    def jobs(self, open_rows: Collection[StateKey] | None) -> list[Job]:
        """A few pairs may all meet one passing state of the processor, and so show no scatter."""
        is_early = FIRST_CHECK <= max(map(len, self._errors)) < _PAIRS_THAT_SHOW_LUCK
        return super().jobs(None if is_early and self._all[0].device == "cpu" else open_rows)

    @contextlib.contextmanager
    def start(self, number: int, group: list[Job]) -> Iterator[MeasureJob]:
        def measure(job: Job) -> bool:
            pair = Pair(job.states, number, self.random, self.now, self.warm_seconds(job))
            sides = {0: self._all[0], 1: self._all[job.number + 1]}
            self.add(job, at_random_depth(partial(pair.interleaved, sides), self.random))
            if not self._renews_inputs:
                self._errors[job.number].append(pair.error)
                self._allow_for_fixed_inputs(job)
            return True

        with contextlib.ExitStack() as stack:
            for one in self._all:
                stack.callback(one.close)
            yield measure

    def _allow_for_fixed_inputs(self, job: Job) -> None:
        ref, cmp = (side[job.number] for side in self._sides)
        figures = ([run.replicate.get("paired") for run in side.measured] for side in (ref, cmp))
        luck = luck_of_fixed_inputs(list(map(log_ratio, *figures)), self._errors[job.number])
        for part in (*ref.parts, *cmp.parts):
            part.figures[tags.SHARED_LUCK] = max(_LUCK, luck)

    def in_one_result(self) -> RunResult:
        """Each callable as a state. The baseline has the pairs of its longest comparison."""
        ref, cmp = self._sides
        result = RunResult(self._plan(self._all), _meta(self.runs[1].info.run, "cmp"))
        result.states[:] = [max(ref, key=lambda own: len(own.runs)), *cmp]
        result.sides = {0: "ref"}
        return result

    def _plan(self, callables: list[_Callable]) -> Plan:
        states = [one.planned({AXIS: one.name}) for one in callables]
        return Plan([PlannedBenchmark(self._name, 0, [], states)], [callables[0].described()], {})


def _meta(run: str, side: str | None) -> Meta:
    """Without a commit, since a notebook's functions belong to none."""
    return run_meta(run, Checkout(), loaded_versions(), [], side=side)
