"""The binary files that hold a state's samples and their time stamps."""

import os
import stat
from typing import Any

from msgspec import Struct

from benchjson import deps
from benchjson.errors import InputError
from benchjson.results import tags
from benchjson.results.view import StateView

TIMES_FOLDER, STAMPS_FOLDER = "-bin", "-stamps-bin"


class Sidecar(Struct, gc=False):
    path: str | None  # None if the result names a sidecar that is absent or of the wrong size
    size: int = 0
    dtype: str = "<f4"

    def read(self) -> Any:
        """The samples in collection order, as a NumPy array."""
        try:
            return deps.require("numpy").fromfile(self.path, dtype=self.dtype, count=self.size)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}; check the sample file") from None


def folder_of(result_path: str, kind: str) -> str:
    return result_path.removesuffix(".gz") + kind


def find_sidecar(view: StateView, tag: str) -> Sidecar | None:
    """None if the state names no such sidecar."""
    if tag not in view.summaries:
        return None
    fields = view.fields(tag)
    size = str(fields.get("size"))
    kind, dtype = (STAMPS_FOLDER, "<i8") if tag == tags.SAMPLE_STAMPS else (TIMES_FOLDER, "<f4")
    if "filename" in fields and size.isdecimal() and len(size) < 20:
        for path in _places(view.path, kind, str(fields["filename"])):
            if _has_size(path, int(size) * int(dtype[-1])):
                return Sidecar(path, int(size), dtype)
    return Sidecar(None)


def _places(result_path: str, kind: str, filename: str) -> list[str]:
    filename = filename.replace("\\", "/")
    directory = os.path.dirname(result_path)
    *_, folder, leaf = f"/{filename}".split("/")
    # Beside the JSON comes first: after a copy or a rename, the recorded path may hold a later run.
    return [
        os.path.join(folder_of(result_path, kind), leaf),
        os.path.join(directory, folder, leaf),
        os.path.join(directory, filename),
        os.path.join(directory, os.pardir, filename),
    ]


def _has_size(path: str, size: int) -> bool:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return False
    return stat.S_ISREG(status.st_mode) and status.st_size == size
