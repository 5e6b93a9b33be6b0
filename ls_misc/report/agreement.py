"""How well the team agrees on a question, and on what it does not."""

from collections.abc import Sequence

import numpy as np

from ls_misc.engine.data import Votes
from ls_misc.engine.quality.alpha import krippendorff_alpha
from ls_misc.engine.quality.kappa import cohen_kappas, fleiss_kappa
from ls_misc.report.figures import (
    Agreement,
    Annotator,
    ConfusedPair,
    Estimate,
    Listing,
    OptionAgreement,
    Pairs,
    figure,
)
from ls_misc.report.subject import Subject

_IN_HEAT_MAP = 16
_LISTED = 100


def agreement(subject: Subject, annotators: Sequence[Annotator]) -> Agreement:
    """``annotators`` are in the poll's order."""
    compared = int((subject.poll.votes_per_item > 1).sum())
    unanimous = compared - int(subject.is_disputed.sum())
    if subject.is_numeric:
        # The kappas count only equal answers, which says little about numbers.
        alpha = krippendorff_alpha([subject.answers], "interval", subject.numbers)
        return Agreement(compared, unanimous, Estimate.of(*alpha), None, None, None, None)
    parts = [part.votes for part in subject.parts] if subject.is_literal else [subject.answers]
    unflagged = np.array([not annotator.flags for annotator in annotators])
    others = []
    if unflagged.any() and not unflagged.all():
        others = [votes.select(unflagged[votes.annotators]) for votes in parts]
    return Agreement(
        compared,
        unanimous,
        Estimate.of(*krippendorff_alpha(parts, subject.scale)),
        Estimate.of(*krippendorff_alpha(others, subject.scale)),
        figure(fleiss_kappa(parts)),
        _pairs(subject, parts),
        _options(subject) if subject.has_options else None,
    )


def _pairs(subject: Subject, parts: list[Votes]) -> Pairs | None:
    votes = subject.answers
    shared_votes = np.bincount(votes.annotators[votes.per_task[votes.tasks] > 1])
    busiest = np.argsort(-shared_votes, kind="stable")[:_IN_HEAT_MAP]
    chosen = np.sort(busiest[shared_votes[busiest] > 0])
    if not len(chosen):
        return None
    kappas, shared = cohen_kappas(parts, chosen)
    np.fill_diagonal(kappas, np.nan)
    return Pairs(
        [subject.names[code] for code in chosen.tolist()],
        [[figure(kappa) for kappa in row] for row in kappas.tolist()],
        shared.tolist(),
    )


def _options(subject: Subject) -> Listing[OptionAgreement]:
    options = [
        OptionAgreement(str(part.option), Estimate.of(*krippendorff_alpha([part.votes])))
        for part in subject.parts
    ]
    options.sort(key=lambda entry: entry.alpha.value if entry.alpha else np.inf)
    return Listing(len(options), options[:_LISTED])


def confused_pairs(subject: Subject) -> Listing[ConfusedPair] | None:
    """The pairs of classes that are most often given for one another."""
    if subject.has_options or not subject.evidence:
        return None
    ((part, evidence),) = subject.evidence.items()
    counts = evidence.confusion()
    real = np.array([name in subject.labels for name in part.classes])
    if not real.any():
        return None
    mixed, totals = np.triu(counts + counts.T, 1) * np.outer(real, real), counts.sum(axis=1)
    firsts, seconds = np.nonzero(mixed)
    order = np.argsort(-mixed[firsts, seconds], kind="stable")[:_LISTED]
    rows = [
        ConfusedPair(
            (part.classes[a], part.classes[b]),
            int(mixed[a, b]),
            figure(mixed[a, b] / (totals[a] + totals[b])),
        )
        for a, b in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True)
    ]
    return Listing(len(firsts), rows)
