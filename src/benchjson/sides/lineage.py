"""The commits between two revisions, as a line in which each is a parent of the next."""

import os

from benchjson.errors import UsageError, Warnings
from benchjson.sides.git import git, repository_root, resolve_revision, run_git

_PROSE = ("*.md", "*.rst", "docs/", "doc/", ".github/")


class Lineage:
    """Of the repository around the working directory. Commits go by their full hashes."""

    def __init__(self) -> None:
        if not (root := repository_root(os.getcwd())):
            raise UsageError(f"{os.getcwd()} is not in a git repository; run this inside one")
        self.root = root

    def ends(self, good: str, bad: str, warnings: Warnings) -> tuple[str, str]:
        """The first is an ancestor of the second."""
        first, last = self._resolve("--good", good), self._resolve("--bad", bad)
        if first == last:
            raise UsageError(
                f"--good {good} and --bad {bad} are one commit; give an earlier --good, "
                "or use bench-ab for uncommitted changes"
            )
        if not (base := self.fork(first, last)):
            raise UsageError(
                f"--good {good} and --bad {bad} share no history; "
                "in a shallow clone, run git fetch --unshallow"
            )
        if base == last:
            raise UsageError(
                f"--good {good} is later than --bad {bad}; swap them, since speed-ups are found too"
            )
        if base != first:
            text = f"{good} is not an ancestor of {bad}, so the search starts where they fork"
            warnings.add("provenance", f"{text}, at {base[:8]}")
        return base, last

    def fork(self, one: str, other: str) -> str | None:
        return (git(self.root, "merge-base", one, other) or b"").decode().strip() or None

    def line(self, first: str, last: str) -> list[str]:
        """With both ends. It keeps to first parents wherever they lead to `first`."""
        listed = self._list("--parents", "--ancestry-path", f"{first}..{last}")
        parents = {commit: own for commit, *own in map(str.split, listed)}
        line = [last]
        while line[-1] != first:
            line.append(next(p for p in parents[line[-1]] if p in parents or p == first))
        return line[::-1]

    def parents(self, commit: str) -> list[str]:
        return self._list("--parents", "-1", commit)[0].split()[1:]

    def between(self, first: str, last: str) -> list[str]:
        """All that `last` has and `first` lacks, the oldest first."""
        return self._list("--topo-order", "--reverse", f"{first}..{last}")

    def only_prose(self, first: str, last: str) -> set[str]:
        """Those between that change nothing, or nothing but documentation."""
        plain = ("--no-merges", "--full-history", f"{first}..{last}")
        others = self._list(*plain, paths=[".", *(f":(exclude){path}" for path in _PROSE)])
        return set(self._list(*plain)) - set(others)

    def subjects(self, commits: list[str]) -> dict[str, str]:
        found = {}
        for start in range(0, len(commits), 200):  # a command line has its limit
            flags = ("--no-walk", "--no-show-signature", "--encoding=UTF-8", "-z", "--format=%H %s")
            listed = run_git(self.root, "log", *flags, *commits[start : start + 200], "--")
            for entry in filter(None, listed.decode(errors="replace").split("\0")):
                commit, _, subject = entry.partition(" ")
                found[commit] = subject
        return found

    def _list(self, *arguments: str, paths: list[str] | None = None) -> list[str]:
        listed = run_git(self.root, "rev-list", *arguments, "--", *paths or ())
        return listed.decode().splitlines()

    def _resolve(self, flag: str, revision: str) -> str:
        if not (commit := resolve_revision(self.root, revision)):
            raise UsageError(
                f"{flag} {revision} is not a git revision here; git fetch brings one, "
                "with --unshallow in a shallow clone"
            )
        return commit
