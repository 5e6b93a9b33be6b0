"""Add the evidence of the tasks' texts to a question on spans.

A tagger learns from the people's consensus on other tasks. Where people differ, it helps to choose
among the spans and labels that they gave. Then it points at the spans that it still disputes, which
lowers their confidence and changes none of them.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ls_misc.collect.polls import Polls
from ls_misc.decide.span_tagger import tagger_for
from ls_misc.engine.content.suspect_spans import find_suspects
from ls_misc.engine.content.tagger import FEWEST_TEXTS, MOST_LABELS
from ls_misc.engine.data import NO_GOLD, BoolArray
from ls_misc.engine.project_wide import project_wide, project_wide_call, require_same
from ls_misc.polls.content import Content
from ls_misc.polls.evidence import ContentEffect
from ls_misc.polls.fitter import Fitter
from ls_misc.polls.outcome import Outcome
from ls_misc.polls.suspect_spans import SuspectSpan
from ls_misc.questions.base import Question
from ls_misc.questions.regions.answers import (
    Drawing,
    Region,
    RegionOutcome,
    as_region_outcome,
    drawings_in,
)
from ls_misc.questions.regions.question import drawn_among, show_naming
from ls_misc.questions.regions.tagged import TaggedTexts, offsets_of, spans_in

_DECIMALS = 4
_TOO_FEW = f"it takes {FEWEST_TEXTS} different texts with spans to learn from"
_NOT_EARNED = "it does not help to predict spans that it has not seen"


def add_span_evidence(
    question: Question, alone: Outcome, polls: Polls, decided: Mapping[str, Outcome], fitter: Fitter
) -> Outcome:
    """Revise the outcome on spans in a text, and record what the text did."""
    content = polls.content.get(question.name)
    on_text = [one for one in drawn_among([question]) if "text" in one.shape.objects]
    require_same("texts to tag", bool(content and on_text))
    if not (content and on_text):
        return alone
    effect = ContentEffect(question.name, content.fields, answers=len(alone.answers))
    current, *_ = polls.content_by_guideline(question.name)
    tagged = _tag(question.name, alone, content, current, fitter)
    if isinstance(tagged, str):
        return replace(alone, content_effect=replace(effect, why_not=tagged))

    outcome = as_region_outcome(alone)
    # Spans that were merged with the models' answers stay as they are.
    has_overlap = project_wide("overlap", (alone.poll.votes_per_item > 1).any())
    if has_overlap and alone.changed_by_evidence is None:
        outcome = on_text[0].revise(outcome, fitter, tagged)
        changed = _differing(alone, outcome)
        outcome = replace(
            outcome,
            habits=alone.habits,
            model_effect=alone.model_effect,
            changed_by_evidence=changed,
        )
        effect = replace(effect, changed=int(changed.sum()))
    outcome = _with_suspects(outcome, tagged, content)
    kinds = Counter(suspect.kind for suspect in outcome.suspect_spans)
    effect = replace(effect, suspects=kinds.total(), suspect_spans=dict(sorted(kinds.items())))
    return replace(outcome, content_effect=effect).capped_for_habits().with_ground_truth()


def _tag(
    name: str, outcome: Outcome, content: Content, current: Content, fitter: Fitter
) -> TaggedTexts | str:
    """Tag the text of each task that has a vote, or return the reason why not.

    The tagger learns from the ``current`` texts alone, so that it follows a new guideline.
    """
    by_task = dict(zip(outcome.poll.tasks, drawings_in(outcome), strict=True))
    tasks = [task for task in by_task if task in current.values]
    n_texts = len({content.keys[task] for task in tasks if by_task[task]})
    if project_wide("texts with spans", n_texts) < FEWEST_TEXTS:
        return _TOO_FEW
    texts, drawings = [str(content.values[t]) for t in tasks], [by_task[t] for t in tasks]
    counts = Counter(region.label for drawing in drawings for region in drawing)
    labels = sorted((label for label, _ in counts.most_common(MOST_LABELS)), key=repr)
    labels = project_wide("tagged labels", labels)
    spans = spans_in(drawings, labels)
    tagger = project_wide_call(
        "tagger", tagger_for, name, texts, content.keys_of(tasks), spans, labels, fitter
    )
    if tagger is None:
        return _NOT_EARNED
    tasks = [task for task in by_task if task in content.values]
    tags = tagger.tag([str(content.values[task]) for task in tasks], fitter.memo(f"tags\n{name}"))
    return TaggedTexts(tags, {task: number for number, task in enumerate(tasks)}, labels)


def _differing(before: Outcome, after: Outcome) -> BoolArray:
    """Which items have other spans or labels."""

    def contents(drawing: Drawing[Region]) -> set[object]:
        return {(offsets_of(region), region.label) for region in drawing}

    pairs = zip(drawings_in(before), drawings_in(after), strict=True)
    return np.array([contents(one) != contents(other) for one, other in pairs])


def _with_suspects(outcome: RegionOutcome, tagged: TaggedTexts, content: Content) -> RegionOutcome:
    """Record the suspects on tasks without ground truth, and count each as a likely mistake."""
    poll, drawings, n_true = outcome.poll, drawings_in(outcome), outcome.n_true.copy()
    items = [item for item, task in enumerate(poll.tasks) if task in tagged.numbers]
    regions = [region for item in items for region in drawings[item]]
    found = find_suspects(
        tagged.tags,
        spans_in([drawings[item] for item in items], tagged.labels),
        n_marks=np.array([len(region.marks) for region in regions]),
        n_people=poll.votes_per_item[items],
    )
    suspects = []
    for kind, text, start, end, span, suggested, score in found:
        item = items[text]
        if poll.gold[item] != NO_GOLD:
            continue
        region = None if span is None else regions[span]
        if region is None:
            n_true[item] += 1 - score
        else:
            lowered = region.with_confidence(region.confidence * score)
            drawings[item] = _replacing(drawings[item], lowered)
            if kind == "stray":
                n_true[item] -= region.confidence - lowered.confidence
        task = poll.tasks[item]
        suspects.append(
            SuspectSpan(
                task=task,
                kind=kind,
                start=start,
                end=end,
                text=str(content.values[task])[start:end],
                given=None if region is None else show_naming(region.label),
                suggested=None if kind == "stray" else show_naming(tagged.labels[suggested]),
                score=round(score, _DECIMALS),
            )
        )
    return replace(outcome.with_drawings(drawings, n_true.clip(0)), suspect_spans=suspects)


def _replacing(regions: Sequence[Region], revised: Region) -> Drawing[Region]:
    return Drawing(revised if region == revised else region for region in regions)
