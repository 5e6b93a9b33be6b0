"""The figures on regions, and each disputed task's marks beside the consensus."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, get_args

import numpy as np

from ls_misc.engine.data import NO_GOLD, BoolArray, FloatArray, IntArray
from ls_misc.engine.methods import build_method
from ls_misc.engine.quality.drawings import Drawings
from ls_misc.engine.quality.region_errors import MatchedMarks, Trials
from ls_misc.polls.columns import Column
from ls_misc.polls.content import Content
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.poll import GOLD, Item, Poll
from ls_misc.quality.detections import DetectionQuality
from ls_misc.quality.differences import OWN, RIGHT, Checked, Difference, is_settled
from ls_misc.quality.figures import Agreement, Dispute, Estimate, Fault, Listing, Standing
from ls_misc.quality.scene import Layer, Scene, Stroke
from ls_misc.questions.regions.answers import Drawing, Mark, Region, RegionOutcome, drawings_in
from ls_misc.questions.regions.question import Regions, show_naming
from ls_misc.questions.regions.shapes import Place
from ls_misc.questions.similarity import swapped
from ls_misc.records.tasks import AnnotatorId, TaskId
from ls_misc.wording import plural, quoted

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
_NO_MARK = -1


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
        """The marks without pieces: whoever broke a track in two has not invented an object."""
        marks, whole = self.outcome.marks, ~self.outcome.merged.is_piece
        return MatchedMarks(
            scenes=marks.scenes,
            annotators=marks.annotators,
            is_ground_truth=marks.is_ground_truth,
            tasks=self._tasks[self.outcome.view_rows],
            views=marks.views[whole],
            objects=self.outcome.merged.objects[whole],
            labels=self._labels.codes[whole],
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
        shapes = self.outcome.merged.whole_shapes
        loose = self._matched.looseness(self.outcome.geometry, shapes)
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
        is_found = (self._standings != _EXTRA) & ~outcome.merged.is_piece
        counts[:, _MISSED] = due - np.bincount(self._rows[is_found], minlength=len(due))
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
        merged, rows = self.outcome.merged, self._rows_of(item)
        marks = np.flatnonzero((self._rows >= rows.start) & (self._rows < rows.stop))
        objects, own = np.unique(merged.objects[marks], return_inverse=True)
        agreeing = np.bincount(own, self._standings[marks] == _AGREED)
        against = np.where(merged.kept[objects], len(rows) - agreeing, np.bincount(own))
        people = {
            vote: (self.people[self.poll.annotators.codes[vote]], self._describe_vote(vote)[1])
            for vote in rows[:_ANNOTATORS_SKETCHED]
        }
        heading = "Consensus", plural(len(self.outcome.answers[item] or ()), self.noun)
        scene = self._scene(objects[np.argsort(-against, kind="stable")], marks, heading, people)
        return replace(scene, layers=Listing(len(rows) + 1, scene.layers.rows))

    def _scene(
        self,
        objects: IntArray,
        marks: IntArray,
        heading: tuple[str, str],
        people: Mapping[int, tuple[str, str]],
    ) -> Scene:
        """Some marks of these objects. The consensus and each vote come with a name and summary."""
        outcome, merged, total = self.outcome, self.outcome.merged, len(objects)
        objects = objects[merged.scenes[objects] == merged.scenes[objects[0]]]
        marks = marks[np.isin(merged.objects[marks], objects)]
        ranks = {found: rank for rank, found in enumerate(objects.tolist())}

        agreed, labels, title = self._agreed_labels, self._labels, self.classes.title
        consensus = [
            Stroke(rank, "agreed", title(agreed.names[agreed.codes[found]]), merged.shapes[found])
            for found, rank in ranks.items()
            if merged.kept[found]
        ]
        layers = [Layer(*heading, consensus)]
        for vote, (name, summary) in people.items():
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
            layers.append(Layer(name, summary, missed + drawn))
        return Scene(
            layers=Listing(len(layers), layers),
            places=[outcome.source_marks[mark].place for mark in marks.tolist()],
            bounds=outcome.geometry.bounds(merged.shapes[objects]),
            n_objects=total,
            is_labelled=len(labels.names) > 1,
        )

    def check(self, votes: IntArray) -> Checked:
        """Judge region by region, so that a doubtful region hides no plain mistake beside it.

        The drawings are matched again, with the consensus as ground truth, because a vote that was
        set aside has not been matched, and other evidence may have revised the consensus.
        """
        outcome, own = self.outcome, self.outcome.cast.take(votes)
        items, drawings = outcome.cast.items.codes[votes], drawings_in(outcome)
        poll = self.poll.take(np.flatnonzero(np.isin(self.poll.items.codes, items)))
        doubts = 1 - outcome.merged.probability[outcome.merged.objects]
        confidence = dict(zip(self._mark_keys, doubts.tolist(), strict=True))
        consensus: dict[Item, Drawing[Mark]] = {}
        has_truth = self.poll.gold[items] != NO_GOLD
        for at in items[~has_truth].tolist():
            item, regions = self.poll.items.names[at], drawings[at]
            consensus[item] = Drawing(Mark(one.id, place_of(one), one.label) for one in regions)
            confidence |= {(item, GOLD, one.id): one.confidence for one in regions}
        poll = poll.followed_by(own)
        both: Poll[Any] = poll.with_gold(consensus) if consensus else poll
        matched = self.question.decide(both, Fitter(build_method("mv")))
        again = replace(self, outcome=replace(matched, geometry=outcome.geometry))
        sure = np.array([confidence.get(key, 1.0) for key in again._mark_keys])
        is_own = both.annotators.holds(own.annotators.names)
        return again._check_marks(np.flatnonzero(is_own), items, has_truth, sure)

    @property
    def _mark_keys(self) -> list[tuple[Item, AnnotatorId, str]]:
        """The item, the annotator and the id of each mark."""
        items, people = self.poll.items, self.poll.annotators
        return [
            (items.names[items.codes[row]], people.names[people.codes[row]], mark.id)
            for row, mark in zip(self._rows.tolist(), self.outcome.source_marks, strict=True)
        ]

    def _check_marks(
        self, votes: IntArray, items: IntArray, has_truth: BoolArray, confidence: FloatArray
    ) -> Checked:
        """Hold one person's ``votes``, one on each item, against the poll's ground truth.

        ``items`` are the items' indices in the whole poll, and ``has_truth`` says which have ground
        truth there. On the rest, the consensus stands in for it. ``confidence`` is, for each mark,
        the chance that the consensus was right to have it, or to leave it out.
        """
        objects, kept, rows = self.outcome.merged.objects, self.outcome.merged.kept, self._rows
        is_own, is_truth = np.isin(rows, votes), self.poll.is_ground_truth[rows]
        own, true = np.full((2, len(kept)), _NO_MARK)
        own[objects[is_own]] = np.flatnonzero(is_own)
        true[objects[is_truth]] = np.flatnonzero(is_truth)
        on_item = np.zeros(len(kept), np.int64)
        on_item[objects] = self.poll.items.codes[rows]

        is_other = ~is_own & ~is_truth & ~self.outcome.merged.is_piece
        n_others = self.poll.votes_per_item[on_item] - 2  # The person and the ground truth.
        n_marked = np.bincount(objects[is_other], minlength=len(kept))
        agrees = is_other & (self._standings == _AGREED)
        n_agreed = np.bincount(objects[agrees], minlength=len(kept))
        n_for = np.where(kept, n_agreed, n_others - n_marked)
        settled = is_settled(n_for, n_others, confidence[np.where(kept, true, own)])
        checked = np.flatnonzero((settled | has_truth[on_item]) & (kept | (own != _NO_MARK)))
        standings = np.where(own == _NO_MARK, _MISSED, self._standings[own])

        def scene(first: int) -> Scene:
            rest = checked[(on_item[checked] == on_item[first]) & (checked != first)]
            person = {int(votes[on_item[first]]): (OWN, "")}
            return self._scene(np.r_[first, rest], np.flatnonzero(~is_other), (RIGHT, ""), person)

        differences = [
            Difference(
                int(items[on_item[at]]),
                self._kind(standings[at], own[at], true[at]),
                self._show_mark(own[at]),
                self._show_mark(true[at]),
                scene=partial(scene, at),
            )
            for at in checked[standings[checked] != _AGREED].tolist()
        ]
        return Checked(items[on_item[checked]], standings[checked] == _AGREED, differences)

    def _kind(self, standing: int, own: int, true: int) -> str:
        """The mistake in words, given the person's mark and the true one."""
        labels = (self._labels.names[self._labels.codes[mark]] for mark in (own, true))
        given, right = (self.classes.title(label) or self.noun for label in labels)
        return {
            _MISSED: f"misses {quoted(right)}",
            _EXTRA: f"adds {quoted(given)}",
            _RELABELLED: swapped(given, right),
            _SHIFTED: f"places {quoted(right)} differently",
        }[standing]

    def _show_mark(self, mark: int) -> str:
        if mark == _NO_MARK:
            return ""
        return self.question.show_region(self.outcome.source_marks[mark])


def place_of(region: Region) -> Place:
    """A region's place. That of a mark which lies just there has also been read in its text."""
    places = [mark.place for mark in (*region.marks.values(), *region.by_models.values())]
    exact = (place for place in places if place.fields["value"] == region.fields["value"])
    return next(exact, None) or places[0].kind.read(region.fields, None)
