"""Load the public vote sets, and score a consensus against their gold labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ls_misc.engine.data import NO_GOLD, Consensus, IntArray, Votes


@dataclass(frozen=True)
class Dataset:
    """Votes, with the gold labels kept beside them where no method can see them."""

    name: str
    votes: Votes
    truth: IntArray

    def error(self, consensus: Consensus) -> float:
        """Error in %. A k-way tie that holds the right class counts as 1/k right."""
        scored = np.flatnonzero(self.truth != NO_GOLD)
        leaders = consensus.leaders[scored]
        credit = leaders[np.arange(len(scored)), self.truth[scored]] / leaders.sum(axis=1)
        return float(100 * (1 - credit.mean()))


def load(folder: Path) -> Dataset:
    """Read ``votes.csv`` and ``gold.csv``, whose ids and classes are numbered from 1."""
    rows, gold = (
        np.loadtxt(folder / name, dtype=np.int64, delimiter=",", skiprows=1)
        for name in ("votes.csv", "gold.csv")
    )
    task_ids, tasks = np.unique(rows[:, 0], return_inverse=True)
    annotator_ids, annotators = np.unique(rows[:, 1], return_inverse=True)
    gold = gold[np.isin(gold[:, 0], task_ids)]
    truth = np.full(len(task_ids), NO_GOLD)
    truth[np.searchsorted(task_ids, gold[:, 0])] = gold[:, 1] - 1
    shape = (len(annotator_ids), len(task_ids), int(rows[:, 2].max()))
    return Dataset(folder.name, Votes(annotators, tasks, rows[:, 2] - 1, shape=shape), truth)


def load_all(root: Path) -> list[Dataset]:
    """Every set in the data folder, by name."""
    return [load(path.parent) for path in sorted(root.glob("*/votes.csv"))]
