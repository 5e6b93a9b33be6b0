"""Why the consensus went against the majority, from the evidence on those who voted.

The reason is the plainest fact that supports the answer, not a trace of the method.
"""

from collections.abc import Sequence

import numpy as np

from ls_misc.engine.data import NO_GOLD
from ls_misc.report.figures import Annotator
from ls_misc.report.subject import Part, Subject
from ls_misc.report.wording import percent, quoted
from ls_misc.text import listing

_CLEARLY_BETTER = 0.05
_OFTEN = 0.2
_MUCH_MORE_COMMON = 2


def explain(subject: Subject, part: Part, task: int, annotators: Sequence[Annotator]) -> str:
    """The reason on one of the fit's tasks. ``annotators`` are in the poll's order."""
    votes = part.votes
    if votes.gold[task] != NO_GOLD:
        return "Ground truth settles this task."
    ours, theirs = int(part.labels[task]), int(votes.counts[task].argmax())
    rows = slice(*np.searchsorted(votes.tasks, [task, task + 1]))
    backers, outvoted = (votes.annotators[rows][votes.labels[rows] == k] for k in (ours, theirs))
    reason = _better_record([annotators[a] for a in backers], [annotators[a] for a in outvoted])
    if part.is_literal and not reason:
        reason = _known_mistake(subject, part, outvoted.tolist(), ours, theirs)
        reason = reason or _more_common(part, ours, theirs)
    return reason or "Going by how these annotators answer elsewhere, this answer is the likelier."


def _answer(part: Part, label: int) -> str:
    answer = quoted(part.classes[label])
    return answer if part.option is None else f"{answer} for {quoted(part.option)}"


def _better_record(backers: Sequence[Annotator], outvoted: Sequence[Annotator]) -> str | None:
    ours, theirs = ([a.accuracy.value for a in side if a.accuracy] for side in (backers, outvoted))
    if not ours or not theirs or np.mean(ours) < np.mean(theirs) + _CLEARLY_BETTER:
        return None
    verb = "is" if len(backers) == 1 else "are"
    return f"{_records(backers)} {verb} more often right than {_records(outvoted)}."


def _records(side: Sequence[Annotator]) -> str:
    names = [f"{a.name} ({percent(a.accuracy.value)})" if a.accuracy else a.name for a in side]
    return " and ".join(names) if len(names) == 2 else listing(names, 3)


def _known_mistake(
    subject: Subject, part: Part, outvoted: Sequence[int], ours: int, theirs: int
) -> str | None:
    evidence = subject.evidence[part]
    answers = np.sum([evidence.confusion(code)[ours] for code in outvoted], axis=0)
    if answers[theirs] < max(_OFTEN * answers.sum(), 3):
        return None
    return (
        f"Those in the majority answer {_answer(part, theirs)} on "
        f"{percent(answers[theirs] / answers.sum())} of the tasks that others find to be "
        f"{quoted(part.classes[ours])}."
    )


def _more_common(part: Part, ours: int, theirs: int) -> str | None:
    sizes = part.fit.consensus.probabilities[:, [ours, theirs]].sum(axis=0)
    if sizes[0] < _MUCH_MORE_COMMON * sizes[1]:
        return None
    return f"{_answer(part, ours)} is far more common in this project, which outweighs the vote."
