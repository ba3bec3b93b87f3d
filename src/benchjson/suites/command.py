"""A command, as a suite of one state."""

from collections.abc import Callable

from benchjson.suites.protocol import Command, Declared, ListedBenchmark, Target, Work


class CommandSuite:
    def __init__(self, command: Command) -> None:
        self._command = command

    def benchmarks(self) -> list[ListedBenchmark]:
        return []

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        measure(Work(self._command))
        return Declared()
