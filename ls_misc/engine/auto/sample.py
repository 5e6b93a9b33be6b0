"""Pick the tasks that a cold fit learns from."""

import numpy as np

from ls_misc.engine.auto.vote import checked
from ls_misc.engine.data import Votes

# More votes than both of these would only take longer: in all, and for each annotator and class.
_ENOUGH_VOTES = 100_000
_ENOUGH_EACH = 50


def training_sample(votes: Votes) -> Votes:
    """The votes on the tasks that have two votes or gold, or a fixed sample of those tasks.

    A sample keeps all the gold. Lone votes are left out because they only confirm what is believed
    of their annotator, and at first that is perfection.
    """
    keep = checked(votes)
    enough = max(_ENOUGH_VOTES, _ENOUGH_EACH * votes.n_annotators * votes.n_classes)
    if (available := votes.per_task @ keep) > enough:
        keep &= np.random.default_rng(0).random(votes.n_tasks) < enough / available
        keep[votes.gold_tasks] = True
    kept_votes = keep[votes.tasks]
    if kept_votes.all() or not kept_votes.any():
        return votes
    return votes.on_tasks(keep)
