"""The float32 files that hold a state's samples."""

import os
import stat
from typing import Any

from msgspec import Struct

from benchjson import deps
from benchjson.errors import InputError
from benchjson.results.view import StateView

_SAMPLE_BYTES = 4


class Sidecar(Struct, gc=False):
    path: str | None  # None if the result names a sidecar that is absent or of the wrong size
    size: int = 0

    def read(self) -> Any:
        """The samples in collection order, as a NumPy array."""
        try:
            return deps.require("numpy").fromfile(self.path, dtype="<f4", count=self.size)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; check the sample file") from None


def find_sidecar(view: StateView, tag: str) -> Sidecar | None:
    """None if the state names no such sidecar."""
    if tag not in view.summaries:
        return None
    fields = view.fields(tag)
    size = str(fields.get("size"))
    if "filename" in fields and size.isdecimal() and len(size) < 20:
        for path in _places(view.path, str(fields["filename"])):
            if _holds(path, int(size)):
                return Sidecar(path, int(size))
    return Sidecar(None)


def _places(result_path: str, filename: str) -> list[str]:
    filename = filename.replace("\\", "/")
    directory = os.path.dirname(result_path)
    *_, folder, leaf = f"/{filename}".split("/")
    suffix = "-freqs-bin" if folder.endswith("-freqs-bin") else "-bin"
    # Beside the JSON comes first: after a copy or a rename, the recorded path may hold a later run.
    return [
        os.path.join(result_path.removesuffix(".gz") + suffix, leaf),
        os.path.join(directory, folder, leaf),
        os.path.join(directory, filename),
        os.path.join(directory, os.pardir, filename),
    ]


def _holds(path: str, samples: int) -> bool:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == samples * _SAMPLE_BYTES
