"""Steps shared by the models in which a class may be a mixture of subtypes.

A state is one subtype of one class, and a class's subtypes lie side by side, so an array of states
has the shape ``(n_tasks, n_classes * n_subtypes)``. With one subtype, states are classes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import comb

import numpy as np

from ls_misc.engine.data import Consensus, FloatArray, Votes
from ls_misc.engine.patterns import Patterns
from ls_misc.engine.posterior import clamp, iterate, softmax, vote_shares
from ls_misc.engine.project_wide import project_wide_call

# Counts of right and wrong votes that keep the crowd's rates positive for an unused state.
_RIGHT, _WRONG = 4.0, 1.0


@dataclass(frozen=True, eq=False)
class Rates:
    """How likely each state is, and each annotator's votes in it.

    Attributes
    ----------
    log_votes : array, shape (n_annotators, n_classes, n_states)
    log_prior : array, shape (n_states,)
    """

    log_votes: FloatArray
    log_prior: FloatArray

    def states(self, votes: Votes) -> FloatArray:
        """The probability of each state given a task's votes."""
        scores = votes.unfolded @ self.log_votes.reshape(-1, len(self.log_prior))
        return _with_gold(votes, softmax(scores, self.log_prior))


def _with_gold(votes: Votes, states: FloatArray) -> FloatArray:
    """``states`` with the gold tasks made certain, if there is one state for each class."""
    # Subtypes are fitted without gold. A few tasks on which the votes were wrong would found a
    # subtype in which everyone votes the opposite, and it would draw in tasks that were right.
    return clamp(votes, states) if states.shape[1] == votes.n_classes else states


Learner = Callable[[FloatArray], Rates]


def fit_states(
    patterns: Patterns, learn: Learner, n_subtypes: int, *, max_iter: int, tol: float
) -> Consensus:
    """Alternate between rates and states, from the vote. The result has each pattern's states."""
    votes = patterns.votes

    def update(states: FloatArray) -> FloatArray:
        return project_wide_call("rates", learn, states).states(votes)

    start = _with_gold(votes, _split(vote_shares(votes), n_subtypes))
    return iterate(update, start, max_iter=max_iter, tol=tol, repeats=patterns.repeats)


def _split(shares: FloatArray, n_subtypes: int) -> FloatArray:
    """The starting states: each class's share, spread over subtypes from contested to unanimous."""
    cells = np.flatnonzero(shares)
    voted = shares.ravel()[cells]
    ease, top = 0.05 + 0.9 * voted, n_subtypes - 1
    states = np.zeros((shares.size, n_subtypes))
    for n in range(n_subtypes):
        states[cells, n] = comb(top, n) * ease**n * (1 - ease) ** (top - n) * voted
    return states.reshape(len(shares), -1)


def merge(states: FloatArray, n_classes: int) -> FloatArray:
    """The probability of each class, as a new array."""
    n_subtypes = states.shape[1] // n_classes
    return (states.reshape(-1, n_subtypes) @ np.ones(n_subtypes)).reshape(-1, n_classes)


def state_counter(patterns: Patterns) -> Callable[[FloatArray], FloatArray]:
    """Counts each annotator's votes in each state: ``(n_annotators, n_classes, n_states)``."""
    # On a small project, transposing in every round would cost more than the product.
    votes, transposed = patterns.votes, patterns.votes.unfolded.T
    transposed.data = patterns.repeats[votes.tasks]
    return lambda states: (transposed @ states).reshape(votes.n_annotators, votes.n_classes, -1)


def vote_prior(n_classes: int, n_states: int, right: float, wrong: float) -> FloatArray:
    """``right`` where a vote names the state's class, else ``wrong``: ``(n_classes, n_states)``."""
    names_it = np.arange(n_classes)[:, None] == np.arange(n_states) // (n_states // n_classes)
    return np.where(names_it, right, wrong)


def shrink(counts: FloatArray, strength: float, wrong: float = _WRONG) -> FloatArray:
    """Give every annotator ``strength`` more votes in each state, cast as the crowd casts them.

    The crowd is imagined to have cast ``wrong`` votes for each wrong class. Changes ``counts`` in
    place, and returns it.
    """
    crowd = counts.sum(axis=0) + vote_prior(counts.shape[1], counts.shape[2], _RIGHT, wrong)
    counts += strength * crowd / crowd.sum(axis=0)
    return counts
