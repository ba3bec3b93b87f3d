"""What `bench-json validate` prints."""

from collections.abc import Iterator

from msgspec.structs import astuple

from benchjson.render import units
from benchjson.render.document import Block, Bullets, Paragraph, Sheet, Span, View
from benchjson.render.report import Report
from benchjson.results.validation import Problem, Validation


class ValidationReport(Report, Validation):
    def blocks(self, view: View) -> Iterator[Block]:
        checked = f"{units.counted(len(self.files), 'file')} checked"
        if self.valid:
            yield Paragraph(f"{checked}: valid.")
            return
        yield Bullets(
            [[f"{p.file}: ", Span(p.path, "code"), f": {p.message}"] for p in self.problems]
        )
        invalid = len({problem.file for problem in self.problems})
        yield Paragraph(f"{checked}: {units.counted(len(self.problems), 'problem')} in {invalid}.")

    def sheet(self) -> Sheet:
        return Sheet(Problem.__struct_fields__, map(astuple, self.problems))
