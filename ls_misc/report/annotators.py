"""The figures on each annotator of a question."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ls_misc.engine.data import NO_GOLD
from ls_misc.engine.quality.accuracy import MIN_JUDGED, accuracy, drift
from ls_misc.engine.quality.intervals import Estimates, mean_by
from ls_misc.engine.quality.numeric import gaps, median_by
from ls_misc.report.figures import Annotator, Confusion, Drift, Estimate, figure
from ls_misc.report.flags import find_flags
from ls_misc.report.subject import Subject

_CLASSES_IN_MATRIX = 10


def annotators(subject: Subject) -> list[Annotator]:
    """Everybody, in the poll's order."""
    votes = subject.answers
    seconds = median_by(votes.annotators, subject.poll.lead_time, votes.n_annotators).tolist()
    given = np.bincount(votes.annotators[subject.poll.is_gold], minlength=votes.n_annotators)
    on_gold = _on_ground_truth(subject)
    quality = _of_numbers(subject) if subject.is_numeric else _of_classes(subject)
    return [
        Annotator(
            id=key,
            name=subject.names[code],
            votes=int(votes.per_annotator[code]),
            too_little_data=quality[code]["judged"] < MIN_JUDGED,
            median_seconds=figure(seconds[code]),
            ground_truth_given=int(given[code]),
            ground_truth_votes=int(on_gold.n[code]),
            ground_truth_accuracy=None if subject.is_numeric else _estimate(on_gold, code),
            **quality[code],
        )
        for code, key in enumerate(subject.poll.annotators.names)
    ]


def _estimate(estimates: Estimates, code: int) -> Estimate | None:
    return Estimate.of(estimates.value[code], estimates.low[code], estimates.high[code])


def _on_ground_truth(subject: Subject) -> Estimates:
    votes = subject.answers
    gold = votes.gold[votes.tasks]
    scored = (gold != NO_GOLD) & ~subject.poll.is_gold
    return mean_by(votes.annotators[scored], (votes.labels == gold)[scored], votes.n_annotators)


def _of_classes(subject: Subject) -> list[dict[str, Any]]:
    marks, rows = subject.marks()
    estimates, trend = accuracy(marks), drift(marks, subject.poll.cast_at[rows])
    flags = find_flags(subject, estimates, trend)

    def drift_of(code: int) -> Drift | None:
        if (change := figure(trend.change[code])) is None:
            return None
        return Drift(list(map(figure, trend.periods[code])), change, bool(trend.drifting[code]))

    return [
        {
            "judged": judged,
            "accuracy": _estimate(estimates, code),
            "drift": drift_of(code),
            "flags": flags.get(code, ()),
        }
        for code, judged in enumerate(estimates.n.tolist())
    ]


def _of_numbers(subject: Subject) -> list[dict[str, Any]]:
    keep = ~subject.poll.is_gold
    if not keep.any():
        return [{"judged": 0} for _ in subject.names]
    found = gaps(subject.answers.select(keep), subject.numbers)
    offsets, distances = np.where(found.n >= MIN_JUDGED, found[:2], np.nan).tolist()
    return [
        {"judged": judged, "offset": figure(offset), "distance": figure(distance)}
        for judged, offset, distance in zip(found.n.tolist(), offsets, distances, strict=True)
    ]


def ranked(subject: Subject, everybody: Sequence[Annotator], listed: int) -> list[Annotator]:
    """The ``listed`` who are flagged or busiest, weakest first and in full, and then the rest."""
    codes = sorted(range(len(everybody)), key=lambda code: _prominence(everybody[code]))
    shown = [
        replace(everybody[code], confusion=_confusion(subject, code))
        if everybody[code].accuracy
        else everybody[code]
        for code in codes[:listed]
    ]
    shown.sort(key=lambda a: (not a.flags, a.accuracy.value if a.accuracy else np.inf))
    return shown + [everybody[code] for code in codes[listed:]]


def _prominence(annotator: Annotator) -> tuple[bool, int]:
    return not annotator.flags, -annotator.votes


def _confusion(subject: Subject, annotator: int) -> Confusion:
    """Summed over the options, for a multiple choice."""
    classes = list(subject.parts[0].classes)
    counts = np.sum([found.confusion(annotator) for found in subject.evidence.values()], axis=0)
    if len(classes) <= _CLASSES_IN_MATRIX:
        return Confusion(classes, counts.tolist(), 0)
    mistakes = counts - np.diag(counts.diagonal())
    worst = np.maximum(mistakes.max(axis=0), mistakes.max(axis=1))
    kept = np.sort(np.lexsort((-counts.sum(axis=1), -worst))[: _CLASSES_IN_MATRIX - 1])
    places = np.full(len(classes), len(kept))
    places[kept] = np.arange(len(kept))
    grouping = np.eye(len(kept) + 1, dtype=np.int64)[places]
    merged = grouping.T @ counts @ grouping
    return Confusion([classes[k] for k in kept.tolist()], merged.tolist(), len(classes) - len(kept))
