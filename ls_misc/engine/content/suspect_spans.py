"""Find where a tagger disputes the spans of a text: missed, stray and mislabelled ones."""

from __future__ import annotations

from typing import Literal, NamedTuple

import numpy as np

from ls_misc.engine.content.tagger import UNKNOWN, Tags
from ls_misc.engine.content.tokens import TextSpans, mean_between
from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.engine.regions.runs import is_first, ranges

Kind = Literal["missed", "stray", "mislabelled"]

# The odds that one person has made each mistake, before the text is read.
_USUAL_ODDS: dict[Kind, float] = {"missed": 0.2, "stray": 0.2, "mislabelled": 0.05}
# A span is a suspect once the odds of a mistake are this high.
_LEAST_ODDS = 0.5
# The text never multiplies the odds by more than this, which three people who agree outweigh.
_HIGHEST_RATIO = 50.0
_TINY = 1e-6


class Suspect(NamedTuple):
    """A stretch of a text that is likely to be marked wrongly.

    Attributes
    ----------
    span
        Its index among the given spans, or ``None`` if it was missed.
    suggested
        The code of its likeliest label, or ``UNKNOWN`` if it is stray.
    score
        The chance that the people were right.
    """

    kind: Kind
    text: int
    start: int
    end: int
    span: int | None
    suggested: int
    score: float


def find_suspects(
    tags: Tags, spans: TextSpans, n_marks: IntArray, n_people: IntArray
) -> list[Suspect]:
    """Return the suspects, the most suspect first.

    The usual odds of a mistake count once for each person who must have made it, and are multiplied
    by how strongly the tagger favours the other reading.

    Parameters
    ----------
    n_marks : array, shape (n_spans,)
        How many people marked each span.
    n_people : array, shape (n_texts,)
        How many people saw each text.
    """
    found = [*_among_marked(tags, spans, n_marks), *_missed(tags, spans, n_people)]
    return sorted(found, key=lambda suspect: suspect.score)


def _among_marked(tags: Tags, spans: TextSpans, n_marks: IntArray) -> list[Suspect]:
    first, stop = tags.tokens.within(spans)
    # A stray mark falls on any token alike, so its tokens are compared with the average one.
    usual = project_wide_call("tokens in spans", lambda: tags.inside.mean(dtype=float))
    ratios = _odds(usual) / _odds(mean_between(tags.inside, first, stop))
    stray = _mistake_odds("stray", ratios, n_marks) * (stop > first)

    chances = tags.label_chances(spans).clip(_TINY)
    ratios = chances.max(axis=1) / chances[np.arange(len(chances)), spans.labels]
    mislabelled = _mistake_odds("mislabelled", ratios, n_marks) * (spans.labels != UNKNOWN)

    found = []
    odds = np.maximum(stray, mislabelled)
    for span in np.flatnonzero(odds >= _LEAST_ODDS).tolist():
        text, start, end, _ = (int(column[span]) for column in spans)
        score = float(1 / (1 + odds[span]))
        if stray[span] >= mislabelled[span]:
            found.append(Suspect("stray", text, start, end, span, UNKNOWN, score))
        else:
            label = int(chances[span].argmax())
            found.append(Suspect("mislabelled", text, start, end, span, label, score))
    return found


def _missed(tags: Tags, spans: TextSpans, n_people: IntArray) -> list[Suspect]:
    """The runs of tokens that are probably in a span, and that touch no span that was given."""
    tokens = tags.tokens
    first, stop = tokens.within(spans)
    is_marked = np.zeros(len(tokens), bool)
    is_marked[ranges(first, stop - first)[1]] = True
    is_likely = is_marked | (tags.inside > 0.5)

    first = np.flatnonzero(is_first(tokens.texts, is_likely))
    stop = np.append(first[1:], len(tokens))
    ratios = _odds(np.maximum.reduceat(tags.inside, first).astype(float))
    odds = _mistake_odds("missed", ratios, n_people[tokens.texts[first]])
    is_missed = (odds >= _LEAST_ODDS) & ~np.logical_or.reduceat(is_marked, first)

    first, stop, odds = first[is_missed], stop[is_missed], odds[is_missed]
    labels = mean_between(tags.labels, first, stop).argmax(axis=1)
    places = np.column_stack([tokens.texts[first], tokens.starts[first], tokens.ends[stop - 1]])
    return [
        Suspect("missed", text, start, end, None, label, 1 / (1 + own))
        for (text, start, end), label, own in zip(
            places.tolist(), labels.tolist(), odds.tolist(), strict=True
        )
    ]


def _mistake_odds(kind: Kind, ratios: FloatArray, n_people: IntArray) -> FloatArray:
    odds: FloatArray = np.minimum(ratios, _HIGHEST_RATIO) * _USUAL_ODDS[kind] ** n_people
    return odds


def _odds(chances: FloatArray | np.floating) -> FloatArray:
    bounded: FloatArray = np.clip(chances, _TINY, 1 - _TINY)
    return bounded / (1 - bounded)
