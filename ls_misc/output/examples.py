"""The consensus as training examples: images or texts, each with all its regions."""

import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import NamedTuple

from ls_misc.decide.decision import SCORE_DECIMALS
from ls_misc.errors import InputError
from ls_misc.output.selection import Selection
from ls_misc.questions.config.markup import Tag, parse_markup
from ls_misc.questions.options import show_label
from ls_misc.questions.regions.answers import Region, drawings_in, drawn_votes
from ls_misc.questions.regions.question import Regions, drawn_among
from ls_misc.questions.regions.shapes import Shape
from ls_misc.questions.regions.shapes.base import Size
from ls_misc.questions.regions.shapes.image import size_of
from ls_misc.questions.regions.shapes.span import contradicts
from ls_misc.questions.regions.shapes.text import TextSpan
from ls_misc.questions.variables import fill_in, look_up
from ls_misc.records import Json
from ls_misc.records.tasks import TaskId
from ls_misc.run import Run
from ls_misc.wording import listing, plural

# The address of what a shape is drawn on, by the kind of its object tag.
_ADDRESSES = {
    "image": re.compile(r"data:image/|.*\.(jpe?g|png|gif|bmp|webp|tiff?|svg)($|[?#])", re.I),
    "video": re.compile(r"data:video/|.*\.(mp4|m4v|mov|webm|ogv|mkv|avi)($|[?#])", re.I),
}
_CLASS_ID = re.compile(r"[0-9]{1,5}")


class LabelledRegion(NamedTuple):
    """A merged region.

    ``fields`` are those of a result item that say where it is, and ``attributes`` are the answers
    about it, by question.
    """

    labels: Sequence[str]
    fields: Json
    score: float
    attributes: Json

    @property
    def value(self) -> Json:
        value: Json = self.fields["value"]
        return value

    @property
    def size(self) -> Size | None:
        """The size of the image that the region was merged on, if it is known."""
        return size_of(self.fields)


class Example(NamedTuple):
    """A text, or an image by its address. ``content`` is empty if the task's data lacks it.

    An image gets its ``file_name`` from the format that writes it.
    """

    number: int
    task: TaskId
    content: str
    size: Size | None
    regions: Sequence[LabelledRegion]
    file_name: str = ""


@dataclass
class _Drawn:
    """All that was drawn on one image or text."""

    regions: list[LabelledRegion] = field(default_factory=list)
    size: Size | None = None


# The name of an object tag, and the index of the image if it shows several.
_Object = tuple[str, Hashable]


def examples_of(
    selection: Selection, questions: Sequence[Regions], data: Mapping[TaskId, Json], markup: str
) -> list[Example]:
    """Return the images or texts that these questions are on, in order. Some have no region."""
    drawn = _drawings(selection, questions)
    data = {task: fields for task, fields in data.items() if task in drawn}
    if not data:
        raise InputError("The files hold no task data. Export the project again, as JSON.")
    tags, shown = named_tags(markup), {}
    for name, question in {question.to_name: question for question in questions}.items():
        if question.shape == TextSpan(inline=False):
            raise InputError(
                f"The tasks hold only a link to the text of {name}, or its encoding, and nothing "
                "is downloaded. Use --format label-studio.",
                option="--format",
            )
        if name in tags:
            shown[name] = tags[name].get("valuelist") or tags[name].get("value")
        else:
            shown[name] = question.source_variable or "$" + _marked_field(question, data, drawn)
    numbers = count(1)
    return [
        Example(
            next(numbers), task, _content(shown[name], index, fields), found.size, found.regions
        )
        for task, fields in data.items()
        for (name, index), found in drawn[task].items()
    ]


def tasks_by_reason(reasons: Mapping[TaskId, str]) -> list[str]:
    """Return a phrase for each reason, such as "2 tasks with spans that overlap (4, 7)"."""
    tasks = defaultdict(list)
    for task, why in reasons.items():
        tasks[why].append(task)
    return [f"{plural(len(ids), 'task')} with {n} ({listing(ids, 3)})" for n, ids in tasks.items()]


def _drawings(
    selection: Selection, questions: Sequence[Regions]
) -> Mapping[TaskId, Mapping[_Object, _Drawn]]:
    drawn: dict[TaskId, dict[_Object, _Drawn]] = defaultdict(lambda: defaultdict(_Drawn))
    attributes, decision = _attributes(selection), selection.decision
    for question in questions:
        outcome = decision.outcomes[question.name]
        answers = drawings_in(outcome)
        # Even a mark that was voted down, or a model's, tells the size of its image.
        polls = filter(None, [decision.polls.models.get(question.name), outcome.poll])
        sizes = {
            poll.items.names[item]: mark.place.size
            for poll in polls
            for item, vote in zip(poll.items.codes.tolist(), drawn_votes(poll), strict=True)
            for mark in vote
            if mark.place.size
        }
        for at in compress(count(), selection.kept[question.name].tolist()):
            task, index = item = outcome.poll.items.names[at]
            found = drawn[task][question.to_name, index]
            for region in answers[at]:
                labels, score = _labels(question, region), round(region.confidence, SCORE_DECIMALS)
                said = attributes.get(region, {})
                found.regions.append(LabelledRegion(labels, region.fields, score, said))
            # Where annotations differ, the size that the regions were merged in stands.
            merged_in = next((region.size for region in found.regions if region.size), None)
            found.size = merged_in or found.size or sizes.get(item)
    return dict(drawn)


def _attributes(selection: Selection) -> Mapping[Region, Json]:
    """Return the selected answers about each region, by question."""
    attributes: dict[Region, dict[str, object]] = defaultdict(dict)
    for question, outcome, kept in selection.written:
        if question.drawn_by and not question.is_detection:
            answers = zip(outcome.poll.parts(Region), outcome.answers, strict=True)
            for region, answer in compress(answers, kept.tolist()):
                attributes[region][question.name] = question.value(answer)
    return attributes


def _labels(question: Regions, region: Region) -> list[str]:
    """Return the region's labels, or the name of its tool if that has no labels."""
    return [show_label(one) for _, one in region.label] if question.labellers else [question.name]


def _content(value: str, index: Hashable, data: Json) -> str:
    if index is None:
        found = fill_in(value, data)
        return "" if found == value and "$" in value else found
    listed = look_up(f"{value}[{index}]", data)
    return listed if isinstance(listed, str) else ""


def _marked_field(
    question: Regions, data: Mapping[TaskId, Json], drawn: Mapping[TaskId, Mapping[_Object, _Drawn]]
) -> str:
    """Return the one data field that the regions can be on, for files without a config."""
    is_text, address = question.shape.needs_source, _ADDRESSES.get(question.shape.objects[0])
    fields = sorted({name for values in data.values() for name in values})
    if len(fields) == 1 and not is_text:
        return fields[0]
    for task, values in data.items():
        for (name, index), found in drawn[task].items():
            if name == question.to_name and found.regions:
                contents = ((f, _content(f"${f}", index, values)) for f in fields)
                fields = [
                    candidate
                    for candidate, content in contents
                    if (address.match(content) if address else has_spans(content, found.regions))
                ]
    fields = [question.to_name] if question.to_name in fields else fields
    if len(fields) != 1:
        raise InputError(
            f"The files do not say which field of the task data {question.name} was marked on. "
            "Pass the project's --label-config.",
            option="--label-config",
        )
    return fields[0]


def has_spans(text: str, regions: Iterable[LabelledRegion]) -> bool:
    """Whether each span lies in the text, and on the words that it says it does."""
    return all(
        region.value["end"] <= len(text) and not contradicts(region.fields, text)
        for region in regions
    )


def offered_labels(run: Run, shapes: tuple[type[Shape], ...]) -> list[str]:
    """Return the labels of these shapes, by their ``model_index`` or in the config's order."""
    offered, others = _known_labels(run, shapes)
    indices = _numbers(run, shapes, "model_index")
    return sorted([*offered, *others], key=lambda label: indices.get(label, math.inf))


def class_ids(run: Run, shapes: tuple[type[Shape], ...], first: int = 0) -> dict[str, int]:
    """Number every label from ``first``, used or not: by its ``category``, or else by name.

    Categories that begin below ``first`` all move up together.
    """
    offered, others = _known_labels(run, shapes)
    categories = _numbers(run, shapes, "category")
    shift = first - min([first, *categories.values()])
    fixed = {label: number + shift for label, number in categories.items()}
    taken = set(fixed.values())
    if len(taken) < len(fixed):
        raise InputError(
            f"Two of the labels {listing(fixed)} have the same category in the labeling config. "
            "Give each a number of its own."
        )
    if others or not run.label_config:
        run.decision.polls.ledger.warn(
            "Class ids follow the labels that were used, so a later export may number them "
            "differently. A labeling config that lists all labels keeps them fixed."
        )
    free = (number for number in count(first) if number not in taken)
    ids = fixed | dict(zip(sorted({*offered, *others} - fixed.keys()), free, strict=False))
    return dict(sorted(ids.items(), key=lambda pair: pair[1]))


def _questions(run: Run, shapes: tuple[type[Shape], ...]) -> list[Regions]:
    return [q for q in drawn_among(run.decision.polls.questions) if isinstance(q.shape, shapes)]


def _known_labels(run: Run, shapes: tuple[type[Shape], ...]) -> tuple[list[str], list[str]]:
    """Return the labels that are offered for these shapes, and then any others that were used."""
    offered, used = list[str](), set[str]()
    for question in _questions(run, shapes):
        options = (option for labels in question.label_sets for option in labels.options)
        offered += map(show_label, options) if question.labellers else [question.name]
        outcome = run.decision.outcomes.get(question.name)
        drawings = drawings_in(outcome) if outcome else []
        used.update(n for found in drawings for one in found for n in _labels(question, one))
    return list(dict.fromkeys(offered)), sorted(used.difference(offered))


def _numbers(run: Run, shapes: tuple[type[Shape], ...], attribute: str) -> dict[str, int]:
    """Return the number that the labeling config gives to some labels, under this attribute."""
    tags = named_tags(run.label_config)
    controls = (tags[n] for q in _questions(run, shapes) for n in q.controls if n in tags)
    return {
        tag.get("alias") or tag.get("value"): int(tag.get(attribute))
        for control in controls
        for tag in _walk(control)
        if _CLASS_ID.fullmatch(tag.get(attribute))
    }


def all_tags(markup: str) -> list[Tag]:
    """Return the tags of a labeling config in their order, or none if there is no config."""
    return list(_walk(parse_markup(markup))) if markup else []


def named_tags(markup: str) -> dict[str, Tag]:
    return {tag.get("name"): tag for tag in reversed(all_tags(markup))}


def _walk(tag: Tag) -> Iterator[Tag]:
    yield tag
    for child in tag.children:
        yield from _walk(child)
