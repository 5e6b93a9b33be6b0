"""The classes of a question: how often the consensus has each."""

from collections import Counter

from ls_misc.polls.outcome import Outcome
from ls_misc.quality.base import LISTED
from ls_misc.quality.class_names import ClassNames
from ls_misc.quality.figures import Listing
from ls_misc.questions.base import Question
from ls_misc.report.figures import ClassCount


def distribution(
    question: Question, outcome: Outcome, names: ClassNames
) -> Listing[ClassCount] | None:
    """Count the classes: commonest first, or in a scale's order. Texts and numbers have none."""
    asked = question.inner
    if not asked.has_classes:
        return None
    offered = map(str, asked.classes(outcome.poll))
    answers = Counter(answer for answer in outcome.answers if answer is not None)
    counts = Counter(dict.fromkeys(offered, 0))
    for answer, times in answers.items():
        for label in asked.labels_of(answer):
            counts[label] += times
    # A task may have several options ticked, but each region or relation is counted for itself.
    total = counts.total() if asked.is_detection else answers.total()
    rows = list(counts.items()) if asked.scale == "ordinal" else counts.most_common()
    shown = [
        ClassCount(names.label(label), n, round(n / max(total, 1), 6)) for label, n in rows[:LISTED]
    ]
    return Listing(len(rows), shown)
