"""Find the questions in a labeling config.

Label Studio's own parsed config leaves out most of what matters here, so we read the XML, the way
its editor does: names of tags and attributes in any case, and no complaint about what is unknown.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ls_misc.questions.base import Condition, Question
from ls_misc.questions.config.markup import Tag, parse_markup
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.number import Number, usable_number
from ls_misc.questions.kinds.pairwise import Pairwise
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.selection import Selection
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.questions.options import Menu, Option
from ls_misc.questions.variables import field_of
from ls_misc.records.tasks import parse_number

SUPPORTED = ("Choices", "Taxonomy", "Rating", "Number", "Pairwise")
_KINDS = {name.lower() for name in SUPPORTED}
# The editor ignores visibleWhen on any other tag.
_CAN_HIDE = {"view", "choices", "taxonomy"}


@dataclass(frozen=True)
class LabelConfig:
    """The questions that we aggregate, and the other controls: name -> what it is.

    An ``inferred`` config was worked out from annotations, so its options are in no real order.
    """

    questions: Sequence[Question]
    not_aggregated: Mapping[str, str] = field(default_factory=dict)
    inferred: bool = False

    @property
    def data_fields(self) -> set[str]:
        """The fields of a task's data that reading its answers needs."""
        variables = (v for q in self.questions for v in (*q.variables, q.item_list))
        return {field_of(variable) for variable in variables if variable}

    def without(self, lost: Mapping[str, str]) -> LabelConfig:
        """The config without the questions that a format cannot hold: name -> why."""
        questions = [
            replace(q, conditions=[c for c in q.conditions if not lost.keys() & set(c.parents)])
            for q in self.questions
            if q.name not in lost
        ]
        return replace(self, questions=questions, not_aggregated={**self.not_aggregated, **lost})


class _Placed(NamedTuple):
    tag: Tag
    around: Sequence[Tag]


def parse_config(xml: str) -> LabelConfig:
    """Raises ``InputError`` if the XML is not valid or is past a limit."""
    named: dict[str, _Placed] = {}
    for placed in _walk(parse_markup(xml)):
        if name := placed.tag.get("name"):
            named.setdefault(name, placed)
    controls = {name: placed for name, placed in named.items() if placed.tag.get("toname")}
    others = {name: what for name, placed in controls.items() if (what := _unsupported(placed))}
    questions = [_question(c.tag, named) for name, c in controls.items() if name not in others]
    selections = {q.name: q for q in questions if isinstance(q, Selection)}
    return LabelConfig(
        [replace(q, conditions=_conditions(controls[q.name], selections)) for q in questions],
        others,
    )


def _walk(tag: Tag, around: Sequence[Tag] = ()) -> Iterator[_Placed]:
    yield _Placed(tag, around)
    inside = (*around, tag)
    for child in tag.children:
        if child.kind != "choice":
            yield from _walk(child, inside)


def _unsupported(control: _Placed) -> str | None:
    """What to call a control that we do not aggregate."""
    tag = control.tag
    if tag.kind not in _KINDS:
        return tag.title
    if tag.is_set("perregion") or tag.is_set("labeling"):
        return f"{tag.title} per region"
    if any(outer.kind == "repeater" for outer in control.around):
        return f"{tag.title} in a Repeater"
    return None


def _question(tag: Tag, named: Mapping[str, _Placed]) -> Question:
    # Pairwise names two objects. The editor stores the control's own name instead, which bulk
    # import refuses. Both accept the first object's.
    to_name = tag.get("toname").split(",")[0].strip()
    common: dict[str, Any] = {"name": tag.get("name"), "to_name": to_name}
    if tag.kind == "pairwise":
        return Pairwise(**common)
    if tag.is_set("peritem"):
        item_list = named[to_name].tag.get("valuelist") if to_name in named else ""
        common |= {"per_item": True, "item_list": item_list}
    if tag.kind == "rating":
        return Rating(**common, highest=parse_number(tag.get("maxrating")) or Rating.highest)
    if tag.kind == "number":
        lowest, highest, step = (usable_number(tag.get(key)) for key in ("min", "max", "step"))
        return Number(**common, lowest=lowest, highest=highest, step=step)
    return _selection(tag, common)


def _selection(tag: Tag, common: Mapping[str, Any]) -> Selection:
    nested = tag.kind == "taxonomy" or tag.is_set("allownested")
    menu = Menu(_options(tag), tag.get("value"))
    titles = menu.labels({}, nested=nested)
    fields: dict[str, Any] = {**common, "options": list(titles), "titles": titles, "nested": nested}
    if remote := bool(tag.get("apiurl")):
        menu = Menu()
    fields["menu"] = menu if menu.variables else None
    if tag.kind == "taxonomy":
        max_paths = max(int(parse_number(tag.get("maxusages")) or 0), 0) or None
        return Taxonomy(**fields, max_paths=max_paths, remote=remote)
    return MultipleChoice(**fields) if tag.get("choice") == "multiple" else SingleChoice(**fields)


def _options(tag: Tag) -> list[Option]:
    options = []
    for child in tag.children:
        if child.kind == "choice":
            value = child.text or child.get("value")
            options.append(Option(value, child.get("alias") or None, _options(child)))
        else:  # Options may be laid out in views.
            options += _options(child)
    return options


def _conditions(control: _Placed, selections: Mapping[str, Selection]) -> list[Condition]:
    """The conditions on a control and on the views around it that an annotation can settle.

    Those on regions cannot be, as an annotation does not tell which region was selected when.
    """
    conditions = []
    for tag in (*control.around, control.tag):
        when, parent = tag.get("visiblewhen"), tag.get("whentagname")
        values = frozenset(filter(None, tag.get("whenchoicevalue").split(",")))
        on_choice = when in ("choice-selected", "choice-unselected") or (values and not when)
        if tag.kind not in _CAN_HIDE or not on_choice:
            continue
        candidates = [parent] if parent and when else list(selections)
        if when and not parent:  # The editor then looks for any tick in any Choices.
            candidates = [n for n in candidates if not isinstance(selections[n], Taxonomy)]
            values = frozenset()
        parents = [n for n in candidates if n in selections and n != control.tag.get("name")]
        if parents:
            conditions.append(Condition(parents, values, negated=when == "choice-unselected"))
    return conditions
