"""Work out the questions from the annotations, for an export that comes without its config."""

from __future__ import annotations

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ls_misc.errors import TooLargeError
from ls_misc.questions.base import Question, UnusableAnswerError, ValueQuestion
from ls_misc.questions.config.label_config import LabelConfig, relations_among, with_tools_joined
from ls_misc.questions.config.markup import MAX_CONTROLS
from ls_misc.questions.kinds.date import Date
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.number import Number
from ls_misc.questions.kinds.option_question import parse_labels
from ls_misc.questions.kinds.pairwise import Pairwise
from ls_misc.questions.kinds.ranking import Ranker
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.questions.kinds.text import Text
from ls_misc.questions.notes import with_roles
from ls_misc.questions.options import Label, Path, as_path, is_one_branch
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.questions.regions.question import Labeller, Regions, by_region
from ls_misc.questions.regions.shapes import Shape, shape_of
from ls_misc.questions.regions.shapes.span import contradicts, text_of
from ls_misc.records import Json
from ls_misc.records.items import ANSWER_KEYS, UNSORTED, answer_key, is_region, is_text
from ls_misc.records.tasks import CACHED_RESULTS, Result, Task

# This many of a control's spans tell which field of the tasks' data they were marked in.
_SPANS_TRIED = 50


@dataclass
class _Control:
    """What the results of one control have in common."""

    kinds: set[str] = field(default_factory=set)
    to_names: set[str] = field(default_factory=set)
    paths: set[Path] = field(default_factory=set)
    shapes: set[Shape] = field(default_factory=set)
    buckets: dict[str, None] = field(default_factory=dict)
    labels_seen: set[str] = field(default_factory=set)
    per_item: bool = False
    per_region: bool = False
    nested: bool = False
    multiple: bool = False
    n_spans: int = 0
    n_spans_in: Counter[str] = field(default_factory=Counter)
    n_spans_past: Counter[str] = field(default_factory=Counter)

    def see(self, item: Json, *, draws: bool) -> None:
        """Note what an item shows of its control.

        ``draws`` says that no earlier item of the result has placed this item's region.
        """
        kind = str(item.get("type"))
        self.kinds.add(kind)
        self.to_names.add(str(item.get("to_name", "")))
        self.per_item |= item.get("item_index") is not None
        is_placed = is_region(item)
        self.per_region |= is_placed or "region" in item
        # A taxonomy may draw its region, or be asked of one that another control drew.
        if (
            is_placed
            and not is_text(item)
            and (draws or kind != "taxonomy")
            and (shape := shape_of(item))
        ):
            self.shapes.add(shape)
        if (key := answer_key(kind)) in ("choices", "taxonomy") or key.endswith("labels"):
            self._see_labels(item.get("value", {}).get(key))
        if isinstance(ranking := item.get("value", {}).get("ranker"), dict):
            self.buckets |= dict.fromkeys(ranking)

    def see_span(self, item: Json, data: Json) -> None:
        """Note which fields of a task's data hold a span's saved text at its offsets."""
        if self.n_spans >= _SPANS_TRIED or not (data and is_region(item)):
            return
        if text_of(item["value"]) and isinstance(item["value"].get("start"), int):
            self.n_spans += 1
            for name, text in data.items():
                if isinstance(text, str):
                    self.n_spans_in[name] += not contradicts(item, text, may_move=True)
                    self.n_spans_past[name] += item["value"]["start"] >= len(text)

    @property
    def source_variable(self) -> str:
        """The variable of the field that the most spans fit, unless that leaves a doubt.

        A field that ends before most spans begin is at best the start of the text, as a title is.
        """
        n_fitting = {
            name: count
            for name, count in self.n_spans_in.items()
            if count and 2 * self.n_spans_past[name] <= self.n_spans
        }
        best = [name for name, count in n_fitting.items() if count == max(n_fitting.values())]
        if self.to_name in best:
            return f"${self.to_name}"
        return f"${best[0]}" if len(best) == 1 else ""

    def _see_labels(self, raw: Any) -> None:
        if (text := repr(raw)) in self.labels_seen:
            return
        if len(self.labels_seen) < CACHED_RESULTS:
            self.labels_seen.add(text)
        try:
            paths = [as_path(label) for label in parse_labels(raw, nested=True)]
        except UnusableAnswerError:
            return  # It is reported when the votes are collected.
        self.paths.update(paths)
        self.nested |= any(isinstance(entry, list) for entry in raw)
        self.multiple |= bool(paths) and not is_one_branch(paths)

    @property
    def to_name(self) -> str:
        return min(self.to_names - {""}, default="")

    @property
    def options(self) -> list[Label]:
        return [path if self.nested else path[0] for path in sorted(self.paths)]

    def question(self, name: str) -> ValueQuestion | None:
        common: dict[str, Any] = {"name": name, "to_name": self.to_name, "per_item": self.per_item}
        if "choices" in self.kinds:
            kind = MultipleChoice if self.multiple else SingleChoice
            return kind(**common, options=self.options, nested=self.nested)
        if "taxonomy" in self.kinds:
            return Taxonomy(**common, options=sorted(self.paths))
        if "rating" in self.kinds:
            return Rating(**common, highest=math.inf)
        if "number" in self.kinds:
            return Number(**common)
        if "ranker" in self.kinds:
            return Ranker(**common, buckets=[b for b in self.buckets if b not in (name, UNSORTED)])
        kinds = (Pairwise, Text, Date)
        return next((kind(**common) for kind in kinds if kind.result_type in self.kinds), None)

    def labeller(self, name: str) -> Labeller:
        options = MultipleChoice(name=name, options=self.options, nested=self.nested)
        return Labeller(answer_key(min(self.kinds)), options)

    @property
    def title(self) -> str:
        is_answer = self.per_region and not self.kinds.isdisjoint(ANSWER_KEYS)
        return ", ".join(sorted(self.kinds)) + (" per region" if is_answer else "")


def _regions(name: str, controls: Mapping[str, _Control]) -> Regions:
    control = controls[name]
    kind = min(control.kinds)
    labellers = [name] if kind.endswith("labels") or kind == "taxonomy" else []
    if answer_key(kind) != kind and control.paths:
        labellers = [name]
    on_object = (n for n, other in controls.items() if other.to_name == control.to_name)
    labellers += [
        n for n in on_object if controls[n].kinds == {"labels"} and not controls[n].shapes
    ]
    return Regions(
        name=name,
        to_name=control.to_name,
        per_item=control.per_item,
        # A segment whose ends are whole seconds looks like a span of text.
        shape=min(control.shapes, key=lambda shape: (shape.noun == "span", repr(shape))),
        result_type=kind,
        source_variable=control.source_variable,
        labellers={n: controls[n].labeller(n) for n in labellers},
    )


def _questions(controls: Mapping[str, _Control]) -> list[Question]:
    drawn = with_tools_joined(
        _regions(name, controls) for name in controls if controls[name].shapes
    )
    questions: list[Question] = []
    per_region = []
    for name, control in controls.items():
        on_object = [n for n, question in drawn.items() if question.to_name == control.to_name]
        if name in drawn:
            questions.append(drawn[name])
        elif (asked := control.question(name)) and not control.per_region:
            questions.append(asked)
        elif asked and on_object:
            common: dict[str, Any] = {"to_name": asked.to_name, "per_item": asked.per_item}
            per_region.append(PerRegion(name=name, drawn_by=on_object, asked=asked, **common))
    questions += per_region
    return [*questions, *relations_among(questions, None)]


def answers_too_many_controls(result: Result) -> bool:
    """Whether one annotation alone is past the limit on a config's controls."""
    return (
        len(result) > MAX_CONTROLS
        and len({str(item.get("from_name")) for item in result}) > MAX_CONTROLS
    )


class Inference:
    """Infers a config from the tasks that pass through it."""

    def __init__(self) -> None:
        self._controls: dict[str, _Control] = defaultdict(_Control)
        # Equal results are one object. Holding on to it keeps its id from being used again.
        self._seen: dict[int, Result] = {}

    def watch(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Yield each task, after noting what its annotations show of their controls."""
        for task in tasks:
            for annotation in task.annotations:
                if not (annotation.cancelled or id(annotation.result) in self._seen):
                    self._see(annotation.result, task.data)
            yield task

    def _see(self, result: Result, data: Json) -> None:
        if answers_too_many_controls(result):
            return
        if len(self._seen) >= CACHED_RESULTS:
            self._seen.clear()
        self._seen[id(result)] = result
        for group in by_region(result).values():
            for item in group:
                if isinstance(name := item.get("from_name"), str):
                    self._controls[name].see(item, draws=item is group[0])
                    self._controls[name].see_span(item, data)
        if len(self._controls) > MAX_CONTROLS:
            raise TooLargeError(
                f"The annotations answer more than {MAX_CONTROLS:,} controls, which is the "
                "limit. Check that the files are of one project."
            )

    def config_after(self, tasks: Iterable[Task] = ()) -> LabelConfig:
        """The config that these tasks and all earlier ones imply."""
        deque(self.watch(tasks), maxlen=0)
        controls = dict(sorted(self._controls.items()))
        questions = _questions(controls)
        read = LabelConfig(questions).controls
        others = {name: control.title for name, control in controls.items() if name not in read}
        return LabelConfig(with_roles(questions, others), others, inferred=True)


def infer_config(tasks: Iterable[Task]) -> LabelConfig:
    """The config that the annotations imply, with its questions in order of name.

    A choice is multiple if anyone ticked several options. Conditions cannot be inferred.
    """
    return Inference().config_after(tasks)
