"""The tasks that a person should look at, and how sure the consensus is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.engine.aggregators.majority_vote import MajorityVote
from ls_misc.engine.data import NO_GOLD, TIE_TOLERANCE, BoolArray, IntArray
from ls_misc.polls.fitter import Fitter
from ls_misc.report.figures import Annotator, Confidence, Dispute, Listing, Tally, figure
from ls_misc.report.reasons import explain
from ls_misc.report.subject import Part, Subject
from ls_misc.settings import DOUBTFUL

_ANSWERS_LISTED = 5
_NAMES_LISTED = 4


def confidence(subject: Subject) -> Confidence:
    values = subject.outcome.confidence[_visible(subject) & (subject.poll.votes_per_item > 1)]
    values = values + TIE_TOLERANCE  # So that four votes of five count as 80 %, not as just under.
    bins = np.minimum(values * 10, 9).astype(np.int64)
    return Confidence(
        np.bincount(bins, minlength=10).tolist(),
        figure(float(np.median(values))) if len(values) else None,
        int((values < DOUBTFUL).sum()),
    )


def disputed(subject: Subject, limit: int) -> Listing[Dispute]:
    """Items whose votes differ and that no ground truth has settled, least certain first."""
    items = np.flatnonzero(subject.is_disputed & _visible(subject) & (subject.poll.gold == NO_GOLD))
    return Listing(
        len(items), [_dispute(subject, item) for item in _least_certain(subject, items, limit)]
    )


def differing(
    subject: Subject, annotators: Sequence[Annotator], limit: int
) -> Listing[Dispute] | None:
    """Items to which majority vote gives another answer. Breaking a tie does not count."""
    if not subject.parts:
        return None
    ours = subject.outcome.answers
    theirs = subject.question.decide(subject.poll, Fitter(MajorityVote())).answers
    causes = {
        item: (part, task)
        for part in subject.parts
        for task, item in _overruled(part)
        if ours[item] not in (None, theirs[item])
    }
    rows = [
        replace(
            _dispute(subject, item),
            majority=subject.question.show(theirs[item]),
            reason=explain(subject, *causes[item], annotators),
        )
        for item in _least_certain(subject, np.array(sorted(causes), np.int64), limit)
    ]
    return Listing(len(causes), rows)


def _overruled(part: Part) -> Iterator[tuple[int, int]]:
    """The fit's tasks whose class got fewer votes than another, each with its item."""
    counts = part.votes.counts
    tasks = np.flatnonzero(counts[np.arange(len(counts)), part.labels] < counts.max(axis=1))
    return zip(tasks.tolist(), part.fit.problem.item_codes[tasks].tolist(), strict=True)


def _visible(subject: Subject) -> BoolArray:
    return np.array([answer is not None for answer in subject.outcome.answers])


def _least_certain(subject: Subject, items: IntArray, limit: int) -> list[int]:
    order = np.argsort(subject.outcome.confidence[items].round(9), kind="stable")
    chosen: list[int] = items[order[:limit]].tolist()
    return chosen


def _dispute(subject: Subject, item: int) -> Dispute:
    votes, outcome = subject.answers, subject.outcome
    voters = defaultdict(list)
    for row in range(*np.searchsorted(votes.tasks, [item, item + 1])):
        voters[int(votes.labels[row])].append(subject.names[votes.annotators[row]])
    tallies = [
        Tally(subject.show(code), Listing(len(names), names[:_NAMES_LISTED]))
        for code, names in sorted(voters.items(), key=lambda entry: (-len(entry[1]), entry[0]))
    ]
    task, part = subject.poll.items.names[item]
    return Dispute(
        task=task,
        item=None if part is None else str(part),
        label=subject.question.show(outcome.answers[item]),
        confidence=figure(outcome.confidence[item]),
        status=outcome.status[item],
        votes=Listing(len(tallies), tallies[:_ANSWERS_LISTED]),
    )
