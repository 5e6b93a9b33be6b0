"""Cut texts into tokens, and give each token the BIO tag of the span that it is in."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple, cast

from ls_misc.engine.content.features import LETTER
from ls_misc.errors import InputError
from ls_misc.output.examples import Example, has_spans
from ls_misc.wording import listing

# Endings such as "'s" are always cut off. If only a span's end did that, tokens would give it away.
_CLITIC = r"(?i:n['\u2019]t|['\u2019](?:s|m|d|re|ve|ll))\b"
_LETTERS = rf"(?:(?!{_CLITIC}){LETTER})+"
_INNER_PUNCTUATION = rf"(?!{_CLITIC})[-./'\u2019]|(?<=\d)[,:](?=\d)"
_WORD = rf"{_LETTERS}(?:(?:{_INNER_PUNCTUATION}){_LETTERS})*"
_TOKEN = rf"https?://[!-~]*[A-Za-z0-9/]|{_CLITIC}|{_WORD}|\.+|--+|\X"


class Tagged(NamedTuple):
    tokens: list[str]
    tags: list[str]


def why_untaggable(example: Example) -> str | None:
    """Return why one tag for each token cannot hold the spans, to complete "a task with"."""
    if not example.content.strip() or not has_spans(example.content, example.regions):
        return "a text that is missing, or is not the one that was marked"
    if not all(region.labels for region in example.regions):
        return "a region that has no label"
    if any(len(region.labels) > 1 for region in example.regions):
        return "a span that has several labels"
    if any(end > start for (_, end, _), (start, _, _) in pairwise(_spans(example))):
        return "spans that overlap"
    return None


def check_tags(labels: Collection[str]) -> None:
    """Refuse labels that would have the same tag."""
    if len(set(map(_tag, labels))) < len(labels):
        raise InputError(
            f"A BIO tag has an underscore for each space, which makes two of the labels "
            f"{listing(sorted(labels))} the same.",
            hint="Give one an alias.",
        )


def tagged(example: Example) -> Tagged:
    """Return the tokens and their tags. A token always ends where a span begins or ends."""
    text, position, found = example.content, 0, Tagged([], [])
    for start, end, tag in [*_spans(example), (len(text), len(text), "")]:
        before, inside = list(_tokens(text[position:start])), list(_tokens(text[start:end]))
        found.tokens.extend([*before, *inside])
        found.tags.extend("O" for _ in before)
        found.tags.extend(f"I-{tag}" if at else f"B-{tag}" for at in range(len(inside)))
        position = end
    return found


def _tokens(text: str) -> Iterator[str]:
    for word in text.split():
        yield from [word] if word.isascii() and word.isalnum() else _pattern().findall(word)


@cache
def _pattern() -> re.Pattern[str]:
    import regex  # Slow to import.

    return cast("re.Pattern[str]", regex.compile(_TOKEN))


def _tag(label: str) -> str:
    return re.sub(r"\s", "_", label)


def _spans(example: Example) -> list[tuple[int, int, str]]:
    values = ((region.value, region.labels[0]) for region in example.regions)
    return sorted((value["start"], value["end"], _tag(label)) for value, label in values)
