"""The figures on regions, and each disputed task's marks beside the consensus."""

from collections.abc import Sequence
from functools import cached_property
from typing import get_args

import numpy as np

from ls_misc.engine.data import BoolArray, IntArray
from ls_misc.engine.quality.drawings import Drawings
from ls_misc.engine.quality.region_errors import MatchedMarks, Trials
from ls_misc.polls.columns import Column
from ls_misc.polls.content import Content
from ls_misc.quality.detections import DetectionQuality
from ls_misc.quality.figures import Agreement, Dispute, Estimate, Fault, Listing, Standing
from ls_misc.quality.scene import Layer, Scene, Stroke
from ls_misc.questions.regions.answers import Drawing, RegionOutcome
from ls_misc.questions.regions.question import Regions, show_naming
from ls_misc.records.tasks import TaskId
from ls_misc.wording import plural

_STANDINGS: Sequence[Standing] = get_args(Standing)
_AGREED, _SHIFTED, _RELABELLED, _EXTRA, _MISSED = range(len(_STANDINGS))
_DIFFERENCES = {
    _MISSED: "missed",
    _EXTRA: "extra",
    _SHIFTED: "placed differently",
    _RELABELLED: "labelled differently",
}
# A sketch takes the room of this many plain rows.
_ROWS_FOR_A_SKETCH = 5
_ANNOTATORS_SKETCHED = 7


class RegionQuality(DetectionQuality):
    noun = "region"

    question: Regions
    outcome: RegionOutcome

    def show(self, answer: Drawing) -> str:
        """The number of regions: the sketch shows where they are."""
        return str(answer)

    def agreement(self) -> Agreement:
        first, second, _, hits, _ = self._compared
        rest = self._unflagged
        rule = f"Two regions match if they have the same label and {self.question.shape.match}."
        return Agreement(
            *self._unanimity(),
            Estimate.of(*self._drawings.alpha(first, second, hits)),
            Estimate.of(*self._drawings.alpha(first[rest], second[rest], hits[rest])),
            marks=self._f1_agreement(rule),
        )

    @cached_property
    def _rows(self) -> IntArray:
        return self.outcome.view_rows[self.outcome.marks.views]

    @cached_property
    def _labels(self) -> Column[str]:
        labels = Column.of([mark.label or () for mark in self.outcome.source_marks])
        return Column.of(list(map(show_naming, labels.names))).take(labels.codes).sorted()

    @cached_property
    def _matched(self) -> MatchedMarks:
        marks = self.outcome.marks
        return MatchedMarks(
            scenes=marks.scenes,
            annotators=marks.annotators,
            is_ground_truth=marks.is_ground_truth,
            tasks=self._tasks[self.outcome.view_rows],
            views=marks.views,
            objects=self.outcome.merged.objects,
            labels=self._labels.codes,
        )

    @cached_property
    def _drawings(self) -> Drawings:
        outcome, labels = self.outcome, self._labels
        layers = Column.of([mark.place.layer for mark in outcome.source_marks])
        kinds = layers.codes * len(labels.names) + labels.codes
        items = self.poll.items.codes
        return Drawings(outcome.geometry, items, self._rows, kinds, outcome.marks.shapes)

    def _matches(self, first: IntArray, second: IntArray) -> tuple[IntArray, IntArray]:
        return self._drawings.matches(first, second)

    def _trials(self) -> dict[Fault, Trials]:
        loose = self._matched.looseness(self.outcome.geometry, self.outcome.marks.shapes)
        return {**super()._trials(), "loose": loose}

    @cached_property
    def _agreed_labels(self) -> Column[str]:
        """The consensus label of each object. It means nothing for one that is not kept."""
        labels = Column.of([(), *(region.label for region in self.outcome.kept)])
        at = np.cumsum(self.outcome.merged.kept)
        return Column(list(map(show_naming, labels.names)), labels.codes[at])

    @cached_property
    def _standings(self) -> IntArray:
        """How each mark compares with the consensus, as an index into ``_STANDINGS``."""
        merged, geometry, agreed = self.outcome.merged, self.outcome.geometry, self._agreed_labels
        objects, codes = merged.objects, {name: k for k, name in enumerate(self._labels.names)}
        labels = np.array([codes.get(name, -1) for name in agreed.names])[agreed.codes[objects]]
        shapes = np.concatenate([merged.shapes, self.outcome.marks.shapes])
        fit = geometry.compare(shapes, objects, len(merged.shapes) + np.arange(len(objects)))
        is_shifted = (fit < geometry.tolerance) | merged.is_mended
        cases = [~merged.kept[objects], labels != self._labels.codes, is_shifted]
        return np.select(cases, [_EXTRA, _RELABELLED, _SHIFTED], _AGREED)

    @cached_property
    def _counts(self) -> IntArray:
        """For each of the poll's rows, how many regions have each standing."""
        counts = np.zeros((len(self.poll), len(_STANDINGS)), np.int64)
        np.add.at(counts, (self._rows, self._standings), 1)
        outcome = self.outcome
        kept = np.bincount(outcome.merged.scenes, outcome.merged.kept, len(outcome.marks.n_views))
        due = np.bincount(outcome.view_rows, kept[outcome.marks.scenes])
        counts[:, _MISSED] = due - counts[:, :_EXTRA].sum(axis=1)
        return counts

    @cached_property
    def is_disputed(self) -> BoolArray:
        """The items on which somebody differs from the consensus by more than the tolerance."""
        differences = np.bincount(self.poll.items.codes, self._counts[:, _SHIFTED:].sum(axis=1))
        return (differences > 0) & (self.poll.votes_per_item > 1)

    def _describe_vote(self, row: int) -> tuple[int, str]:
        counts = self._counts[row].tolist()
        found = [f"{counts[k]:,} {word}" for k, word in _DIFFERENCES.items() if counts[k]]
        return len(found), ", ".join(found) or "agrees"

    def disputed(self, limit: int, content: Content | None = None) -> Listing[Dispute]:
        return super().disputed(limit // _ROWS_FOR_A_SKETCH)

    @cached_property
    def _items(self) -> dict[tuple[TaskId, str | None], int]:
        parts = enumerate(self.poll.items.names)
        return {(task, None if part is None else str(part)): k for k, (task, part) in parts}

    def scene(self, row: Dispute) -> Scene:
        """An item's marks. Of several layers, only the one with the most disputed object."""
        item = self._items[row.task, row.item]
        outcome, merged, rows = self.outcome, self.outcome.merged, self._rows_of(item)
        marks = np.flatnonzero((self._rows >= rows.start) & (self._rows < rows.stop))
        objects, own = np.unique(merged.objects[marks], return_inverse=True)
        agreeing = np.bincount(own, self._standings[marks] == _AGREED)
        against = np.where(merged.kept[objects], len(rows) - agreeing, np.bincount(own))
        objects = objects[np.argsort(-against, kind="stable")]
        total = len(objects)
        objects = objects[merged.scenes[objects] == merged.scenes[objects[0]]]
        marks = marks[np.isin(merged.objects[marks], objects)]
        ranks = {found: rank for rank, found in enumerate(objects.tolist())}

        agreed, labels, title = self._agreed_labels, self._labels, self.classes.title
        consensus = [
            Stroke(rank, "agreed", title(agreed.names[agreed.codes[found]]), merged.shapes[found])
            for found, rank in ranks.items()
            if merged.kept[found]
        ]
        drawing = outcome.answers[item] or ()
        layers = [Layer("Consensus", plural(len(drawing), self.noun), consensus)]
        for vote in rows[:_ANNOTATORS_SKETCHED]:
            drawn = [
                Stroke(
                    ranks[merged.objects[mark]],
                    _STANDINGS[self._standings[mark]],
                    title(labels.names[labels.codes[mark]]),
                    outcome.marks.shapes[mark],
                )
                for mark in marks[self._rows[marks] == vote].tolist()
            ]
            found = {stroke.rank for stroke in drawn}
            missed = [one._replace(standing="missed") for one in consensus if one.rank not in found]
            name = self.people[self.poll.annotators.codes[vote]]
            layers.append(Layer(name, self._describe_vote(vote)[1], missed + drawn))
        return Scene(
            layers=Listing(len(rows) + 1, layers),
            places=[outcome.source_marks[mark].place for mark in marks.tolist()],
            bounds=outcome.geometry.bounds(merged.shapes[objects]),
            n_objects=total,
            is_labelled=len(labels.names) > 1,
        )
