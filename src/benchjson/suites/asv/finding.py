"""Which files are asv's, and where their suite begins, told without running them."""

import ast
import os
import re
import warnings
from pathlib import Path
from typing import NamedTuple

from benchjson.errors import UsageError
from benchjson.suites.decorator.finding import defines_benchmarks
from benchjson.suites.user_code import package_root

_CONFIGURATIONS = ("asv.conf.json", "asv.conf.jsonc")
_KINDS = ("Time", "Timeraw", "Mem", "PeakMem", "Track")
_BENCHMARK_PLACE = re.compile(r"bench|(?<![a-z])(perf|asv)", re.IGNORECASE)
_PYTEST = re.compile(rb"^\s*(async )?def test", re.MULTILINE)
_ONLY_ASV = re.compile(rb"\b(params|setup_cache|asv_runner)\b")
# asv reads JSON5. Two settings matter here, so its tokens are enough.
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.+-]+|\S)""", re.S
)


class Configuration(NamedTuple):
    benchmark_dir: str
    timeout: float | None = None  # of benchmarks that name none


def kind_of(name: str) -> str | None:
    """time, timeraw, mem, peakmem or track, for the name of a benchmark."""
    found = (k for k in _KINDS if re.match(rf"{k}[A-Z_].|{k.lower()}_.", name))
    return next(map(str.lower, found), None)


def is_configuration(path: str) -> bool:
    return bool(re.fullmatch(r"asv.*\.jsonc?", os.path.basename(path))) and os.path.isfile(path)


def named_directory(path: str) -> str:
    """The benchmarks of the configuration file that a user named."""
    directory = _read_configuration(path).benchmark_dir
    if not os.path.isdir(directory):
        raise UsageError(f"{path}: there is no directory {directory}; correct benchmark_dir")
    return directory


def configuration_of(path: str) -> Configuration | None:
    """The nearest one above a file whose benchmark_dir holds it."""
    for folder in Path(path).absolute().parents:
        for file in filter(os.path.isfile, (folder / name for name in _CONFIGURATIONS)):
            found = _read_configuration(str(file))
            if Path(path).absolute().is_relative_to(found.benchmark_dir):
                return found
    return None


def usual_directory(path: str) -> str:
    """What benchmark_dir would be, for a file without a configuration."""
    top = Path(package_root(path))
    packages = [folder for folder in reversed(Path(path).parents) if top in folder.parents]
    named = [folder for folder in packages if _BENCHMARK_PLACE.search(folder.name)]
    return str(next(iter(named or packages), top))


def is_asv_file(path: str) -> bool:
    path = os.path.abspath(path)
    name, configured = os.path.basename(path), configuration_of(path)
    if name in ("conftest.py", "__main__.py"):
        return False
    if configured and Path(package_root(path)) in Path(configured.benchmark_dir).parents:
        # asv imports every module of the package, and a class may inherit all its benchmarks.
        source = Path(path).read_bytes()
        return _names_a_benchmark(source) or not (
            _PYTEST.search(source) or defines_benchmarks(path)
        )
    # Elsewhere, time_it may be any script's helper.
    place = os.path.relpath(path, os.path.dirname(usual_directory(path)))
    if not (configured or _BENCHMARK_PLACE.search(place)):
        return False
    source = Path(path).read_bytes()
    return not _PYTEST.search(source) and _names_a_benchmark(source)


def _names_a_benchmark(source: bytes) -> bool:
    """A file that also uses our decorator is ours."""
    if re.search(rb"^\s*(import|from) benchjson\b", source, re.MULTILINE):
        return False
    defined = re.findall(rb"^\s*def (\w+)", source, re.MULTILINE)
    if not any(kind_of(name.decode()) for name in defined):
        return False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the import gives them
            module = ast.parse(source)
    except (SyntaxError, ValueError):
        return True  # so that its error is reported, and not passed over
    owners: list[ast.Module | ast.ClassDef] = [module]
    owners += (n for n in module.body if isinstance(n, ast.ClassDef) and n.name[0] != "_")
    return any(
        kind_of(node.name)
        and (
            len(node.args.args) - len(node.args.defaults) <= (owner is not module)
            or _ONLY_ASV.search(source)
        )
        for owner in owners
        for node in owner.body
        if isinstance(node, ast.FunctionDef)
    )


def _read_configuration(path: str) -> Configuration:
    try:
        text = Path(path).read_text("utf-8-sig", errors="replace")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the file") from None
    tokens, depth, settings = list(filter(None, _TOKEN.findall(text))), 0, {}
    for before, token, after in zip(["", *tokens], tokens, tokens[1:], strict=False):
        depth += (token in "{[") - (token in "}]")
        if token == ":" and depth == 1:
            settings[before.strip("\"'")] = after.strip("\"'")
    directory = re.sub(r"\\[\\/]", "/", settings.get("benchmark_dir", "benchmarks"))
    timeout = settings.get("default_benchmark_timeout", "")
    return Configuration(
        os.path.abspath(os.path.join(os.path.dirname(path), directory)),
        float(timeout) if re.fullmatch(r"\d+(\.\d*)?", timeout) else None,
    )
