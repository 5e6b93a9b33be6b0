"""Pick the tasks that a cold fit learns from."""

import numpy as np

from ls_misc.engine.auto.vote import checked
from ls_misc.engine.data import Votes

# More votes than both of these would only take longer: in all, and for each annotator and class.
_ENOUGH_VOTES = 100_000
_ENOUGH_EACH = 50


def lessons(votes: Votes) -> Votes:
    """The tasks on which a vote can be checked, or a fixed sample of very many, with all gold.

    A lone vote only confirms what is believed of its annotator, and at first that is perfection.
    """
    keep = checked(votes)
    enough = max(_ENOUGH_VOTES, _ENOUGH_EACH * votes.n_annotators * votes.n_classes)
    if (available := votes.per_task @ keep) > enough:
        keep &= np.random.default_rng(0).random(votes.n_tasks) < enough / available
        keep[votes.gold_tasks] = True
    cast = keep[votes.tasks]
    if cast.all() or not cast.any():
        return votes
    return Votes(
        votes.annotators[cast],
        (np.cumsum(keep) - 1)[votes.tasks[cast]],
        votes.labels[cast],
        shape=(votes.n_annotators, np.count_nonzero(keep), votes.n_classes),
        gold=votes.gold[keep],
    )
