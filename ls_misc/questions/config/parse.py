"""Find the questions in a labeling config.

Label Studio's own parsed config leaves out most of what matters here, so we read the XML, the way
its editor does: names of tags and attributes in any case, and no complaint about what is unknown.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ls_misc.questions.base import Condition, Question, ValueQuestion
from ls_misc.questions.config.label_config import LabelConfig, relations_among, with_tools_joined
from ls_misc.questions.config.markup import Tag, parse_markup
from ls_misc.questions.config.repeater import unfold
from ls_misc.questions.config.shown import Shown
from ls_misc.questions.kinds.date import Date
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.number import Number, usable_number
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.kinds.pairwise import Pairwise
from ls_misc.questions.kinds.ranking import Ranker
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.kinds.taxonomy import Taxonomy
from ls_misc.questions.kinds.text import Text
from ls_misc.questions.notes import with_roles
from ls_misc.questions.options import Menu, Option, as_path
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.questions.regions.question import Labeller, Regions
from ls_misc.questions.regions.shapes import shape_for
from ls_misc.records.items import answer_key
from ls_misc.records.parse import parse_number

_VALUE_TAGS = {
    "choices",
    "taxonomy",
    "rating",
    "number",
    "pairwise",
    "textarea",
    "ranker",
    "datetime",
}
_OPTION_TAGS = {"choice", "label", "relation"}
# The editor ignores visibleWhen on any other tag.
_CAN_HIDE = {"view", "choices", "taxonomy"}


class _Located(NamedTuple):
    """A tag, and the tags ``around`` it, from the outermost."""

    tag: Tag
    around: Sequence[Tag]


def parse_config(xml: str) -> LabelConfig:
    """Read the questions. Raises ``InputError`` if the XML is not valid or is past a limit."""
    return _config(parse_markup(xml), ())


def _config(root: Tag, names: Collection[str]) -> LabelConfig:
    """The config, with the repetitions that the controls of these ``names`` are in."""
    tags = list(_walk(root))
    if is_repeated := any(located.tag.kind == "repeater" for located in tags):
        tags = list(_walk(unfold(root, names)))
    _share_stores([located.tag for located in tags if located.tag.kind == "taxonomy"])
    named: dict[str, _Located] = {}
    for located in tags:
        if name := located.tag.get("name"):
            named.setdefault(name, located)
    controls = {name: located for name, located in named.items() if located.tag.get("toname")}
    plain = {name: located.tag for name, located in controls.items()}
    drawn = with_tools_joined(_regions(tag, named, plain.values()) for tag in plain.values())
    values = {
        name: _question(tag, named)
        for name, tag in plain.items()
        if tag.kind in _VALUE_TAGS and not tag.is_set("labeling")
    }
    per_region = {
        name: values.pop(name) for name in list(values) if plain[name].is_set("perregion")
    }
    found = {**values, **drawn}
    questions: list[Question] = [
        replace(found[name], conditions=_conditions(controls[name], values))
        for name in controls
        if name in found
    ]
    for name, asked in per_region.items():
        if on_object := [q for q in drawn.values() if q.to_name == asked.to_name]:
            asked = replace(asked, conditions=_conditions(controls[name], per_region))
            questions.append(_per_region(plain[name], asked, on_object, per_region))
    listed = next((located.tag for located in tags if located.tag.kind == "relations"), None)
    questions += relations_among(questions, _labels(listed) if listed else None)
    read = LabelConfig(questions).controls
    others = {name: _title(tag) for name, tag in plain.items() if name not in read}
    return LabelConfig(
        with_roles(questions, others),
        others,
        entries={name: entry for name, located in controls.items() if (entry := _entry(located))},
        unfold=partial(_config, root) if is_repeated else None,
        shown=Shown.by(located.tag for located in tags),
    )


def _walk(tag: Tag, around: Sequence[Tag] = ()) -> Iterator[_Located]:
    yield _Located(tag, around)
    inside = (*around, tag)
    for child in tag.children:
        if child.kind not in _OPTION_TAGS:
            yield from _walk(child, inside)


def _share_stores(taxonomies: Iterable[Tag]) -> None:
    """Give a taxonomy that lists no options those of the first with its ``sharedStore``."""
    stores: dict[str, Tag] = {}
    for tag in taxonomies:
        first = stores.setdefault(tag.get("sharedstore") or tag.get("name"), tag)
        if not tag.children:
            tag.children = first.children
            tag.attributes = {"value": first.get("value"), **tag.attributes}


def _entry(control: _Located) -> str:
    """The entry of the task's data that a control is repeated for, if it is."""
    return next((tag.get("on") for tag in reversed(control.around) if tag.kind == "repeater"), "")


def _title(tag: Tag) -> str:
    """What to call a control that we do not aggregate."""
    if tag.kind in _VALUE_TAGS and (tag.is_set("perregion") or tag.is_set("labeling")):
        return f"{tag.title} per region"
    return tag.title


def _regions(tag: Tag, named: Mapping[str, _Located], controls: Iterable[Tag]) -> Regions | None:
    """The question of a control that draws regions of a shape that we merge."""
    to_name = tag.get("toname")
    draws = tag.is_set("labeling") if tag.kind == "taxonomy" else tag.kind not in _VALUE_TAGS
    if to_name not in named or not draws:
        return None
    shown = named[to_name].tag
    if (shape := shape_for(tag.kind, shown.kind, shown.attributes)) is None:
        return None
    labellers = [tag] if tag.kind.endswith("labels") or tag.kind == "taxonomy" else []
    if shape.takes_labels:
        labellers += [c for c in controls if c.kind == "labels" and c.get("toname") == to_name]
    tools = []
    if labellers and answer_key(tag.kind) != tag.kind:
        # The shape's own item holds the labels, whichever control offers them.
        tools, options = (
            [c.get("name") for c in labellers],
            [*labellers[0].children, *labellers[1:]],
        )
        attributes = {**labellers[0].attributes, "name": tag.get("name")}
        labellers = [replace(labellers[0], attributes=attributes, children=options)]
    return Regions(
        name=tag.get("name"),
        to_name=to_name,
        per_item=bool(shown.get("valuelist")),
        item_list=shown.get("valuelist"),
        shape=shape,
        result_type=tag.kind,
        labellers={c.get("name"): Labeller(c.kind, _labels(c)) for c in labellers},
        tools=tools,
        source_variable=shown.get("value") if shape.needs_source else "",
    )


def _labels(tag: Tag) -> OptionQuestion:
    """The options of a control that labels regions or relations, any number at a time."""
    many = replace(tag, attributes={**tag.attributes, "choice": "multiple"})
    return _option_question(many, {"name": tag.get("name") or tag.title})


def _per_region(
    tag: Tag, asked: ValueQuestion, drawn: Sequence[Regions], others: Mapping[str, ValueQuestion]
) -> PerRegion:
    """The question that is ``asked`` of each region that the ``drawn`` questions have."""
    # A label may have a comma in it, so the editor tries the whole value as well as its parts.
    listed = tag.get("whenlabelvalue")
    wanted = {listed, *listed.split(",")} - {""}
    options = (labeller.options for q in drawn for labeller in q.labellers.values())
    stored = (
        as_path(form)[-1] for o in options for name in wanted if (form := o.stored_form(name))
    )
    return PerRegion(
        name=asked.name,
        to_name=asked.to_name,
        per_item=drawn[0].per_item,
        item_list=drawn[0].item_list,
        drawn_by=[question.name for question in drawn],
        asked=asked,
        when_labels={*wanted, *stored},
        when_answers=[others[parent] for parent in sorted(asked.parents)],
    )


def _question(tag: Tag, named: Mapping[str, _Located]) -> ValueQuestion:
    """The question of a control that stores one value."""
    # Pairwise names two objects. The editor stores the control's own name instead, which bulk
    # import refuses. Both accept the first object's.
    to_name = tag.get("toname").split(",")[0].strip()
    common: dict[str, Any] = {"name": tag.get("name"), "to_name": to_name}
    if tag.kind == "pairwise":
        return Pairwise(**common)
    if tag.kind == "ranker":
        buckets = [located.tag for located in _walk(tag) if located.tag.kind == "bucket"]
        return Ranker(
            **common,
            buckets=[bucket.get("name") for bucket in buckets],
            default=next(
                (bucket.get("name") for bucket in buckets if bucket.is_set("default")), ""
            ),
            source=named[to_name].tag.get("value") if to_name in named else "",
        )
    if tag.is_set("peritem"):
        item_list = named[to_name].tag.get("valuelist") if to_name in named else ""
        common |= {"per_item": True, "item_list": item_list}
    if tag.kind == "textarea":
        return Text(**common, is_required=tag.is_set("required"))
    if tag.kind == "datetime":
        return Date(**common, format=tag.get("format"))
    if tag.kind == "rating":
        return Rating(**common, highest=parse_number(tag.get("maxrating")) or Rating.highest)
    if tag.kind == "number":
        lowest, highest, step = (usable_number(tag.get(key)) for key in ("min", "max", "step"))
        default = usable_number(tag.get("defaultvalue"))
        return Number(**common, lowest=lowest, highest=highest, step=step, default=default)
    return _option_question(tag, common)


def _option_question(tag: Tag, common: Mapping[str, Any]) -> OptionQuestion:
    nested = tag.kind == "taxonomy" or tag.is_set("allownested")
    menu = Menu(_options(tag), tag.get("value"), literal=tag.kind == "taxonomy")
    titles = menu.labels({}, nested=nested)
    fields: dict[str, Any] = {**common, "options": list(titles), "titles": titles, "nested": nested}
    if remote := bool(tag.get("apiurl")):
        menu = Menu()
    fields["menu"] = menu if menu.variables else None
    if tag.kind == "taxonomy":
        max_paths = max(int(parse_number(tag.get("maxusages")) or 0), 0) or None
        # The legacy editor lets annotators add labels of their own.
        return Taxonomy(**fields, max_paths=max_paths, is_open=remote or tag.is_set("legacy"))
    return MultipleChoice(**fields) if tag.get("choice") == "multiple" else SingleChoice(**fields)


def _options(tag: Tag) -> list[Option]:
    options = []
    for child in tag.children:
        if child.kind in _OPTION_TAGS:
            value, alias = child.text or child.get("value"), child.get("alias") or None
            options.append(Option(value, alias, _options(child), is_markup=bool(child.text)))
        else:  # Options may be laid out in views.
            options += _options(child)
    return options


def _conditions(control: _Located, questions: Mapping[str, Question]) -> list[Condition]:
    """The conditions on a control and on the views around it that an annotation can settle.

    Those on regions cannot be, as an annotation does not tell which region was selected when.
    """
    with_options = {name: q for name, q in questions.items() if isinstance(q, OptionQuestion)}
    conditions = []
    for tag in (*control.around, control.tag):
        when, parent = tag.get("visiblewhen"), tag.get("whentagname")
        # The editor splits the value at commas only under visibleWhen.
        listed = tag.get("whenchoicevalue")
        values = frozenset(listed.split(",") if when else [listed]) - {""}
        on_choice = when in ("choice-selected", "choice-unselected") or (values and not when)
        if tag.kind not in _CAN_HIDE or not on_choice:
            continue
        candidates = [parent] if parent and when else list(with_options)
        if when and not parent:  # The editor then looks for any tick in any Choices.
            candidates = [n for n in candidates if not isinstance(with_options[n], Taxonomy)]
            values = frozenset()
        parents = [n for n in candidates if n in with_options and n != control.tag.get("name")]
        if parents:
            conditions.append(Condition(parents, values, negated=when == "choice-unselected"))
    return conditions
