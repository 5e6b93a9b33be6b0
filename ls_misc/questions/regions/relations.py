"""Relations: links between two regions, which may have labels of their own."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.engine.project_wide import section
from ls_misc.polls.classes import decide_classes
from ls_misc.polls.columns import Column
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Item, Poll
from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.kinds.option_question import OptionQuestion, parse_labels
from ls_misc.questions.options import show_label
from ls_misc.questions.regions.answers import Region
from ls_misc.questions.regions.on_regions import OnRegions
from ls_misc.questions.similarity import (
    Similarity,
    Title,
    mistakes_in_sets,
)
from ls_misc.records import Json
from ls_misc.records.items import is_relation
from ls_misc.wording import plural

_ARROWS = {"right": "->", "left": "<-", "bi": "<->"}
_TURNED = {"right": "left", "left": "right", "bi": "bi"}


class Link(NamedTuple):
    """One relation, as seen from the first region of a pair.

    ``pair`` names the two regions, where the links of a whole task are compared at once.
    """

    direction: str
    labels: tuple[str, ...]
    pair: str = ""


class _Relations(tuple[tuple[str, str, Link], ...]):
    """A vote as it is read: the ids of the marks at each relation's ends, and its link."""

    __slots__ = ()

    def __str__(self) -> str:
        """A poll sorts its answers by this text, which is quicker to make than a tuple's."""
        return plural(len(self), "relation")


Links = tuple[Link, ...]


class Pair(NamedTuple):
    """Two regions of the consensus, which somebody linked."""

    first: Region
    second: Region

    def __str__(self) -> str:
        return f"{self.first.id} {self.second.id}"


@dataclass(frozen=True, kw_only=True)
class Relations(OnRegions[Any, Links]):
    """Those who marked two regions vote on how they are linked. The empty answer is "not at all".

    ``options`` are those of the config's ``Relations`` tag. Without one, any label is taken.
    """

    result_type = "relation"
    is_detection = True

    options: OptionQuestion | None = None
    # Most relations repeat one of a few links, so each stored one is read once.
    _known: dict[object, Link] = field(default_factory=dict, init=False, compare=False)

    @property
    def label_sets(self) -> Sequence[OptionQuestion]:
        return [self.options] if self.options else []

    @property
    def controls(self) -> Sequence[None]:
        return (None,)  # A relation belongs to no control.

    def read(self, items: Sequence[Json]) -> _Relations:
        """The ids of each relation's ends, and its link."""
        relations, errors = [], []
        for item in filter(is_relation, items):
            try:
                relations.append(
                    (str(item.get("from_id")), str(item.get("to_id")), self._link(item))
                )
            except UnusableAnswerError as error:
                errors.append(error)
        if errors:
            raise UnusableAnswerError.in_parts(errors, _Relations(relations))
        return _Relations(relations)

    def _link(self, item: Json) -> Link:
        """The link in a relation's result item."""
        direction, raw = str(item.get("direction") or "right"), item.get("labels") or []
        if direction not in _ARROWS:
            raise UnusableAnswerError("malformed relation")
        if (key := (direction, repr(raw))) not in self._known:
            options = self.options
            labels = options.read_value(raw) if options else parse_labels(raw, nested=False)
            self._known[key] = Link(direction, tuple(sorted(set(map(show_label, labels or ())))))
        return self._known[key]

    def attach(self, poll: Poll[_Relations], decided: Mapping[str, Outcome]) -> Poll | None:
        if not any(poll.answers.names):
            return None
        regions = list(self._merged(poll, decided))
        numbers: list[dict[str, int]] = [{} for _ in range(len(poll))]
        for number, (_, _, marks) in enumerate(regions):
            for row, mark in marks.values():
                numbers[row][mark.id] = number
        items, votes = list[Item](), []
        keys = [repr(region) for _, region, _ in regions]
        for (first, second), links in _links(poll, numbers, keys).items():
            (task, one, marks), (_, other, other_marks) = regions[first], regions[second]
            for name, (row, _) in marks.items():
                if name in other_marks and other_marks[name][0] == row:
                    votes.append((len(items), row, tuple(sorted(links.get(row, ())))))
            items.append(Item(task, Pair(one, other)))
        if not votes:
            return None
        codes, rows, answers = zip(*votes, strict=True)
        return poll.on_items(Column(items, np.array(codes)), rows, answers)

    def decide(self, poll: Poll[Links], fitter: Fitter) -> Outcome[Links]:
        """Decide whether each link exists as for a region, and then vote on its kind."""
        from ls_misc.engine.regions.existence import judge
        from ls_misc.engine.regions.marks import Views

        items, rows = poll.items, np.flatnonzero(~poll.answers.holds([()]))
        views = Views(
            scenes=items.codes,
            annotators=poll.annotators.codes,
            is_ground_truth=poll.is_ground_truth,
        )
        found = judge(views, rows, items.codes[rows])
        with section("links"):
            linked = poll.take(rows).with_known_annotators()
            how = decide_classes(self.name, linked, fitter, show=self.show, among_votes=True)
        pairs = poll.parts(Pair)
        return Outcome(
            poll,
            [links if kept else () for links, kept in zip(how.answers, found.kept, strict=True)],
            np.where(found.kept, found.probability * how.confidence, 1 - found.probability),
            found.kept & how.tied,
            support=np.array([min(region.support for region in pair) for pair in pairs], float),
        )

    def compare(
        self, outcome: Outcome, given: Sequence[Links], true: Sequence[Links]
    ) -> Similarity:
        """Score the F1 of the links, and give credit only for an equal answer."""
        credit = super().compare(outcome, given, true).credit
        return Similarity.f1(given, true)._replace(credit=credit)

    def describe_score(self, outcome: Outcome) -> str:
        return "the F1 of the links between the regions of the consensus"

    def mistakes(
        self,
        outcome: Outcome,
        given: Sequence[Links],
        true: Sequence[Links],
        title: Title,
    ) -> Iterator[str]:
        return mistakes_in_sets(given, true, lambda link: title(self.show([link])))

    def write(self, answer: Sequence[Link], part: Pair) -> list[Json]:
        return [
            {
                "type": "relation",
                "from_id": (part.second if direction == "left" else part.first).id,
                "to_id": (part.first if direction == "left" else part.second).id,
                "direction": "bi" if direction == "bi" else "right",
                "labels": list(labels),
            }
            for direction, labels, _ in answer
        ]

    def show(self, answer: Sequence[Link]) -> str:
        return "; ".join(" ".join([_ARROWS[direction], *labels]) for direction, labels, _ in answer)

    def value(self, answer: Sequence[Link]) -> list[Json]:
        return [{"direction": direction, "labels": list(labels)} for direction, labels, _ in answer]

    def labels_of(self, answer: Sequence[Link]) -> Sequence[str]:
        return ["; ".join(link.labels) for link in answer]

    def texts_of(self, answer: Sequence[Link], title: Title) -> Sequence[str]:
        links = [Link(link.direction, tuple(map(title, link.labels))) for link in answer]
        return [self.show(links), *(self.show([link]) for link in links), *self.labels_of(links)]

    def part_fields(self, part: Pair) -> Json:
        return {"from_id": part.first.id, "to_id": part.second.id}

    def rows(self, outcome: Outcome, wanted: BoolArray) -> Iterator[ResultRow]:
        """A row for each pair of regions that is linked."""
        poll, show = outcome.poll, cache(self.show)
        confidences, people = outcome.confidence.tolist(), poll.people_per_item.tolist()
        for index in np.flatnonzero(wanted).tolist():
            if links := outcome.answers[index]:
                (task, pair), status = poll.items.names[index], outcome.status[index]
                verdict = show(links), confidences[index], people[index], status
                odds = outcome.probabilities_on(index, self.certainty)
                yield ResultRow(task, self.name, *verdict, None, odds, str(pair))

    def n_rows(self, outcome: Outcome, wanted: BoolArray) -> int:
        return sum(map(bool, compress(outcome.answers, wanted)))


def _links(
    poll: Poll[_Relations], numbers: Sequence[Mapping[str, int]], keys: Sequence[str]
) -> dict[tuple[int, int], dict[int, set[Link]]]:
    """For each pair of merged regions that somebody linked, the links in each row of the poll.

    ``numbers`` has the region of each row's marks, by their ids. A pair is sorted by the ``keys``.
    """
    found: dict[tuple[int, int], dict[int, set[Link]]] = defaultdict(lambda: defaultdict(set))
    for row, relations in enumerate(poll.votes()):
        for from_id, to_id, link in relations:
            first, second = numbers[row].get(from_id), numbers[row].get(to_id)
            if first is not None and second is not None and first != second:
                if keys[second] < keys[first]:
                    first, second, link = second, first, Link(_TURNED[link.direction], link.labels)
                found[first, second][row].add(link)
    return found
