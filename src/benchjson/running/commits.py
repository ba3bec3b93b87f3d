"""bench-run --commits: which commits are due, and rounds that go through all of them."""

import contextlib
import itertools
import os
import random
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from functools import partial

from msgspec import Struct

from benchjson.errors import BenchjsonError, UsageError
from benchjson.options import check_count
from benchjson.results.inputs import RESULTS_DIRECTORY, RUN_TIME_FORMAT, find_candidates
from benchjson.results.metrics import parse_metric
from benchjson.results.model import LazySummary
from benchjson.results.observations import observe
from benchjson.results.reader import read_result
from benchjson.results.writer import check_writable
from benchjson.running.commit_run import Backfill, CommitRun, open_commit
from benchjson.running.local import Replication, choose_replication
from benchjson.running.plan import Plan
from benchjson.running.progress import announcer, run_progress
from benchjson.running.run import Interrupted, open_runner, open_side
from benchjson.sides.git import Commit, list_commits, repository_root, resolve_revision

# Each holds two open files, and macOS allows a process 256.
_MOST_AT_ONCE = 100
_SHARE_OF_FREE_DISK = 0.5


class Outcome(Struct):
    commit: Commit
    status: str = "failed"  # or measured, or done already
    path: str | None = None
    reason: str | None = None


def measure_commits(span: str, every: int, wanted: Backfill) -> list[Outcome]:
    """The oldest first."""
    options = wanted.options
    check_count("processes", options.processes)
    check_count("every", every)
    directory = options.output or RESULTS_DIRECTORY
    if os.path.isfile(directory) or directory.endswith((".json", ".json.gz")):
        raise UsageError(f"-o {directory}: --commits writes a result per commit; name a directory")
    outcomes = [Outcome(commit) for commit in choose_commits(span, every)]
    check_writable(_path_for(outcomes[0].commit, directory, force=True), force=True)
    with (
        open_side(wanted.files, options, wanted.warnings) as (side, _),
        open_runner(side, wanted.files, wanted.choices, options) as runner,
    ):
        plan = runner.plan
    done = {} if options.force else _done_already(directory, plan)
    for outcome in outcomes:
        if path := done.get(outcome.commit.hash):
            outcome.status, outcome.path = "done already", path
    due = [outcome for outcome in outcomes if not outcome.path]
    random.shuffle(due)  # so that each batch, too, is spread over the history
    kept = f"what was measured is in {directory}; run the same command again to finish"
    try:
        _Batches(wanted, plan, directory, due).measure()
    except KeyboardInterrupt:
        raise Interrupted(f"interrupted; {kept}") from None
    except OSError as error:
        raise BenchjsonError(f"cannot go on: {error.strerror}; {kept}") from None
    return outcomes


def choose_commits(span: str, every: int) -> list[Commit]:
    """As in git, A is left out, and an end that is missing is HEAD."""
    first, dots, last = span.partition("..")
    if not dots or last.startswith("."):
        raise UsageError(f"--commits {span!r} is not a range; write A..B, such as HEAD~20..HEAD")
    if not (root := repository_root(os.getcwd())):
        raise UsageError("--commits needs a git repository; run it inside your project's")
    ends = []
    for name in (first or "HEAD", last or "HEAD"):
        if not (commit := resolve_revision(root, name)):
            raise UsageError(
                f"--commits {span}: {name} is not a git revision here; git fetch brings one, "
                "with --unshallow in a shallow clone"
            )
        ends.append(commit)
    if not (commits := list_commits(root, ends[0], ends[1])):
        raise UsageError(f"--commits {span} holds no commit; put the older one first")
    return commits[::-every][::-1]


def _done_already(directory: str, plan: Plan) -> dict[str, str]:
    """A result of each commit whose results have all the plan's states, on the same devices."""
    names = {device.id: device.name for device in plan.devices}
    planned = {
        (key.on(None), names[s.device_id]) for key, s in zip(plan.keys, plan.states, strict=True)
    }
    missing, done = dict[str, set[object]](), dict[str, str]()
    for file in find_candidates(directory) if os.path.isdir(directory) else ():
        with contextlib.suppress(BenchjsonError):  # bench-report will name a file that is broken
            result = read_result(file.path, LazySummary)
            if (info := result.info) and info.commit and info.complete and not info.dirty:
                states = observe(parse_metric(None), "figures", file.path, result).states
                left = missing.setdefault(info.commit, set(planned))
                left -= {(state.key.on(None), state.device) for state in states}
                done |= {} if left else {info.commit: file.path}
    return done


def _path_for(commit: Commit, directory: str, force: bool) -> str:
    """The same each time, so that an unfinished run is found again."""
    when = datetime.fromisoformat(commit.time.replace("Z", "+00:00")).astimezone(timezone.utc)
    stem = os.path.join(directory, f"{when.strftime(RUN_TIME_FORMAT)}-{commit.hash[:8]}")
    paths = (f"{stem}{f'_{n}' if n > 1 else ''}.json" for n in itertools.count(1))
    return next(path for path in paths if force or not os.path.lexists(path))


class _Batches:
    """As many commits as the disk has room for are ready at once, and take turns."""

    def __init__(self, wanted: Backfill, plan: Plan, directory: str, due: list[Outcome]) -> None:
        self._wanted, self._plan, self._directory, self._due = wanted, plan, directory, due
        self._replication: Replication = choose_replication(
            wanted.options.processes, len(plan.states)
        )
        self._announce, self._total = announcer(wanted.options.progress), len(due)

    def measure(self) -> None:
        while self._due:
            with contextlib.ExitStack() as stack:
                self._take_turns(list(self._prepare(stack)))

    def _prepare(self, stack: contextlib.ExitStack) -> Iterator[tuple[Outcome, CommitRun]]:
        least_free = None
        for _ in range(min(len(self._due), _MOST_AT_ONCE)):
            outcome = self._due.pop()
            commit, number = outcome.commit, self._total - len(self._due)
            self._announce(f"preparing {commit.hash[:10]}, {number} of {self._total}")
            path = _path_for(commit, self._directory, self._wanted.options.force)
            try:
                run = stack.enter_context(
                    open_commit(commit, path, self._wanted, self._plan, self._replication)
                )
            except BenchjsonError as error:
                outcome.reason = _reason(error)
                continue
            yield outcome, run
            free = shutil.disk_usage(run.scratch).free
            least_free = least_free or free * (1 - _SHARE_OF_FREE_DISK)
            if free < least_free:
                return

    def _take_turns(self, batch: list[tuple[Outcome, CommitRun]]) -> None:
        states, size = [s for _, run in batch for s in run.states], len(self._plan.states)
        left, processes = dict(enumerate(batch)), self._replication.processes
        with run_progress(
            states, processes, self._wanted.options.progress and _is_watched()
        ) as show:
            for number in itertools.count(1):
                if not left:
                    return
                if not _is_watched():
                    self._announce(f"round {number} of about {processes}: {len(left)} commit(s)")
                for place in random.sample(list(left), len(left)):
                    if self._take_turn(*left[place], partial(_shifted, show, place * size)):
                        del left[place]

    def _take_turn(self, outcome: Outcome, run: CommitRun, show: Callable[[int], None]) -> bool:
        """Whether that was its last."""
        try:
            run.measure_round(show)
            if not run.done:
                return False
            run.finish()
        except BenchjsonError as error:
            outcome.reason = _reason(error)
            run.discard()
            return True
        outcome.status, outcome.path = "measured", run.path
        if failures := run.failures:
            outcome.reason = f"{len(failures)} of {len(run.states)} states failed: {failures[0]}"
        return True


def _reason(error: BenchjsonError) -> str:
    """Without bench-ab's names for the sides, which this user has not met."""
    text = re.sub(r"\bref \([0-9a-f]+ \([0-9a-f]+\)\)", "this commit", str(error))
    return text.replace("cmp (the working tree)", "the working tree")


def _shifted(show: Callable[[int], None], first: int, number: int) -> None:
    show(first + number)


def _is_watched() -> bool:
    """If so there is a bar, and otherwise a line for each round."""
    return sys.stderr.isatty()
