"""The one loader of third-party packages, so that each is paid for only when it is needed."""

import importlib
import os
import sys
from types import ModuleType

from benchjson.errors import BrokenDependencyError, MissingDependencyError

# Import name: (distribution, what it is needed for).
_PACKAGES = {
    "colorama": ("colorama", "coloured output"),
    "distributed": ("distributed", "--cluster"),
    "jsondiff": ("jsondiff", "showing how two devices differ"),
    "matplotlib": ("matplotlib", "plots"),
    "msgspec": ("msgspec", "reading and writing results"),
    "numpy": ("numpy", "working with samples"),
    "packaging": ("packaging", "building a project"),
    "platformdirs": ("platformdirs", "keeping builds between runs"),
    "portalocker": ("portalocker", "keeping simultaneous runs apart"),
    "pynvml": ("nvidia-ml-py", "GPU clocks and throttling"),
    "pytest": ("pytest", "pytest-benchmark and CodSpeed suites"),
    "tabulate": ("tabulate", "tables in text, LaTeX and rst"),
    "tomli": ("tomli", "reading configuration files on Python 3.10"),
    "torch": ("torch", "CUDA timing and tensors"),
    "tqdm": ("tqdm", "progress bars"),
    "wcwidth": ("wcwidth", "aligning tables that hold non-ASCII text"),
}


def require(module: str) -> ModuleType:
    """Import `module`, or raise an error that tells a missing package from a broken one."""
    package = module.partition(".")[0]
    distribution, purpose = _PACKAGES[package]
    try:
        importlib.import_module(package)
        return importlib.import_module(module)
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and error.name == package:
            raise MissingDependencyError(
                f"{distribution} is needed for {purpose} but is not installed; "
                f"run: {_install_command(distribution)}",
                name=package,
            ) from None
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise BrokenDependencyError(
            f"{distribution} is needed for {purpose}; it is installed but fails to import "
            f"({cause}); try: {_install_command('--force-reinstall ' + distribution)}",
            name=package,
        ) from error


def toml() -> ModuleType:
    return importlib.import_module("tomllib") if sys.version_info >= (3, 11) else require("tomli")


def _install_command(arguments: str) -> str:
    import importlib.machinery
    import shlex
    import shutil
    import subprocess

    python = (subprocess.list2cmdline if os.name == "nt" else shlex.join)([sys.executable])
    # Not importlib.util's, on which setuptools would switch its distutils off for good.
    if importlib.machinery.PathFinder.find_spec("pip"):
        return f"{python} -m pip install {arguments}"
    # Environments made by uv, or with --without-pip, have no pip of their own.
    if shutil.which("uv"):
        return f"uv pip install --python {python} {arguments}"
    return f"{python} -m ensurepip && {python} -m pip install {arguments}"
