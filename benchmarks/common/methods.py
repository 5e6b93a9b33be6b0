"""Methods that the benchmarks compare: crowd-kit's Dawid-Skene, and the paper's loop."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from ls_misc.engine.choice import ChoosingMiSC
from ls_misc.engine.data import Aggregator, Consensus, Votes
from ls_misc.engine.loop import MiSC
from ls_misc.engine.methods import build_method

if TYPE_CHECKING:
    import pandas as pd


def crowd_kit_table(votes: Votes) -> "pd.DataFrame":
    """The votes as crowd-kit takes them. pandas loads here, to stay out of our peak memory."""
    import pandas as pd

    return pd.DataFrame({"task": votes.tasks, "worker": votes.annotators, "label": votes.labels})


def crowd_kit(votes: Votes) -> Callable[[], Consensus]:
    """crowd-kit's Dawid-Skene with its defaults, ready to run on a table that is already built."""
    from crowdkit.aggregation import DawidSkene

    table = crowd_kit_table(votes)

    def run() -> Consensus:
        found = DawidSkene().fit_predict_proba(table)
        found = found.reindex(index=range(votes.n_tasks), columns=range(votes.n_classes))
        return Consensus(found.fillna(0).to_numpy())

    return run


def at_default_ranks(name: str) -> Aggregator:
    """The method called ``name``, as the paper's loop where it would choose for itself."""
    method = build_method(name)
    return MiSC(method.aggregator, method.completer) if isinstance(method, ChoosingMiSC) else method
