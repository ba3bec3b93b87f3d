import json

import jsonschema
import msgspec
import pytest

from benchjson.analysis.bisection import Bisection
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.history import History
from benchjson.analysis.pivot import Pivot
from benchjson.analysis.suggestions import Suggestions
from benchjson.analysis.tables import StateList, Tables
from benchjson.analysis.walltime import Walltime, WalltimeBy
from benchjson.results.model import Result, Summary
from benchjson.results.validation import Validation

from builders import mixed_pair
from conftest import ROOT

TYPES = {
    "result": Result[Summary],
    "list": StateList,
    "table": Tables,
    "pivot": Pivot,
    "validate": Validation,
    "history": History,
    "suggest": Suggestions,
    "compare": Comparison,
    "bisect": Bisection,
    "walltime": Walltime,
    "walltime-by": WalltimeBy,
}


def schemas():
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {
        f"{name}.schema.json": dialect | msgspec.json.schema(kind) for name, kind in TYPES.items()
    }


def committed(name):
    return json.loads((ROOT / "schemas" / f"{name}.schema.json").read_text(encoding="utf-8"))


def test_committed_schemas_equal_the_model(golden):
    if f"msgspec=={msgspec.__version__}" not in (ROOT / "requirements-dev.txt").read_text():
        pytest.skip("another msgspec words the schemas differently")
    assert sorted(path.name for path in (ROOT / "schemas").iterdir()) == sorted(schemas())
    for name, schema in schemas().items():
        golden(f"../../schemas/{name}", json.dumps(schema, indent=1) + "\n")


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ("compare", "compare ref.json cmp.json"),
        ("table", "table cmp.json"),
        ("pivot", "table ref.json cmp.json --baseline ref.json"),
        ("validate", "json validate ref.json"),
        ("history", "report . --format json"),
        ("suggest", "walltime ref.json --suggest"),
        ("walltime", "walltime ref.json"),
        ("walltime-by", "walltime ref.json --by axis"),
        ("walltime-by", "walltime ref.json --by state"),
    ],
)
def test_outputs_follow_their_schemas(command, pair, schema, arguments):
    pair(*mixed_pair())
    jsonschema.validate(
        json.loads(command(*arguments.split(), "--format", "json").out), committed(schema)
    )


def test_the_result_schema_accepts_results_only():
    validator = jsonschema.Draft202012Validator(committed("result"))
    assert validator.is_valid(mixed_pair()[0])
    assert not validator.is_valid({"benchmarks": [{"name": "x"}]})
