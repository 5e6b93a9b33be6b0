"""Decide a poll in which every vote is one of several classes."""

from collections.abc import Callable, Sequence

import numpy as np

from ls_misc.engine.data import NO_GOLD, Votes
from ls_misc.errors import TooLargeError
from ls_misc.polls.fitter import Fitter, Problem
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Answer, Poll

MAX_CLASSES = 1000


def decide_classes(
    name: str,
    poll: Poll,
    fitter: Fitter,
    *,
    order: Sequence[Answer] | None = None,
    show: Callable[[Answer], str] = str,
) -> Outcome:
    """Fit the classes that got a vote. ``order`` lists them all when they form a scale."""
    voted = poll.answers.names
    if len(voted) > MAX_CLASSES:
        raise TooLargeError(
            f"Question {name!r} has {len(voted):,} different labels, and the limit is "
            f"{MAX_CLASSES:,}. Check that it holds a choice, not free text or ids."
        )
    classes = list(voted) if order is None else sorted(voted, key=order.index)
    class_of = np.array([classes.index(answer) for answer in voted])
    votes = Votes(
        poll.annotators.codes,
        poll.items.codes,
        class_of[poll.answers.codes],
        gold=np.where(poll.gold == NO_GOLD, NO_GOLD, class_of[poll.gold]),
        ordered=order is not None,
    )
    names = [show(answer) for answer in classes]
    items = poll.items.names
    fit = fitter.fit(
        Problem(name, votes, items, poll.annotators.names, names, np.arange(len(items)))
    )
    consensus = fit.consensus
    return Outcome(
        poll,
        answers=[classes[label] for label in consensus.labels.tolist()],
        confidence=consensus.confidence,
        tied=consensus.tied,
        probabilities=lambda i: dict(zip(names, consensus.probabilities[i].tolist(), strict=True)),
        fits=[fit],
    )
