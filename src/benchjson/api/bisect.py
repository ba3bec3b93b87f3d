"""`benchjson.bisect`."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from msgspec.structs import replace

from benchjson.analysis.bisection import Answer, Bisection, Bisector, Question, vague_states
from benchjson.analysis.compare import compare_results
from benchjson.analysis.comparison import Row
from benchjson.analysis.rules import Rules
from benchjson.api.ab import ab
from benchjson.api.pairs import choices_and_rules
from benchjson.errors import BenchjsonError, UsageError, Warnings
from benchjson.options import AbOptions, BisectOptions, check_names
from benchjson.paths import PathLike
from benchjson.render.bisection import BisectionReport, progress_line
from benchjson.results.identity import StateKey
from benchjson.results.model import Result, Summary
from benchjson.results.selection import selection_of
from benchjson.running.ab.experiment import Experiment, open_pairs
from benchjson.running.ab.sequential import interleave
from benchjson.running.progress import announcer
from benchjson.running.replay import Replay
from benchjson.running.slow_states import naming_slow_states
from benchjson.sides.lineage import Lineage
from benchjson.sides.preparing import SideChoice
from benchjson.suites.files import find_benchmark_files

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PLAIN_AXIS = re.compile(r"\w+=[\w.+-]+")


def bisect(
    *paths: PathLike,
    good: str,
    bad: str = "HEAD",
    build: str | bool | None = None,
    command: str | None = None,
    trust_sides: bool = False,
    budget: float | None = None,
    causes: bool = True,
    resume: bool = False,
    progress: bool = False,
    **options: "Unpack[BisectOptions]",
) -> BisectionReport:
    """Find the commit behind each state that is FAST or SLOW at `bad`, against `good`.

    The other arguments are those of `ab`; `budget` is for each comparison. After Ctrl-C it returns
    the ranges so far, with `unfinished` set, and `resume` goes on from there.
    """
    check_names(options, BisectOptions)
    if command and paths:
        raise UsageError("--exec takes the place of benchmark files")
    rules, warnings, lineage = Rules(cast(AbOptions, options)), Warnings(), Lineage()
    first, last = lineage.ends(good, bad, warnings)
    experiment = Experiment(
        paths=paths,
        ref=SideChoice("ref", first, None, {}),
        cmp=SideChoice("cmp", last, None, {}),
        build=True if build in (None, "") else build,
        command=command,
        axis=None,
        baseline=None,
        self_test=False,
        trust_sides=trust_sides,
        budget=budget,
    )
    sources = {f: Path(f).read_bytes() for f in ([] if command else find_benchmark_files(paths))}
    identity = os.getcwd(), first, last, sources, build, command, sorted(options.items())
    replay, announce = Replay(identity, Answer, resume, warnings), announcer(progress)

    def ask(question: Question) -> Answer:
        explain = causes and question.ref in lineage.parents(question.cmp)
        measure = partial(_compare, experiment, question, options, explain)
        with naming_slow_states(progress):
            answer = replay.answer(question.name, measure)
        subject = lineage.subjects([question.cmp])[question.cmp]
        announce(progress_line(len(replay.answers), question, answer, subject))
        return answer

    announce(f"comparing the ends of {len(lineage.between(first, last))} commits")
    ends = ask(Question(first, last, [], None))
    bisector = Bisector(lineage, ask, rules)
    findings = bisector.find(first, last, ends.rows)
    named = [first, last, *bisector.unmeasurable]
    named += [commit for f in findings for commit in (*f.candidates, f.parent, f.merge) if commit]
    subjects = lineage.subjects(list(dict.fromkeys(named)))
    return BisectionReport.of(
        Bisection(
            findings=[replace(f, subject=subjects.get(f.commit or "")) for f in findings],
            good=first,
            bad=last,
            counts=dict(Counter(row.verdict for row in ends.rows)),
            comparisons=len(replay.answers),
            subjects=subjects,
            unmeasurable=bisector.unmeasurable,
            unfinished=bisector.interrupted,
            warnings=[*warnings.texts(), *ends.warnings],
        )
    )


def _compare(ends: Experiment, question: Question, options: BisectOptions, causes: bool) -> Answer:
    ref, cmp = replace(ends.ref, source=question.ref), replace(ends.cmp, source=question.cmp)
    chosen: dict[str, Any] = {
        **options,
        **({} if ends.command else _only(question.states, options)),
    }
    try:
        if question.errors is None:
            return _verdicts(ends, question, chosen | {"causes": causes})
        return _readings(replace(ends, ref=ref, cmp=cmp), question, chosen)
    except BenchjsonError as error:
        if not question.states:  # the ends themselves
            raise
        return Answer([], str(error))


def _only(states: Sequence[Row], options: BisectOptions) -> dict[str, Any]:
    """Filters for just these states, as far as -a can spell their values."""
    named = [(s.benchmark, [f"{k}={v}" for k, v in s.axes.items()]) for s in states]
    plain = [(name, list(filter(_PLAIN_AXIS.fullmatch, axes))) for name, axes in named]
    chose_values = options.get("without") or any(s.axes for s in selection_of(options).scopes)
    if not states or (plain != named and chose_values):  # then the user's own must stand
        return {}
    return {"benchmarks": plain, "axes": (), "without": ()}


def _verdicts(wanted: Experiment, question: Question, options: dict[str, Any]) -> Answer:
    """Through `ab` itself, so that a finding says just what bench-ab would."""
    comparison = ab(
        *wanted.paths,
        ref=question.ref,
        cmp=question.cmp,
        build=wanted.build,
        command=wanted.command,
        trust_sides=wanted.trust_sides,
        budget=wanted.budget,
        **options,
    )
    if comparison.unfinished:
        raise KeyboardInterrupt("interrupted before the ends were compared")
    return Answer(comparison.rows, None, comparison.warnings)


def _readings(wanted: Experiment, question: Question, options: Any) -> Answer:
    """A step of the search needs no verdict, only enough pairs to tell the change from none."""
    choices, rules = choices_and_rules(options, wanted)

    def judge(ref: Result[Summary], cmp: Result[Summary]) -> list[Row]:
        return compare_results(ref, cmp, "", rules, Warnings()).rows

    def check(ref: Result[Summary], cmp: Result[Summary]) -> dict[StateKey, int]:
        return {state.key: 0 for state in vague_states(question, judge(ref, cmp))}

    with open_pairs(wanted, choices, Warnings(), False) as (pairs, _):
        if not interleave(pairs, check, wanted.budget, False):
            raise KeyboardInterrupt
    return Answer(judge(*pairs.results(True)))
