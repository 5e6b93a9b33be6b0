"""The figures on a question that was fitted as classes: in one fit, or in one for each option."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ls_misc.engine.data import BoolArray, FloatArray, IntArray, Scale, Votes
from ls_misc.engine.quality.accuracy import MIN_JUDGED, accuracy, accuracy_from_beliefs, drift
from ls_misc.engine.quality.alpha import krippendorff_alpha
from ls_misc.engine.quality.flags import confused_pairs
from ls_misc.engine.quality.intervals import Estimates
from ls_misc.engine.quality.kappa import cohen_kappas, team_agreement
from ls_misc.polls.outcome import Outcome
from ls_misc.quality.base import LISTED, Quality, estimate_of
from ls_misc.quality.figures import (
    Agreement,
    ConfusedPair,
    Confusion,
    Dispute,
    Drift,
    Estimate,
    Listing,
    OptionAgreement,
    Pairs,
    figure,
)
from ls_misc.quality.flags import find_flags
from ls_misc.quality.judged_fits import JudgedFit, whole_answers
from ls_misc.quality.reasons import explain

_CLASSES_IN_MATRIX = 10
_BY_MODELS = "The models that have a say tip the balance."
_BY_CONTENT = "The task's content tips the balance."
_BY_BOTH = "The models and the task's content tip the balance."


class ClassQuality(Quality):
    @property
    def scale(self) -> Scale:
        """The question's scale, or nominal where rare answers share classes and so lose order."""
        return self.question.scale if self.outcome.is_literal else "nominal"

    @cached_property
    def _fits(self) -> list[JudgedFit]:
        return [JudgedFit(fit.problem, fit.consensus, self.poll) for fit in self.outcome.fits]

    @property
    def _judged(self) -> list[JudgedFit]:
        """The fits, unless every vote is ground truth and none is left to judge."""
        return [] if self.poll.is_ground_truth.all() else self._fits

    def agreement(self) -> Agreement:
        parts = [fit.votes for fit in self._fits] if self.outcome.is_literal else [self.answers]
        unflagged = np.array([not annotator.flags for annotator in self.annotators])
        others = []
        if unflagged.any() and not unflagged.all():
            others = [votes.select(unflagged[votes.annotators]) for votes in parts]
        team = team_agreement(parts)
        return Agreement(
            *self._unanimity(),
            Estimate.of(*krippendorff_alpha(parts, self.scale)),
            Estimate.of(*krippendorff_alpha(others, self.scale)),
            figure(team.fleiss_kappa),
            self._pairs(parts),
            self._options(),
            raw=figure(team.raw),
            gwet_ac1=figure(team.gwet_ac1),
        )

    def _pairs(self, parts: list[Votes]) -> Pairs | None:
        """Cohen's kappa between each two of the busiest annotators."""
        votes = self.answers
        shared_votes = np.bincount(votes.annotators[votes.per_task[votes.tasks] > 1])
        chosen = self._in_heat_map(shared_votes)
        if not len(chosen):
            return None
        kappas, shared = cohen_kappas(parts, chosen)
        np.fill_diagonal(kappas, np.nan)
        return Pairs(
            [self.people[code] for code in chosen.tolist()],
            [[figure(kappa) for kappa in row] for row in kappas.tolist()],
            shared.tolist(),
        )

    def _options(self) -> Listing[OptionAgreement] | None:
        """Each option's alpha, the lowest first, if options were fitted one by one."""
        options = [
            OptionAgreement(
                self.classes.label(problem.option),
                Estimate.of(*krippendorff_alpha([problem.votes])),
            )
            for problem in (fit.problem for fit in self.outcome.fits)
            if problem.option is not None
        ]
        options.sort(key=lambda entry: entry.alpha.value if entry.alpha else np.inf)
        return Listing(len(options), options[:LISTED]) if options else None

    def _distance(self, left: IntArray, right: IntArray) -> FloatArray:
        """Where each option had a fit of its own, the number of options on which votes differ."""
        if not self.outcome.is_literal or len(self._fits) < 2:
            return super()._distance(left, right)
        apart = np.zeros(len(left))
        for fit in self._fits:
            labels = np.zeros(len(self.poll))
            labels[fit.rows] = fit.votes.labels
            apart += np.abs(labels[left] - labels[right])
        return apart

    def _records(self) -> list[dict[str, Any]]:
        scores, rows = whole_answers(self.poll, self._judged)
        estimates, trend = accuracy(scores), drift(scores, self.poll.cast_at[rows])
        estimates, by_content = self._with_content(estimates, scores.annotators[scores.others > 0])
        flags = find_flags(self, self._judged, estimates, trend, by_content)

        def drift_of(code: int) -> Drift | None:
            if by_content[code] or (change := figure(trend.change[code])) is None:
                return None
            return Drift(list(map(figure, trend.periods[code])), change, bool(trend.drifting[code]))

        return [
            {
                "judged": judged,
                "ground_truth_accuracy": estimate_of(self._on_ground_truth, code),
                "accuracy": estimate_of(estimates, code),
                "judged_by_content": bool(by_content[code]) and judged > 0,
                "drift": drift_of(code),
                "flags": flags.get(code, ()),
            }
            for code, judged in enumerate(estimates.n.tolist())
        ]

    def _with_content(self, found: Estimates, compared: IntArray) -> tuple[Estimates, BoolArray]:
        """The estimates, and who has theirs from the content for lack of shared tasks.

        ``compared`` has the annotator of each vote that shares its task. The content also takes
        the place of reviews, which go to its suspects and so would make anybody look careless.
        """
        poll, check, size = self.poll, self.outcome.content_check, len(found.n)
        if not check:
            return found, np.zeros(size, bool)
        has_reviews = poll.is_review.any()
        is_alone = np.bincount(compared, minlength=size) < MIN_JUDGED
        by_content = is_alone & (has_reviews | np.isnan(found.value))
        own = ~poll.is_ground_truth
        believed = accuracy_from_beliefs(
            poll.annotators.codes[own], check.vote_confidence[own], size
        )
        merged = (np.where(by_content, *pair) for pair in zip(believed, found, strict=True))
        return Estimates._make(merged), by_content

    def _confusion(self, annotator: int) -> Confusion:
        """An annotator's confusion matrix. That of a multiple choice is summed over its options."""
        classes = list(map(self.classes.label, self._fits[0].problem.classes))
        counts = np.sum([fit.judgements.confusion(annotator) for fit in self._judged], axis=0)
        if len(classes) <= _CLASSES_IN_MATRIX:
            return Confusion(classes, counts.tolist(), 0)
        mistakes = counts - np.diag(counts.diagonal())
        worst = np.maximum(mistakes.max(axis=0), mistakes.max(axis=1))
        kept = np.sort(np.lexsort((-counts.sum(axis=1), -worst))[: _CLASSES_IN_MATRIX - 1])
        places = np.full(len(classes), len(kept))
        places[kept] = np.arange(len(kept))
        grouping = np.eye(len(kept) + 1, dtype=np.int64)[places]
        merged = (grouping.T @ counts @ grouping).tolist()
        return Confusion([classes[k] for k in kept.tolist()], merged, len(classes) - len(kept))

    def confused(self) -> Listing[ConfusedPair] | None:
        if not self._judged or self._fits[0].problem.option is not None:
            return None
        classes, counts = self._fits[0].problem.classes, self._judged[0].judgements.confusion()
        real = np.isin(classes, list(map(self.question.show, self.poll.answers.names)))
        if not real.any():
            return None
        mixed, totals = np.triu(counts + counts.T, 1) * np.outer(real, real), counts.sum(axis=1)
        firsts, seconds = np.nonzero(mixed)
        stands_out = confused_pairs(counts * np.outer(real, real))
        order = np.argsort(-mixed[firsts, seconds], kind="stable")[:LISTED]
        rows = [
            ConfusedPair(
                (self.classes.label(classes[a]), self.classes.label(classes[b])),
                int(mixed[a, b]),
                figure(mixed[a, b] / (totals[a] + totals[b])),
                bool(stands_out[a, b]),
            )
            for a, b in zip(firsts[order].tolist(), seconds[order].tolist(), strict=True)
        ]
        return Listing(len(firsts), rows)

    def differing(self, majority: Callable[[], Outcome], limit: int) -> Listing[Dispute] | None:
        if not self._fits:
            return None
        plain, changed = majority(), self.outcome.changed_by_evidence
        ours, theirs = self.outcome.answers, plain.answers
        causes = {
            item: (fit, task)
            for fit in self._fits
            for task, item in _overruled(fit)
            if ours[item] not in (None, theirs[item])
        }
        moved = [] if changed is None else np.flatnonzero(changed & ~plain.tied).tolist()
        tipped = {item for item in moved if ours[item] not in (None, theirs[item])}
        items = np.array(sorted({*causes, *tipped}), np.int64)
        rows = [
            replace(
                self._dispute(item),
                majority=self.show(theirs[item]),
                reason=self._tipped_by() if item in tipped else explain(*causes[item], self),
            )
            for item in self._least_certain(items, limit)
        ]
        return Listing(len(items), rows)

    def _tipped_by(self) -> str:
        """Say which evidence changed some answers."""
        models = self.outcome.model_effect
        if not self.outcome.content_check:
            return _BY_MODELS
        return _BY_BOTH if models and models.heard else _BY_CONTENT


def _overruled(fit: JudgedFit) -> Iterator[tuple[int, int]]:
    """The fit's tasks whose class got fewer votes than another, each with its item."""
    counts = fit.votes.counts
    tasks = np.flatnonzero(counts[np.arange(len(counts)), fit.labels] < counts.max(axis=1))
    return zip(tasks.tolist(), fit.problem.item_codes[tasks].tolist(), strict=True)
