"""What `bench-json validate` found. Its JSON form is schemas/validate.schema.json."""

from msgspec import Struct

from benchjson.base_report import Report


class Problem(Struct, gc=False):
    file: str
    path: str  # a JSON path, such as $.benchmarks[0].name
    message: str


class Validation(Report):
    valid: bool
    files: list[str]  # all that were checked
    problems: list[Problem]
    warnings: list[str]
