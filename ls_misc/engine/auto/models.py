"""The candidates that give every annotator a table of confusion rates.

``ds-shrunk`` is Dawid-Skene with each annotator pulled toward the crowd. ``ds-subtypes`` is the
same with each class split into subtypes, and ``ebcc`` is the aggregator of that name. If all three
are too large, the two votes stand alone and Tucker is not tried.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ls_misc.engine.aggregators.ebcc import EBCC
from ls_misc.engine.auto.tuning import Tuning
from ls_misc.engine.confusion import log_confusion
from ls_misc.engine.data import FloatArray, Votes
from ls_misc.engine.patterns import Patterns
from ls_misc.engine.project_wide import project_wide_call
from ls_misc.engine.subtypes import Learner, Rates, fit_states, shrink, state_counter

_TOL = 1e-3
# A model whose tables or states would outgrow these many floats is left out. Its tables would then
# have far more cells than there are votes to fill them, or its rounds would take minutes.
_MOST_RATES = 2**22
_MOST_STATES = 2**24


@dataclass(frozen=True)
class Model:
    """A way to learn rates from states, and for how many rounds to alternate between the two."""

    name: str
    learner: Callable[[Patterns], Learner]
    n_subtypes: int
    max_iter: int

    def rates_shape(self, votes: Votes) -> tuple[int, int, int]:
        return votes.n_annotators, votes.n_classes, votes.n_classes * self.n_subtypes

    def is_small_enough(self, votes: Votes) -> bool:
        n_annotators, n_classes, n_states = self.rates_shape(votes)
        small_tables = n_annotators * n_classes * n_states <= _MOST_RATES
        return small_tables and votes.n_tasks * n_states <= _MOST_STATES

    def peak_floats(self, votes: Votes) -> int:
        n_annotators, n_classes, n_states = self.rates_shape(votes)
        return 3 * (n_annotators * n_classes + votes.n_tasks) * n_states

    def fit(self, patterns: Patterns) -> tuple[Rates, int]:
        """The rates, and the rounds that it took to learn them."""
        learn = self.learner(patterns)
        fit = fit_states(patterns, learn, self.n_subtypes, max_iter=self.max_iter, tol=_TOL)
        return learn(fit.probabilities), fit.n_iter

    def last_round(self, votes: Votes, rates: Rates) -> FloatArray:
        """The states after one more round, which is all that a warm fit repeats."""
        patterns = Patterns.one_for_each_task(votes)
        last = project_wide_call(self.name, lambda: self.learner(patterns)(rates.states(votes)))
        return last.states(votes)


def shrunk(counts: FloatArray, strength: float) -> FloatArray:
    """Pull each annotator's ``counts`` toward the crowd's by ``strength`` votes, in place.

    The crowd's prior has one wrong vote in all. One for each class would swamp the real votes where
    there are many classes.
    """
    return shrink(counts, strength, wrong=1 / max(counts.shape[1] - 1, 1))


def shrunk_learner(strength: float, patterns: Patterns) -> Learner:
    """The EM update of Dawid-Skene, with each annotator pulled toward the crowd."""
    count = state_counter(patterns)

    def learn(states: FloatArray) -> Rates:
        counts = shrunk(count(states), strength)
        sizes = patterns.sizes(states) + 1
        return Rates(log_confusion(counts), np.log(sizes / sizes.sum()))

    return learn


def models_for(votes: Votes, tuning: Tuning) -> list[Model]:
    """The models that are small enough for these votes, simplest first."""
    ebcc, learner = EBCC(), partial(shrunk_learner, tuning.prior_votes)
    models = [
        Model("ds-shrunk", learner, 1, tuning.rounds),
        Model("ds-subtypes", learner, tuning.n_subtypes, tuning.subtype_rounds),
        Model("ebcc", ebcc.learner, ebcc.n_subtypes, tuning.rounds),
    ]
    return [model for model in models if model.is_small_enough(votes)]
