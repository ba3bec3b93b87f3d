"""Shared by scripts/demo and scripts/test: a virtual environment in the checkout."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


class Environment:
    def __init__(self, name):
        if sys.version_info < (3, 10):  # noqa: UP036 (this runs before pip could say so)
            sys.exit("benchjson needs Python 3.10 or later")
        directory = ROOT / name
        self.programs = directory / ("Scripts" if os.name == "nt" else "bin")
        if not any(self.programs.glob("pip*")):
            venv.create(directory, with_pip=True, symlinks=os.name != "nt")

    def run(self, program, *arguments, cwd=ROOT):
        return subprocess.run([self.programs / program, *arguments], cwd=cwd).returncode

    def install(self, *arguments, optional=False):
        pip = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        if self.run("python", *pip, *arguments) and not optional:
            sys.exit("pip failed; its message is above")
