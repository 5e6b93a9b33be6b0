"""The bias of each annotator on a rating, a scale or a number, as a figure and as a flag."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ls_misc.engine.data import FloatArray
from ls_misc.engine.quality.bias import acts_as_scale, biases
from ls_misc.polls.outcome import Outcome
from ls_misc.quality.figures import Annotator, Flag, figure
from ls_misc.questions.base import Question
from ls_misc.questions.similarity import Title
from ls_misc.wording import quoted

# Somebody who is a step off also seems to swap classes, to guess or to be inaccurate.
_EXPLAINED_BY_BIAS = ("swapped", "random", "below-team")
_NO_JUDGEMENT = ("constant", "guessing")


def with_biases(
    annotators: Sequence[Annotator], question: Question, outcome: Outcome, title: Title
) -> list[Annotator]:
    """Add the bias to each annotator of the poll. Its flag replaces those that it explains."""
    poll, scale = outcome.poll, question.numeric_scale(outcome)
    labels = list(map(question.show, poll.answers.names))
    values: FloatArray
    highest = None
    if scale:
        values = np.array([scale.values[x] for x in labels] if scale.values else labels, float)
    elif question.scale == "ordinal" and outcome.is_literal:
        classes = list(map(str, question.classes(poll)))
        values, highest = np.array(list(map(classes.index, labels)), float), title(classes[-1])
    else:
        return list(annotators)
    if question.choices and not acts_as_scale(poll.items.codes, values[poll.answers.codes]):
        return list(annotators)
    steps = np.diff(np.unique(values))
    step = float(steps.min()) if len(steps) and question.scale == "ordinal" else 0.0
    votes = poll.annotators.codes, poll.items.codes, values[poll.answers.codes]
    found = biases(*votes, len(annotators), step)

    def revised(code: int, annotator: Annotator) -> Annotator:
        bias, flags = float(found.value[code]), annotator.flags
        if found.is_clear[code] and not any(flag.kind in _NO_JUDGEMENT for flag in flags):
            others = "the other annotator" if found.is_duel[code] else "the others"
            verb = "rates" if step else "answers"
            named = Flag("biased", f"{verb} {_describe(bias, highest)} than {others}")
            flags = [named, *(flag for flag in flags if flag.kind not in _EXPLAINED_BY_BIAS)]
        return replace(annotator, bias=figure(round(bias, 9) + 0.0), flags=flags)

    return [revised(code, annotator) for code, annotator in enumerate(annotators)]


def _describe(bias: float, highest: str | None) -> str:
    """The size and direction of a bias. A scale of words counts steps toward its ``highest``."""
    digits = 1 if abs(bias) < 1 else 2
    size = np.format_float_positional(abs(bias), digits, fractional=False, trim="-")
    if highest is None:
        return f"{size} {'higher' if bias > 0 else 'lower'}"
    steps = "1 step" if size == "1" else f"{size} steps"
    return f"{steps} {'nearer to' if bias > 0 else 'further from'} {quoted(highest)}"
