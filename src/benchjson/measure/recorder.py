"""Keeps a run's result file readable and current while the run goes on."""

import time
from collections.abc import Callable

from benchjson.measure.journal import Header, Journal
from benchjson.measure.messages import Visit
from benchjson.measure.plan import Plan
from benchjson.measure.result_file import ResultFile, remove_samples
from benchjson.measure.tally import Tally
from benchjson.results.writer import remove_if_present

PARTIAL_SUFFIX = ".partial"

# Rewriting a large file after every visit would take quadratic time; this caps it at a tenth.
_REST_PER_SAVING_SECOND = 10


class Recorder:
    def __init__(self, output: str, plan: Plan, header: Header, with_samples: bool) -> None:
        self.working = output + PARTIAL_SUFFIX if header.replacing else output
        self.tallies = [Tally() for _ in plan.states]
        self._file = ResultFile(output, plan, header.meta, self.tallies, with_samples)
        self._header, self._journal = header, Journal(output)
        self.on_visit: Callable[[int], None] = lambda number: None
        self._unsaved = False
        self._save_at = 0.0

    def begin(self) -> None:
        abandoned = self._journal.header()
        if abandoned and abandoned.replacing and abandoned.meta.benchjson:
            remove_samples(self._file.output, abandoned.meta.benchjson.run)
        self._journal.begin(self._header)
        self.save()

    def resume(self) -> None:
        for number, visit in self._journal.replay():
            # Whatever ended the run may have caused the failure too, so it gets another try.
            if not visit.failure:
                self.tallies[number].add(visit)
        self.save()

    def add(self, number: int, visit: Visit) -> None:
        self._journal.append(number, visit)
        self.tallies[number].add(visit)
        self._unsaved = True
        self.on_visit(number)
        self.while_waiting()

    def while_waiting(self) -> None:
        """Save, if that is due."""
        if self._unsaved and time.monotonic() >= self._save_at:
            self.save()

    def save(self) -> None:
        began = time.monotonic()
        self._file.write_unfinished(self.working)
        self._unsaved = False
        self._save_at = time.monotonic() + _REST_PER_SAVING_SECOND * (time.monotonic() - began)

    def finish(self) -> None:
        self._file.write()
        remove_if_present(self._file.output + PARTIAL_SUFFIX)
        remove_if_present(self._journal.path)
