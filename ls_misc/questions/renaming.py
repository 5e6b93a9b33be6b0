"""``--map-label OLD=NEW``: count the votes for one label as votes for another."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ls_misc.errors import InputError
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.option_question import OptionQuestion
from ls_misc.questions.kinds.rating import Rating
from ls_misc.questions.options import Label, as_path, show_label
from ls_misc.questions.regions.per_region import PerRegion
from ls_misc.questions.regions.question import Regions
from ls_misc.questions.regions.relations import Relations
from ls_misc.records.parse import parse_number
from ls_misc.wording import listing

_SIDE = r"((?:\\.|[^\\=])+)"
_PAIR = re.compile(f"{_SIDE}={_SIDE}", re.DOTALL)


def write_pair(old: str, new: str) -> str:
    """``OLD=NEW`` as the option takes it, with ``=`` and backslashes escaped."""
    return "=".join(re.sub(r"[\\=]", r"\\\g<0>", label) for label in (old, new))


def read_pairs(pairs: Iterable[str]) -> dict[str, str]:
    """Each old label's new one. A chain is refused, since it can be meant in two ways."""
    renamed: dict[str, str] = {}
    for pair in pairs:
        if not (match := _PAIR.fullmatch(pair)):
            raise InputError(
                f"--map-label takes OLD=NEW, such as login=access, and not {pair!r}. "
                r"Within a label, write \= for = and \\ for a backslash.",
                option="--map-label",
            )
        old, new = (re.sub(r"\\([\\=])", r"\1", side) for side in match.groups())
        if renamed.setdefault(old, new) != new:
            raise InputError(
                f"--map-label maps {old!r} to {renamed[old]!r} and {new!r}. Keep one.",
                option="--map-label",
            )
    for old, new in renamed.items():
        if new in renamed:
            then = "itself" if old == new else f"{new!r}, and that to {renamed[new]!r}"
            raise InputError(
                f"--map-label maps {old!r} to {then}. Map each old label straight to the one "
                "that is to stay, and leave that one unmapped.",
                option="--map-label",
            )
    return renamed


def renamed_config(config: LabelConfig, renamed: Mapping[str, str]) -> LabelConfig:
    """The config in which each pair holds for every question that offers its new label.

    An inferred config offers only what was voted for, so there any new label will do.
    """
    if not renamed:
        return config
    scales = [scale for question in config.questions for scale in _targets(question)]
    for old, new in renamed.items():
        if not (config.inferred or any(_may_offer(scale, new) for scale in scales)):
            offered = listing(dict.fromkeys(repr(x) for s in scales for x in _offered_by(s)), 20)
            raise InputError(
                f"--map-label maps {old!r} to {new!r}, which no question offers. "
                f"The labels are: {offered or 'none'}.",
                option="--map-label",
            )
    questions = [
        renamed_question(question, renamed, config.inferred) for question in config.questions
    ]
    return replace(config, questions=questions)


def idle_labels(config: LabelConfig, renamed: Mapping[str, str]) -> list[str]:
    """The old labels that no vote has. Only an inferred config can tell."""
    if not (renamed and config.inferred) or any(type(q) is Relations for q in config.questions):
        return []
    found = [labels for question in config.questions for labels in _targets(question)]
    known = _nodes(
        x for labels in found if isinstance(labels, OptionQuestion) for x in labels.options
    )
    rated = any(isinstance(labels, Rating) for labels in found)
    return [old for old in renamed if old not in known and not (rated and parse_number(old))]


def _targets(question: Question) -> list[OptionQuestion | Rating]:
    """The parts of a question whose labels can be mapped."""
    return [question.inner] if isinstance(question.inner, Rating) else list(question.label_sets)


def labels_in(question: Question, vote: Any) -> set[str]:
    """The options that a vote chooses, and those above them."""
    labels: Iterable[Label] = ()
    if isinstance(question, PerRegion):
        return {x for _, answer in vote if answer for x in labels_in(question.asked, answer)}
    if isinstance(question, Regions):
        labels = (label for region in vote for _, label in region.label or ())
    elif isinstance(question, Relations):
        labels = (label for _, _, link in vote for label in link.labels)
    elif isinstance(question, OptionQuestion):
        labels = question.labels(vote)
    return _nodes(labels)


def _nodes(labels: Iterable[Label]) -> set[str]:
    """The labels and every node above them, as text."""
    paths = map(as_path, labels)
    return {show_label(path[: depth + 1]) for path in paths for depth in range(len(path))}


def _offered_by(labels: OptionQuestion | Rating) -> Sequence[str]:
    if isinstance(labels, OptionQuestion):
        return list(map(show_label, labels.options))
    return [f"1 to {labels.highest:g}"]


def _may_offer(labels: OptionQuestion | Rating, text: str) -> bool:
    if isinstance(labels, Rating):
        return labels.offers(parse_number(text) or 0.0)
    return bool(labels.menu or labels.stored_form(labels.label_for(text)))


def renamed_question(question: Question, renamed: Mapping[str, str], inferred: bool) -> Any:
    """The question with the pairs applied to each of its lists of labels."""

    def renamed_options(options: OptionQuestion) -> OptionQuestion:
        if inferred:
            options = replace(options, options=list(dict.fromkeys(_with_new(options, renamed))))
        return options.renaming(renamed)

    if isinstance(question, OptionQuestion):
        return renamed_options(question)
    if isinstance(question, Rating):
        stars = {parse_number(old): parse_number(new) or 0.0 for old, new in renamed.items()}
        return replace(
            question, renamed={o: n for o, n in stars.items() if o and question.offers(n)}
        )
    if isinstance(question, PerRegion):
        return replace(question, asked=renamed_question(question.asked, renamed, inferred))
    if isinstance(question, Regions):
        labellers = {
            n: replace(x, options=renamed_options(x.options)) for n, x in question.labellers.items()
        }
        return replace(question, labellers=labellers)
    if isinstance(question, Relations):
        any_label = MultipleChoice(name=question.name, options=(), is_open=True)
        return replace(question, options=renamed_options(question.options or any_label))
    return question


def _with_new(question: OptionQuestion, renamed: Mapping[str, str]) -> Iterator[Label]:
    """The options, and what each of them becomes."""
    taking_all = replace(question, is_open=True, renamed=renamed)
    yield from question.options
    yield from filter(None, map(taking_all.stored_form, question.options))
