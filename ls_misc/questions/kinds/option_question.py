"""What ``Choices`` and ``Taxonomy`` share: an answer is made of options that were offered."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, TypeVar

from ls_misc.polls.outcome import Outcome
from ls_misc.polls.poll import Poll
from ls_misc.questions.base import MALFORMED, UnusableAnswerError, V, ValueQuestion
from ls_misc.questions.options import MAX_DEPTH, Label, Menu, as_path, show_label
from ls_misc.questions.similarity import (
    Similarity,
    Title,
    mistakes_in_sets,
)
from ls_misc.questions.spelling import Spellings
from ls_misc.records import Json

L = TypeVar("L", bound=tuple[Label, ...])
# Imports sometimes hold the label "3" as a number.
_STEP_TYPES = frozenset({str, int})


@dataclass(frozen=True, kw_only=True)
class OptionQuestion(ValueQuestion[V]):
    """A question that is answered by ticking options.

    Attributes
    ----------
    is_multiple
        Whether each option is a yes or no of its own, so that ticking none is an answer.
    options
        As they are stored: by the alias, where an option has one.
    titles
        What annotators see for each option, where that is known.
    nested
        Whether options are stored as paths.
    menu
        Where each task's options come from, if tasks differ.
    is_open
        Whether any label is taken, because annotators may add some or a URL supplies them.
    renamed
        Labels that count as others, as text. A path takes all that is under it along.
    """

    is_multiple: ClassVar[bool] = False

    options: Sequence[Label]
    titles: Mapping[Label, Label] = field(default_factory=dict)
    nested: bool = False
    menu: Menu | None = None
    is_open: bool = False
    renamed: Mapping[str, str] = field(default_factory=dict)

    @property
    def choices(self) -> OptionQuestion:
        return self

    @property
    def variables(self) -> Sequence[str]:
        return self.menu.variables if self.menu else ()

    def on_task(self, data: Json) -> OptionQuestion:
        if self.menu is None:
            return self
        titles = self.menu.labels(data, nested=self.nested)
        return replace(self, options=list(titles), titles=titles).renaming(self.renamed)

    def renaming(self, renamed: Mapping[str, str]) -> OptionQuestion:
        """The question with these labels counted as others, and no longer options themselves."""
        if not renamed:
            return self
        earlier = {old: renamed.get(new, new) for old, new in self.renamed.items()}
        question = replace(self, renamed={**earlier, **renamed})
        options = [option for option in self.options if question.stored_form(option) == option]
        return replace(question, options=options)

    def label_for(self, text: str) -> Label:
        """The label that is shown as this text."""
        return self._by_text.get(text, tuple(text.split(" / ")) if self.nested else text)

    def labels(self, answer: Any) -> Sequence[Label]:
        """The options that an answer consists of."""
        labels: Sequence[Label] = answer
        return labels

    def write_value(self, answer: V) -> object:
        return [one if isinstance(one, str) else list(one) for one in self.labels(answer)] or None

    def show(self, answer: V) -> str:
        return "; ".join(map(show_label, self.labels(answer)))

    def value(self, answer: V) -> object:
        return list(map(show_label, self.labels(answer)))

    def classes(self, poll: Poll[V]) -> Sequence[str]:
        return list(map(show_label, self.options))

    def labels_of(self, answer: V) -> Sequence[str]:
        return list(map(show_label, self.labels(answer))) or [""]

    def texts_of(self, answer: V, title: Title) -> Sequence[str]:
        return ["; ".join(title(show_label(option)) for option in self.labels(answer))]

    def parse(self, text: str) -> V | None:
        """Read ``cat``, ``cat; dog`` or ``Animal / Cat``."""
        text = self.as_offered(text)
        # A tree from a URL would take any text for the name of one node.
        if self.options and self.stored_form((text,) if self.nested else text) is not None:
            return self.read_value([text])
        labels = [self.as_offered(label.strip()) for label in text.split(";") if label]
        return self.read_value([label.split(" / ") for label in labels] if self.nested else labels)

    def as_offered(self, text: str) -> str:
        """The option that a text spells, as ``Cat`` does ``cat``, or else the text itself."""
        if self.stored_form(text) is not None:
            return text
        return self._spellings.find(text) or text

    def ticked(self, answer: V) -> Set[str]:
        forms = (form for one in self.labels(answer) for form in (one, self.titles.get(one, one)))
        return {as_path(form)[-1] for form in forms}

    def stored_form(self, label: Label) -> Label | None:
        """The option that a label stands for, if it is offered."""
        new = self._new_name(label) if self.renamed else None
        return (new and self._offered(new)) or self._offered(label)

    def _offered(self, label: Label) -> Label | None:
        """The stored form of a label, given as stored or by its title, if it is offered."""
        return self._stored_forms.get(label, label if self.is_open else None)

    def _new_name(self, label: Label) -> Label | None:
        """What ``--map-label`` turns a label into, if the label or a node above it is mapped."""
        stored = self._stored_forms.get(label, label)
        spellings = [as_path(form) for form in (label, stored, self.titles.get(stored, stored))]
        for depth in range(len(as_path(label)), 0, -1):
            for path in spellings:
                if (new := self.renamed.get(show_label(path[:depth]))) is not None:
                    top = self.label_for(new)
                    return top if isinstance(top, str) else (*top, *path[depth:])
        return None

    @cached_property
    def _spellings(self) -> Spellings:
        mapped = {old: self.label_for(new) for old, new in self.renamed.items()}
        return Spellings(self._by_text | mapped)

    @cached_property
    def _by_text(self) -> dict[str, Label]:
        return {show_label(label): option for label, option in self._stored_forms.items()}

    @cached_property
    def _stored_forms(self) -> dict[Label, Label]:
        # Annotations that were imported, or made before an alias was added, hold the title.
        by_title = {title: option for option, title in self.titles.items()}
        return by_title | {option: option for option in self.options}

    def _read_labels(self, raw: object) -> tuple[Label, ...]:
        """The ticked options, sorted."""
        labels = parse_labels([] if raw is None else raw, nested=self.nested)
        forms = list(map(self.stored_form, labels))
        known = tuple(sorted({form for form in forms if form is not None}, key=as_path))
        if None in forms:
            unknown = (label for label in dict.fromkeys(labels) if self.stored_form(label) is None)
            parts = list(map(self._unknown_part, unknown))
            raise UnusableAnswerError.not_offered(parts, remainder=known or None)
        return known

    def _unknown_part(self, label: Label) -> str:
        """A path as far as its first step that is not offered, which is the one to mend."""
        tops = [label[:depth] for depth in range(1, len(label))] if self.nested else []
        return show_label(next((top for top in tops if not self.stored_form(top)), label))


@dataclass(frozen=True, kw_only=True)
class OptionSetQuestion(OptionQuestion[L]):
    """A question whose answer is a sorted tuple of any number of options."""

    def compare(self, outcome: Outcome, given: Sequence[L], true: Sequence[L]) -> Similarity:
        """Compare whole answers for equality. The distance is 1 less the F1 of their options."""
        found = super().compare(outcome, given, true)
        return found._replace(distance=Similarity.f1(given, true).distance)

    def mistakes(
        self,
        outcome: Outcome,
        given: Sequence[L],
        true: Sequence[L],
        title: Title,
    ) -> Iterator[str]:
        return mistakes_in_sets(given, true, lambda label: title(show_label(label)))


def parse_labels(raw: object, *, nested: bool) -> list[Label]:
    """The labels in a result's list: all as paths if ``nested``, else as names where they fit."""
    if not isinstance(raw, list):
        raise UnusableAnswerError(MALFORMED)
    return [_parse_label(entry, nested=nested) for entry in raw]


def _parse_label(entry: object, *, nested: bool) -> Label:
    path = entry if isinstance(entry, list) else [entry]
    if not (0 < len(path) <= MAX_DEPTH and _STEP_TYPES.issuperset(map(type, path))):
        raise UnusableAnswerError(MALFORMED)
    return tuple(map(str, path)) if nested or len(path) > 1 else str(path[0])
