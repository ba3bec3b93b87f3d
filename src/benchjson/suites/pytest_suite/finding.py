"""Whether a file holds pytest benchmarks, told from its text, since it may be any script."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from benchjson.paths import PYTEST_CONFIGURATIONS
from benchjson.suites.decorator.finding import defines_benchmarks

NAMES = ("benchmark", "codspeed_benchmark")  # of the fixtures, and of the marks
_FUNCTION = re.compile(r"^[ \t]*(?:async )?def (\w+)\((.*?)\)\s*(?:->[^:]*)?:", re.M | re.S)
_MARK = re.compile(r"\bmark\.(codspeed_)?benchmark\b|usefixtures\([^)]*benchmark[\"']")
_SUBCLASS = re.compile(r"^class \w+\(\s*\w", re.M)


def holds_benchmarks(path: str) -> bool:
    file = Path(path).absolute()
    if file.name in ("conftest.py", "__init__.py"):
        return False
    text = _read(file)
    functions = _functions(text)
    # A call of the fixture looks just like one of our decorator.
    is_plain = _MARK.search(text) or any("benchmark" in parameters for _, parameters in functions)
    if "benchjson" in text and not is_plain and defines_benchmarks(path):
        return False
    conftests = "\n".join(_read(folder / "conftest.py") for folder in _folders(file))
    if "benchmark" not in text + conftests + file.parent.name:
        return False
    fixtures = _timing_fixtures(f"{conftests}\n{text}")
    users = [name for name, parameters in functions if parameters & fixtures]
    if _is_collected(file):
        # A hook, a fixture or a base class may make a benchmark of a test that does not say so.
        is_indirect = "bench" in file.parent.name + file.name and (
            _SUBCLASS.search(text) or _MARK.search(conftests) or "autouse" in conftests
        )
        return bool(users or _MARK.search(text) or is_indirect)
    patterns = _setting(file, "python_functions") or ["test"]
    names = [name for name, _ in functions] if _MARK.search(text) else users
    return any(name.startswith(p) or fnmatch(name, p) for name in names for p in patterns)


def without_passed_over(paths: list[str]) -> list[str]:
    """Of a directory's files, pytest takes those that `python_files` names. If none is so named,
    the project must be naming its benchmarks to pytest one by one, and all are kept."""
    ours = {path: _is_collected(Path(path).absolute()) for path in paths if holds_benchmarks(path)}
    return [path for path in paths if ours.get(path, True)] if any(ours.values()) else paths


def _is_collected(file: Path) -> bool:
    patterns = _setting(file, "python_files") or ["test_*.py", "*_test.py"]
    return any(
        fnmatch(file.as_posix(), f"*/{p}") if "/" in p else fnmatch(file.name, p) for p in patterns
    )


def _functions(text: str) -> list[tuple[str, set[str]]]:
    """Each with the names of its parameters."""
    return [
        (name, set(re.findall(r"(?:^|,)\s*(\w+)", re.sub("#.*", "", parameters))))
        for name, parameters in _FUNCTION.findall(text)
    ]


def _timing_fixtures(text: str) -> set[str]:
    """The harnesses' own, and those that are built on them."""
    found, functions = {*NAMES, "benchmark_weave"}, _functions(text)
    while more := {name for name, parameters in functions if parameters & found} - found:
        found |= more
    return found


def _setting(file: Path, name: str) -> list[str]:
    """From the nearest configuration that has it. The one pattern fits both TOML and INI."""
    pattern = re.compile(rf"^{name}\s*[=:][ \t]*(\[[^]]*|.*(?:\n[ \t]+\S.*)*)", re.M)
    for folder in _folders(file):
        for configuration in PYTEST_CONFIGURATIONS:
            if found := pattern.search(_read(folder / configuration)):
                return re.findall(r"[^\s\"',\[]+", re.sub("#.*", "", found[1]))
    return []


def _folders(file: Path) -> Iterator[Path]:
    for folder in file.parents:
        yield folder
        if (folder / ".git").exists():
            return


def _read(file: Path) -> str:
    try:
        return file.read_text("utf-8", errors="replace") if file.is_file() else ""
    except OSError:
        return ""
