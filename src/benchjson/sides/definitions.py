"""Which top-level statements of a module a piece of it depends on, to tell whether it changed."""

import ast
import contextlib
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

_CODE = re.compile(r"\bdef \w+\(|\blambda\b.*:|\)\s*\{|\bSELECT\b")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class _Statement(NamedTuple):
    lines: range
    binds: set[str]
    uses: set[str]
    text: str  # without comments, docstrings or layout
    is_definition: bool


class Module:
    def __init__(self, source: bytes) -> None:
        self._statements: list[_Statement] = []
        self.embedded_code: set[str] = set()  # strings that seem to be compiled at run time
        with contextlib.suppress(SyntaxError, ValueError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the import gives them
            body = [node for node in ast.parse(source).body if not _is_docstring(node)]
            self._statements = [s for node in body for s in _statements(node)]
            parts = (part for node in body for part in ast.walk(node))
            texts = (
                p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)
            )
            self.embedded_code = set(filter(_CODE.search, texts))

    def names_at(self, lines: Collection[int]) -> set[str]:
        """What the statements that hold these lines define. Line 0 stands for the whole module."""
        own = (s for s in self._statements if 0 in lines or any(n in s.lines for n in lines))
        return {name for statement in own for name in statement.binds}

    def reached(self, names: Iterable[str], only_definitions: bool = False) -> list[str]:
        """The statements that define `names`, and all that those use in turn."""
        wanted, statements = set(names), self._statements
        while more := {n for s in statements if s.binds & wanted for n in s.uses} - wanted:
            wanted |= more
        return sorted(
            s.text
            for s in statements
            if s.binds & wanted and (s.is_definition or not only_definitions)
        )


def _statements(node: ast.stmt) -> Iterator[_Statement]:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    lines = range(first, (node.end_lineno or first) + 1)
    if isinstance(node, ast.Import | ast.ImportFrom):
        for alias in node.names:  # one more name in an import changes nothing for the others
            text = f"{getattr(node, 'module', '')} {ast.unparse(alias)}"
            yield _Statement(lines, {_bound_by(alias)}, set(), text, False)
        return
    parts = list(ast.walk(node))
    for part in parts:
        if isinstance(part, _DEFINITIONS) and ast.get_docstring(part) is not None:
            part.body = part.body[1:] or [ast.Pass()]
    uses = {part.id for part in parts if isinstance(part, ast.Name)}
    if isinstance(node, _DEFINITIONS):
        binds = {node.name}
    else:
        binds = {p.id for p in parts if isinstance(p, ast.Name) and isinstance(p.ctx, ast.Store)}
        binds |= {part.name for part in parts if isinstance(part, _DEFINITIONS)}
        binds |= {_bound_by(part) for part in parts if isinstance(part, ast.alias)}
    has_code = any(isinstance(part, (*_DEFINITIONS, ast.Lambda)) for part in parts)
    # A statement that binds nothing, such as TABLE.update(...), may change whatever it names.
    yield _Statement(lines, binds or uses, uses, ast.unparse(node), has_code)


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]
