"""Whether each object is real, from who marked it and who saw its scene and did not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.regions.marks import Views

_PRIOR = 5.0
_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class Existence:
    """Which objects are real.

    Attributes
    ----------
    scenes, probability, kept : array, shape (n_objects,)
    missed : array, shape (n_scenes,)
        The expected number of real objects that nobody marked.
    confidence : array, shape (n_scenes,)
        The expected F1 of the kept objects.
    """

    scenes: IntArray
    probability: FloatArray
    kept: BoolArray
    missed: FloatArray
    confidence: FloatArray


def judge(seen: Views, views: IntArray, objects: IntArray) -> Existence:
    """Weigh the marks for each object against the silences.

    Parameters
    ----------
    views, objects : array, shape (n_marks,)
        Every object from 0 to the last has a mark, and at most one from each view.
    """
    n_scenes = len(seen.n_views)
    scenes = np.zeros(objects.max(initial=-1) + 1, dtype=int)
    scenes[objects] = seen.scenes[views]
    who, n = seen.annotators[views], seen.annotators.max(initial=0) + 1
    in_gold = np.bincount(objects, seen.is_gold[views]) > 0
    known = seen.has_gold[scenes]
    real = np.where(known, in_gold, np.bincount(objects) / (seen.n_views[scenes] + 0.5))
    for _ in range(_ROUNDS):
        present = np.bincount(scenes, real, n_scenes)
        hits = np.bincount(who, real[objects], n) + 0.8 * _PRIOR
        recall = hits / (np.bincount(seen.annotators, present[seen.scenes], n) + _PRIOR)
        precision = hits / (np.bincount(who, minlength=n) + _PRIOR)
        silence = np.bincount(seen.scenes, recall[seen.annotators])[scenes]
        silence = silence - np.bincount(objects, recall[who])
        support = np.bincount(objects, precision[who])
        real = np.where(known, in_gold, support / (support + silence + 0.05))
    real = np.where(known, in_gold, scipy.special.expit(2 * scipy.special.logit(real) + 1))
    kept = real > 0.5
    unseen = np.exp(np.bincount(seen.scenes, np.log1p(-recall[seen.annotators])))
    present = np.bincount(scenes, real, n_scenes)
    missed = np.where(seen.has_gold, 0.0, unseen * (present + 1) / 2)
    hits = np.bincount(scenes, real * kept, n_scenes)
    total = np.bincount(scenes, kept, n_scenes) + present + missed
    confidence = np.where(hits > 0, 2 * hits / np.maximum(total, 1), np.exp(-total))
    return Existence(scenes, real, kept, missed, confidence)
