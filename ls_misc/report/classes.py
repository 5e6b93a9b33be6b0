"""The classes of a question: how often the consensus has each."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from ls_misc.polls.outcome import Outcome
from ls_misc.quality.base import LISTED
from ls_misc.quality.class_names import ClassNames
from ls_misc.quality.figures import Listing
from ls_misc.questions.base import Question
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.options import show_label
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.questions.regions.question import Regions, show_naming
from ls_misc.questions.regions.relations import Relations
from ls_misc.report.figures import ClassCount


def distribution(
    question: Question, outcome: Outcome, names: ClassNames
) -> Listing[ClassCount] | None:
    """The commonest classes first, or a scale in its order. Texts and numbers have no classes."""
    asked = question.asked if isinstance(question, PerRegion) else question
    offered = list(map(str, asked.classes(outcome.poll)))
    if not offered and not isinstance(asked, OptionQuestion | Regions | Relations):
        return None
    answers = Counter(answer for answer in outcome.answers if answer is not None)
    counts = Counter(dict.fromkeys(offered, 0))
    for answer, times in answers.items():
        for label in _classes_in(asked, answer):
            counts[label] += times
    # A task may have several options ticked, but each region or relation is counted for itself.
    total = counts.total() if isinstance(asked, Regions | Relations) else answers.total()
    rows = list(counts.items()) if asked.scale == "ordinal" else counts.most_common()
    shown = [
        ClassCount(names.label(label), n, round(n / max(total, 1), 6)) for label, n in rows[:LISTED]
    ]
    return Listing(len(rows), shown)


def _classes_in(question: Question, answer: Any) -> Iterable[str]:
    if isinstance(question, Regions):
        return [show_naming(region.label) for region in answer]
    if isinstance(question, Relations):
        return ["; ".join(link.labels) for link in answer]
    if isinstance(question, OptionQuestion):
        return list(map(show_label, question.labels(answer))) or [""]
    return [question.show(answer)]
