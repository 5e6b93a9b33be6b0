"""Unfold a ``Repeater``, which shows its tags once for each entry of a list in the task's data.

The editor puts the entry's index in the copies' names, so each copy is a control like any other.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import count

from ls_misc.errors import TooLargeError
from ls_misc.questions.config.markup import MAX_CONTROLS, MAX_TAGS, Tag

_INDEX = "0|[1-9][0-9]{0,8}"


def unfold(root: Tag, names: Collection[str]) -> Tag:
    """A copy with the first repetition, and any other that has a control of one of these names.

    Each is a ``Repeater`` of its own, that is ``on`` just its entry.
    """
    tags, controls = count(1), count(1)

    def copies(tag: Tag, indices: dict[str, int]) -> Iterator[Tag]:
        if next(tags) > MAX_TAGS or (tag.get("toname") and next(controls) > MAX_CONTROLS):
            raise TooLargeError(
                f"With its Repeater unfolded, the labeling config has more than {MAX_CONTROLS:,} "
                f"controls or {MAX_TAGS:,} tags, which is the limit. Split the longest tasks."
            )
        attributes = {key: _numbered(text, indices) for key, text in tag.attributes.items()}
        repetitions = [(attributes, indices)]
        if tag.kind == "repeater":
            repetitions = [
                ({"on": f"{attributes.get('on')}[{index}]"}, {**indices, _flag(tag): index})
                for index in sorted({0, *_indices_in(names, tag, indices)})
            ]
        for own, known in repetitions:
            children = [copy for child in tag.children for copy in copies(child, known)]
            yield replace(tag, attributes=own, children=children)

    return Tag("View", {}, children=list(copies(root, {})))


def _flag(repeater: Tag) -> str:
    return repeater.get("indexflag") or "{{idx}}"


def _numbered(text: str, indices: dict[str, int]) -> str:
    for flag, index in indices.items():
        text = text.replace(flag, str(index))
    return text


def _indices_in(names: Collection[str], repeater: Tag, outer: dict[str, int]) -> Iterator[int]:
    """The indices for which the repeater makes a control of one of these names."""
    own, inside = re.escape(_flag(repeater)), list(_descendants(repeater))
    flags = {re.escape(_flag(tag)) for tag in (repeater, *inside) if tag.kind == "repeater"}
    for control in (tag for tag in inside if tag.get("toname")):
        pattern = re.escape(_numbered(control.get("name"), outer)).replace(own, f"({_INDEX})", 1)
        for flag in flags:
            pattern = pattern.replace(flag, f"(?:{_INDEX})")
        matches = map(re.compile(pattern).fullmatch, names)
        yield from (int(index) for match in matches if match for index in match.groups())


def _descendants(tag: Tag) -> Iterator[Tag]:
    for child in tag.children:
        yield child
        yield from _descendants(child)
