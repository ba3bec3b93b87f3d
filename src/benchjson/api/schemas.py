"""JSON Schemas of everything that benchjson writes, made from the types themselves."""

from typing import Any

import msgspec

from benchjson.analysis.comparison import Comparison
from benchjson.analysis.history.values import History
from benchjson.analysis.pivot import Pivot
from benchjson.analysis.suggestions import Suggestions
from benchjson.analysis.tables import StateList, Tables
from benchjson.analysis.validation import Validation
from benchjson.analysis.walltime import Walltime, WalltimeBy
from benchjson.results.model import Result, Summary

_TYPES = {
    "result": Result[Summary],
    "list": StateList,
    "table": Tables,
    "pivot": Pivot,
    "validate": Validation,
    "history": History,
    "suggest": Suggestions,
    "compare": Comparison,
    "walltime": Walltime,
    "walltime-by": WalltimeBy,
}


def schemas() -> dict[str, dict[str, Any]]:
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": dialect | msgspec.json.schema(kind) for name, kind in _TYPES.items()
    }
