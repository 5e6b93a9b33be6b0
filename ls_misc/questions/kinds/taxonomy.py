"""``Taxonomy``: one or several paths in a tree of options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ls_misc.engine.data import FloatArray
from ls_misc.engine.project_wide import project_wide
from ls_misc.engine.trees import VotedNodes
from ls_misc.polls.classes import Beliefs, weigh_classes
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import IMPOSSIBLE, Outcome, Probabilities
from ls_misc.polls.poll import Poll
from ls_misc.questions.kinds.option_question import OptionSetQuestion
from ls_misc.questions.options import Path, as_path, show_label
from ls_misc.questions.ticks import TickTable, tick_table, weigh_ticks

# Once this share of votes holds several paths, whole answers differ too often to be compared.
_SEVERAL_PATHS = 0.1

Paths = tuple[Path, ...]


class _Weighed(NamedTuple):
    """The probability that the true answer has a path through a node.

    ``voted`` has it for each of the pairs of ``ticks``, and ``by_node`` for every possible node.
    """

    ticks: TickTable
    voted: FloatArray
    by_node: Probabilities
    fits: Sequence[Fit]


@dataclass(frozen=True, kw_only=True)
class Taxonomy(OptionSetQuestion[Paths]):
    """An answer is a sorted tuple of paths. The consensus goes as deep as annotators agree.

    Attributes
    ----------
    max_paths
        ``maxUsages``: the most paths that the editor lets an answer have.
    """

    result_type = value_key = "taxonomy"

    nested: bool = True
    max_paths: int | None = None

    def read_value(self, raw: object) -> Paths | None:
        return tuple(map(as_path, self._read_labels(raw))) or None

    def certainty(self, answer: Sequence[Path]) -> Mapping[str, float]:
        return dict.fromkeys(map(show_label, _nodes_on(answer)), 1.0)

    def decide(self, poll: Poll[Paths], fitter: Fitter) -> Outcome[Paths]:
        ticks, probabilities, by_node, fits = self._weigh(poll, fitter)
        paths = list(map(as_path, ticks.labels))
        codes = {path: code for code, path in enumerate(paths)}
        parents = np.array([codes.get(path[:-1], -1) for path in paths])
        items, nodes = np.divmod(ticks.pairs, ticks.table.shape[1])
        voted = VotedNodes(items, nodes, parents[nodes], ticks.n_votes, probabilities)
        agreed = voted.back_off(poll.votes_per_item - poll.models_per_item, self.max_paths)
        answers: list[Paths] = [()] * len(poll.items.names)
        for item, node in np.column_stack([items, nodes])[agreed.is_chosen].tolist():
            answers[item] += (paths[node],)
        shown = by_node.shown(show_label)
        return Outcome(
            poll, answers, agreed.confidence, agreed.tied, shown, fits, split_votes=agreed.split
        )

    def _weigh(self, poll: Poll[Paths], fitter: Fitter) -> _Weighed:
        """Fit whole answers as classes or, where several paths are usual, node by node."""
        several = np.array([len(answer) > 1 for answer in poll.answers.names])
        if project_wide("several paths", several[poll.answers.codes].mean()) >= _SEVERAL_PATHS:
            ticks = tick_table(poll, _nodes_on)
            found = weigh_ticks(self.name, poll, fitter, ticks)
            return _Weighed(ticks, found.probabilities, found.by_option(), found.fits)
        beliefs = weigh_classes(self.name, poll, fitter, show=self.show, labels=self.labels)
        return _through_nodes(beliefs)


def _through_nodes(beliefs: Beliefs) -> _Weighed:
    """Give each node the summed probability of the answers that pass through it."""
    ticks, is_possible = tick_table(beliefs.poll, _nodes_on), beliefs.answers != IMPOSSIBLE
    starts = np.append(0, is_possible.sum(axis=1).cumsum())
    # A sparse product drops zeros. The imaginary part keeps a possible node of no probability.
    entries = beliefs.probabilities[is_possible] + 1j, beliefs.answers[is_possible], starts
    shape = len(is_possible), ticks.table.shape[0]
    through = scipy.sparse.csr_array(entries, shape) @ ticks.table
    through.sort_indices()
    through = through.real
    voted = through[np.divmod(ticks.pairs, ticks.table.shape[1])]
    by_node = Probabilities(through.indptr, Column(ticks.labels, through.indices), through.data)
    return _Weighed(ticks, voted, by_node, [beliefs.fit])


def _nodes_on(paths: Iterable[Path]) -> list[Path]:
    return sorted({path[: depth + 1] for path in paths for depth in range(len(path))})
