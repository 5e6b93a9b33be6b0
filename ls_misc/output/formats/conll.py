"""CoNLL 2003: a line for each token with its BIO tag, and an empty line after each text."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write
from ls_misc.output.examples import Example, has_spans
from ls_misc.output.formats.training import TrainingWriter
from ls_misc.questions.regions.shapes.text import TextSpan
from ls_misc.wording import listing

# The SDK's tokeniser is for single English sentences. It would leave a full stop on its
# word, and take a whole phrase of Thai, Lao, Burmese, Khmer, Japanese or Chinese for one token.
# It also rewrites quotation marks, and may then lose its place in the text.
_OWN_TOKEN = re.compile(
    r"""\.+(?!\w)|["`]|'(?=')|(?<=')'|[\u2010-\u2018\u201a-\u2027\u00ab\u00bb]"""
    r"|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]"
    r"|[\U00020000-\U0003ffff]"
)


class Conll(TrainingWriter):
    title = "CoNLL"
    holds = "spans of plain text"
    shapes = (TextSpan,)

    def why_unfit(self, example: Example) -> str | None:
        if not example.content.strip() or not has_spans(example.content, example.regions):
            return "a text that is missing, or is not the one that was marked"
        if any(len(region.labels) > 1 for region in example.regions):
            return "a span that has several labels"
        if any(end > start for (_, end, _), (start, _, _) in pairwise(_spans(example))):
            return "spans that overlap"
        return None

    def write_examples(
        self, path: str | Path, examples: Sequence[Example], classes: Mapping[str, int]
    ) -> list[str]:
        if len(set(map(_tag, classes))) < len(classes):
            raise InputError(
                f"A CoNLL tag has an underscore for each space, which makes two of the labels "
                f"{listing(classes)} the same. Give one an alias, or use --format label-studio.",
                option="--format",
            )
        with atomic_write(path) as stream:
            stream.write("-DOCSTART- -X- O\n\n")
            for example in examples:
                stream.writelines(f"{token} -X- _ {tag}\n" for token, tag in _tagged(example))
                stream.write("\n")
        return []


def _tag(label: str) -> str:
    return re.sub(r"\s", "_", label)


def _spans(example: Example) -> list[tuple[int, int, str]]:
    values = ((region.value, region.labels[0]) for region in example.regions)
    return sorted((value["start"], value["end"], _tag(label)) for value, label in values)


def _tagged(example: Example) -> list[tuple[str, str]]:
    """Return each token with its tag.

    The SDK tags whole tokens, so a space is first put wherever a token has to end.
    """
    from label_studio_sdk.converter.utils import create_tokens_and_tags

    text, spans = example.content, _spans(example)
    boundaries = {0, len(text), *(edge for span in spans for edge in span[:2])}
    boundaries.update(edge for found in _OWN_TOKEN.finditer(text) for edge in found.span())
    edges = sorted(boundaries)
    spaced = " ".join(text[start:end] for start, end in pairwise(edges))
    moved = {edge: edge + n_spaces for n_spaces, edge in enumerate(edges)}
    shifted = [
        {"start": moved[start], "end": moved[end] - 1, "labels": [tag]} for start, end, tag in spans
    ]
    return list(zip(*create_tokens_and_tags(spaced, shifted), strict=True))
