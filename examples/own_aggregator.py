"""Put your own aggregator into the MiSC loop, and try it on simulated votes."""

import numpy as np

from ls_misc import Consensus, MiSC, Tucker, Votes, aggregate


class SmoothedVote:
    """Majority vote, with half a vote added to every class."""

    def aggregate(self, votes: Votes) -> Consensus:
        counts = np.full((votes.n_tasks, votes.n_classes), 0.5)
        np.add.at(counts, (votes.tasks, votes.labels), 1)
        return Consensus(counts / counts.sum(axis=1, keepdims=True))


rng = np.random.default_rng(0)
truth = rng.integers(3, size=200)
rows = [
    (task, annotator, label if rng.random() < skill else rng.integers(3))
    for task, label in enumerate(truth)
    for annotator, skill in enumerate([0.9, 0.8, 0.6, 0.3, 0.2])
]

for method in (SmoothedVote(), MiSC(SmoothedVote(), Tucker(ranks=(2, 6, 3))), "auto"):
    result = aggregate(rows, method)
    error = np.mean([label != truth[task] for task, label in result.labels.items()])
    print(f"{result.summary.method}: {error:.1%} error")
