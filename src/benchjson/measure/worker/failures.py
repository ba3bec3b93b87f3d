"""An exception as one line: what, and where in the user's code."""

import os
import traceback

from benchjson.errors import BenchjsonError
from benchjson.measure.describe.arrays import CheckFailed
from benchjson.measure.paths import is_installed

_LONGEST_MESSAGE = 400
_OUR_CODE = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))


def describe_failure(error: BaseException) -> str:
    message = " ".join(str(error).split())
    if isinstance(error, CheckFailed):
        message = f"check failed: {message}"
    elif not isinstance(error, BenchjsonError):
        message = f"{type(error).__name__}: {message}".removesuffix(": ")
    if len(message) > _LONGEST_MESSAGE:
        message = message[:_LONGEST_MESSAGE] + "..."
    places = [
        f" ({os.path.basename(frame.filename)}:{frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((_OUR_CODE + os.sep, "<"))
        and not is_installed(frame.filename)
        and "importlib" not in frame.filename
    ]
    return message + (places[-1] if places else "")
