"""What a cold fit learns, and how it is kept as a warm start.

A warm fit changes none of it. It repeats the cold fit's last round on the new votes, so the same
votes give the same result, and a chain of warm fits cannot drift. Once the votes have moved too far
from those of the cold fit, the warm start is refused.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ls_misc.engine.auto.blend import Blend
from ls_misc.engine.auto.models import Model
from ls_misc.engine.data import NO_GOLD, Explanation, FloatArray, IntArray, Votes, WarmStart
from ls_misc.engine.subtypes import Rates

# Raise this whenever a stored value changes its meaning.
_LAYOUT = "auto-3"
# The share of the votes, or of the gold, that may change before everything is chosen anew.
MOST_CHANGE = 0.03


@dataclass(frozen=True, eq=False)
class Learned:
    """Each model's rates, the blend, and the correction of each annotator's lone votes.

    The evidence for the blend is kept only in the explanation.
    """

    rates: Mapping[Model, Rates]
    blend: Blend
    explanation: Explanation
    lone_correction: FloatArray

    def save(self, votes: Votes) -> WarmStart:
        """The warm start, with enough of ``votes`` to tell how far later votes differ."""
        tables = {model.name: rates.log_votes for model, rates in self.rates.items()}
        notes = {
            "layout": _LAYOUT,
            "n_votes": len(votes),
            "n_gold": len(votes.gold_tasks),
            "priors": {model.name: rates.log_prior.tolist() for model, rates in self.rates.items()},
            "weights": dict(self.blend.weights),
            "belief": self.blend.belief.tolist(),
            "summary": self.explanation.summary,
            "details": self.explanation.details,
        }
        by_task = {"counts": votes.counts.astype(np.float32), "gold": votes.gold.astype(np.float32)}
        by_annotator = {
            **tables,
            **self.blend.annotator_weights,
            "lone_correction": self.lone_correction,
            "volume": votes.per_annotator.astype(float),
        }
        return WarmStart(by_task, by_annotator, notes)

    @classmethod
    def load(cls, saved: WarmStart, votes: Votes, models: Sequence[Model]) -> Learned | None:
        """What was saved, or None if it is not ours or does not suit these votes."""
        with suppress(KeyError):
            if _matches(saved, votes, models) and not _is_stale(saved, votes):
                return cls._read(saved, models)
        return None

    @classmethod
    def _read(cls, saved: WarmStart, models: Sequence[Model]) -> Learned:
        # A new annotator has no weight until the last round has learned about them.
        arrays = {name: np.nan_to_num(array) for name, array in saved.by_annotator.items()}
        notes = saved.notes
        rates = {
            model: Rates(arrays.pop(model.name), np.array(notes["priors"][model.name]))
            for model in models
        }
        weights = {name: array for name, array in arrays.items() if name in notes["weights"]}
        explanation = Explanation(notes["summary"], notes["details"])
        blend = Blend(notes["weights"], np.array(notes["belief"]), weights)
        return cls(rates, blend, explanation, arrays["lone_correction"])


def _matches(saved: WarmStart, votes: Votes, models: Sequence[Model]) -> bool:
    """Whether ``saved`` has this layout, these models and the shape of these votes."""
    return (
        saved.notes["layout"] == _LAYOUT
        and saved.by_task["counts"].shape == votes.counts.shape
        and len(saved.by_annotator["volume"]) == votes.n_annotators
        and set(saved.notes["priors"]) == {model.name for model in models}
        and all(saved.by_annotator[m.name].shape == m.rates_shape(votes) for m in models)
    )


def _is_stale(saved: WarmStart, votes: Votes) -> bool:
    """Whether more than ``MOST_CHANGE`` of the votes, or of the gold, has changed."""
    n_votes, n_gold = saved.notes["n_votes"], saved.notes["n_gold"]
    pairs = (
        (saved.by_task["counts"], votes.counts),
        (saved.by_annotator["volume"], votes.per_annotator),
    )
    changed_votes = max(_changes(np.nan_to_num(old), new, n_votes) for old, new in pairs)
    old_gold = np.nan_to_num(saved.by_task["gold"], nan=NO_GOLD)
    gone = n_gold - np.count_nonzero(old_gold != NO_GOLD)
    changed_gold = gone + np.count_nonzero(old_gold != votes.gold)
    return bool(changed_votes > MOST_CHANGE * n_votes or changed_gold > MOST_CHANGE * n_gold)


def _changes(old: FloatArray, new: IntArray, n_votes: int) -> float:
    """How many votes were added or removed, counting those of rows that are gone."""
    return float(np.abs(new - old).sum() + n_votes - old.sum(dtype=float))
