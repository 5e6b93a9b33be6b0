"""A model of missed and stray marks, which gives the chance that each object is real.

A real object is plain, faint or obscure, by whether it has none, one or both of two handicaps,
such as being small and being partly hidden. Any other object is stray. An annotator notices every
plain object, fewer of the others and no stray one. They mark what they notice with their own
recall, and anything else at their own small rate of slips. The project's mix of these grades, among
the objects that somebody marked, decides what two marks of five are worth. Each class of size has
its own chance of a handicap, so a class that people often miss stands for many unseen objects.

An object that nobody marked is never seen, so "absent" is no ordinary class. As in
capture-recapture, each round of EM counts the unseen objects too: their number in a scene is
Poisson, with a mean that follows how full the scene is.

A ground truth is one more annotator, who marks nearly all plain objects and most faint ones. An
object is "real" with the probability that a ground truth would hold it.

People who often mark what nobody else does are unsure what counts, and then even the marks that
they share may differ from a ground truth. The odds of that grow with the square of their rate of
stray marks, as the odds of any coincidence of two marks do.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ls_misc.engine.data import FloatArray, IntArray
from ls_misc.engine.project_wide import project_wide, project_wide_call
from ls_misc.engine.regions.marks import Views
from ls_misc.engine.regions.runs import sums

# The rows are the grades: plain, faint, obscure and stray objects.
_NOTICED = np.array([[1.0], [0.4], [0.08], [0.0]])
_REAL = np.array([[0.999], [0.8], [0.8], [1e-6]])
_USUAL_HANDICAP = 0.03
_USUAL_STRAYS = 0.25
_USUAL_RECALL = 0.72
_USUAL_SLIPS = 0.02
# The odds of a shared mistake, if people made as many stray marks as real ones.
_SHARED_MISTAKES = 4.0
# A class of size starts from the project's chance of a handicap, with the weight of this many.
_PRIOR_OF_SIZE = 3.0
# The project starts from the usual values, with the weight of this many objects.
_PRIOR_OBJECTS = 10.0
# An annotator starts from the project's values, with the weight of about this many mistakes.
_PRIOR_MISTAKES = 2.5
# Two views cannot tell one's miss from the other's invention. A fixed, small number of rounds
# leaves that split near its even start, while what the marks do show is learned well before.
_ROUNDS = 12


@dataclass(frozen=True, eq=False)
class Detection:
    """What the model says of the objects and the scenes.

    Attributes
    ----------
    real : array, shape (n_objects,)
        The chance that the object is real.
    missed : array, shape (n_scenes,)
        The expected number of real objects that nobody marked.
    shared_mistakes
        The share of the real objects that the team marks otherwise than a ground truth would.
    """

    real: FloatArray
    missed: FloatArray
    shared_mistakes: float


def detect(
    seen: Views, views: IntArray, objects: IntArray, scenes: IntArray, sizes: IntArray | None = None
) -> Detection:
    """Fit the model.

    ``views`` and ``objects`` are the marks'. ``scenes`` and the classes of size are the objects'.
    """
    sizes = np.zeros_like(scenes) if sizes is None else sizes
    n_scenes = len(seen.n_views)
    n_annotators = project_wide("viewers", seen.annotators.max(initial=0) + 1)
    viewers = np.where(seen.is_ground_truth, n_annotators, seen.annotators)
    markers = viewers[views]
    # Only scenes with several views are learned from. A lone view would confirm any belief.
    is_shared = seen.n_views > 1
    counts = np.bincount(scenes, minlength=n_scenes)
    scene_scale = np.ones(n_scenes)
    size_shares = (np.bincount(sizes, minlength=1) + 1e-9) / (len(sizes) + 1e-9)
    size_shares = project_wide("sizes", size_shares)
    mix = _mix(np.zeros((len(_NOTICED), len(size_shares))))
    annotator_rates = _AnnotatorRates.usual(n_annotators)

    for turn in range(_ROUNDS):
        rates = annotator_rates.rates()
        log_unmarked = sums(seen.scenes, np.log1p(-rates).take(viewers, axis=1), n=n_scenes)
        visible = -np.expm1(log_unmarked)
        exposure = (scene_scale * is_shared * visible).sum(axis=1, keepdims=True)
        exposure += visible.mean(axis=1, keepdims=True)
        size_density = project_wide(("density", turn), mix * (counts @ is_shared + 1) / exposure)
        density = size_density @ size_shares[:, None]
        scene_scale = (counts + 1) / ((density * visible).sum(axis=0) + 1)

        odds = sums(objects, np.log(rates / (1 - rates)).take(markers, axis=1), n=len(scenes))
        odds += np.log(size_density).take(sizes, axis=1) + log_unmarked.take(scenes, axis=1)
        grades = np.exp(odds - odds.max(axis=0))
        grades /= grades.sum(axis=0)
        unseen = density * scene_scale * (1 - visible)

        shared_grades = grades * is_shared[scenes]
        present = sums(scenes, shared_grades, n=n_scenes) + unseen * is_shared
        hits = sums(markers, shared_grades.take(objects, axis=1), n=n_annotators + 1)
        chances = sums(viewers, present.take(seen.scenes, axis=1), n=n_annotators + 1)
        annotator_rates = project_wide_call(
            ("rates", turn), annotator_rates.refitted, hits, chances
        )
        mix = _mix(sums(sizes, shared_grades, n=len(size_shares)))

    # The marks of a typical annotator. A spammer's strays say nothing about the others' marks.
    recall = np.average(annotator_rates.recall, weights=hits[0, :-1] + 1e-9)
    stray_rate = density[-1, 0] * _USUAL_SLIPS / (recall * (density * _NOTICED).sum())
    # It takes a third view to tell stray marks from misses.
    told_apart = counts @ (seen.n_views > 2) / (counts @ is_shared + _PRIOR_OBJECTS)
    mistake_odds = project_wide("mistakes", float(_SHARED_MISTAKES * told_apart * stray_rate**2))
    return Detection(
        real=(annotator_rates.gold * grades).sum(axis=0),
        missed=(annotator_rates.gold * unseen).sum(axis=0),
        shared_mistakes=mistake_odds / (1 + mistake_odds),
    )


def _mix(counts: FloatArray) -> FloatArray:
    """The M-step for the grades' shares, from the objects seen. Shape ``(n_grades, n_sizes)``."""
    plain, faint, obscure, stray = counts
    real, handicapped = plain + faint + obscure, faint / 2 + obscure
    strays = (stray.sum() + _PRIOR_OBJECTS * _USUAL_STRAYS) / (counts.sum() + _PRIOR_OBJECTS)
    common = (handicapped.sum() + _PRIOR_OBJECTS * _USUAL_HANDICAP) / (real.sum() + _PRIOR_OBJECTS)
    chance = (handicapped + _PRIOR_OF_SIZE * common) / (real + _PRIOR_OF_SIZE)
    binomial = np.array([(1 - chance) ** 2, 2 * chance * (1 - chance), chance**2])
    return np.vstack([(1 - strays) * binomial, np.full(len(chance), strays)])


@dataclass(frozen=True, eq=False)
class _AnnotatorRates:
    """Each annotator's two rates, and the ground truth's rate for each grade."""

    recall: FloatArray
    slips: FloatArray
    gold: FloatArray

    @classmethod
    def usual(cls, n: int) -> _AnnotatorRates:
        return cls(np.full(n, _USUAL_RECALL), np.full(n, _USUAL_SLIPS), _REAL)

    def rates(self) -> FloatArray:
        """The chance of a mark: ``(n_grades, n_annotators + 1)``. The last is the gold's."""
        return np.hstack([_NOTICED * self.recall + (1 - _NOTICED) * self.slips, self.gold])

    def refitted(self, hits: FloatArray, chances: FloatArray) -> _AnnotatorRates:
        """The M-step, from the expected objects marked and met, each shaped as the rates."""
        gold = (hits[:, -1:] + _PRIOR_OBJECTS * _REAL) / (chances[:, -1:] + _PRIOR_OBJECTS)
        hits, chances, rates = hits[:, :-1], chances[:, :-1], self.rates()[:, :-1]
        found = (hits * _NOTICED * self.recall / rates).sum(axis=0)
        passed = ((chances - hits) * _NOTICED * (1 - self.recall) / (1 - rates)).sum(axis=0)
        noticed = found + passed

        common = (found.sum() + _PRIOR_OBJECTS * _USUAL_RECALL) / (noticed.sum() + _PRIOR_OBJECTS)
        weight = _PRIOR_MISTAKES / (common * (1 - common))
        recall = (found + weight * common) / (noticed + weight)

        slipped, others = hits.sum(axis=0) - found, chances.sum(axis=0) - noticed
        slips = (slipped + _PRIOR_MISTAKES) / (others + _PRIOR_MISTAKES / _USUAL_SLIPS)
        # Only the product of slips and stray objects can be learned. Fixing the rate of those who
        # find real objects keeps a spammer from casting doubt on everybody's lone marks.
        typical = np.exp(np.average(np.log(slips), weights=found + 1e-9))
        return _AnnotatorRates(recall, np.minimum(slips * _USUAL_SLIPS / typical, 0.5), gold)
