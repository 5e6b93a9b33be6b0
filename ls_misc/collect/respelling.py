"""Count the spellings of one label in exports as that label, by the means of ``--map-label``."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from ls_misc.questions.base import UnusableAnswerError
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.option_question import parse_labels
from ls_misc.questions.options import show_label
from ls_misc.questions.renaming import read_pairs, renamed_question
from ls_misc.questions.spelling import Spellings, plain, respelling_warnings, standing_labels
from ls_misc.records.tasks import Task
from ls_misc.settings import Rules


def named_labels(rules: Rules) -> dict[str, str]:
    """The labels that ``--class-order`` and ``--map-label`` name, each with what it counts as."""
    renamed = read_pairs(rules.map_labels)
    return {label: label for label in (*rules.class_order, *renamed.values())} | renamed


def has_spellings(config: LabelConfig) -> bool:
    """Whether two options of some question are spellings of one label."""
    lists = (labels.options for question in config.questions for labels in question.label_sets)
    return any(len({plain(show_label(one)) for one in own}) < len(own) for own in lists)


def respelled_config(
    config: LabelConfig, tasks: Iterable[Task], rules: Rules
) -> tuple[LabelConfig, list[str]]:
    """The config that takes each spelling in the tasks for its label, and warnings that say so."""
    typed, named = _label_counts(tasks), named_labels(rules)
    questions, warnings = [], []
    for question in config.questions:
        counts = Counter[tuple[str, str]]()
        for labels in question.label_sets:
            own = typed[labels.name]
            find: Callable[[str], str | None] = labels.as_offered
            if config.inferred:
                own = {text: own.get(text, 0) for text in map(show_label, labels.options)}
                find = Spellings(
                    {x: named.get(x, x) for x in sorted(standing_labels(own, named))}
                ).find
            for text in sorted(own.keys() - named.keys()):
                if (standing := find(text)) and standing != text:
                    counts[text, standing] += own[text]
        pairs = dict(counts.keys())
        questions.append(renamed_question(question, pairs, config.inferred) if pairs else question)
        warnings += respelling_warnings(f"the annotations' labels for {question.name!r}", counts)
    return replace(config, questions=questions), warnings


def _label_counts(tasks: Iterable[Task]) -> Mapping[str, Mapping[str, int]]:
    """For each control, how often each label was given."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for task in tasks:
        for item in (item for one in task.annotations if not one.cancelled for item in one.result):
            with suppress(UnusableAnswerError):
                labels = parse_labels(item.get("value", {}).get(str(item.get("type"))), nested=True)
                counts[str(item.get("from_name"))].update(map(show_label, labels))
    return counts
