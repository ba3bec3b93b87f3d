"""What CI could not install, it did not test, and so it must fail."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from conftest import ROOT

STUBS = ["chromium", "apt-get", "micromamba", "scripts/test"]
MAKES_A_PYTHON = 'mkdir -p "$5/bin" && cp "$(command -v chromium)" "$5/bin/python"'


def ci_passes(broken=(), absent=()):
    Path(".ci").mkdir()
    shutil.copy(ROOT / ".ci" / "run", ".ci")
    for name in set(STUBS) - set(absent):
        path = Path(name if "/" in name else f"bin/{name}")
        path.parent.mkdir(exist_ok=True)
        work = "exit 1" if name in broken else MAKES_A_PYTHON if name == "micromamba" else ""
        path.write_text(f"#!/bin/sh\n{work}\n")
        path.chmod(0o755)
    for name in ("bash", "dirname", "mktemp", "mkdir", "cp"):
        Path("bin", name).symlink_to(shutil.which(name))
    variables = {"PATH": os.path.abspath("bin"), "TMPDIR": os.getcwd()}
    return subprocess.run([".ci/run"], env=variables, capture_output=True).returncode == 0


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
@pytest.mark.parametrize(
    ("broken", "absent", "passes"),
    [
        ([], [], True),
        (["apt-get"], ["chromium"], False),
        ([], ["chromium"], False),
        (["micromamba"], [], False),
        (["scripts/test"], [], False),
    ],
)
def test_ci_passes_only_if_everything_ran(broken, absent, passes):
    assert ci_passes(broken, absent) == passes
