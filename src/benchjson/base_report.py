"""What every report can do besides holding its values."""

from typing import Any

from msgspec import Struct

import benchjson


class Report(Struct):
    def to_records(self) -> list[dict[str, Any]]:
        """The rows of its CSV, as dicts for `pandas.DataFrame` or `polars.DataFrame`."""
        return benchjson.to_records(self)

    def _repr_html_(self) -> str:
        return benchjson.to_text(self, "html")

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython's plain form, which a notebook stores beside the HTML."""
        printer.text(benchjson.to_text(self)[:20_000])
