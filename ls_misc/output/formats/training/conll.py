"""CoNLL 2003: a line for each token with its BIO tag, and an empty line after each text."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from ls_misc.errors import InputError
from ls_misc.output.atomic import atomic_write
from ls_misc.output.formats.training.base import Format, UnfitError
from ls_misc.output.formats.training.scenes import Scene, has_spans
from ls_misc.questions.regions.shapes.text import TextSpan
from ls_misc.wording import listing

# The converter's tokeniser is for single English sentences. It would leave a full stop on its
# word, and take a whole phrase of Thai, Lao, Burmese, Khmer, Japanese or Chinese for one token.
# It also rewrites quotation marks, and may then lose its place in the text.
_OWN_TOKEN = re.compile(
    r"""\.+(?!\w)|["`]|'(?=')|(?<=')'|[\u2010-\u2018\u201a-\u2027\u00ab\u00bb]"""
    r"|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]"
    r"|[\U00020000-\U0003ffff]"
)


class Conll(Format):
    title = "CoNLL"
    holds = "spans of plain text"
    shapes = (TextSpan,)

    def check(self, scene: Scene) -> None:
        if not scene.content.strip() or not has_spans(scene.content, scene.marks):
            raise UnfitError("a text that is missing, or is not the one that was marked")
        if any(len(mark.labels) > 1 for mark in scene.marks):
            raise UnfitError("a span that has several labels")
        if any(first[1] > second[0] for first, second in pairwise(_spans(scene))):
            raise UnfitError("spans that overlap")

    def write(
        self, output: str | Path, scenes: Sequence[Scene], classes: Mapping[str, int]
    ) -> list[str]:
        if len(set(map(_tag, classes))) < len(classes):
            raise InputError(
                f"A CoNLL tag has an underscore for each space, which makes two of the labels "
                f"{listing(classes)} the same. Give one an alias, or use --format label-studio."
            )
        with atomic_write(output) as stream:
            stream.write("-DOCSTART- -X- O\n\n")
            for scene in scenes:
                stream.writelines(f"{token} -X- _ {tag}\n" for token, tag in _tagged(scene))
                stream.write("\n")
        return []


def _tag(label: str) -> str:
    return re.sub(r"\s", "_", label)


def _spans(scene: Scene) -> list[tuple[int, int, str]]:
    values = ((mark.fields["value"], mark.labels[0]) for mark in scene.marks)
    return sorted((value["start"], value["end"], _tag(label)) for value, label in values)


def _tagged(scene: Scene) -> list[tuple[str, str]]:
    """The converter tags whole tokens, so a space goes wherever one has to end."""
    from label_studio_sdk.converter.utils import create_tokens_and_tags

    text, spans = scene.content, _spans(scene)
    cuts = {0, len(text), *(edge for span in spans for edge in span[:2])}
    cuts.update(edge for found in _OWN_TOKEN.finditer(text) for edge in found.span())
    edges = sorted(cuts)
    spaced = " ".join(text[start:end] for start, end in pairwise(edges))
    moved = {edge: edge + n_spaces for n_spaces, edge in enumerate(edges)}
    shifted = [
        {"start": moved[start], "end": moved[end] - 1, "labels": [tag]} for start, end, tag in spans
    ]
    return list(zip(*create_tokens_and_tags(spaced, shifted), strict=True))
