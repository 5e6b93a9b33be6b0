"""A control that draws regions: spans, time segments, boxes and the other shapes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, compress
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from ls_misc.engine.data import BoolArray
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome, ResultRow
from ls_misc.polls.poll import Poll
from ls_misc.polls.suspect_spans import by_task
from ls_misc.questions.base import Question, UnusableAnswerError
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.options import Label, as_path, show_label
from ls_misc.questions.regions.answers import (
    Drawing,
    Mark,
    Naming,
    Region,
    RegionOutcome,
    as_region_outcome,
    drawings_in,
)
from ls_misc.questions.regions.shapes import Shape
from ls_misc.questions.similarity import (
    Similarity,
    Title,
    added_and_missed,
    swapped,
)
from ls_misc.questions.variables import shown_value, variables_in
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId

if TYPE_CHECKING:
    from ls_misc.engine.regions.geometry.base import Geometry
    from ls_misc.questions.regions.tagged import TaggedTexts

# Begins the key of an item that has no id. The editor cuts an id off at this character.
NO_ID = "#"
_DECIMALS = 4
G = TypeVar("G", bound=Mark | Region)
T = TypeVar("T", bound=Mark | Region)


@dataclass(frozen=True)
class Labeller:
    """A control that labels regions. Its items have this ``type``, and their labels under it."""

    type: str
    options: OptionQuestion
    # Most marks repeat one of a few labels, so each stored value is read once.
    _namings: dict[object, Naming] = field(default_factory=dict, init=False, compare=False)

    def on_task(self, data: Json) -> Labeller:
        options = self.options.on_task(data)
        return self if options is self.options else Labeller(self.type, options)

    def read(self, item: Json) -> Naming:
        """The labels in one of this control's items."""
        value = item.get("value")
        raw = value.get(self.type) if isinstance(value, dict) else None
        if (key := (item["from_name"], repr(raw))) not in self._namings:
            labels = self.options.read_value(raw) or ()
            self._namings[key] = _naming((item["from_name"], label) for label in labels)
        return self._namings[key]


@dataclass(frozen=True, kw_only=True)
class Regions(Question[Drawing[Mark], Drawing[Region]]):
    """An answer is a drawing, and the empty one is a vote for "nothing here".

    Attributes
    ----------
    result_type
        That of the items that draw a region.
    labellers
        By name: the control itself, unless it is a bare shape, and each ``Labels`` on its image.
    tools
        Other, bare controls that draw the same shape. Their regions are written as this one's.
    source_variable, source
        The object's ``value``, such as ``$text``, if the shape can use it, and that on one task.
    """

    is_drawn = is_detection = True

    shape: Shape
    result_type: str
    labellers: Mapping[str, Labeller] = field(default_factory=dict)
    tools: Sequence[str] = ()
    source_variable: str = ""
    source: object = None

    @property
    def controls(self) -> Sequence[str]:
        return list(dict.fromkeys([self.name, *self.tools, *self.labellers]))

    @property
    def label_sets(self) -> Sequence[OptionQuestion]:
        return [labeller.options for labeller in self.labellers.values()]

    @property
    def variables(self) -> Sequence[str]:
        listed = (variable for options in self.label_sets for variable in options.variables)
        return [*variables_in(self.source_variable), *listed]

    def on_task(self, data: Json) -> Regions:
        labellers = {name: one.on_task(data) for name, one in self.labellers.items()}
        return replace(self, labellers=labellers, source=shown_value(self.source_variable, data))

    def read(self, items: Sequence[Json]) -> Drawing[Mark]:
        regions: dict[object, Mark] = {}
        errors, drawing = [], {self.name, *self.tools}
        for key, group in by_region(items).items():
            for drawn in group:
                if drawn["from_name"] in drawing:
                    break
            else:
                continue
            try:
                place = self.shape.read(drawn, self.source)
            except UnusableAnswerError as error:
                errors.append(error)
                continue
            label = self._read_label(group, errors)
            # A double click draws the same region twice.
            spelling = place.stored, place.size, place.layer, label
            if regions.setdefault(spelling, Mark(key, place, label)).id != key:
                errors.append(UnusableAnswerError("repeated region"))
        if errors:
            # Whoever drew only what cannot be read has not said "nothing here".
            raise UnusableAnswerError.in_parts(errors, Drawing(regions.values()) or None)
        return Drawing(regions.values())

    def _read_label(
        self, items: Sequence[Json], errors: list[UnusableAnswerError]
    ) -> Naming | None:
        """A mark's labels, or ``None`` if one cannot be counted. That adds to ``errors``."""
        found: Naming = ()
        for item in items:
            if labeller := self.labellers.get(item["from_name"]):
                try:
                    labels = labeller.read(item)
                except UnusableAnswerError as error:
                    errors.append(error)
                    return None  # The mark still shows that something is there.
                found = _naming(found + labels) if found else labels
        return found

    def too_large(self, poll: Poll[Drawing[Mark]]) -> dict[TaskId, str]:
        from ls_misc.questions.regions.drawings import crowded_tasks

        return crowded_tasks(poll, self.shape)

    def decide(self, poll: Poll[Drawing[Mark]], fitter: Fitter) -> RegionOutcome:
        from ls_misc.questions.regions.drawings import decide_drawings

        return decide_drawings(self.name, poll, fitter, self.shape, show_naming)

    def revise(self, outcome: RegionOutcome, fitter: Fitter, tagged: TaggedTexts) -> RegionOutcome:
        """Decide spans again, with ``tagged`` to help choose among those that differ."""
        from ls_misc.questions.regions.drawings import revise_drawings

        return revise_drawings(self.name, outcome, fitter, self.shape, show_naming, tagged)

    def scores(self, outcome: Outcome, wanted: BoolArray) -> dict[TaskId, float]:
        """Each task's confidence, times the score of its most suspect span.

        An expected F1 alone would hide one likely mistake among many spans.
        """
        scores = super().scores(outcome, wanted)
        for task, (worst, *_) in by_task(outcome.suspect_spans).items():
            if task in scores:
                scores[task] *= worst.score
        return scores

    def geometry(self, outcome: Outcome) -> Geometry:
        """How shapes compare, with what was learnt from the votes, such as the spread of clicks."""
        return as_region_outcome(outcome).geometry

    def pair_off(
        self,
        outcome: Outcome,
        given: Sequence[Drawing[G]],
        true: Sequence[Drawing[T]],
        *,
        by_label: bool,
    ) -> list[list[tuple[G, T]]]:
        """For each pair of drawings, merged or not, the pairs of their regions that match."""
        from ls_misc.questions.regions.drawings import pair_off

        return pair_off(given, true, self.shape, self.geometry(outcome), by_label=by_label)

    def compare(
        self, outcome: Outcome, given: Sequence[Drawing], true: Sequence[Drawing]
    ) -> Similarity:
        matches = self.pair_off(outcome, given, true, by_label=True)
        return Similarity.f1(given, true, list(map(len, matches)))

    def describe_score(self, outcome: Outcome) -> str:
        return f"the F1 of regions, which match with the same label and {self.shape.match}"

    def mistakes(
        self, outcome: Outcome, given: Sequence[Drawing], true: Sequence[Drawing], title: Title
    ) -> Iterator[str]:
        def label_of(region: Mark | Region) -> str:
            if region.label is None:
                return "an unknown label"
            return title(show_naming(region.label)) or "region"

        right = self.pair_off(outcome, given, true, by_label=True)
        given, true = _unmatched(given, right), _unmatched(true, right)
        mislabelled = self.pair_off(outcome, given, true, by_label=False)
        for one, truth in chain.from_iterable(mislabelled):
            yield swapped(label_of(one), label_of(truth))
        given, true = _unmatched(given, mislabelled), _unmatched(true, mislabelled)
        for added, missed in zip(given, true, strict=True):
            yield from added_and_missed(list(map(label_of, added)), list(map(label_of, missed)))

    def write(self, answer: Drawing[Region], part: object) -> list[Json]:
        return [item for region in answer for item in self._write(region)]

    def _write(self, region: Region) -> Iterator[Json]:
        """The result items of one region: its shape, and one for each other labelling control."""
        for control in self.controls:
            labeller = self.labellers.get(control)
            labels = [label for name, label in region.label if name == control]
            label_value = (
                {labeller.type: labeller.options.write_value(labels) or []} if labeller else {}
            )
            if control == self.name:
                item = region.item(control, self.to_name, self.result_type, label_value)
                yield {**item, "score": round(region.confidence, _DECIMALS)}
            elif labeller and labels:
                yield region.item(control, self.to_name, labeller.type, label_value)

    def show(self, answer: Drawing) -> str:
        return "; ".join(map(self.show_region, answer))

    def value(self, answer: Drawing[Region]) -> list[Json]:
        """A record for each region, with its place in Label Studio's own terms."""
        return [
            {
                "id": region.id,
                "labels": [show_label(label) for _, label in region.label],
                **region.fields["value"],
                **{key: size for key, size in region.fields.items() if key.startswith("original_")},
                "confidence": round(region.confidence, _DECIMALS),
                "marks": len(region.marks),
            }
            for region in answer
        ]

    def classes(self, poll: Poll) -> Sequence[str]:
        return [label for options in self.label_sets for label in options.classes(poll)]

    def labels_of(self, answer: Drawing) -> Sequence[str]:
        return [show_naming(region.label or ()) for region in answer]

    def texts_of(self, answer: Drawing, title: Title) -> Sequence[str]:
        namings = (region.label or () for region in answer)
        return ["; ".join(title(show_label(option)) for _, option in one) for one in namings]

    def show_region(self, region: Mark | Region) -> str:
        """One annotator's mark or a region of the consensus, as text."""
        place = region.place if isinstance(region, Mark) else self.shape.read(region.fields, None)
        return f"{show_naming(region.label or ())} {self.shape.show(place)}".strip()

    def rows(self, outcome: Outcome, wanted: BoolArray) -> Iterator[ResultRow]:
        """A row for each region, and one without a region where the consensus is "nothing here"."""
        poll, labels = outcome.poll, as_region_outcome(outcome).labels
        labelled = labels.poll.parts(Region) if labels else []
        places = {region.identity: at for at, region in enumerate(labelled)}
        confidences, people = outcome.confidence.tolist(), poll.people_per_item.tolist()
        show = cache(show_naming)
        for index in np.flatnonzero(wanted).tolist():
            task, part = poll.items.names[index]
            drawing, votes, overall = outcome.answers[index], people[index], outcome.status[index]
            if not drawing:
                yield ResultRow(task, self.name, "", confidences[index], votes, overall, part, {})
            for region in drawing or ():
                status, label, odds = overall, show(region.label), None
                if labels and (at := places.get(region.identity)) is not None:
                    odds = labels.probabilities_on(at, _certainty)
                    if labels.split[at] and status == "consensus":
                        status = "split"
                odds = odds or _certainty(region.label)
                where = region.id, len(region.marks), region.fields["value"]
                yield ResultRow(
                    task, self.name, label, region.confidence, votes, status, part, odds, *where
                )

    def n_rows(self, outcome: Outcome, wanted: BoolArray) -> int:
        return sum(max(len(drawing), 1) for drawing in compress(drawings_in(outcome), wanted))


def drawn_among(questions: Iterable[Question]) -> list[Regions]:
    """The questions that draw regions, for code that works on their shapes."""
    return [question for question in questions if isinstance(question, Regions)]


def describe(region: Region, title: Title = str) -> str:
    """A region of the consensus as text, for those who do not know its question."""
    shape = next(iter(region.marks.values())).place.kind
    place = shape.show(shape.read(region.fields, None))
    return f"{title(show_naming(region.label))} {place}".strip()


def by_region(items: Sequence[Json]) -> dict[str, list[Json]]:
    """The items that share an id. One without an id is a region of its own, as in the editor."""
    groups: dict[str, list[Json]] = {}
    for position, item in enumerate(items):
        groups.setdefault(str(item.get("id") or f"{NO_ID}{position}"), []).append(item)
    return groups


def show_naming(label: Naming) -> str:
    """A region's labels as text."""
    return "; ".join(show_label(name) for _, name in label)


def _naming(labels: Iterable[tuple[str, Label]]) -> Naming:
    return tuple(sorted(set(labels), key=lambda pair: (pair[0], as_path(pair[1]))))


def _certainty(label: Naming) -> Mapping[str, float]:
    return {show_naming(label): 1.0} if label else {}


def _unmatched(
    drawings: Sequence[Drawing], matches: Sequence[Sequence[tuple[object, object]]]
) -> list[Drawing]:
    """Each drawing without the regions that are in its matches."""
    taken = ({id(region) for match in found for region in match} for found in matches)
    return [
        Drawing(region for region in drawing if id(region) not in ids)
        for drawing, ids in zip(drawings, taken, strict=True)
    ]
