"""Load the public vote sets, and score a consensus against their gold labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ls_misc.engine.data import NO_GOLD, Consensus, IntArray, Votes

RICH = 9


@dataclass(frozen=True)
class Dataset:
    """Votes, with the gold labels kept beside them where no method can see them."""

    name: str
    votes: Votes
    truth: IntArray

    @property
    def is_team(self) -> bool:
        """Whether this is a public set's five or six annotators, and not its whole crowd."""
        return self.name.endswith("-team")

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


def rich_sets(root: Path) -> list[Dataset]:
    """The sets in which most tasks have ``RICH`` votes or more, without their other tasks."""
    sets = []
    for dataset in load_all(root):
        votes, rich = dataset.votes, dataset.votes.per_task >= RICH
        if rich.mean() > 0.5:
            keep = rich[votes.tasks]
            annotators, tasks = (
                np.unique(column[keep], return_inverse=True)[1]
                for column in (votes.annotators, votes.tasks)
            )
            kept = Votes(annotators, tasks, votes.labels[keep])
            sets.append(Dataset(dataset.name, kept, dataset.truth[rich]))
    return sets


def cut_to(dataset: Dataset, n_votes: int, seed: int) -> Dataset:
    """So many random votes on each task, without the tasks that have fewer."""
    votes = dataset.votes
    has_enough = votes.per_task >= n_votes
    keep = has_enough[votes.tasks] & (arrival_order(votes, seed) < n_votes)
    annotators, tasks = (
        np.unique(column[keep], return_inverse=True)[1]
        for column in (votes.annotators, votes.tasks)
    )
    shape = int(annotators.max()) + 1, int(has_enough.sum()), votes.n_classes
    kept = Votes(annotators, tasks, votes.labels[keep], shape=shape)
    return Dataset(dataset.name, kept, dataset.truth[has_enough])


def random_order(groups: IntArray, rng: np.random.Generator) -> IntArray:
    """Each item's place, from 0, in a random order of its group."""
    order, sizes = np.lexsort((rng.random(len(groups)), groups)), np.bincount(groups)
    return np.argsort(order) - (np.cumsum(sizes) - sizes)[groups]


def arrival_order(votes: Votes, seed: int) -> IntArray:
    """Each vote's place in its task's queue, from 0."""
    return random_order(votes.tasks, np.random.default_rng(seed))
