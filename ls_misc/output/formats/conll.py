"""CoNLL 2003: a document for each text, with a line for each token and its BIO tag."""

from collections.abc import Sequence

from ls_misc.output.atomic import atomic_write
from ls_misc.output.examples import Example
from ls_misc.output.formats.training import TrainingWriter
from ls_misc.output.options import Output
from ls_misc.output.tokens import check_tags, tagged, why_untaggable
from ls_misc.questions.regions.shapes.text import TextSpan
from ls_misc.run import Run

# spaCy knows the start of a document only in exactly this spelling.
_DOCUMENT_START = "-DOCSTART- -X- O O"


class Conll(TrainingWriter):
    title = "CoNLL"
    holds = "spans of plain text"
    shapes = (TextSpan,)

    def why_unfit(self, example: Example) -> str | None:
        return why_untaggable(example)

    def write_examples(
        self, output: Output, run: Run, examples: Sequence[Example]
    ) -> Sequence[Example]:
        check_tags({region.labels[0] for example in examples for region in example.regions})
        with atomic_write(output.path) as stream:
            for example in examples:
                pairs = zip(*tagged(example), strict=True)
                lines = "".join(f"{token} -X- _ {tag}\n" for token, tag in pairs)
                stream.write(f"{_DOCUMENT_START}\n\n{lines}\n")
        return examples
