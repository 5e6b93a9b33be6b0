"""Tell the two sides of a comparison, A and B, by the names of options, fields and controls."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from ls_misc.questions.base import Question
from ls_misc.questions.options import show_label
from ls_misc.questions.variables import variables_in

Side = Literal["A", "B", "tie"]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+|[<>=]")
_MARKERS: dict[str, Side] = {
    **dict.fromkeys(["a", "1", "left", "first"], "A"),
    **dict.fromkeys(["b", "2", "right", "second"], "B"),
}
_TIE = re.compile(r"\b(tied?|draw|equal(ly)?|same|similar|both|neither|no preference)\b|=")
_ARTICLE = re.compile(r"\ba (?=tie|draw)", re.IGNORECASE)
# An option with any other word may mean anything, as "A is worse" and "Type 2" do.
_PRAISE = re.compile(
    r"response|answer|reply|output|completion|model|assistant|system|option|candidate|text|summary"
    r"|translation|image|i|the|one|is|much|slightly|somewhat|clearly|significantly|strongly"
    r"|better|best|wins|prefer|preferred|than|>"
)


def sides_of(question: Question) -> dict[str, Side]:
    """Return the side that each class prefers, or nothing unless the question clearly compares two.

    Options are read as annotators see them, and failing that by their aliases.
    """
    if question.result_type == "pairwise":
        return {"left": "A", "right": "B"}
    choices = question.choices
    if not choices or choices.is_multiple or choices.nested or question.per_item:
        return {}
    stored = list(map(show_label, choices.options))
    if choices.menu and (choices.menu.source or any(map(variables_in, stored))):
        return {}  # Each task has classes of its own.
    for texts in [show_label(choices.titles.get(one, one)) for one in choices.options], stored:
        sides = [side for side in map(_preferred, texts) if side]
        is_scale = all(text.isdecimal() for text in texts)
        if len(sides) == len(stored) and {"A", "B"} <= set(sides) and not is_scale:
            return dict(zip(stored, sides, strict=True))
    return {}


def pairs_among(names: Iterable[str]) -> list[tuple[str, str]]:
    """Return A's name and B's, for names that differ only in their side, as ``answer1`` does."""
    by_stem: dict[tuple[str, ...], dict[Side, str]] = defaultdict(dict)
    for name in names:
        words = _words(name)
        for at, word in enumerate(words):
            if word in _MARKERS:
                stem = (*words[:at], "", *words[at + 1 :])
                by_stem[stem][_MARKERS[word]] = name
    return [(found["A"], found["B"]) for found in by_stem.values() if len(found) == 2]


def rated_pairs(questions: Sequence[Question]) -> list[tuple[Question, Question]]:
    """Return the questions that ask the same of side A and of side B.

    They are told by their names, or else by being the only ones on the objects of the two sides.
    """
    by_name = {question.name: question for question in questions if not sides_of(question)}
    objects = pairs_among(question.to_name for question in by_name.values())
    named = [(by_name[a], by_name[b]) for a, b in pairs_among(by_name)]
    pairs = []
    for a, b in named:
        is_crossed = (b.to_name, a.to_name) in objects
        # On one object, "q1" and "q2" are two different questions, unlike "stars_a" and "stars_b".
        only_numbered = a.to_name == b.to_name and "1" in _words(a.name) and "2" in _words(b.name)
        if not (is_crossed or only_numbered):
            pairs.append((a, b))
    has_twin = {question.name for pair in named for question in pair}
    for pair in objects:
        on_a, on_b = ([q for q in by_name.values() if q.to_name == name] for name in pair)
        if len(on_a) == len(on_b) == 1 and has_twin.isdisjoint([on_a[0].name, on_b[0].name]):
            pairs.append((on_a[0], on_b[0]))
    return [(a, b) for a, b in pairs if (a.result_type, a.scale) == (b.result_type, b.scale)]


def _preferred(option: str) -> Side | None:
    words = _words(_ARTICLE.sub("", option))
    sides = [_MARKERS[word] for word in words if word in _MARKERS]
    if _TIE.search(" ".join(words)) and len(sides) != 1:
        return "tie"
    n_named = 2 if "than" in words or ">" in words else 1
    is_praise = all(word in _MARKERS or _PRAISE.fullmatch(word) for word in words)
    return sides[0] if is_praise and len(sides) == n_named else None


def _words(name: str) -> Sequence[str]:
    """Split a name at spaces, punctuation, digits and capitals."""
    return [word.lower() for word in _WORD.findall(name)]
