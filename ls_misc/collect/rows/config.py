"""Fit a labeling config to the rows, or infer one from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from ls_misc.collect.respelling import named_labels
from ls_misc.collect.rows.cells import unknown_labels
from ls_misc.collect.rows.table import VoteRows, counted
from ls_misc.questions.base import Question
from ls_misc.questions.config.label_config import LabelConfig
from ls_misc.questions.kinds.multiple_choice import MultipleChoice
from ls_misc.questions.kinds.single_choice import SingleChoice
from ls_misc.questions.notes import role_of
from ls_misc.questions.options import as_path, show_label
from ls_misc.questions.renaming import read_pairs
from ls_misc.questions.spelling import standing_labels
from ls_misc.settings import Rules


def inferred_config(asked: Mapping[str, VoteRows], rules: Rules) -> LabelConfig:
    """A choice for each question, whose options are the labels in its rows."""
    questions: list[Question] = []
    renamed = read_pairs(rules.map_labels)
    named = named_labels(rules)
    for name, rows in asked.items():
        cells = list(counted(rows.labels)) if name in (rules.questions or asked) else []
        counts = Counter[str]()
        for cell, count in cells:
            for label in as_path(cell):
                counts[label] += count
        labels = standing_labels(counts, named)
        if any(isinstance(cell, tuple) for cell, _ in cells):
            options = SingleChoice.of_labels(name, labels).options
            questions.append(MultipleChoice(name=name, options=options))
            continue
        # A scale may have a step that nobody chose.
        is_scale = {renamed.get(label, label) for label in labels} <= set(rules.class_order)
        steps = rules.class_order if is_scale else ()
        questions.append(SingleChoice.of_labels(name, [*labels, *steps]))
    return LabelConfig(questions, inferred=True)


def config_for_rows(config: LabelConfig, asked: Mapping[str, VoteRows]) -> LabelConfig:
    """The config, without the questions that the rows do not or cannot answer."""
    config = config.repeated_for(asked)
    known = {question.name for question in config.questions} | {*config.not_aggregated}
    lost = dict.fromkeys(sorted(asked.keys() - known), "not in the labeling config")
    for question in config.questions:
        if question.name not in asked:
            lost[question.name] = "not in the table"
        elif question.per_item or (question.variables and question.has_classes):
            lost[question.name] = "needs task data, which a table lacks"
    return config.without(lost)


def with_labels_of(config: LabelConfig, asked: Mapping[str, VoteRows]) -> LabelConfig:
    """A config that was inferred from exports, with the labels and lists that only rows have."""
    questions = list(config.questions)
    for at, question in enumerate(questions):
        if (choices := question.choices) and question.name in asked:
            cells = list(counted(asked[question.name].labels))
            has_lists = any(isinstance(cell, tuple) for cell, _ in cells)
            if has_lists and not (choices.is_multiple or choices.nested):
                # Nobody in the exports happened to tick two options.
                choices = questions[at] = MultipleChoice(
                    name=choices.name,
                    to_name=choices.to_name,
                    per_item=choices.per_item,
                    options=choices.options,
                )
            unknown = Counter[str]()
            for cell, count in cells:
                unknown.update(dict.fromkeys(unknown_labels(choices, cell), count))
            known = {show_label(option): option for option in choices.options}
            standing = standing_labels({**dict.fromkeys(known, 0), **unknown}, known)
            new = set(map(choices.label_for, standing - known.keys()))
            if new and choices.options:
                questions[at] = replace(choices, options=sorted({*choices.options, *new}))
    return replace(config, questions=questions)


def likely_questions(questions: Sequence[Question]) -> Sequence[Question]:
    """The questions that a column of labels may answer, if the table does not name one.

    Classes and numbers come before text, and text before notes and regions.
    """
    whole = [question for question in questions if not question.needs_regions]
    plain = [question for question in whole if question.is_plain]
    return plain or [q for q in whole if role_of(q) == "question"] or whole or questions
