"""The consensus as training examples: images or texts, each with all its regions."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress, count
from typing import NamedTuple

from ls_misc.decide.decision import Decision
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
from ls_misc.wording import listing

_IMAGE = re.compile(r"data:image/|.*\.(jpe?g|png|gif|bmp|webp|tiff?|svg)($|[?#])", re.IGNORECASE)
_CLASS_ID = re.compile(r"[0-9]{1,5}")


class LabelledRegion(NamedTuple):
    """A merged region. ``fields`` are those of a result item that say where it is."""

    labels: Sequence[str]
    fields: Json

    @property
    def value(self) -> Json:
        value: Json = self.fields["value"]
        return value

    @property
    def size(self) -> Size | None:
        """The size of the image that the region was merged on, if it is known."""
        return size_of(self.fields)


class Example(NamedTuple):
    """A text, or an image by its address. ``content`` is empty if the task's data lacks it."""

    number: int
    task: TaskId
    content: str
    size: Size | None
    regions: Sequence[LabelledRegion]


@dataclass
class _Drawn:
    """All that was drawn on one image or text."""

    regions: list[LabelledRegion] = field(default_factory=list)
    size: Size | None = None


# The name of an object tag, and the index of the image if it shows several.
_Object = tuple[str, Hashable]


def examples_of(run: Run, selection: Selection) -> list[Example]:
    """Return the selected tasks' images or texts, in order. Some have no region on them."""
    decision, markup = run.decision, run.label_config
    drawn = _drawings(decision)
    data = {
        task: fields
        for task, fields in run.task_data()
        if task in selection.tasks and task in drawn
    }
    if not data:
        raise InputError("The files hold no task data. Export the project again, as JSON.")
    shown = {n: tag.get("valuelist") or tag.get("value") for n, tag in _named_tags(markup).items()}
    questions = {q.to_name: q for q in drawn_among(q for q, _ in decision)}
    for name, question in questions.items():
        if question.shape == TextSpan(inline=False):
            raise InputError(
                f"The tasks hold only a link to the text of {name}, or its encoding, and nothing "
                "is downloaded. Use --format label-studio.",
                option="--format",
            )
        if not markup:
            shown[name] = "$" + _marked_field(question, data, drawn)
    numbers = count(1)
    return [
        Example(
            next(numbers), task, _content(shown[name], index, fields), found.size, found.regions
        )
        for task, fields in data.items()
        for (name, index), found in drawn[task].items()
    ]


def _drawings(decision: Decision) -> Mapping[TaskId, Mapping[_Object, _Drawn]]:
    drawn: dict[TaskId, dict[_Object, _Drawn]] = defaultdict(lambda: defaultdict(_Drawn))
    for question in drawn_among(question for question, _ in decision):
        outcome = decision.outcomes[question.name]
        poll, backed = outcome.poll, decision.backed(outcome).tolist()
        answers = drawings_in(outcome)
        # Even a mark that was voted down tells the size of its image.
        sizes = {
            item: mark.place.size
            for item, vote in zip(poll.items.codes.tolist(), drawn_votes(poll), strict=True)
            for mark in vote
            if mark.place.size
        }
        for at in compress(count(), backed):
            task, index = poll.items.names[at]
            found = drawn[task][question.to_name, index]
            found.regions += [
                LabelledRegion(_labels(question, one), one.fields) for one in answers[at]
            ]
            found.size = found.size or sizes.get(at)
    return dict(drawn)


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
    is_text = question.shape.needs_source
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
                    if (has_spans(content, found.regions) if is_text else _IMAGE.match(content))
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


def class_ids(decision: Decision, shapes: tuple[type[Shape], ...], markup: str) -> dict[str, int]:
    """Number every label, used or not: by its ``category``, or else in order of name."""
    offered, used = set[str](), set[str]()
    fixed: dict[str, int] = {}
    tags = _named_tags(markup)
    for question in drawn_among(decision.polls.questions):
        if not isinstance(question.shape, shapes):
            continue
        if not question.labellers:
            offered.add(question.name)
        for name, labeller in question.labellers.items():
            offered.update(map(show_label, labeller.options.options))
            for tag in _walk(tags[name]) if name in tags else ():
                if _CLASS_ID.fullmatch(tag.get("category")):
                    fixed[tag.get("alias") or tag.get("value")] = int(tag.get("category"))
        outcome = decision.outcomes.get(question.name)
        drawings = drawings_in(outcome) if outcome else []
        used.update(n for found in drawings for one in found for n in _labels(question, one))
    taken = set(fixed.values())
    if len(taken) < len(fixed):
        raise InputError(
            f"Two of the labels {listing(fixed)} have the same category in the labeling config. "
            "Give each a number of its own."
        )
    if TextSpan not in shapes and (not markup or used - offered):
        decision.polls.ledger.warn(
            "Class ids follow the labels that were used, so a later export may number them "
            "differently. A labeling config that lists all labels keeps them fixed."
        )
    free = (number for number in count() if number not in taken)
    ids = fixed | dict(zip(sorted((offered | used) - fixed.keys()), free, strict=False))
    return dict(sorted(ids.items(), key=lambda pair: pair[1]))


def _named_tags(markup: str) -> dict[str, Tag]:
    tags = list(_walk(parse_markup(markup))) if markup else []
    return {tag.get("name"): tag for tag in reversed(tags)}


def _walk(tag: Tag) -> Iterator[Tag]:
    yield tag
    for child in tag.children:
        yield from _walk(child)
