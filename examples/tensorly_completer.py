"""Plug a TensorLy decomposition into the MiSC loop, and try it on simulated votes."""

from dataclasses import dataclass

import numpy as np
import tensorly
from tensorly.decomposition import non_negative_tucker

from ls_misc import Method, MiSC, aggregate


@dataclass
class Completed:
    entries: np.ndarray
    converged: bool

    def block(self, annotators, tasks):
        return self.entries[annotators, tasks]


class NonNegativeTucker:
    """Tucker with no negative factor. It holds the dense tensor, so it suits small projects."""

    def complete(self, tensor, start=None):
        n_classes = tensor.shape[2]
        ranks = [1, n_classes, n_classes]
        model, errors = non_negative_tucker(tensor.to_dense(), ranks, 200, return_errors=True)
        return Completed(tensorly.tucker_to_tensor(model), converged=len(errors) < 200)


# Three careful annotators label most tasks, and forty careless ones a few each.
rng = np.random.default_rng(0)
truth = rng.integers(3, size=300)
rows = [
    (task, annotator, label if rng.random() < skill else rng.integers(3))
    for task, label in enumerate(truth)
    for annotator, (skill, share) in enumerate([(0.85, 0.9)] * 3 + [(0.1, 0.15)] * 40)
    if rng.random() < share
]

vote = Method("mv").build()
for name, method in {"Vote": vote, "Completed": MiSC(vote, NonNegativeTucker())}.items():
    labels = aggregate(rows, method).labels
    error = np.mean([label != truth[task] for task, label in labels.items()])
    print(f"{name}: {error:.1%} error")
