"""``Taxonomy``: one or several paths in a tree of options."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ls_misc.engine.data import TIE_TOLERANCE
from ls_misc.engine.project_wide import project_wide
from ls_misc.polls.classes import weigh_classes
from ls_misc.polls.fitter import Fit, Fitter
from ls_misc.polls.outcome import Outcome, Probabilities
from ls_misc.polls.poll import Poll
from ls_misc.questions.kinds.option_question import OptionSetQuestion
from ls_misc.questions.options import Path, as_path, show_label
from ls_misc.questions.ticks import weigh_ticks

# Once this share of votes holds several paths, whole answers differ too often to be compared.
_SEVERAL_PATHS = 0.1

# The probability, for each node, that the true answer has a path through it.
Paths = tuple[Path, ...]
_Nodes = Mapping[Path, float]


class _Agreed(NamedTuple):
    paths: tuple[Path, ...]
    confidence: float
    tied: bool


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
        answers = poll.answers.names
        nodes = {answer: _nodes_on(answer) for answer in answers}
        weighed, fits = self._weigh(poll, fitter, nodes)
        votes = np.split(poll.answers.codes, np.cumsum(poll.votes_per_item)[:-1])
        found, split, n_people = [], [], (poll.votes_per_item - poll.models_per_item).tolist()
        for probability, codes, n_votes in zip(weighed, votes, n_people, strict=True):
            support = Counter(node for code in codes.tolist() for node in nodes[answers[code]])
            found.append(self._back_off(probability, support, n_votes))
            split.append(_has_rival(_nodes_on(found[-1].paths), support))
        paths, confidence, tied = zip(*found, strict=True)
        by_node = Probabilities.of([dict(sorted(item.items())) for item in weighed])
        capped = np.minimum(confidence, 1.0)
        shown = by_node.shown(show_label)
        return Outcome(
            poll, paths, capped, np.array(tied), shown, fits, split_votes=np.array(split)
        )

    def _weigh(
        self, poll: Poll[Paths], fitter: Fitter, nodes: Mapping[Paths, Sequence[Path]]
    ) -> tuple[list[_Nodes], Sequence[Fit]]:
        """Fit whole answers as classes or, where several paths are usual, node by node."""
        items = range(len(poll.items.names))
        several = np.array([len(answer) > 1 for answer in nodes])
        if project_wide("several paths", several[poll.answers.codes].mean()) >= _SEVERAL_PATHS:
            ticks = weigh_ticks(self.name, poll, fitter, nodes.__getitem__)
            return list(map(ticks.by_option().on_item, items)), ticks.fits
        poll = poll.with_known_answers()
        nodes = {answer: _nodes_on(answer) for answer in poll.answers.names}
        beliefs = weigh_classes(self.name, poll, fitter, show=self.show, labels=self.labels)

        def through_nodes(answers: Mapping[Paths, float]) -> _Nodes:
            through: dict[Path, float] = defaultdict(float)
            for answer, probability in answers.items():
                for node in nodes[answer]:
                    through[node] += probability
            return through

        return list(map(through_nodes, map(beliefs.by_answer().on_item, items))), [beliefs.fit]

    def _back_off(self, probability: _Nodes, support: Mapping[Path, int], n_votes: int) -> _Agreed:
        """The deepest nodes that are agreed: probable, and on the paths of at least two votes."""
        agreed: set[Path] = set()
        for node in sorted(support, key=len):
            backed = support[node] >= min(2, n_votes) and probability[node] > 0.5 + TIE_TOLERANCE
            if backed and (len(node) == 1 or node[:-1] in agreed):
                agreed.add(node)
        if not agreed:
            return _best_guess({node: probability[node] for node in support})
        paths = sorted(_tips(agreed), key=lambda path: (-probability[path], path))[: self.max_paths]
        confidence = float(np.prod([probability[path] for path in paths]))
        undecided = [n for n in support if len(n) == 1 and _equal(probability[n], 0.5)]
        return _Agreed(tuple(sorted(paths)), confidence, tied=bool(undecided))


def _best_guess(probability: Mapping[Path, float]) -> _Agreed:
    """Where nothing is agreed: the likeliest top node, down to where most of its weight goes."""
    best = max(p for node, p in probability.items() if len(node) == 1)
    leaders = _tips([node for node, p in probability.items() if p > best / 2 + TIE_TOLERANCE])
    tops = [node for node, p in probability.items() if len(node) == 1 and _equal(p, best)]
    top = min(tops)
    path = min((node for node in leaders if node[:1] == top), default=top)
    return _Agreed((path,), probability[path], tied=len(tops) > 1)


def _has_rival(chosen: Collection[Path], support: Mapping[Path, int]) -> bool:
    """Whether a node that was passed over has as many votes as a sibling that was chosen."""
    rivals = {(node[:-1], votes) for node, votes in support.items() if node not in chosen}
    return any((node[:-1], support[node]) in rivals for node in chosen)


def _nodes_on(paths: Iterable[Path]) -> list[Path]:
    return sorted({path[: depth + 1] for path in paths for depth in range(len(path))})


def _tips(nodes: Collection[Path]) -> set[Path]:
    """The nodes that have no child among them."""
    return set(nodes) - {node[:-1] for node in nodes}


def _equal(a: float, b: float) -> bool:
    return abs(a - b) <= TIE_TOLERANCE
