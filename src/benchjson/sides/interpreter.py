"""The Python that runs a side: what it is, what it has installed, and a launcher for children."""

import ast
import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from msgspec import Struct

from benchjson.errors import UsageError

_QUESTION = """
import _imp, os, site, sys
user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
own = site.getsitepackages([sys.prefix]) if sys.prefix != sys.base_prefix else []
print("\\n" + ascii(sys.version_info >= (3, 10) and [
    sys.executable, os.path.realpath(getattr(sys, "_base_executable", sys.executable)),
    sys.version, [sys.prefix] + site.PREFIXES,
    [d for d in dict.fromkeys(own + user + site.getsitepackages()) if os.path.isdir(d)],
    site.getsitepackages(["."])[0], _imp.extension_suffixes(), sys.path[1:],
]))
"""


class Distribution(Struct):
    version: str
    metadata: str  # its .dist-info folder

    def source(self) -> tuple[str, bool] | None:
        """The directory that it was installed from, and whether in editable mode."""
        with contextlib.suppress(OSError, ValueError, KeyError):
            from urllib.parse import unquote, urlparse

            origin = json.loads(Path(self.metadata, "direct_url.json").read_bytes())
            path = os.path.realpath(unquote(urlparse(origin["url"]).path))
            return path, bool(origin["dir_info"].get("editable"))
        return None


class Interpreter(Struct):
    executable: str
    base_executable: str  # outside any virtual environment
    version: str
    prefixes: list[str]
    site_directories: list[str]
    site_packages: str  # relative to a prefix
    extension_suffixes: list[str]
    path: list[str]

    def distributions(self) -> dict[str, Distribution]:
        found: dict[str, Distribution] = {}
        for directory in filter(os.path.isdir, self.path):
            for entry in os.listdir(directory):
                if match := re.fullmatch(r"([^-]+)(?:-([^-]+).*)?\.(dist|egg)-info", entry):
                    own = Distribution(match[2] or "0", os.path.join(directory, entry))
                    found.setdefault(distribution_name(match[1]), own)
        return found

    def make_launcher(self, prefix: str, startup: str, scripts: str) -> str:
        """A virtual environment that runs the sitecustomize in `startup`, whatever its flags.

        Code looks for programs beside sys.executable, so `scripts` and the user's are linked there.
        """
        if os.name != "posix":
            return ""
        programs, packages = Path(prefix, "bin"), Path(prefix, self.site_packages)
        programs.mkdir(parents=True)
        packages.mkdir(parents=True)
        Path(prefix, "pyvenv.cfg").write_text(
            f"home = {os.path.dirname(self.base_executable)}\n"
            "include-system-site-packages = false\n",
            encoding="utf-8",
        )
        (packages / "side.pth").write_text(f"import sys; sys.path.insert(0, {startup!a})\n")
        links = {
            name: os.path.join(directory, name)
            for directory in filter(os.path.isdir, [os.path.dirname(self.executable), scripts])
            for name in os.listdir(directory)
            if not re.fullmatch(r"python[\d.]*t?", name)
        }
        minor = ".".join(self.version.split(".")[:2])
        links |= dict.fromkeys(["python", "python3", f"python{minor}"], self.base_executable)
        for name, target in links.items():
            os.symlink(target, programs / name)
        return str(programs / "python")


def describe_interpreter(python: str, env: dict[str, str]) -> Interpreter:
    try:
        done = subprocess.run(
            [python, "-c", _QUESTION], env=os.environ | env, capture_output=True, input=b""
        )
        return Interpreter(*ast.literal_eval(done.stdout.splitlines()[-1].decode()))
    except OSError as error:
        raise UsageError(f"cannot start {python}: {error.strerror}") from None
    except (IndexError, SyntaxError, TypeError, ValueError):
        cause = "".join(done.stderr.decode(errors="replace").strip().splitlines()[-1:])
        raise UsageError(
            f"{python} does not run as Python 3.10 or later" + (f": {cause}" if cause else "")
        ) from None


def distribution_name(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
