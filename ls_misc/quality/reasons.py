"""Say why the consensus went against the majority, from the voters' records.

The reason is the plainest fact that supports the answer, not a trace of the method.
"""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from ls_misc.engine.data import NO_GOLD
from ls_misc.quality.base import Quality
from ls_misc.quality.figures import Annotator
from ls_misc.quality.judged_fits import JudgedFit
from ls_misc.questions.similarity import Title
from ls_misc.wording import listing, percent, quoted

_CLEARLY_BETTER = 0.05
_OFTEN = 1 / 3
_FEWEST_TIMES = 3
_MUCH_MORE_COMMON = 2


def explain(fit: JudgedFit, task: int, quality: Quality) -> str:
    """A sentence on why the majority lost on one of the fit's tasks."""
    votes, annotators = fit.votes, quality.annotators
    if votes.gold[task] != NO_GOLD:
        return "Ground truth settles this task."
    ours, theirs = int(fit.labels[task]), int(votes.counts[task].argmax())
    rows = slice(*np.searchsorted(votes.tasks, [task, task + 1]))
    sides = (votes.annotators[rows][votes.labels[rows] == label] for label in (ours, theirs))
    winners, outvoted = (
        {code: annotators[code] for code in quality.in_order(side.tolist())} for side in sides
    )
    return (
        _uninformative_voter(outvoted.values())
        or _known_mistake(fit, outvoted, ours, theirs, quality)
        or _better_record(winners.values(), outvoted.values())
        or _more_common(fit, ours, theirs, quality.classes.title)
        or "Going by how these annotators answer elsewhere, this answer is the likelier."
    )


def _uninformative_voter(outvoted: Iterable[Annotator]) -> str | None:
    for annotator in outvoted:
        for flag in annotator.flags:
            if flag.kind in ("constant", "random"):
                return f"The majority includes {annotator.name}, who {flag.text}."
    return None


def _class(fit: JudgedFit, label: int, title: Title) -> str:
    name = fit.problem.classes[label]
    return quoted(title(name) if fit.problem.option is None else name)


def _answer(fit: JudgedFit, label: int, title: Title) -> str:
    answer, option = _class(fit, label, title), fit.problem.option
    return answer if option is None else f"{answer} for {quoted(title(option))}"


def _better_record(winners: Collection[Annotator], outvoted: Collection[Annotator]) -> str | None:
    ours, theirs = ([a.accuracy.value for a in side if a.accuracy] for side in (winners, outvoted))
    if not ours or not theirs or np.mean(ours) < np.mean(theirs) + _CLEARLY_BETTER:
        return None
    verb = "is" if len(winners) == 1 else "are"
    hedge = "" if min(ours) > max(theirs) else ", on average"
    return f"{_records(winners)} {verb} more often right than {_records(outvoted)}{hedge}."


def _records(side: Iterable[Annotator]) -> str:
    names = [f"{a.name} ({percent(a.accuracy.value)})" if a.accuracy else a.name for a in side]
    return " and ".join(names) if len(names) == 2 else listing(names, 3)


def _known_mistake(
    fit: JudgedFit, outvoted: Mapping[int, Annotator], ours: int, theirs: int, quality: Quality
) -> str | None:
    if not fit.problem.is_literal:
        return None
    for code, annotator in outvoted.items():
        answers = fit.judgements.confusion(code)[ours]
        if answers[theirs] >= max(_OFTEN * answers.sum(), _FEWEST_TIMES):
            return (
                f"{annotator.name} answers {_answer(fit, theirs, quality.classes.title)} on "
                f"{percent(answers[theirs] / answers.sum())} of the {quality.unit}s that the "
                f"others find to be {_class(fit, ours, quality.classes.title)}."
            )
    return None


def _more_common(fit: JudgedFit, ours: int, theirs: int, title: Title) -> str | None:
    sizes = fit.consensus.probabilities[:, [ours, theirs]].sum(axis=0)
    if not fit.problem.is_literal or sizes[0] < _MUCH_MORE_COMMON * sizes[1]:
        return None
    return (
        f"In this project {_answer(fit, ours, title)} is far more common, which tips the balance."
    )
