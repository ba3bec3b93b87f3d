import json

import jsonschema
import msgspec
import pytest

from benchjson.api.schemas import schemas

from builders import mixed_pair
from conftest import ROOT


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
