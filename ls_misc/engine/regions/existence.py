"""Which objects make the consensus, and how many real objects each scene has.

Nothing here needs a shape, so it serves anything that a view may hold or lack, such as a relation.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import BoolArray, FloatArray, IntArray
from ls_misc.engine.posterior import without_own
from ls_misc.engine.project_wide import project_wide, project_wide_call
from ls_misc.engine.regions.detection import detect
from ls_misc.engine.regions.marks import Views
from ls_misc.engine.regions.runs import sums

# A project starts from this F1, and is never taken to be below the least.
_USUAL_F1, _LEAST_F1 = 0.85, 0.5
# An object that is this likely to be real is kept, however unsure its shape.
_SURE = 0.9
# Objects of one kind start as likely as any, with the weight of this many objects.
_PRIOR_OBJECTS = 4.0


class Rivals(NamedTuple):
    """Pairs of objects of which only one can be kept, and the weight for every object's shape."""

    first: IntArray
    second: IntArray
    support: FloatArray


@dataclass(frozen=True, eq=False, kw_only=True)
class Existence:
    """The verdict on each object and each scene.

    Attributes
    ----------
    scenes : array, shape (n_objects,)
    probability : array, shape (n_objects,)
        The chance that the object is real, with a shape that is close enough.
    kept : array, shape (n_objects,)
        Whether it is in the consensus. A ground truth or a lone view is kept as it is.
    missed : array, shape (n_scenes,)
        The expected number of real objects that nobody marked.
    n_real : array, shape (n_scenes,)
        The expected number of real objects: those kept, those rejected and those ``missed``.
    """

    scenes: IntArray
    probability: FloatArray
    kept: BoolArray
    missed: FloatArray
    n_real: FloatArray


def judge(
    seen: Views,
    views: IntArray,
    objects: IntArray,
    *,
    kinds: Sequence[IntArray] = (),
    sizes: IntArray | None = None,
    placed: FloatArray | float = 1.0,
    rivals: Rivals | None = None,
) -> Existence:
    """Decide which objects to keep, from the views that marked each one and those that did not.

    Parameters
    ----------
    views, objects : array, shape (n_marks,)
        Every object from 0 to the last has a mark, and at most one from each view.
    kinds : arrays, shape (n_objects,)
        Ways to sort the objects, such as by size, with -1 for unknown. An object gains or loses by
        how the others of its kind fare.
    sizes : array, shape (n_objects,)
        Classes of size from 0, if size can make an object hard to notice.
    placed : array, shape (n_objects,)
        The chance that the shape is close enough, if the object is real.
    """
    scenes = np.zeros(objects.max(initial=-1) + 1, dtype=int)
    scenes[objects] = seen.scenes[views]
    known, alone = seen.has_gold[scenes], seen.n_views[scenes] == 1
    in_gold = np.bincount(objects, seen.is_ground_truth[views]) > 0

    detection = detect(seen, views, objects, scenes, sizes)
    real = np.where(known, in_gold, detection.real)
    kind_log_odds = sum(_kind_log_odds(way, kind, real, ~alone) for way, kind in enumerate(kinds))
    # Rounded, so that the order of a sum never decides between equals.
    real = scipy.special.expit(scipy.special.logit(detection.real) + kind_log_odds).round(9)
    # A region in slightly the wrong place is still of some use, so its shape counts by half.
    usefulness = real * np.sqrt(placed)
    decided = ~known & ~alone
    expected = real[decided].sum() + detection.missed[~seen.has_gold & (seen.n_views > 1)].sum()
    best_f1 = project_wide_call("best F1", _best_f1, usefulness[decided], expected)
    kept = (usefulness > best_f1 / 2) | (real > _SURE)
    if rivals is not None:
        real, kept = _resolve_rivals(rivals, real, placed, kept)

    probability = np.where(known, in_gold, real * placed * (1 - detection.shared_mistakes))
    kept = np.where(known, in_gold, kept | alone)
    missed = detection.missed * ~seen.has_gold
    n_real = np.bincount(scenes, np.where(known, in_gold, real), len(missed)) + missed
    return Existence(
        scenes=scenes, probability=probability, kept=kept, missed=missed, n_real=n_real
    )


def _kind_log_odds(way: int, kinds: IntArray, real: FloatArray, is_shared: BoolArray) -> FloatArray:
    """The log odds that the other objects of each one's kind are real, over those of any object.

    ``way`` is the number of this way to sort the objects.
    """
    counted = is_shared & (kinds >= 0)
    usual = project_wide(("real", way), (real @ counted + 1) / (counted.sum() + 2))
    codes, own = kinds + 1, np.array([counted, real * counted], float)
    totals = project_wide(("real by kind", way), sums(codes, own, n=1))
    # The code 0 has no objects counted, and so stands for a kind that the totals lack too.
    others, real_ones = without_own(totals[:, np.where(codes < totals.shape[1], codes, 0)], own)
    others = np.maximum(others, real_ones)
    share = (real_ones + _PRIOR_OBJECTS * usual) / (others + _PRIOR_OBJECTS)
    kind_log_odds: FloatArray = scipy.special.logit(share) - scipy.special.logit(usual)
    return kind_log_odds


def _best_f1(chances: FloatArray, n_real: float) -> float:
    """The highest expected F1 of keeping the likeliest objects.

    An object raises that F1 if its chance is above half of the F1.
    """
    hits = np.cumsum(np.append(_PRIOR_OBJECTS * _USUAL_F1, np.sort(chances)[::-1]))
    f1 = 2 * hits / (np.arange(len(hits)) + n_real + 2 * _PRIOR_OBJECTS)
    return max(float(f1.max()), _LEAST_F1)


def _resolve_rivals(
    rivals: Rivals, real: FloatArray, placed: FloatArray | float, kept: BoolArray
) -> tuple[FloatArray, BoolArray]:
    """``real`` and ``kept``, with the weaker of each two rivals dropped.

    The weaker one is real only if the stronger one is wrong.
    """
    first, second, support = rivals
    strength = (real * support * kept).round(6)
    winners, losers = np.where(
        strength[first] >= strength[second], [first, second], [second, first]
    )
    against = np.zeros(len(real))
    np.maximum.at(against, losers, (real * placed * kept)[winners])
    return real * (1 - against), kept & (np.bincount(losers, minlength=len(real)) == 0)
